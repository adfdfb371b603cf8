"""How many layers go on the GPU, and how many threads run the rest."""

import contextlib
import math
import os
from pathlib import Path

import psutil

from llm_ls.engine.native import SPARE_BYTES

ALL_LAYERS = -1
# A pass over a small model is bound by memory, and more threads only wait on each other.
MOST_THREADS = 16


def layer_attempts(wanted: int | None, layers: int, model_bytes: int, free_bytes: int) -> list[int]:
    """The numbers of GPU layers to try in turn, ending with none.

    The first is estimated, because some drivers do not refuse too large a model: they swap it.
    """
    if wanted is None:
        wanted = max(0, layers * (free_bytes - SPARE_BYTES) // model_bytes) if free_bytes else layers
    first = layers if wanted == ALL_LAYERS else min(wanted, layers)
    return sorted({first * quarters // 4 for quarters in range(5)}, reverse=True)


def usable_cores(cgroup_limit: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    limits = [MOST_THREADS, psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(psutil.Process, "cpu_affinity"):
        limits.append(len(psutil.Process().cpu_affinity()))
    with contextlib.suppress(OSError, ValueError):  # no container, or its quota reads "max"
        quota, period = map(int, cgroup_limit.read_text().split())
        limits.append(math.ceil(quota / period))
    return min(limits)
