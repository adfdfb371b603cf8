"""Installing llm-ls, and replacing its llama.cpp. A build is tried in a scratch environment before it replaces one."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.errors import LlmLsError
from llm_ls.installer.builds import (
    VERSION,
    Build,
    CommandError,
    Pip,
    builds_for,
    make_environment,
    program_in,
    run,
    say,
)
from llm_ls.machine.advice import WINDOWS_RUNTIME, lacks_windows_runtime
from llm_ls.machine.probes import SOURCE, BuildInfo, build_info_of, find_cards

NO_BUILD = "Check the network, and install a C++ compiler (build-essential, Xcode's tools or Visual Studio's)."
NO_GPU_BUILD = "Update its driver, or install the CUDA toolkit or the Vulkan SDK, and try again."
# VS Code's snap sets XDG_DATA_HOME to a folder of one of its revisions, which other editors would never find.
SNAP_FOLDER = re.compile(r"/snap/[^/]+/[^/]+/\.local/share/?$")
TRIAL_PACKAGES = ("gguf", "msgspec", "psutil")


class TriedWheel(NamedTuple):
    path: Path
    build: Build

    def install_with(self, pip: Pip) -> None:
        if self.build.packages:
            pip.install(*self.build.packages)
        pip.replace(self.path)


def private_environment() -> Path:
    """The folder that the installer fills. The plugins look there, by the same rule on every system."""
    data = os.environ.get("XDG_DATA_HOME", "")
    return Path(data if data and not SNAP_FOLDER.search(data) else Path.home() / ".local/share", "llm-ls/server")


@contextlib.contextmanager
def install_lock(lock: Path) -> Iterator[None]:
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("wb") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise LlmLsError("Another editor is installing llm-ls. Restart the server when it has finished.") from None
        yield


@contextlib.contextmanager
def scratch_pip() -> Iterator[tuple[Pip, Path]]:
    with tempfile.TemporaryDirectory(prefix="llm-ls-", ignore_cleanup_errors=True) as folder:
        yield Pip(make_environment(Path(folder, "trial"))), Path(folder)


def runs(python: Path) -> bool:
    with contextlib.suppress(OSError):
        return not subprocess.run([python, "-c", ""], capture_output=True).returncode
    return False


def working_build(python: Path) -> BuildInfo | None:
    with contextlib.suppress(LlmLsError):
        if (build_info := build_info_of(str(python), decodes=True)).version == VERSION:
            return build_info
    return None


def first_that_works(builds: list[Build], trial: Pip, scratch: Path, fixes: list[str]) -> TriedWheel | None:
    """Adds to `fixes` what the user can do about each failure whose cause we know."""
    for build in builds:
        try:
            wheel = TriedWheel(trial.llama_wheel(build, scratch), build)
            say(f"Trying {build}" + ", with NVIDIA's libraries (about 600 MB)" * bool(build.packages))
            wheel.install_with(trial)
            trial.install("--no-compile", wheel.path, *TRIAL_PACKAGES)
            if build_info_of(str(trial.python), decodes=True).gpus or not build.api:
                return wheel
            say("That build finds no GPU.")
        except LlmLsError as error:
            is_absent = build.wheel and "find a version" in str(error)
            say("That wheel does not exist, or cannot be reached." if is_absent else f"That did not work: {error}.")
            if fix := fix_for(error):
                say(fix)
                fixes.append(fix)
    return None


def fix_for(error: LlmLsError) -> str | None:
    if isinstance(error, CommandError):
        return error.fix
    return WINDOWS_RUNTIME if lacks_windows_runtime(str(error)) else None


def better_wheel(python: Path, trial: Pip, scratch: Path, insists_on_gpu: bool) -> TriedWheel | None:
    """A wheel of llama.cpp that works better than the build this Python has, or None if there is none."""
    builds, fixes = builds_for(find_cards(), insists_on_gpu), list[str]()
    if not (current := working_build(python)):
        if wheel := first_that_works(builds, trial, scratch, fixes):
            return wheel
        raise LlmLsError(f"No build of llama.cpp could be fetched or compiled. {fixes[-1] if fixes else NO_BUILD}")
    # Of the builds that use a GPU, only Vulkan's has a faster one.
    faster = ("CUDA", "Metal", "Vulkan") if not current.gpus else ("CUDA",) if "Vulkan" in current.backends else ()
    builds = [build for build in builds if build.api in faster and (build.wheel or insists_on_gpu)]
    return first_that_works(builds, trial, scratch, fixes)


def install() -> None:
    folder = private_environment()
    try:
        with install_lock(folder.with_suffix(".lock")):
            say("Preparing a private environment")
            with scratch_pip() as (trial, scratch):
                install_into(folder, trial, scratch)
    except OSError as error:
        raise LlmLsError(f"Cannot install llm-ls: {error}.") from None
    say(f"Installed {program_in(folder, 'llm-ls')}. The plugins find it; for a shell, link it into PATH.")


def install_into(folder: Path, trial: Pip, scratch: Path) -> None:
    wheel = better_wheel(python := program_in(folder, "python"), trial, scratch, insists_on_gpu=False)
    say("Installing llm-ls and its libraries")
    try:
        ours = SOURCE if SOURCE.is_file() else trial.wheel(SOURCE, folder=scratch / "ours")
        if not runs(python):  # also after the system's Python has been replaced
            make_environment(folder, "--without-pip", "--clear")
        pip = Pip(trial.python, python)
        if wheel:
            wheel.install_with(pip)
        # pip installs llm-ls after its libraries, so the plugins never find half an installation.
        is_update = program_in(folder, "llm-ls").exists()
        pip.install(ours)
        if is_update:
            pip.replace(ours)
        run(program_in(folder, "llm-ls"), "--version")
    except LlmLsError as error:
        fix = "Close your other editors" if "WinError" in str(error) else "Check the network and the disk"
        raise LlmLsError(f"Cannot install llm-ls: {error}. {fix_for(error) or f'{fix}, and try again.'}") from None


def rebuild(unload: Callable[[], object]) -> None:
    """Gives this Python the llama.cpp that suits the machine."""
    python = Path(sys.executable)
    with scratch_pip() as (trial, scratch):
        if wheel := better_wheel(python, trial, scratch, insists_on_gpu=True):
            unload()
            wheel.install_with(Pip(trial.python, python))
    gpus, cards = build_info_of(sys.executable).gpus, find_cards()
    if cards and not gpus:
        raise LlmLsError(f"No build of llama.cpp could use {cards[0].name}, so the CPU serves. {NO_GPU_BUILD}")
    say(f"llama.cpp runs on {', '.join(gpus) or 'the CPU'}.")
