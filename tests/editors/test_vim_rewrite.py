"""Rewrites in Vim and Neovim: what the screen shows, and that the user's words survive."""

from contextlib import closing

import pytest

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from tests.editor import FORKED_COMMAND
from tests.editors.conftest import Vim, eventually
from tests.editors.test_vim_notebook import has_on_screen
from tests.writer import PAUSE, Writer

ONE, NEW_ONE = ["def one(x):", "    return round(x, 2)"], ["def one(x: float):", "    return round(x, 2)"]
TWO, NEW_TWO = ["def two(y):", "    return y"], ["def two(y: int):", "    return y"]


@pytest.fixture(scope="module")
def writer():
    with closing(Writer()) as server:
        yield server


@pytest.fixture(scope="module")
def running(program, writer, tmp_path_factory):
    vimrc = (
        with_plugin(FORKED_COMMAND, {"remote.url": writer.url})
        + "filetype on\nset laststatus=0\nlet g:llm_ls_enabled = 0"
    )
    with closing(Vim(program, tmp_path_factory.mktemp("vim"), vimrc)) as editor:
        yield editor


@pytest.fixture
def vim(running):
    running.run("LlmNotebook forget")
    running.file = running.folder / f"code{running.eval('bufnr()')}.py"
    running.file.write_text("\n".join([*ONE, "", *TWO, ""]))
    running.run(f"edit {running.file.name}", "LlmNotebook forget")
    yield running
    running.escape()
    errors = running.eval("v:errmsg")
    running.run("let v:errmsg = ''", "LlmNotebook stop", "bwipeout!")
    assert errors == ""


def rewrite(vim, writer, lines, new):
    writer.will_rewrite("\n".join(new))
    vim.type(f":{lines}LlmNotebook rewrite add types\r")
    wait_until(lambda: new[0] in vim.lines())


def test_the_answer_shows_below_the_text_and_then_the_changes_do(vim, writer):
    writer.will_write(f"```\n{NEW_TWO[0]}\n", PAUSE, f"{NEW_TWO[1]}\n```")
    vim.type(":4,5LlmNotebook rewrite add types\r")
    vim.shows(*ONE, "", *TWO, NEW_TWO[0], "~")
    assert not vim.eval("&modified")
    writer.go_on.set()
    vim.shows(*ONE, "", TWO[0], NEW_TWO[0], f"{NEW_TWO[1]} [2 of 2]", "~")
    vim.type(":write\r")
    vim.shows(*ONE, "", NEW_TWO[0], f"{NEW_TWO[1]} [2 of 2]", "~")
    vim.type("u")
    vim.shows(*ONE, "", *TWO, "~")


def test_comparing_with_the_original_and_quitting_without_saving(vim, writer):
    rewrite(vim, writer, "1,2", NEW_ONE)
    vim.shows(ONE[0], NEW_ONE[0])
    vim.type(":write\r:LlmNotebook original\r")
    vim.holds(*ONE, "", *TWO)
    vim.type(f":bwipeout!\r:LlmLs restart\r:edit {vim.file.name}\r")
    vim.holds(*NEW_ONE, "", *TWO)
    vim.type(":LlmNotebook original\r")
    vim.holds(*ONE, "", *TWO)


def test_going_back_after_a_change_at_the_end_and_with_whole_lines_selected(vim, writer):
    rewrite(vim, writer, "1,2", NEW_ONE)
    rewrite(vim, writer, "4,5", NEW_TWO)
    vim.type("2G$hC")
    for typed in ("", "4", "4)"):
        vim.type(typed[-1:])
        eventually(lambda: vim.lines()[1], f"    return round(x, {typed}")
    vim.escape()
    vim.type("ggVj:LlmNotebook original\r")
    vim.holds(*ONE, "", *NEW_TWO)
    has_on_screen(vim, "Your edited version is kept as take 3.")


@pytest.mark.parametrize(
    ("command", "ending"), [("rewrite it", ":LlmLs restart\r"), ("rewrite it", "\x03"), ("continue", "\x03")]
)
def test_half_an_answer_leaves_no_trace(vim, writer, command, ending):
    writer.will_write("```\nhalf = [\n" if "rewrite" in command else "half = [", PAUSE)
    vim.type(f":1,2LlmNotebook {command}\r")
    has_on_screen(vim, "half = [")
    vim.type(ending)
    vim.shows(*ONE, "", *TWO, "~")
    assert not vim.eval("&modified")


def test_a_line_that_the_server_cannot_see_whole_is_not_rewritten(vim):
    vim.run('call setline(2, getline(2) . "\\r")')
    assert "hold a CR" in vim.run("1,2LlmNotebook rewrite it")
