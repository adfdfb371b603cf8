"""Operations on files that need more care on Windows."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Together, about a second.
RETRY_SECONDS = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.4)


def replace_file(new: Path, old: Path) -> None:
    when_released(lambda: new.replace(old))


def remove_file(path: Path) -> None:
    when_released(lambda: path.unlink(missing_ok=True))


def when_released(change: Callable[[], object]) -> None:
    """Windows does not rename or delete a file that is open, and virus scanners and other editors open ours briefly."""
    for seconds in RETRY_SECONDS if sys.platform == "win32" else ():
        try:
            change()
            return
        except PermissionError:
            time.sleep(seconds)
    change()


def find_program(name: str) -> str | None:
    """Looks only on PATH. Windows would first look in the working folder, which may be an untrusted project."""
    if sys.platform != "win32":
        return shutil.which(name)
    folders = [folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute()]
    files = (str(folder / f"{name}{suffix}") for folder in folders for suffix in (".exe", ".cmd", ".bat"))
    return next(filter(os.path.isfile, files), None)
