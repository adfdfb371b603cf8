"""NVIDIA's runtime libraries as Python packages, for a machine that has the driver but not the CUDA toolkit."""

import contextlib
import ctypes
import importlib.util
import sys
from pathlib import Path

PACKAGES = ("nvidia-cuda-runtime-cu12", "nvidia-cublas-cu12")
# Each library needs those before it.
LIBRARIES = (("cuda_runtime", "cudart"), ("cublas", "cublasLt"), ("cublas", "cublas"))


def library_name(library: str, major: int) -> str:
    if major == 11 and library == "cudart":
        return "cudart64_110.dll" if sys.platform == "win32" else "libcudart.so.11.0"
    return f"{library}64_{major}.dll" if sys.platform == "win32" else f"lib{library}.so.{major}"


def folders_of(package: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    return [*map(Path, (spec and spec.submodule_search_locations) or ())]


def load_packaged_libraries() -> None:
    """The system does not look in those packages, but it does use a library that is already loaded."""
    if not any(any(folder.glob("lib/*ggml-cuda*")) for folder in folders_of("llama_cpp")):
        return
    inner = "bin" if sys.platform == "win32" else "lib"
    for package, library in LIBRARIES:
        for folder in folders_of("nvidia"):
            with contextlib.suppress(OSError):  # importing llama.cpp then names what is missing
                ctypes.CDLL(str(folder / package / inner / library_name(library, 12)), ctypes.RTLD_GLOBAL)
