"""Measures llama.cpp's importance matrix: how large the inputs to each column of each weight matrix are, on code.

A quantiser that knows this rounds the important columns with more care, which removes about a third of its error.
"""

import ctypes
import re
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import llama_cpp
import numpy as np
from numpy.typing import NDArray

import llm_ls
from llm_ls.engine.context import BatchEntry, LlamaContext
from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.engine.native import base
from llm_ls.machine.cores import usable_cores

# The nodes of llama.cpp's graph, and the weight matrices that take them in. The output's may be the embedding's too.
CONSUMERS = {
    "attn_norm": ("attn_q", "attn_k", "attn_v"),
    "kqv_out": ("attn_output",),
    "ffn_norm": ("ffn_gate", "ffn_up"),
    "ffn_swiglu": ("ffn_down",),
    "result_norm": ("output", "token_embd"),
}
NODE = re.compile(rf"({'|'.join(CONSUMERS)})(?:-(\d+))?")
# The text is our own source, so that no user's code shapes a file that they might share.
SAMPLES = ("engine/pool.py", "lsp/inline.py", "project/index.py", "syntax/pairs.py")
SKIPPED_CHARACTERS, SAMPLE_TOKENS, OUTPUT_ROWS = 1500, 192, 48

base.ggml_get_name.restype = ctypes.c_char_p
base.ggml_nbytes.restype = ctypes.c_size_t
base.ggml_nrows.restype = ctypes.c_int64


def measure_importance(path: Path) -> dict[str, NDArray[np.float32]]:
    """By the name of the weights. The values have a mean of 1."""
    sums: dict[str, NDArray[np.float32]] = defaultdict(lambda: np.zeros(1, np.float32))

    def watch(address: int, is_question: bool, _data: object) -> bool:
        """llama.cpp asks whether we want a node, and calls again once that is computed."""
        tensor = ctypes.c_void_p(address)
        node = NODE.fullmatch(base.ggml_get_name(tensor).decode())
        if node and not is_question:
            squares = np.square(values_of(tensor)).sum(axis=0)
            for matrix in CONSUMERS[node[1]]:
                name = f"blk.{node[2]}.{matrix}.weight" if node[2] else f"{matrix}.weight"
                sums[name] = sums[name] + squares
        return bool(node)

    watcher = llama_cpp.ggml_backend_sched_eval_callback(watch)
    with (
        closing(Model(path)) as model,
        closing(LlamaContext(model, SAMPLE_TOKENS, SAMPLE_TOKENS, usable_cores(), watcher)) as context,
    ):
        vocabulary = LlamaVocabulary(model)
        for sample in SAMPLES:
            text = (Path(llm_ls.__file__).parent / sample).read_text(encoding="utf-8")[SKIPPED_CHARACTERS:]
            context.decode([BatchEntry(0, 0, vocabulary.tokenize(text)[:SAMPLE_TOKENS], OUTPUT_ROWS)])
            context.clear(0)
    return {name: each / each.mean() for name, each in sums.items()}


def values_of(tensor: ctypes.c_void_p) -> NDArray[np.float32]:
    """A row for each token."""
    values = np.empty(base.ggml_nbytes(tensor) // np.dtype(np.float32).itemsize, np.float32)
    start = ctypes.c_size_t(0)
    base.ggml_backend_tensor_get(tensor, ctypes.c_void_p(values.ctypes.data), start, ctypes.c_size_t(values.nbytes))
    return values.reshape(base.ggml_nrows(tensor), -1)
