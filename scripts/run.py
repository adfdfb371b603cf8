"""Set up .venv in this checkout, then run one job in it. Needs only Python 3.11+ and a C++ compiler.

python3 scripts/run.py setup
python3 scripts/run.py demo [--model M]
python3 scripts/run.py test [PYTEST ARGUMENTS]
python3 scripts/run.py lint
python3 scripts/run.py lint-editors     (also needs Node.js and luacheck)
python3 scripts/run.py vsix     (needs only Node.js)
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PIP = [str(BIN / "python"), "-m", "pip", "--disable-pip-version-check"]
CONSTRAINTS = ROOT / "scripts/constraints.txt"
NPM = ["npm", "--prefix", "editors/vscode"]
NPM_INSTALL = [*NPM, "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
JOBS = {
    "setup": [],
    "demo": [["python", "-m", "bench.demo"]],
    "test": [["pytest", "-n", "2", "--dist", "loadfile"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports", "--no-logo"]],
    "lint-editors": [
        ["vint", "--style-problem", "editors/vim"],
        ["luacheck", "--globals", "vim", "--quiet", "editors/vim"],
        NPM_INSTALL,
        [*NPM, "run", "lint"],
    ],
    "vsix": [NPM_INSTALL, [*NPM, "run", "package"]],
}


def can_build_for_cuda() -> bool:
    if not (shutil.which("nvcc") and shutil.which("nvidia-smi")):
        return False
    return "GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout


def install(what: str, arguments: list[str], environment: dict[str, str] | None = None) -> None:
    """Runs pip, showing its main steps and the compiler's progress, and its last lines only if it fails."""
    print(f"==> Installing {what}", flush=True)
    command = [*PIP, "install", "-v", "-c", str(CONSTRAINTS), *arguments]
    last_lines: deque[str] = deque(maxlen=40)
    shown = -1
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", env=environment
    ) as pip:
        for line in pip.stdout or ():
            last_lines.append(line)
            if step := re.match(r"\s*\[ *(\d+)(?:/(\d+)|%)\]", line):
                percent = 100 * int(step[1]) // int(step[2] or 100) // 5 * 5
                if percent > shown:
                    print(f"    compiling: {(shown := percent)}%", flush=True)
            elif line.startswith(("Collecting", "Building wheels")):
                print("   ", line.split(" (from")[0].strip(), flush=True)
    if pip.returncode:
        sys.exit(f"{''.join(last_lines)}\nCould not install {what}: pip's last lines are above.")


def install_llama_cpp(cuda: bool) -> None:
    own_flags = os.environ.get("CMAKE_ARGS", "")
    lean = (ROOT / "scripts/lean.cmake").as_posix()
    environment = {
        "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()),
        **os.environ,
        "CMAKE_ARGS": f"-DLLAVA_BUILD=OFF {'-DGGML_CUDA=on' if cuda else ''} {own_flags}",
        # CMAKE_ARGS is split at spaces, and the checkout's path may hold some.
        "SKBUILD_CMAKE_DEFINE": f"CMAKE_PROJECT_llama.cpp_INCLUDE={lean}",
    }
    # pip's wheel cache ignores build flags, so it would hand a CPU build to a GPU machine.
    fresh = ["--no-cache-dir"] if cuda or own_flags else []
    what = f"llama.cpp{' for CUDA' if cuda else ''} (compiling takes some minutes, once)"
    install(what, [*fresh, "--force-reinstall", "--no-deps", "llama-cpp-python"], environment)


@contextmanager
def stale(name: str, *inputs: object) -> Iterator[bool]:
    """Says whether a step's inputs have changed since it last succeeded."""
    wanted, stamp = hashlib.sha256(repr(inputs).encode()).hexdigest(), VENV / f"{name}.stamp"
    yield not stamp.exists() or stamp.read_text() != wanted
    stamp.write_text(wanted)


def set_up() -> None:
    pins, cuda = CONSTRAINTS.read_text(), can_build_for_cuda()
    with stale("python", sys.version) as needed:
        if needed:
            print(f"==> Creating {VENV}", flush=True)
            venv.create(VENV, clear=True, with_pip=True, symlinks=os.name != "nt")
    with stale("llama", re.findall("llama.*", pins), cuda) as needed:
        if needed:
            install_llama_cpp(cuda)
    with stale("project", pins, (ROOT / "pyproject.toml").read_text()) as needed:
        if needed:
            install("llm-ls and its other dependencies", ["-e", f"{ROOT}[dev]"])


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit(f"llm-ls needs Python 3.11 or newer; this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    if sys.argv[1] != "vsix":
        set_up()
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}
    for program, *arguments in JOBS[sys.argv[1]]:
        if not (found := shutil.which(program, path=environment["PATH"])):
            sys.exit(f"This job needs {program}. Install it, and run the job again.")
        if status := subprocess.call([found, *arguments, *sys.argv[2:]], cwd=ROOT, env=environment):
            sys.exit(status)


if __name__ == "__main__":
    main()
