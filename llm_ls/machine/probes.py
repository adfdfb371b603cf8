"""Finds the machine's GPUs, and what a build of llama.cpp can use. Child processes ask, since a driver may crash."""

import ctypes
import json
import os
import platform
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from llm_ls.core.errors import LlmLsError
from llm_ls.core.files import find_program
from llm_ls.machine.dlls import ignore_working_folder
from llm_ls.machine.vulkan import LOADER

SOURCE = Path(__file__).resolve().parents[2]  # a checkout, a wheel, or site-packages
PATIENCE_SECONDS = 60  # Metal compiles its shaders at the first start
TRIAL_SECONDS = 600  # CUDA compiles its kernels at the first pass, on a card that is newer than the wheel
DRIVER_SECONDS = 5
ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # a process's status, on Unix and on Windows
# On Windows, ctypes turns that fault into an OSError if it comes in the calling thread. The number is the same, signed.
ILLEGAL_INSTRUCTION_ERROR = "[WinError -1073741795]"
DOES_NOT_LOAD = "llama.cpp does not load: "

Api = Literal["CUDA", "Metal", "Vulkan"]


@dataclass(frozen=True)
class Card:
    name: str
    api: Api
    cuda_version: tuple[int, int] = (0, 0)  # the newest that its driver runs
    capability: tuple[int, int] | None = None  # CUDA's compute capability, if the driver says


@dataclass(frozen=True)
class BuildInfo:
    version: str  # llama-cpp-python's
    backends: list[str]
    gpus: list[str]
    gpu_bytes: int  # that weights may take


def run(command: list[str], seconds: int) -> subprocess.CompletedProcess[str]:
    """On Windows, `subprocess.run` would wait past its limit for any helper of a driver that inherited the pipes."""
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, "", error.strerror)
    try:
        output, errors = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", "it did not answer")
    finally:
        process.kill()
        process.wait()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def module_in(python: str, module: str, needs: str) -> list[str]:
    """The command that runs one of our modules in a Python that may not have llm-ls installed."""
    code = (
        "import importlib.util, runpy, sys;"
        # The folder of our source may hold another copy of what is needed.
        f"importlib.util.find_spec({needs!r}) or sys.exit('{needs} is not installed');"
        f"sys.path.append(sys.argv[1]); runpy.run_module({module!r}, run_name='__main__')"
    )
    return [python, "-P" if python == sys.executable else "-I", "-X", "utf8", "-c", code, str(SOURCE)]


def has_library(name: str) -> bool:
    ignore_working_folder()
    try:
        return bool(ctypes.CDLL(name, winmode=0))  # Windows then searches PATH too
    except OSError:
        return False


def nvidia_cards() -> list[Card]:
    if not (tool := find_program("nvidia-smi")):
        return []
    report = run([tool, "-q"], DRIVER_SECONDS).stdout
    match = re.search(r"CUDA[\w ]* Version\s*:\s*(\d+)\.(\d+)", report)
    version = (int(match[1]), int(match[2])) if match else (0, 0)
    names = re.findall(r"Product Name\s*:(.+)", report)
    query = [tool, "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = re.findall(r"(?m)^(\d+)\.(\d+)$", run(query, DRIVER_SECONDS).stdout) if names else []
    capabilities = {index: (int(major), int(minor)) for index, (major, minor) in enumerate(found)}
    return [Card(name.strip(), "CUDA", version, capabilities.get(index)) for index, name in enumerate(names)]


def find_cards() -> list[Card]:
    """The graphics cards, the fastest API first. A PC's integrated GPU is left out: it has the CPU's slow memory."""
    if platform.system() == "Darwin":
        return [Card("Apple silicon's GPU", "Metal")] if platform.machine() == "arm64" else []
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    vulkan = module_in(sys.executable, "llm_ls.machine.vulkan", needs="ctypes")
    names = run(vulkan, DRIVER_SECONDS).stdout.splitlines() if has_library(LOADER) else []
    return [*nvidia_cards(), *(Card(name, "Vulkan") for name in names)]


def build_info_of(python: str, decodes: bool = False) -> BuildInfo:
    """With `decodes`, the build must also run a model."""
    module = "llm_ls.engine.trial" if decodes else "llm_ls.engine"
    result = run(module_in(python, module, needs="llama_cpp"), TRIAL_SECONDS if decodes else PATIENCE_SECONDS)
    if result.returncode in ILLEGAL_INSTRUCTION or ILLEGAL_INSTRUCTION_ERROR in result.stderr:
        raise LlmLsError("it was built for a newer CPU than this one")
    if result.returncode or not result.stdout:
        cause = result.stderr.strip().rpartition("\n")[2] or f"it ended with status {result.returncode}"
        raise LlmLsError(cause.rpartition("Error: ")[2].removeprefix(DOES_NOT_LOAD).partition(". Run `")[0].rstrip("."))
    return BuildInfo(**json.loads(result.stdout.splitlines()[-1]))
