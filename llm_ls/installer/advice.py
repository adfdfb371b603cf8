"""What to tell a user whose llama.cpp does not suit the machine."""

import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from llm_ls.core.errors import LlmLsError
from llm_ls.installer.probes import Abilities, abilities_of, find_cards


def is_on_path() -> bool:
    found = shutil.which("llm-ls")
    return found is not None and Path(found).resolve().parent == Path(sysconfig.get_path("scripts")).resolve()


def own_command(*arguments: str) -> str:
    """As it can be pasted into a shell. A private environment is not on PATH."""
    script = shutil.which("llm-ls", path=sysconfig.get_path("scripts"))
    words = ["llm-ls"] if is_on_path() else [script] if script else [sys.executable, "-m", "llm_ls"]
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)([*words, *arguments])


def broken_build(cause: object) -> str:
    return f"llama.cpp does not load: {str(cause).rstrip('.')}. Run `{own_command('rebuild')}`."


def own_abilities() -> Abilities:
    try:
        return abilities_of(sys.executable)
    except LlmLsError as error:
        raise LlmLsError(broken_build(error)) from None


def unused_gpu() -> str | None:
    """For a build that finds no GPU."""
    if not (cards := find_cards()):
        return None
    return (
        f"{cards[0].name} is not used, since this build of llama.cpp cannot run on it. "
        f"Run `{own_command('rebuild')}` to get one for {cards[0].api}, or set gpuLayers to 0."
    )
