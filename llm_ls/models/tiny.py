"""Builds `tiny`: SmolLM2-135M-Instruct (Apache-2.0) with our fill-in-the-middle adapter, as a Q8_0 GGUF.

`tiny-chat` is the same without the adapter, and with its chat template.
"""

import json
import shutil
from pathlib import Path

import gguf
import numpy as np
from filelock import FileLock
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from llm_ls.models.hub import OnProgress, download

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"  # the weights that the adapter was trained on
ADAPTER = Path(__file__).with_name("adapter.safetensors")
# Unused control tokens of the base vocabulary, renamed; in the order of the adapter's "markers" rows.
MARKERS = {3: "<|repo_name|>", 5: "<|file_sep|>", 8: "<|fim_prefix|>", 9: "<|fim_suffix|>", 10: "<|fim_middle|>"}
# The adapter has one low-rank pair for each group of matrices that read the same input.
GROUPS = {
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "out": ["self_attn.o_proj"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}

Tensors = dict[str, NDArray[np.float32]]


def build_tiny(target: Path, report: OnProgress, for_code: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_file():
            return
        base = target.with_suffix(".base")
        for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
            download(BASE, file, base / file, lambda _: None, REVISION)
        download(BASE, "model.safetensors", base / "model.safetensors", report, REVISION)
        write_model(base, base / target.name, for_code)
        (base / target.name).replace(target)
        shutil.rmtree(base)


def read_tensors(path: Path) -> Tensors:
    return {
        name: gguf.quants.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype]).reshape(tensor.shape)
        for name, tensor in SafetensorsLocal(path).tensors.items()
    }


def merge(weights: Tensors, adapter: Tensors, layers: int) -> None:
    weights["model.embed_tokens.weight"][list(MARKERS)] = adapter["markers"]
    for layer in range(layers):
        for group, parts in GROUPS.items():
            delta = adapter[f"{layer}.{group}.b"] @ adapter[f"{layer}.{group}.a"]
            for part in parts:
                weight = weights[f"model.layers.{layer}.{part}.weight"]
                weight += delta[: len(weight)]
                delta = delta[len(weight) :]


def add_vocabulary(writer: gguf.GGUFWriter, base: Path, for_code: bool) -> None:
    spec = json.loads((base / "tokenizer.json").read_bytes())
    tokens = sorted(spec["model"]["vocab"], key=spec["model"]["vocab"].get)
    control = {token["id"] for token in spec["added_tokens"]}
    if for_code:
        tokens[4] = "<|fim_pad|>"  # its old name would be taken for a second repository marker
        for index, name in MARKERS.items():
            tokens[index] = name
    else:
        writer.add_chat_template(json.loads((base / "tokenizer_config.json").read_bytes())["chat_template"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if i in control else kinds.NORMAL for i in range(len(tokens))])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in spec["model"]["merges"]])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(0)
    writer.add_add_bos_token(False)


def write_model(base: Path, target: Path, for_code: bool) -> None:
    config = json.loads((base / "config.json").read_bytes())
    layers = config["num_hidden_layers"]
    weights = read_tensors(base / "model.safetensors")
    if for_code:
        merge(weights, read_tensors(ADAPTER), layers)

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name("SmolLM2-135M-FIM" if for_code else "SmolLM2-135M-Instruct")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    add_vocabulary(writer, base, for_code)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    head = config["hidden_size"] // config["num_attention_heads"]
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, weight in weights.items():
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring pairs; the checkpoint pairs each head's two halves.
            weight = weight.reshape(-1, 2, head // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
        if weight.ndim == 1:
            writer.add_tensor(gguf_name, weight)
        else:
            writer.add_tensor(gguf_name, gguf.quants.quantize(weight, q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
