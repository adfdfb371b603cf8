"""Starts llama.cpp, collects its errors, and lists the GPUs that this build can use."""

import ctypes
import functools
import platform
import sys
from collections import deque
from dataclasses import dataclass

import llama_cpp
from llama_cpp._ctypes_extensions import load_shared_library
from llama_cpp._ggml import libggml, libggml_base_path

LOG_LEVEL_ERROR = 4  # the bindings' own table of levels is wrong
DEVICE_GPU, DEVICE_INTEGRATED_GPU = 1, 2
# Left free on the GPU for the cache, the compute buffers and the desktop.
SPARE_BYTES = 768 * 2**20

# Windows does not look for a function in the libraries that a library needs.
base = load_shared_library("ggml-base", libggml_base_path) if sys.platform == "win32" else libggml
# The bindings lack these.
libggml.ggml_backend_dev_count.restype = libggml.ggml_backend_reg_count.restype = ctypes.c_size_t
libggml.ggml_backend_dev_get.restype = libggml.ggml_backend_reg_get.restype = ctypes.c_void_p
base.ggml_backend_dev_name.restype = base.ggml_backend_dev_description.restype = ctypes.c_char_p
base.ggml_backend_reg_name.restype = ctypes.c_char_p

_errors: deque[str] = deque(maxlen=16)


def _collect_error(level: int, text: bytes, _data: object) -> None:
    if level == LOG_LEVEL_ERROR:
        _errors.append(text.decode(errors="replace"))


_log_callback = llama_cpp.llama_log_callback(_collect_error)  # must outlive llama.cpp's use of it


@functools.cache
def start() -> None:
    llama_cpp.llama_log_set(_log_callback, ctypes.c_void_p())
    llama_cpp.llama_backend_init()


def take_error() -> str:
    """llama.cpp's first error message since the last call. Later ones only say that something failed."""
    first = _errors[0] if _errors else "no reason given"
    _errors.clear()
    return " ".join(first.split(": ", 1)[-1].split())


def find_backends() -> list[str]:
    start()
    found = (libggml.ggml_backend_reg_get(ctypes.c_size_t(index)) for index in range(libggml.ggml_backend_reg_count()))
    return [base.ggml_backend_reg_name(ctypes.c_void_p(backend)).decode() for backend in found]


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int


def find_gpus(gpu_layers: int | None) -> list[Gpu]:
    """The GPUs that llama.cpp would spread a model over: the discrete ones, or else the integrated ones."""
    # llama-cpp-python is built with Metal for every Mac, but on Intel's it computes garbage.
    is_intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64")
    if gpu_layers == 0 or (gpu_layers is None and is_intel_mac):
        return []
    start()
    count = libggml.ggml_backend_dev_count()
    devices = [ctypes.c_void_p(libggml.ggml_backend_dev_get(ctypes.c_size_t(index))) for index in range(count)]
    for kind in (DEVICE_GPU, DEVICE_INTEGRATED_GPU):
        if gpus := [describe(device) for device in devices if base.ggml_backend_dev_type(device) == kind]:
            return gpus
    return []


def room_on(gpus: list[Gpu]) -> int:
    """How many bytes of weights these GPUs could hold."""
    return max(0, sum(gpu.total_bytes for gpu in gpus) - SPARE_BYTES)


def describe(device: ctypes.c_void_p) -> Gpu:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    base.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
    name, description = base.ggml_backend_dev_name(device), base.ggml_backend_dev_description(device)
    return Gpu(f"{name.decode()} ({description.decode(errors='replace')})", free.value, total.value)
