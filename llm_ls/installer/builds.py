"""The builds of llama-cpp-python that may suit a machine, and fetching or compiling them with pip."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.machine import cuda
from llm_ls.machine.probes import Api, Card, has_library
from llm_ls.machine.vulkan import LOADER

VERSION = "0.3.38"  # as in pyproject.toml
REQUIREMENT = f"llama-cpp-python=={VERSION}"
MAKERS_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl"
CUDA_WHEELS = ((13, 2), (13, 0), (12, 5), (12, 4), (12, 3), (12, 2), (12, 1), (11, 8))
# The compute capabilities that the wheels of each CUDA version run on.
CAPABILITIES = {11: ((6, 0), (8, 9)), 12: ((6, 0), (99, 0)), 13: ((7, 5), (99, 0))}
COMPILERS = {"CUDA": "nvcc", "Vulkan": "glslc", "Metal": "c++"}
# llama.cpp's "common" library is most of the compile time, and llm-ls never loads it.
LEAN = "set(LLAMA_BUILD_COMMON OFF)\n"
PERCENT_STEP = 5
# For each of these, pip's last words are only that it found no version. Its log has the cause.
NETWORK_FIXES = {
    "Missing dependencies for SOCKS": "pip cannot use a SOCKS proxy. Unset ALL_PROXY, or use an http one.",
    "ProxyError": "The proxy refused, or cannot be reached. Check HTTPS_PROXY.",
    "CERTIFICATE_VERIFY_FAILED": "A certificate was refused. Behind a proxy, set PIP_CERT to its certificate.",
    "429 Client Error|too many 429": "The package index is limiting requests. Try again in a few minutes.",
}


class CommandError(LlmLsError):
    def __init__(self, cause: str, fix: str | None) -> None:
        super().__init__(cause)
        self.fix = fix  # if the cause is one that we know


@dataclass(frozen=True)
class Build:
    api: Api | None  # None is the CPU
    wheel: str | None = None  # the makers' name for it. None compiles.

    @property
    def index(self) -> str:
        return f"{os.environ.get('LLM_LS_WHEELS', MAKERS_WHEELS).rstrip('/')}/{self.wheel}"

    @property
    def packages(self) -> tuple[str, ...]:
        """The libraries that must be installed beside this build."""
        return cuda.PACKAGES if (self.wheel or "").startswith("cu12") and not has_cuda_libraries(12) else ()

    def __str__(self) -> str:
        return f"llama.cpp for {self.api or 'the CPU'}"


def has_cuda_libraries(major: int) -> bool:
    return all(has_library(cuda.library_name(library, major)) for library in ("cudart", "cublas"))


def wheels_for(card: Card) -> list[str]:
    if card.api != "CUDA":
        return [card.api.lower()]

    def suits(major: int) -> bool:
        lowest, highest = CAPABILITIES[major]
        # The wheels do not bring CUDA's libraries, but those of version 12 can be installed beside them.
        return lowest <= (card.capability or lowest) <= highest and (major == 12 or has_cuda_libraries(major))

    return [f"cu{major}{minor}" for major, minor in CUDA_WHEELS if (major, minor) <= card.cuda_version and suits(major)]


def cpu_wheels() -> list[Build]:
    """Windows' CPU wheel is built for its makers' own CPU, which may have AVX-512. The Vulkan wheel needs only AVX2."""
    has_second_try = sysconfig.get_platform() == "win-amd64" and has_library(LOADER)
    return [Build(None, "cpu"), Build(None, "vulkan")] if has_second_try else [Build(None, "cpu")]


def machine_without_wheels() -> str | None:
    """Python's own architecture counts, since both of these systems can also run a Python for the other."""
    if sysconfig.get_platform() == "win-arm64":
        return "Windows on ARM"
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        return "an Intel Mac, or an Intel Python on a Mac"
    return None


def compile_notice(build: Build) -> str:
    duration = "up to half an hour" if build.api else "about five minutes on two cores"
    notice = f"Compiling {build}, which takes {duration}"
    machine = machine_without_wheels()
    return f"{notice}. There is no prebuilt one for {machine}" if machine else notice


def builds_for(cards: list[Card], insists_on_gpu: bool = False) -> list[Build]:
    """The builds to try. A GPU build can take half an hour to compile, so by default the CPU's wheel is earlier."""
    prebuilt = [Build(card.api, wheel) for card in cards for wheel in wheels_for(card)]
    compiled = [Build(card.api) for card in cards if shutil.which(COMPILERS[card.api])]
    middle = [*compiled, *cpu_wheels()] if insists_on_gpu else [*cpu_wheels(), *compiled]
    return list(dict.fromkeys([*prebuilt, *middle, Build(None)]))


def say(step: str) -> None:
    print(step, flush=True)


def program_in(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}")


def run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    """Runs venv or pip. It shows the compiler's progress, and the last lines of output only after a failure."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (log := Path(folder, "pip.log")).touch()
        # Packages on the user's own import path would count as installed.
        variables = {name: value for name, value in (environment or os.environ).items() if name != "PYTHONPATH"}
        if cause := failure_of(command, variables | {"PIP_LOG": str(log)}):
            details = log.read_text(errors="replace")
            raise CommandError(
                cause, next((fix for sign, fix in NETWORK_FIXES.items() if re.search(sign, details)), None)
            )


def failure_of(command: Sequence[str | Path], environment: dict[str, str]) -> str | None:
    last_lines: deque[str] = deque(maxlen=30)
    shown = 0
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=environment,
    ) as process:
        try:
            for line in process.stdout or ():
                last_lines.append(line)
                if step := re.match(r"\s*\[ *(\d+)(?:/(\d+)|%)\]", line):
                    percent = 100 * int(step[1]) // int(step[2] or 100) // PERCENT_STEP * PERCENT_STEP
                    if percent > shown:
                        say(f"Compiling llama.cpp: {(shown := percent)}%")
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        print(*last_lines, sep="", end="", file=sys.stderr, flush=True)
        errors = (line for line in last_lines if re.match(r"(?i)\s*error:", line))
        cause = next(errors, last_lines[-1] if last_lines else f"status {process.returncode}")
        return re.sub(r"(?i)^error: ", "", cause.strip()).rstrip(".") or "no reason given"
    return None


def make_environment(folder: Path, *options: str) -> Path:
    """Makes a virtual environment, and returns its Python."""
    run(sys.executable, "-I", "-m", "venv", *options, folder)
    return program_in(folder, "python")


class Pip:
    def __init__(self, python: Path, target: Path | None = None) -> None:
        """Runs this Python's pip. `target` is another Python to install for, as those of pipx and uv have no pip."""
        self.python = python
        self._command = [str(python), "-P", "-m", "pip", "--disable-pip-version-check", "--no-input"]
        self._command += ["--python", str(target)] if target else []

    def install(self, *arguments: str | Path) -> None:
        run(*self._command, "install", "--no-user", *arguments)

    def replace(self, package: str | Path) -> None:
        """Installs the package even if that version is there, since two builds can share a version."""
        self.install("--force-reinstall", "--no-deps", package)

    def wheel(self, *arguments: str | Path, folder: Path, environment: dict[str, str] | None = None) -> Path:
        run(*self._command, "wheel", "--no-deps", "-w", folder, *arguments, environment=environment)
        return next(folder.glob("*.whl"))

    def llama_wheel(self, build: Build, scratch: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        if build.wheel:
            say(f"Looking for a prebuilt {build} ({build.wheel})")
            soon = ("--retries", "1", "--timeout", "20")
            return self.wheel("--only-binary", ":all:", "--index-url", build.index, *soon, REQUIREMENT, folder=folder)
        say(compile_notice(build))
        (lean := folder / "lean.cmake").write_text(LEAN)
        flags = f"{f'-DGGML_{build.api.upper()}=on' if build.api else ''} {os.environ.get('CMAKE_ARGS', '')}".strip()
        environment = {
            "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1),
            **os.environ,
            "CMAKE_ARGS": f"-DLLAVA_BUILD=OFF {flags}",
            # CMAKE_ARGS is split at spaces, and the path may hold some.
            "SKBUILD_CMAKE_DEFINE": f"CMAKE_PROJECT_llama.cpp_INCLUDE={lean.as_posix()}",
        }
        # pip's wheel cache ignores build flags, so it would hand a CPU build to a GPU machine.
        fresh = ["--no-cache-dir"] if flags else []
        return self.wheel("-v", *fresh, REQUIREMENT, folder=folder, environment=environment)
