"""Each way of installing gives a suggestion outside the checkout, with no settings."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from llm_ls import __version__
from llm_ls.installer.builds import program_in
from llm_ls.machine.probes import SOURCE
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, PRESETS
from tests.ggufs import write_scripted
from tests.wheels import write_index

STRAYS = ("model.gguf", "notes.txt", "llm_ls/__pycache__/a.pyc", "editors/vscode/node_modules/a.js")


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Of the working tree, whatever is committed."""
    clone = tmp_path_factory.mktemp("source")
    shutil.copytree(SOURCE / "llm_ls", clone / "llm_ls", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(SOURCE / name, clone)
    for arguments in (["init", "-q"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm."]):
        call("git", *arguments, cwd=clone)
    for stray in (clone / name for name in STRAYS):
        stray.parent.mkdir(parents=True, exist_ok=True)
        stray.touch()
    call(sys.executable, "-m", "uv", "build", "-q", "--python", sys.executable, clone)  # the wheel from the sdist
    return {
        "wheel": next(clone.glob("dist/*.whl")),
        "sdist": next(clone.glob("dist/*.tar.gz")),
        "git": f"git+{clone.as_uri()}",
    }


def test_the_archives_hold_every_file_of_the_package_and_no_stray_one(sources):
    files = (file.relative_to(SOURCE) for file in (SOURCE / "llm_ls").rglob("*") if file.is_file())
    package = {file.as_posix() for file in files if "__pycache__" not in file.parts}
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        about = f"llm_ls-{__version__}.dist-info/"
        assert {name for name in wheel.namelist() if not name.startswith(about)} == package
        assert f"{about}licenses/LICENSE" in wheel.namelist()
    with tarfile.open(sources["sdist"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names == package | {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}


def install(tool, source, folder, wheels):
    if tool == "pip":
        call(sys.executable, "-m", "venv", "--without-pip", folder)
        call(sys.executable, "-m", "pip", "--python", folder, "install", "-f", wheels, source)
        return
    programs = program_in(folder, "llm-ls").parent
    places = {"PIPX_HOME": folder, "PIPX_BIN_DIR": programs, "PIPX_MAN_DIR": folder / "man"}
    places |= {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": programs, "UV_PYTHON": sys.executable}
    places |= {"PIP_FIND_LINKS": wheels, "UV_FIND_LINKS": wheels}
    command = ["uv", "tool"] if tool == "uv" else ["pipx"]
    environment = os.environ | {name: str(place) for name, place in places.items()}
    call(sys.executable, "-m", *command, "install", source, env=environment)


@pytest.mark.parametrize(("tool", "source"), [("pip", "wheel"), ("pipx", "sdist"), ("uv", "git")])
def test_an_installation_suggests(tool, source, sources, tmp_path, request, runtime, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LLM_LS_WHEELS", write_index(tmp_path / "index", "cpu"))
    install(tool, sources[source], folder := tmp_path / "my tools", tmp_path / "index/cpu/llama-cpp-python")
    program = program_in(folder, "llm-ls")
    if tool == "uv":  # its environments have no pip
        for library in list(folder.rglob("llama_cpp/lib/*llama*")):
            library.unlink()  # it may be a hard link into uv's cache
            library.touch()
        failed = subprocess.run([program, "pull"], capture_output=True, text=True)
        assert failed.returncode == 1 and "rebuild`" in failed.stderr and len(failed.stderr.splitlines()) == 1
        assert "llama.cpp runs on" in call(program, "rebuild")
    hub = request.getfixturevalue("hub")  # only now, since it moves the caches
    write_scripted(model := tmp_path / "m.gguf", ["=", " 42"])
    hub.files = {PRESETS[name]: model.read_bytes() for name in (CPU_DEFAULT, GPU_DEFAULT)}
    Path("a.py").write_text("x =")
    assert call(program, "complete", "a.py:1:4") == " 42\n"
