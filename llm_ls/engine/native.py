"""Starts llama.cpp, collects its errors, and lists the GPUs that this build can use."""

import ctypes
import functools
from collections import deque
from dataclasses import dataclass

import llama_cpp
from llama_cpp._ggml import libggml

LOG_LEVEL_ERROR = 4  # the bindings' own table of levels is wrong
DEVICE_GPU, DEVICE_INTEGRATED_GPU = 1, 2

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
    """The first error since the last call: later ones only say that something failed."""
    first = _errors[0] if _errors else "no reason given"
    _errors.clear()
    return " ".join(first.split(": ", 1)[-1].split())


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int


def find_gpus(gpu_layers: int | None) -> list[Gpu]:
    """Those that llama.cpp spreads a model over: the discrete ones, or else the integrated ones."""
    if gpu_layers == 0:
        return []
    start()
    # The bindings lack the device functions.
    libggml.ggml_backend_dev_count.restype = ctypes.c_size_t
    libggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    libggml.ggml_backend_dev_name.restype = libggml.ggml_backend_dev_description.restype = ctypes.c_char_p
    count = libggml.ggml_backend_dev_count()
    devices = [ctypes.c_void_p(libggml.ggml_backend_dev_get(ctypes.c_size_t(index))) for index in range(count)]
    for kind in (DEVICE_GPU, DEVICE_INTEGRATED_GPU):
        if gpus := [describe(device) for device in devices if libggml.ggml_backend_dev_type(device) == kind]:
            return gpus
    return []


def describe(device: ctypes.c_void_p) -> Gpu:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    libggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
    name, description = libggml.ggml_backend_dev_name(device), libggml.ggml_backend_dev_description(device)
    return Gpu(f"{name.decode()} ({description.decode(errors='replace')})", free.value)
