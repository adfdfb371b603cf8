"""Runs venv and pip, showing steps and the compiler's progress, and their last lines only if they fail."""

import os
import re
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.installer.builds import REQUIREMENT, Build

# llama.cpp's "common" library is most of the compile time, and llm-ls never loads it.
LEAN = "set(LLAMA_BUILD_COMMON OFF)\n"
PERCENT_STEP = 5


def say(step: str) -> None:
    print(step, flush=True)


def program_in(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}")


def run(*command: str | Path, environment: dict[str, str] | None = None) -> None:
    last_lines: deque[str] = deque(maxlen=30)
    shown = 0
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        # Packages on the user's own import path would count as installed.
        env={name: value for name, value in (environment or os.environ).items() if name != "PYTHONPATH"},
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
        raise LlmLsError(re.sub(r"(?i)^error: ", "", cause.strip()).rstrip("."))


def make_environment(folder: Path, *options: str) -> Path:
    """Returns its Python."""
    run(sys.executable, "-I", "-m", "venv", *options, folder)
    return program_in(folder, "python")


class Pip:
    def __init__(self, python: Path, target: Path | None = None) -> None:
        """The target is another Python to install for. Those of pipx and uv have no pip of their own."""
        self.python = python
        self._command = [str(python), "-P", "-m", "pip", "--disable-pip-version-check", "--no-input"]
        self._command += ["--python", str(target)] if target else []

    def install(self, *arguments: str | Path) -> None:
        run(*self._command, "install", "--no-user", *arguments)

    def replace(self, package: str | Path) -> None:
        """pip would take an equal version for the same files."""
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
        say(f"Compiling {build}, which takes some minutes")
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
