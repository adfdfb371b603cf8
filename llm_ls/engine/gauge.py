"""Times a few layers in the shape of the middle default, so that a size can be chosen before any download.

Given "gpu", it may use one. It prints a `Gauged` as JSON, for models/sizing.py.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import gguf
import llama_cpp
import msgspec
import numpy as np
from numpy.typing import NDArray

from llm_ls.core.speed import Gauged
from llm_ls.core.wire import ModelSpec
from llm_ls.engine import native
from llm_ls.engine.generated import Shape, write_llama
from llm_ls.engine.loading import load_model
from llm_ls.machine.cores import Reading, usable_cores

# Fewer layers would fit in a large CPU's cache, and seem faster than the real model.
SHAPE = Shape(layers=5, width=1536, inner=8960, heads=12, kv_heads=2)
KIND = gguf.GGMLQuantizationType.Q4_0
# With less than this share of the cores free, the speed says little about the machine.
MIN_FREE_SHARE = 0.7


def zeros(rows: int, columns: int) -> NDArray[np.uint8]:
    return np.zeros(gguf.quant_shape_to_byte_shape((rows, columns), KIND), np.uint8)


def gauge(may_use_gpu: bool) -> Gauged:
    before = Reading.now()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "gauge.gguf")
        write_llama(path, SHAPE, KIND, zeros)
        with closing(load_model(path, ModelSpec(None, gpu_layers=None if may_use_gpu else 0))) as loaded:
            parameters = llama_cpp.llama_model_n_params(loaded.model.handle)
    gpu_bytes = native.room_on(native.find_gpus(None)) if loaded.gpu_layers else 0
    was_busy = not gpu_bytes and Reading.now().free_cores_since(before) < MIN_FREE_SHARE * usable_cores()
    return Gauged(loaded.speed, parameters, gpu_bytes, was_busy)


if __name__ == "__main__":
    print(msgspec.json.encode(gauge(may_use_gpu=sys.argv[1] == "gpu")).decode())
