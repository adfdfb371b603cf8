"""Which size of the default model suits this machine. It is measured once, and kept in a note in the model folder."""

import contextlib
import subprocess
from pathlib import Path

import msgspec
import psutil

from llm_ls.core.speed import Gauged, Speed
from llm_ls.core.wire import module_command
from llm_ls.models.sources import CPU_DEFAULT, DEFAULTS, GPU_DEFAULT, model_folder

PARAMETERS = dict(zip(DEFAULTS, (0.5e9, 1.55e9, 7.6e9), strict=True))
# In a four-bit copy, with the scales of its blocks.
BYTES_A_PARAMETER = 0.6
# The rest of main memory is for the editor, the language server and the build. A GPU also holds the cache.
MEMORY_SHARE, GPU_SHARE = 1 / 6, 0.8
# A larger model is worth having only if a few tokens come between two keys, and a new place takes half a second.
MAX_TOKEN_SECONDS, MIN_PROMPT_TOKENS_A_SECOND = 0.04, 250
GAUGE_SECONDS = 60


def size_note(has_gpu: bool) -> Path:
    return model_folder() / f"default-on-{'gpu' if has_gpu else 'cpu'}.size"


def default_model(has_gpu: bool) -> str:
    with contextlib.suppress(OSError, ValueError):
        if (noted := size_note(has_gpu).read_text(encoding="utf-8")) in DEFAULTS:
            return noted
    return GPU_DEFAULT if has_gpu else CPU_DEFAULT


def largest_that_suits(gauged: Gauged, memory_bytes: int) -> str:
    room = gauged.gpu_bytes * GPU_SHARE or memory_bytes * MEMORY_SHARE
    for name, parameters in reversed(PARAMETERS.items()):
        speed = Speed(*(seconds * parameters / gauged.parameters for seconds in gauged.speed))
        is_fast = speed.token_seconds <= MAX_TOKEN_SECONDS and speed.tokens_in(1) >= MIN_PROMPT_TOKENS_A_SECOND
        if is_fast and parameters * BYTES_A_PARAMETER <= room:
            return name
    return CPU_DEFAULT


def measure_machine(has_gpu: bool, again: bool = False) -> None:
    """Takes about a second the first time. If it fails, or the machine is busy, the next start tries again."""
    if size_note(has_gpu).is_file() and not again:
        return
    command = [*module_command("llm_ls.engine.gauge"), "gpu" if has_gpu else "cpu"]
    with contextlib.suppress(OSError, subprocess.SubprocessError, msgspec.DecodeError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=GAUGE_SECONDS)
        gauged = msgspec.json.decode(done.stdout, type=Gauged)
        if not gauged.was_busy:
            model_folder().mkdir(parents=True, exist_ok=True)
            size_note(has_gpu).write_text(largest_that_suits(gauged, psutil.virtual_memory().total), encoding="utf-8")
