"""What tests need in order to run on Windows as well, and the reasons for which some cannot."""

import os
import shutil
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="needs Windows, or scripts/wine.py")
needs_shared_host = not_on_windows("on Windows each editor has its own host")
needs_signals = not_on_windows("Windows has no POSIX signals")
needs_links = not_on_windows("on Windows a symbolic link needs a privilege")
needs_shell = not_on_windows("needs /bin/sh")
# Elsewhere a missing git fails its tests. No git can be installed for Wine.
needs_git = pytest.mark.skipif(IS_WINDOWS and not shutil.which("git"), reason="needs Git for Windows")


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
