"""From the plugin alone to a suggestion: installing the server, and choosing a model."""

import os
import shutil
import sys

from bench.terminal_editor import with_plugin
from llm_ls import __version__
from tests.editor import FORKED_COMMAND
from tests.editors.conftest import INSTALL_SECONDS, NAMESAKE, bare_path, eventually, require
from tests.wheels import write_index


def vimrc(server, path, wheels=""):
    settings = {"model": str(server.model), "keepAlive": 0}
    return (
        f"{with_plugin([], settings)}unlet g:llm_ls_command\nlet $PATH = '{path}'\n"
        f"let $LLM_LS_WHEELS = '{wheels or os.environ['LLM_LS_WHEELS']}'\n"
    )


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def says(vim, text):
    eventually(lambda: text if text in (row := vim.screen()[-1]) else row, text)


def test_a_missing_server_is_installed_on_request(launch, server, tmp_path):
    require("tmux", "vim")
    vim = launch("vim", vimrc(server, bare_path(tmp_path), write_index(tmp_path, "cpu")))
    vim.type("iyes")
    vim.holds("yes")
    vim.escape()
    says(vim, "Run :LlmLs install")
    assert not (vim.folder / "llm-ls").exists()
    vim.type(":LlmLs install\r")
    says(vim, "Preparing a private environment")
    vim.type("ox =")  # the user goes on
    eventually(lambda: vim.eval("llm_ls#status()") == "llm-ls installing", False, timeout=INSTALL_SECONDS)
    vim.shows("yes", "x = sum(xs)")


def test_an_installers_steps_and_its_failure_are_shown(launch, program, server, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    steps = f"#!/bin/sh\necho 'Step | 1'\nread go < {gate}\necho details >&2\necho 'No compiler.'\nexit 1"
    script(tmp_path / "bin/python3", steps)
    vim = launch(program, vimrc(server, tmp_path / "bin"))
    vim.type(":LlmLs install\r")
    says(vim, "llm-ls: Step | 1")
    vim.type(":LlmLs install\r")
    says(vim, "being installed")
    gate.write_text("\n")
    says(vim, "Not installed; see :LlmLs log. No compiler.")
    vim.run("LlmLs log")
    assert "details" in vim.lines() and vim.eval("v:errmsg") == ""


def test_an_installed_server_comes_before_a_namesake_and_an_old_one_is_named(launch, program, server, tmp_path):
    script(tmp_path / "bin/llm-ls", f"#!{sys.executable}\n{NAMESAKE}")
    script(tmp_path / "bin/python3", "#!/bin/sh\necho Installed")
    vim = launch(program, vimrc(server, tmp_path / "bin"))
    vim.type(":LlmLs model\r")
    says(vim, "Run :LlmLs install: Hugging Face")
    older = "import llm_ls; llm_ls.__version__ = '0.0.9'; import llm_ls.__main__"
    script(vim.folder / "llm-ls/server/bin/llm-ls", f"#!{sys.executable}\n{older}")
    assert vim.eval("llm_ls#server#command()") == ["llm-ls"]  # since its Python has gone
    (vim.folder / "llm-ls/server/bin/python").symlink_to(sys.executable)
    vim.type(":LlmLs install\r")
    says(vim, "out of date")
    assert not vim.eval(f"llm_ls#install#is_older('{__version__}') || llm_ls#install#is_older('0.10.0')")
    vim.type("ix =")
    vim.shows("x = sum(xs)")


def test_a_model_is_picked_from_a_menu(launch, program, server, hub):
    vim = launch(program, "let $XDG_CACHE_HOME = $HOME\n" + with_plugin(FORKED_COMMAND))
    (kept := vim.folder / "llm-ls/models/a/b/m.gguf").parent.mkdir(parents=True)
    shutil.copy(server.model, kept)
    vim.type(":LlmLs model\r")
    eventually(lambda: any("qwen2.5-coder-0.5b  531 MB, fits" in row for row in vim.screen()), True)
    vim.type("jjjj\r")
    says(vim, "Using a/b:m.gguf")
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    assert (vim.folder / "llm-ls/config.toml").read_text() == 'model = "a/b:m.gguf"\n'
