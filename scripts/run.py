"""Set up .venv in this checkout, then run one job in it. Needs only Python 3.11+ and a C++ compiler.

python3 scripts/run.py setup
python3 scripts/run.py demo [--model M]
python3 scripts/run.py test [PYTEST ARGUMENTS]
python3 scripts/run.py lint
python3 scripts/run.py lint-editors     (also needs Node.js, luacheck and Emacs)
python3 scripts/run.py vsix     (needs Node.js, and no compiler)
python3 scripts/run.py build     (the same; puts the wheel, the sdist and the .vsix in dist/)
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
    sys.exit(f"llm-ls needs Python 3.11 or newer; this is {sys.version.split()[0]}.")
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from llm_ls import __version__
from llm_ls.core.errors import LlmLsError
from llm_ls.installer.builds import VERSION, Pip, builds_for, make_environment, program_in, run, say
from llm_ls.installer.steps import scratch_pip
from llm_ls.machine.probes import SOURCE as ROOT
from llm_ls.machine.probes import find_cards

VENV = Path(os.environ.get("LLM_LS_VENV") or ROOT / ".venv")  # bench/vulkan-check keeps a second one
BIN = program_in(VENV, "python").parent
SERVER_WHEEL = ROOT / "editors/vscode/dist/server"
EXTENSION = ROOT / "editors/vscode/llm-ls.vsix"
DIST = ROOT / "dist"
CONSTRAINTS = ROOT / "scripts/constraints.txt"
NPM = ["npm", "--prefix", "editors/vscode"]
NPM_INSTALL = [*NPM, "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
JOBS = {
    "setup": [],
    "demo": [["python", "-m", "bench.demo"]],
    # In their own order, the editors' slow files go first. Many tests mostly wait, so four keep two cores busy.
    "test": [["pytest", "-n", "4", "--dist", "loadgroup", "--no-loadscope-reorder"]],
    "lint": [
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32", "llm_ls"],
        ["lint-imports", "--no-logo"],
    ],
    "lint-editors": [
        ["vint", "--style-problem", "editors/vim"],
        ["luacheck", "--globals", "vim", "--quiet", "editors/vim"],
        ["emacs", "-Q", "--batch", "-l", "scripts/lint.el"],
        NPM_INSTALL,
        [*NPM, "run", "lint"],
    ],
    "vsix": [NPM_INSTALL, [*NPM, "run", "package"]],
    "build": [NPM_INSTALL, [*NPM, "run", "package"]],
}


@contextmanager
def stale(name: str, *inputs: object) -> Iterator[bool]:
    """Says whether a step's inputs have changed since it last succeeded."""
    wanted, stamp = hashlib.sha256(repr(inputs).encode()).hexdigest(), VENV / f"{name}.stamp"
    yield (is_stale := not stamp.exists() or stamp.read_text() != wanted)
    if is_stale:
        stamp.write_text(wanted)


def set_up() -> None:
    pins, pip = CONSTRAINTS.read_text("utf-8"), Pip(program_in(VENV, "python"))
    # Always compiled, so that the benchmarks' peer can be built from the same source with the same flags.
    build = next(build for build in builds_for(find_cards()) if not build.wheel)
    with stale("python", sys.version) as needed:
        if needed:
            say(f"Creating {VENV}")
            make_environment(VENV, "--clear")
    with (
        stale("llama", VERSION, build) as needed,
        # A later run with no flags keeps the build that they made.
        stale("flags", flags) if (flags := os.environ.get("CMAKE_ARGS")) else nullcontext(False) as has_new_flags,
        tempfile.TemporaryDirectory() as scratch,
    ):
        if needed or has_new_flags:
            pip.replace(pip.llama_wheel(build, Path(scratch)))
    with stale("project", pins, (ROOT / "pyproject.toml").read_text("utf-8")) as needed:
        if needed:
            say("Installing llm-ls and its libraries")
            pip.install("-c", CONSTRAINTS, "-e", f"{ROOT}[dev]")


def has_npm_packages() -> bool:
    folder = ROOT / "editors/vscode"
    stamp = folder / "node_modules/.package-lock.json"  # npm writes it last
    return stamp.exists() and stamp.stat().st_mtime >= (folder / "package-lock.json").stat().st_mtime


def give_to_extension(wheel: Path) -> None:
    """The extension installs the server from it, and has the same licence."""
    shutil.copy(ROOT / "LICENSE", EXTENSION.parent)
    shutil.rmtree(SERVER_WHEEL, ignore_errors=True)
    SERVER_WHEEL.mkdir(parents=True)
    shutil.copy(wheel, SERVER_WHEEL)


def build_wheel() -> None:
    with scratch_pip() as (pip, scratch):
        give_to_extension(pip.wheel(ROOT, folder=scratch / "wheel"))


def build_distributions() -> None:
    """`build` makes the wheel from the sdist, so a file that the sdist lacks cannot go unnoticed."""
    say("Building the sdist and the wheel")
    shutil.rmtree(DIST, ignore_errors=True)
    with scratch_pip() as (pip, _):
        pip.install("build")
        run(pip.python, "-I", "-m", "build", "--outdir", DIST, ROOT)
    give_to_extension(next(DIST.glob("*.whl")))


def finish_build() -> None:
    shutil.copy(EXTENSION, DIST / f"llm-ls-{__version__}.vsix")
    for file in sorted(DIST.iterdir()):
        say(f"Built {file.relative_to(ROOT)}")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    try:
        preparations = {"vsix": build_wheel, "build": build_distributions}
        preparations.get(sys.argv[1], set_up)()
    except LlmLsError as error:
        sys.exit(f"Could not set up: {error}.")
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}
    for program, *arguments in JOBS[sys.argv[1]]:
        if [program, *arguments] == NPM_INSTALL and has_npm_packages():
            continue
        if not (found := shutil.which(program, path=environment["PATH"])):
            sys.exit(f"This job needs {program}. Install it, and run the job again.")
        if status := subprocess.call([found, *arguments, *sys.argv[2:]], cwd=ROOT, env=environment):
            sys.exit(status)
    if sys.argv[1] == "build":
        finish_build()


if __name__ == "__main__":
    main()
