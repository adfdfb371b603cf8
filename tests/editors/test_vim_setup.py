"""Installing the Vim plugin, and its server's faults. Each test starts its own editor."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from bench.terminal_editor import PLUGIN, is_neovim, with_plugin
from bench.waiting import wait_until
from tests.editor import COMMAND, FORKED_COMMAND
from tests.editors.conftest import NAMESAKE, VIMS, eventually, require
from tests.hub import Hub
from tests.test_models import CHUNK
from tests.test_server import has_ended

STATUS_LINE = "set laststatus=2 statusline=%{llm_ls#status()}\n"


def lua(value):
    return f"vim.json.decode([==[{json.dumps(value)}]==])"


def our_messages(vim):
    return [line for line in vim.run("messages").splitlines() if "llm-ls" in line]


def servers_of(vim):
    return psutil.Process(vim.eval("getpid()")).children(recursive=True)


def test_a_native_package_finds_the_server_on_path_and_ends_it(launch, program, server, tmp_path):
    (tmp_path / "pack/any/opt").mkdir(parents=True)
    (tmp_path / "pack/any/opt/llm-ls").symlink_to(PLUGIN.parent.parent)
    vim = launch(
        program,
        f"let $PATH = '{Path(sys.executable).parent}:' . $PATH\n"
        f"let g:llm_ls_settings = {{'model': '{server.model}', 'keepAlive': 0}}\n"
        f"set packpath^={tmp_path}\npackadd llm-ls/editors/vim",
    )
    assert servers_of(vim) == []
    assert "autoload/llm_ls" not in vim.run("scriptnames")
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.escape()
    vim.run("help llm-ls-keys")
    assert "*llm-ls-keys*" in vim.eval("getline('.')")
    processes = servers_of(vim)
    vim.eval("timer_start(0, {-> execute('qall!')})")
    wait_until(lambda: all(map(has_ended, processes)))


def test_the_help_tags_are_current(tmp_path):
    require("vim")
    shutil.copy(PLUGIN / "doc/llm-ls.txt", tmp_path)
    subprocess.run(["vim", "-es", "-u", "NONE", "-c", "helptags .", "-c", "q"], cwd=tmp_path, check=True)
    assert (tmp_path / "tags").read_text() == (PLUGIN / "doc/tags").read_text()


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["no-such-program"], "Install it or set g:llm_ls_command"),
        ([sys.executable, "-c", NAMESAKE], "Hugging Face"),
        ([sys.executable, "-c", "raise SystemExit('no route')"], "The server ended (1). See :LlmLs log"),
        ([*FORKED_COMMAND, "--model", "absent.gguf"], "absent.gguf does not exist"),
    ],
    ids=["missing", "namesake", "dies", "bad model"],
)
def test_a_fault_gives_one_message_and_typing_goes_on(launch, program, command, advice):
    vim = launch(program, with_plugin(command) + STATUS_LINE)
    vim.type("ione")
    eventually(lambda: vim.screen()[-2].startswith("llm-ls failed: "), True)
    vim.type(" two\r\tthree")
    vim.holds("one two", "\tthree")
    vim.escape()
    eventually(lambda: advice in vim.screen()[-1], True)
    (message,) = our_messages(vim)
    assert advice in message and advice in vim.why()
    if "log" in advice:
        vim.run("LlmLs log")
        assert "no route" in "".join(vim.lines()[1:])
    assert vim.eval("v:errmsg") == ""


def test_a_killed_server_is_reported_and_restarts(launch, program, server):
    vim = launch(program, with_plugin([*COMMAND, "--model", str(server.model)]) + STATUS_LINE)
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    eventually(lambda: vim.screen()[-2], "llm-ls m.gguf on CPU")
    servers_of(vim)[0].kill()
    vim.shows("x =")
    vim.type(" 1\x1b:LlmLs restart\roy =")
    vim.shows("x = 1", "y = sum(xs)")
    assert len(our_messages(vim)) == 1


def test_a_stopped_server_blocks_nothing_and_its_late_reply_is_not_shown(launch, program, server):
    vim = launch(program, with_plugin([*COMMAND, "--model", str(server.model)]))
    vim.type("ia.")
    vim.shows("a.path_of_it()")
    vim.escape()
    (process := servers_of(vim)[0]).suspend()
    try:
        vim.run("call setline(2, repeat(['more than a pipe holds'], 20000))")
        vim.type("Ox =")
        vim.shows("x =")
        vim.type("$")
        vim.shows("x =$")
    finally:
        process.resume()
    vim.shows("x =$a()")
    vim.press("Tab")
    eventually(lambda: vim.eval("getline(1)"), "x =$a()")


def test_the_status_line_and_the_command_line_follow_a_download(launch, program, server):
    with closing(Hub()) as hub:
        hub.files["a/b:m.gguf"], hub.stalls_at = server.model.read_bytes() + bytes(2 * CHUNK), CHUNK + 1
        environment = f"let $HF_ENDPOINT = '{hub.url}'\nlet $XDG_CACHE_HOME = $HOME\n"
        vim = launch(program, environment + with_plugin(FORKED_COMMAND, {"model": "a/b:m.gguf"}) + STATUS_LINE)
        vim.type("i")
        eventually(lambda: vim.screen()[-2], "llm-ls downloading 47%")
        eventually(lambda: vim.screen()[-1][:40].rstrip(), "llm-ls: downloading m.gguf 47%")
        hub.released.set()
        eventually(lambda: vim.screen()[-2], "llm-ls m.gguf on CPU")
        eventually(lambda: vim.screen()[-1][:40].rstrip(), "llm-ls: m.gguf is ready on CPU.")


def test_no_maps_leaves_every_key_alone(launch, program, server):
    vimrc = "let g:llm_ls_no_maps = 1\ninoremap <expr> <C-L> llm_ls#accept() ? '' : 'NONE'\n"
    vim = launch(program, vimrc + with_plugin(server.command))
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    assert vim.eval("llm_ls#is_visible()")
    assert vim.eval("maparg('<C-J>', 'i') . maparg('<C-G><C-G>', 'i')") == ""
    vim.press("C-l")
    vim.holds("x = sum(xs)")
    vim.press("C-l")
    vim.holds("x = sum(xs)NONE")


@pytest.mark.parametrize("neovim", [program for program in VIMS if is_neovim(program)])
def test_lua_setup_and_checkhealth(launch, neovim, server):
    require("tmux", neovim)
    options = f"command = {lua(server.command)}, settings = {{}}, filetypes = {{ text = true }}"
    vim = launch(neovim, "")
    vim.run(f"let &runtimepath .= ',{PLUGIN}'", f"lua require('llm_ls').setup({{ {options} }})", "checkhealth llm_ls")
    eventually(lambda: any("is ready on CPU" in line for line in vim.lines()), True)
    vim.run("bwipeout", "set filetype=text")
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    assert vim.eval("luaeval('require(\"llm_ls\").is_visible()')") is True


@pytest.mark.parametrize(("key", "line"), [("Tab", "x =MENU"), ("C-j", "x = sum(xs)")])
@pytest.mark.parametrize(("module", "function"), [("blink.cmp", "is_menu_visible"), ("cmp", "visible")])
def test_a_lua_menu_keeps_tab(launch, server, module, function, key, line):
    """A stand-in that does what these plugins do: it maps Tab by buffer, and pumvisible() does not see it."""
    require("tmux", "nvim")
    stand_in = f"lua package.loaded['{module}'] = {{ {function} = function() return true end, "
    stand_in += "get_config = function() return { experimental = {} } end }\n"
    stand_in += "autocmd InsertEnter * lua vim.keymap.set('i', '<Tab>', function() return 'MENU' end, "
    stand_in += "{ buffer = 0, expr = true })\n"
    vim = launch("nvim", stand_in + with_plugin(server.command))
    vim.type("ix =")
    vim.shows("x = sum(xs)")
    vim.press(key)
    vim.holds(line)


def test_neovims_own_inline_completion_without_the_plugin(launch, server):
    require("tmux", "nvim")
    command = lua(server.command)
    vim = launch("nvim", f"lua dofile('{PLUGIN}/builtin.lua')\nlua vim.lsp.config('llm_ls', {{ cmd = {command} }})")
    vim.run("edit a.py")
    wait_until(lambda: vim.eval("luaeval('#vim.lsp.get_clients({ bufnr = 0 })')"))
    vim.type("i🚀 =")
    vim.shows("🚀 = sum(xs)")
    vim.type(" s\t")  # before the next reply
    vim.holds("🚀 = sum(xs)")
    vim.type("\ry =")
    vim.shows("🚀 = sum(xs)", "y = sum(xs)")
    vim.type("q\t")
    vim.shows("🚀 = sum(xs)", "y =q")
