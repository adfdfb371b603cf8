"""Makes a four-bit copy of a model. It runs in a process of its own: python -m llm_ls.engine.quantise SOURCE TARGET

Q4_0 is the type that llama.cpp repacks for both x86 and ARM, and that suits every width of model.
"""

import ctypes
import os
import sys
from pathlib import Path

import llama_cpp
from gguf import GGMLQuantizationType
from llama_cpp import llama_model_imatrix_data as Importance
from llama_cpp import llama_model_tensor_override as Rule

from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import claim_stdio, end_with_parent
from llm_ls.engine import native
from llm_ls.engine.importance import measure_importance
from llm_ls.machine.cores import usable_cores

# The keys' and values' matrices hold a twentieth of the weights, and would cause a third of the error.
KEPT_AT_EIGHT_BITS = rb"attn_[kv]\."
# A larger model loses little to rounding, and would take minutes to measure.
MAX_MEASURED_BYTES = 2 * 10**9


def quantise(source: Path, target: Path) -> None:
    native.start()
    importance = measure_importance(source) if source.stat().st_size <= MAX_MEASURED_BYTES else {}
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    params.output_tensor_type = params.token_embedding_type = GGMLQuantizationType.Q4_0
    params.allow_requantize = True
    params.nthread = usable_cores()
    # Both lists end with a zeroed entry. Without the last rule, llama.cpp gives some layers a type that is slower.
    rules = [Rule(KEPT_AT_EIGHT_BITS, GGMLQuantizationType.Q8_0), Rule(b"blk", GGMLQuantizationType.Q4_0)]
    params.tt_overrides = (Rule * (len(rules) + 1))(*rules)
    if importance:
        floats = ctypes.POINTER(ctypes.c_float)
        rows = [Importance(name.encode(), each.ctypes.data_as(floats), len(each)) for name, each in importance.items()]
        params.imatrix = (Importance * (len(rows) + 1))(*rows)
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.pointer(params)):
        raise LlmLsError(f"Cannot quantise {source}: {native.take_error()}.")


if __name__ == "__main__":
    parent, _ = claim_stdio()
    end_with_parent(parent)
    quantise(Path(sys.argv[1]), Path(sys.argv[2]))
