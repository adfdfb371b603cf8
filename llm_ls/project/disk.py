"""Reads the workspace's files."""

import contextlib
from pathlib import Path

from llm_ls.project.document import with_lf

MAX_CHARACTERS = 200_000


def read(file: Path, limit: int = MAX_CHARACTERS) -> str:
    """The beginning of the file's text, with LF endings."""
    return with_lf(read_as_saved(file, limit))


def read_as_saved(file: Path, limit: int) -> str:
    """It is empty if the file is gone, or is a pipe that would keep us waiting."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(limit).decode("utf-8-sig", errors="replace")
    return ""
