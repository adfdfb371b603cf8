"""Each way of installing gives a suggestion outside the checkout, with no settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from llm_ls.machine.probes import SOURCE
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, PRESETS
from tests.ggufs import write_scripted
from tests.wheels import write_index


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Of the working tree, whatever is committed."""
    clone = tmp_path_factory.mktemp("source")
    shutil.copytree(SOURCE / "llm_ls", clone / "llm_ls", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(SOURCE / name, clone)
    for arguments in (["init", "-q"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm."]):
        call("git", *arguments, cwd=clone)
    call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", clone / "dist", clone)
    return {"wheel": next(clone.glob("dist/*.whl")), "git": f"git+{clone.as_uri()}"}


def install(tool, source, folder, wheels):
    if tool == "pip":
        call(sys.executable, "-m", "venv", "--without-pip", folder)
        call(sys.executable, "-m", "pip", "--python", folder, "install", "-f", wheels, source)
        return
    places = {"PIPX_HOME": folder, "PIPX_BIN_DIR": folder / "bin", "PIPX_MAN_DIR": folder / "man"}
    places |= {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": folder / "bin", "UV_PYTHON": sys.executable}
    places |= {"PIP_FIND_LINKS": wheels, "UV_FIND_LINKS": wheels}
    command = ["uv", "tool"] if tool == "uv" else ["pipx"]
    call(sys.executable, "-m", *command, "install", source, env=os.environ | places)


@pytest.mark.parametrize(("tool", "source"), [("pip", "wheel"), ("pipx", "wheel"), ("uv", "git")])
def test_an_installation_suggests(tool, source, sources, tmp_path, request, runtime, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LLM_LS_WHEELS", write_index(tmp_path / "index", "cpu"))
    install(tool, sources[source], folder := tmp_path / "my tools", tmp_path / "index/cpu/llama-cpp-python")
    program = folder / "bin/llm-ls"
    if tool == "uv":  # its environments have no pip
        next(folder.rglob("libllama.so")).write_bytes(b"")
        failed = subprocess.run([program, "pull"], capture_output=True, text=True)
        assert failed.returncode == 1 and "rebuild`" in failed.stderr and len(failed.stderr.splitlines()) == 1
        assert "llama.cpp runs on" in call(program, "rebuild")
    hub = request.getfixturevalue("hub")  # only now, since it moves the caches
    write_scripted(model := tmp_path / "m.gguf", ["=", " 42"])
    hub.files = {PRESETS[name]: model.read_bytes() for name in (CPU_DEFAULT, GPU_DEFAULT)}
    Path("a.py").write_text("x =")
    assert call(program, "complete", "a.py:1:4") == " 42\n"
