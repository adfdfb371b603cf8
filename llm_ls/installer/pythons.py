"""Finds a Python that can run llm-ls."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from llm_ls.core.errors import LlmLsError

OLDEST, NEWEST_TRIED = 11, 15
# An editor that a desktop started has little on its PATH.
HIDDEN = (
    ".pyenv/versions/3.*/bin/python3",
    ".local/share/uv/python/cpython-3.*/bin/python3",
    "AppData/Roaming/uv/python/cpython-3.*/python.exe",
)
FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin")
CHECK = f"""
import sys
if sys.version_info >= (3, {OLDEST}) and sys.maxsize > 2**32:
    sys.stdout.buffer.write(sys.executable.encode())
    import ensurepip, venv
"""


def candidates() -> "list[list[str]]":
    minors = range(NEWEST_TRIED, OLDEST - 1, -1)
    path = os.pathsep.join([os.environ.get("PATH", ""), *FOLDERS])
    named = [shutil.which(name, path=path) for name in (*(f"python3.{minor}" for minor in minors), "python3")]
    hidden = [str(found) for pattern in HIDDEN for found in sorted(Path.home().glob(pattern), reverse=True)]
    launched = [["py", f"-3.{minor}"] for minor in minors if sys.platform == "win32"]
    return [[program] for program in (sys.executable, *named, *hidden) if program] + launched


def find_python() -> str:
    without_venv = ""
    for command in candidates():
        with contextlib.suppress(OSError):
            check = subprocess.run([*command, "-c", CHECK], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            if check.stdout and not check.returncode:
                return check.stdout.decode()
            without_venv = without_venv or check.stdout.decode()
    if without_venv:
        raise LlmLsError(f"{without_venv} cannot make an environment. Install python3-venv, and try again.")
    raise LlmLsError(
        f"llm-ls needs a 64-bit Python 3.{OLDEST} or newer. Get one from python.org, or beside your present one "
        "with `uv python install 3.12` (see docs.astral.sh/uv), and try again."
    )
