"""What to tell a user whose llama.cpp does not suit the machine."""

import contextlib
import filecmp
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

from llm_ls.core.errors import LlmLsError
from llm_ls.machine.probes import DOES_NOT_LOAD, BuildInfo, build_info_of, find_cards

WINDOWS_RUNTIME = "Install the latest Microsoft Visual C++ Redistributable, and try again."


def own_script() -> str | None:
    return shutil.which("llm-ls", path=sysconfig.get_path("scripts"))


def is_on_path() -> bool:
    """Whether `llm-ls` on PATH is this installation. pipx and uv put a link to it there, or a copy."""
    found, script = shutil.which("llm-ls"), own_script()
    return bool(found and script and filecmp.cmp(found, script))


def own_command(*arguments: str) -> str:
    """An llm-ls command as it can be pasted into a shell, with the full path if that is not on PATH."""
    script = own_script()
    words = ["llm-ls"] if is_on_path() else [script] if script else [sys.executable, "-m", "llm_ls"]
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([*words, *arguments])


def broken_build(cause: object) -> str:
    fix = f" If that does not help: {WINDOWS_RUNTIME}" * lacks_windows_runtime(str(cause))
    return f"{DOES_NOT_LOAD}{str(cause).rstrip('.')}. Run `{own_command('rebuild')}`.{fix}"


def lacks_windows_runtime(cause: str) -> bool:
    """Whether a build failed as one does when msvcp140.dll, which the wheels do not bring, is missing or old."""
    return sys.platform == "win32" and bool(re.search("Failed to load shared library|access violation", cause))


def own_build_info(decodes: bool = False) -> BuildInfo:
    try:
        return build_info_of(sys.executable, decodes)
    except LlmLsError as error:
        raise LlmLsError(broken_build(error)) from None


def gpu_room(gpu_layers: int | None) -> int:
    """How many bytes of weights could go on a GPU."""
    with contextlib.suppress(LlmLsError):
        return 0 if gpu_layers == 0 else own_build_info().gpu_bytes
    return 0


def unused_gpu() -> str | None:
    """Advice for a machine with a card that this build of llama.cpp does not find. None if it has no card."""
    if not (cards := find_cards()):
        return None
    return (
        f"{cards[0].name} is not used, since this build of llama.cpp cannot run on it. "
        f"Run `{own_command('rebuild')}` to get one for {cards[0].api}, or set gpuLayers to 0."
    )
