"""The builds of llama-cpp-python that may suit a machine, in the order to try them."""

import os
import shutil
import sys
from dataclasses import dataclass

from llm_ls.machine.probes import Api, Card, has_library

VERSION = "0.3.38"  # as in pyproject.toml
REQUIREMENT = f"llama-cpp-python=={VERSION}"
MAKERS_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl"
CUDA_WHEELS = ((13, 2), (13, 0), (12, 5), (12, 4), (12, 3), (12, 2), (12, 1), (11, 8))
COMPILERS = {"CUDA": "nvcc", "Vulkan": "glslc", "Metal": "c++"}


@dataclass(frozen=True)
class Build:
    api: Api | None  # None is the CPU
    wheel: str | None = None  # the makers' name for it. None compiles.

    @property
    def index(self) -> str:
        return f"{os.environ.get('LLM_LS_WHEELS', MAKERS_WHEELS).rstrip('/')}/{self.wheel}"

    def __str__(self) -> str:
        return f"llama.cpp for {self.api or 'the CPU'}"


def wheels_for(card: Card) -> list[str]:
    if card.api != "CUDA":
        return [card.api.lower()]
    # These wheels are large, and do not bring cuBLAS.
    cublas = "cublas64_{}.dll" if sys.platform == "win32" else "libcublas.so.{}"
    usable = (each for each in CUDA_WHEELS if each <= card.cuda_version and has_library(cublas.format(each[0])))
    return [f"cu{major}{minor}" for major, minor in usable]


def builds_for(cards: list[Card], insists_on_gpu: bool = False) -> list[Build]:
    """Compiling for a GPU can take half an hour, so it comes after the CPU's wheel unless the user insists."""
    prebuilt = [Build(card.api, wheel) for card in cards for wheel in wheels_for(card)]
    compiled = [Build(card.api) for card in cards if shutil.which(COMPILERS[card.api])]
    cpu_wheel = Build(None, "cpu")
    middle = [*compiled, cpu_wheel] if insists_on_gpu else [cpu_wheel, *compiled]
    return list(dict.fromkeys([*prebuilt, *middle, Build(None)]))
