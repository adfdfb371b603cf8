"""Runs a small generated model on the CPU and on any GPU, and then reports as `llm_ls.engine` does.

A prebuilt llama.cpp may load, and still crash in its first pass on an instruction that this machine lacks.
"""

import runpy
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np

from llm_ls.engine.context import BatchEntry, LlamaContext
from llm_ls.engine.loading import ALL_LAYERS
from llm_ls.engine.model import Model
from llm_ls.engine.native import find_gpus
from llm_ls.engine.sampling import Logits

WIDTH = 256
Q8_0 = gguf.GGMLQuantizationType.Q8_0
# The logits are about 1 in size, and devices round differently.
MAX_DIFFERENCE = 0.25


def write_model(path: Path) -> None:
    writer, random = gguf.GGUFWriter(path, "llama"), np.random.default_rng(0)
    writer.add_block_count(1)
    writer.add_context_length(WIDTH)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(4)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"<0x{byte:02X}>" for byte in range(WIDTH)])
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    layer = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    for name in ("token_embd", "output", *(f"blk.0.{each}" for each in layer)):
        weights = random.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def last_logits(path: Path, gpu_layers: int) -> Logits:
    """Decodes a batch and then one token, since they take different code."""
    context = LlamaContext(Model(path, gpu_layers), WIDTH, batch_size=32, threads=2)
    context.decode([BatchEntry(0, 0, [*range(32)], 1)])
    return np.array(context.decode([BatchEntry(0, 32, [32], 1)]))


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a mapped file
        write_model(path := Path(folder, "trial.gguf"))
        on_cpu = last_logits(path, 0)
        if not (np.isfinite(on_cpu).all() and on_cpu.any()):
            sys.exit("it computes nonsense on the CPU")
        if find_gpus(None) and not np.allclose(last_logits(path, ALL_LAYERS), on_cpu, atol=MAX_DIFFERENCE):
            sys.exit("it computes nonsense on the GPU")
    runpy.run_module("llm_ls.engine", run_name="__main__")


if __name__ == "__main__":
    main()
