"""Runs a small generated model on the CPU and on any GPU, and then reports as `llm_ls.engine` does.

A prebuilt llama.cpp may load, and still crash in its first pass on an instruction that this machine lacks.
"""

import runpy
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from llm_ls.engine.context import BatchEntry, LlamaContext
from llm_ls.engine.generated import Shape, write_llama
from llm_ls.engine.loading import ALL_LAYERS
from llm_ls.engine.model import Model
from llm_ls.engine.native import find_gpus
from llm_ls.engine.sampling import Logits

WIDTH = 256
Q8_0 = gguf.GGMLQuantizationType.Q8_0
# The logits are about 1 in size, and devices round differently.
MAX_DIFFERENCE = 0.25


def write_model(path: Path) -> None:
    random = np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> NDArray[np.uint8]:
        return gguf.quantize(random.normal(0, WIDTH**-0.5, (rows, columns)).astype(np.float32), Q8_0)

    write_llama(path, Shape(layers=1, width=WIDTH, inner=WIDTH, heads=4, kv_heads=4), Q8_0, matrix)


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
