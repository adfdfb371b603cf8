"""Makes Granite in three quantisations from IBM's original weights, to compare them in the other benchmarks.

python -m bench.quantise FOLDER
"""

import ctypes
import sys
from pathlib import Path

import gguf
import llama_cpp

from llm_ls.engine import native
from llm_ls.models.convert import GRANITE_CHECKPOINT, build, write_granite

TYPES = {name: getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{name}") for name in ("Q8_0", "Q4_K_M", "Q4_0")}


def main(folder: Path) -> None:
    original, f16 = folder / "granite-F16.gguf", gguf.GGMLQuantizationType.F16
    build(GRANITE_CHECKPOINT, lambda base, target: write_granite(base, target, f16), original, lambda _: None)
    native.start()
    for name, file_type in TYPES.items():
        params, target = llama_cpp.llama_model_quantize_default_params(), folder / f"granite-{name}.gguf"
        params.ftype = file_type
        if llama_cpp.llama_model_quantize(bytes(original), bytes(target), ctypes.pointer(params)):
            sys.exit(f"Cannot make {target}: {native.take_error()}")
        print(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
