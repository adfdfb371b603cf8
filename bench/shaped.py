"""Writes random Q8_0 weights in the shape of a Qwen2.5-Coder, with its vocabulary. They time a pass truly.

    python -m bench.shaped {0.5b,1.5b,7b} ggml-vocab-qwen2.gguf OUT.gguf

The vocabulary is in llama.cpp's models folder, and in build/ once the tests have run.
"""

import sys
from pathlib import Path

import gguf
import numpy as np

# Layers, width, feed-forward width, heads, KV heads, and whether the output has a matrix of its own.
SHAPES = {
    "0.5b": (24, 896, 4864, 14, 2, False),
    "1.5b": (28, 1536, 8960, 12, 2, False),
    "7b": (28, 3584, 18944, 28, 4, True),
}
MARKERS = {151659: "fim_prefix", 151660: "fim_middle", 151661: "fim_suffix", 151663: "repo_name", 151664: "file_sep"}
BLOCK = np.dtype([("scale", np.float16), ("values", np.int8, 32)])


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> int:
    fields = gguf.GGUFReader(source).fields
    tokens, kinds, merges = (fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "token_type", "merges"))
    for token, name in MARKERS.items():
        tokens[token], kinds[token] = f"<|{name}|>", int(gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_eos_token_id(fields["tokenizer.ggml.eos_token_id"].contents())
    return len(tokens)


def write_shaped(shape: str, vocabulary: Path, target: Path) -> None:
    layers, width, inner, heads, kv_heads, has_output = SHAPES[shape]
    writer, rng = gguf.GGUFWriter(target, "qwen2"), np.random.default_rng(0)
    writer.add_block_count(layers)
    writer.add_context_length(32768)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(inner)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_layer_norm_rms_eps(1e-6)
    size, kv_width = add_vocabulary(writer, vocabulary), width // heads * kv_heads

    def matrix(name: str, rows: int, columns: int) -> None:
        blocks = np.empty((rows, columns // 32), BLOCK)
        blocks["scale"], blocks["values"] = 3e-4, rng.integers(-127, 128, (*blocks.shape, 32), np.int8)
        writer.add_tensor(f"{name}.weight", blocks.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.Q8_0)

    for name in ("token_embd", "output")[: 1 + has_output]:
        matrix(name, size, width)
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for block in (f"blk.{layer}" for layer in range(layers)):
        for name, rows in (("attn_q", width), ("attn_k", kv_width), ("attn_v", kv_width)):
            matrix(f"{block}.{name}", rows, width)
            writer.add_tensor(f"{block}.{name}.bias", np.zeros(rows, np.float32))
        for name, rows, columns in (
            ("attn_output", width, width),
            ("ffn_gate", inner, width),
            ("ffn_up", inner, width),
        ):
            matrix(f"{block}.{name}", rows, columns)
        matrix(f"{block}.ffn_down", width, inner)
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"{block}.{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    write_shaped(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
