"""What tests need in order to run on Windows as well, and the reasons for which some cannot."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

IS_WINDOWS = sys.platform == "win32"
# Elsewhere a missing git fails its tests.
LACKS_GIT = IS_WINDOWS and not shutil.which("git")
NO_GIT = "needs Git for Windows"


def can_link():
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError):
        (link := Path(folder, "link")).symlink_to("target")
        return link.is_symlink()  # Wine 8 reports success, and makes nothing
    return False


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows, or scripts/wine.py")
needs_shared_host = not_on_windows("on Windows each editor has its own host")
needs_signals = not_on_windows("Windows has no POSIX signals")
needs_links = pytest.mark.skipif(IS_WINDOWS and not can_link(), reason="this account cannot make symbolic links")
needs_shell = not_on_windows("needs /bin/sh")
needs_git = pytest.mark.skipif(LACKS_GIT, reason=NO_GIT)


def require_git():
    """For a fixture or a helper, which cannot be marked."""
    if LACKS_GIT:
        pytest.skip(NO_GIT)


def set_home(monkeypatch, folder):
    monkeypatch.setenv("USERPROFILE" if IS_WINDOWS else "HOME", str(folder))


def kill(pid):
    """As a crash would. On Windows, psutil's `kill` is what `llm-ls stop` does."""
    os.kill(pid, 9)


def write_program(path, lines):
    """Writes a program that prints these lines, and returns its file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if IS_WINDOWS:
        path = path.with_suffix(".bat")
        path.write_text("".join(f"@echo {line}\n" for line in lines))
    else:
        path.write_text("\n".join(["#!/bin/sh", *(f"echo '{line}'" for line in lines)]))
        path.chmod(0o755)
    return path
