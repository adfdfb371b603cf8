"""Notebook mode, in Vim and Neovim in a terminal."""

from contextlib import closing
from pathlib import Path

import psutil
import pytest

from bench.terminal_editor import is_neovim, with_plugin
from bench.waiting import wait_until
from llm_ls.notebook import store
from tests.editor import FORKED_COMMAND
from tests.editors.conftest import VIMS, Vim, eventually, require
from tests.test_commit_messages import git

RUN = ["~ once upon", "é[x](command:y)"]
ENDLESS = "maxTokens = 1000000"
SETTINGS = {"notebook": {"contextTokens": 200_000, "options": {"temperature": 0, "topProbs": 11}}}


@pytest.fixture(scope="module")
def running(program, server, tmp_path_factory):
    with closing(Vim(program, tmp_path_factory.mktemp("vim"), with_plugin(server.command, SETTINGS))) as editor:
        editor.run("filetype on", "nnoremap <C-C> :let g:own_key = 1<CR>")
        yield editor


@pytest.fixture
def vim(running):
    running.run("set laststatus=0")
    running.open_empty(f"story{running.eval('bufnr()')}.txt")
    yield running
    running.escape()
    errors = running.eval("v:errmsg")
    running.run("let v:errmsg = ''", "LlmNotebook stop", "bwipeout!", "unlet! g:llm_ls_colours g:llm_ls_no_maps")
    assert errors == ""


def write(vim, text):
    vim.type(f"i{text}")
    vim.escape()


def tints(vim):
    if vim.is_neovim:
        marks = vim.eval("nvim_buf_get_extmarks(0, nvim_create_namespace('llm_ls_highlights'), 0, -1, {'details': 1})")
        found = [
            (line, start, each["end_col"], each["hl_group"]) for _, line, start, each in marks if "end_col" in each
        ]
    else:
        props = vim.eval("prop_list(1, {'end_lnum': -1})")
        found = [
            (each["lnum"] - 1, each["col"] - 1, each["col"] - 1 + each["length"], each["type"])
            for each in props
            if each["type"] != "LlmLsTake"
        ]
    lines = [*vim.lines(), ""]  # the marks may be of a moment before
    return [(lines[line].encode()[start:end].decode(), group[5:]) for line, start, end, group in sorted(found)]


def test_a_run_is_coloured_and_is_one_undo_step(vim):
    write(vim, "~")
    vim.type(":LlmNotebook\r")
    vim.holds(*RUN)
    coloured = [(" once", "Likely"), (" upon", "Plausible"), ("é", "Likely"), ("[x](command:y)", "Unlikely")]
    eventually(lambda: tints(vim), coloured)
    assert vim.eval("[line('.'), charcol('.')]") == [2, len(RUN[1])]
    vim.type("u")
    vim.holds("~")
    vim.press("C-r")
    eventually(lambda: tints(vim), coloured)
    vim.type("ggIX \x1bfprP")
    eventually(lambda: tints(vim), coloured[:1] + coloured[2:])
    vim.type(":LlmNotebook colours\r")
    eventually(lambda: tints(vim), [])


def test_retry_takes_and_alternatives(vim):
    write(vim, "~")
    vim.type(":LlmNotebook\r")
    vim.holds(*RUN)
    vim.type(":LlmNotebook retry maxTokens = 2\r")
    vim.holds("~ once upon")
    vim.type(":LlmNotebook previous\r")
    vim.holds(*RUN)
    vim.type("ggfu:LlmNotebook alternatives\r")
    wait_until(lambda: any("30.0%  ␣upon" in row for row in vim.screen()))
    vim.type("j\r")
    vim.holds("~ once\t+other")


def test_a_selection_is_rewritten_and_any_text_is_scored(vim):
    write(vim, "~ öld end")
    vim.type("0lve:LlmNotebook continue maxTokens = 1\r")
    vim.holds("~ once end")
    vim.type(":LlmNotebook next\r")
    vim.holds("~ öld end")
    vim.type(":LlmNotebook score\r")
    eventually(lambda: "".join(text for text, _ in tints(vim)), "~ öld end")


def test_the_user_may_edit_and_leave_during_a_run_and_one_key_stops_it(vim):
    write(vim, "top\r&")
    vim.type(f":LlmNotebook continue {ENDLESS}\r")
    wait_until(lambda: len(vim.lines()[1]) > 1)
    vim.type("ggOmine\x1b:enew\riother")
    vim.holds("other")
    vim.escape()
    size = len(vim.eval("getbufline('#', 3)")[0])
    vim.type(":bwipeout!\r")
    wait_until(lambda: len(vim.lines()[-1]) > size)
    vim.press("C-c")
    wait_until(lambda: "own_key" in vim.eval("maparg('<C-C>', 'n')"))
    *above, run = vim.lines()
    assert above == ["mine", "top"]
    assert run == ("&" + "-+" * len(run))[: len(run)]
    assert not vim.eval("exists('g:own_key')")


# In Vim's Normal mode, Ctrl-C only interrupts the user's own command.
@pytest.mark.parametrize(
    ("editor", "mode"), [(each, mode) for each in VIMS for mode in "ni" if is_neovim(each) or mode == "i"]
)
def test_ctrl_c_stops_a_run_while_the_editor_is_busy(editor, mode, server, launch):
    require("tmux", editor)
    vim = launch(editor, with_plugin(server.command, SETTINGS))
    vim.run(f"{mode}noremap <C-B> <Cmd>call writefile([], 'busy') <Bar> while 1 <Bar> endwhile<CR>", "set noshowmode")
    write(vim, "&")
    vim.type(f":LlmNotebook continue {ENDLESS}\r")
    wait_until(lambda: len(vim.lines()[0]) > 1)
    vim.type("A\x02" if mode == "i" else "\x02")
    wait_until((vim.folder / "busy").exists)
    vim.press("C-c")
    wait_until(lambda: "Stopped." in vim.screen()[-1])


def test_leaving_a_mode_does_not_stop_a_run(vim):
    write(vim, "top\r&")
    vim.type(f":LlmNotebook continue {ENDLESS}\rgg")
    for keys, mode in [("i", "i"), ("\x0f", "niI"), ("0", "i"), ("\x1b", "n"), (":", "c"), ("\x1b", "n")]:
        vim.type(keys)
        eventually(lambda: vim.eval("mode(1)"), mode)
    size = len(vim.lines()[1])
    wait_until(lambda: len(vim.lines()[1]) > size)
    assert "LlmNotebook stop" in vim.eval("maparg('<C-C>', 'n')")


def test_with_no_maps_a_run_leaves_ctrl_c_alone_and_names_the_command(vim):
    vim.run("let g:llm_ls_no_maps = 1")
    write(vim, "&")
    assert ":LlmNotebook stop ends it." in vim.run(f"LlmNotebook continue {ENDLESS}")
    assert "own_key" in vim.eval("maparg('<C-C>', 'n')")


def test_a_long_run_from_insert_mode_is_one_undo_step(vim):
    vim.run('LlmNotebook options maxTokens=3000 endAt="token"')
    vim.type("i&")
    vim.press("C-g", "Enter")
    vim.holds("&" + "-+" * 1500)
    vim.type("!")
    vim.holds("&" + "-+" * 1500 + "!")
    vim.escape()
    vim.type("u")
    vim.holds("&" + "-+" * 1500)
    vim.type("u")
    vim.holds("&")


def test_next_words_show_in_the_menu_and_take_no_key(vim):
    own = vim.eval("&completeopt")
    vim.type("ia ")
    vim.holds("a ")
    vim.type("Q")
    wait_until(lambda: any("Quiet" in row for row in vim.screen()))
    vim.holds("a Q")
    vim.type("\rQ")
    vim.holds("a Q", "Q")
    wait_until(lambda: vim.eval("pumvisible()"))
    vim.press("C-n")
    vim.holds("a Q", "Quiet")
    vim.escape()
    assert vim.eval("&completeopt") == own


def has_on_screen(vim, text):
    wait_until(lambda: any(text in row for row in vim.screen()))


def test_the_picker_previews_each_take(vim):
    write(vim, "~")
    vim.type(":LlmNotebook continue maxTokens=1\r")
    vim.holds("~ once")
    vim.type(":LlmNotebook retry maxTokens=2\r")
    vim.shows("~ once upon [2 of 2]")
    for key, kept in [("Escape", "~ once upon [2 of 2]"), ("Enter", "~ once [1 of 2]")]:
        vim.type(":LlmNotebook takes\r")
        has_on_screen(vim, "2  once upon")
        vim.type("k")
        vim.shows("~ once [1 of 2]")
        vim.press(key)
        wait_until(lambda: not any("Takes" in row for row in vim.screen()))
        vim.shows(kept)


def test_options_complete_with_their_present_values(vim):
    vim.type(":LlmNotebook options topP\t")
    has_on_screen(vim, "options topP=1")
    vim.type(' endAt="p\t')
    has_on_screen(vim, 'endAt="paragraph"')
    vim.type("\r:LlmNotebook options\r")
    has_on_screen(vim, "Where a run ends")
    assert any('endAt="paragraph"' in row and "Where" in row for row in vim.screen())
    vim.press("Escape")


def test_a_rewrite_is_one_undo_step(vim):
    vim.run("set filetype=php", "call setline(1, ['top', '  old', '  text', 'end'])")
    vim.type("2GVj:LlmNotebook rewrite make it | new\r")
    vim.holds("top", "  fresh", "end")
    vim.type("u")
    vim.holds("top", "  old", "  text", "end")


@pytest.mark.parametrize("lines", ["2", "2,2"])
def test_a_typed_range_is_whole_lines_whatever_was_last_selected(vim, lines):
    vim.run("set filetype=php", "call setline(1, ['top', '  old text'])")
    vim.type("2G^viw")
    vim.escape()
    vim.type(f":{lines}LlmNotebook rewrite new\r")
    vim.holds("top", "  fresh")


def test_a_commit_message_is_written_above_gits_comments(program, launch, mock, runtime, tmp_path):
    git(tmp_path, "init")
    (tmp_path / "a.py").write_text("flag = 1\n")
    git(tmp_path, "add", "a.py")
    (message := tmp_path / ".git/COMMIT_EDITMSG").write_text("\n# Changes to be committed:\n")
    vim, mock.pieces = (
        launch(program, with_plugin(FORKED_COMMAND, {"remote.url": mock.url})),
        ["Add a flag", "\n", "diff"],
    )
    vim.run("filetype on", f"edit {message}")
    vim.type(":LlmNotebook continue\r")
    vim.holds("Add a flag", "# Changes to be committed:")
    assert "+flag = 1" in mock.texts()


def test_colours_come_back_after_a_kill_and_a_rename(program, server, launch, tmp_path):
    vimrc = with_plugin(server.command, SETTINGS) + f"let $XDG_STATE_HOME = '{store.folder().parent.parent}'"
    first, second = (launch(program, vimrc) for _ in range(2))
    first.run(f"edit {tmp_path}/a.txt")
    write(first, "~")
    first.type(":LlmNotebook continue maxTokens=2\r")
    first.holds("~ once upon")
    first.run("write")
    wait_until(lambda: any(store.read(each).strips for each in store.saved_for(tmp_path / "a.txt")))
    psutil.Process(first.eval("getpid()")).kill()
    for command in (f"noswapfile edit {tmp_path}/a.txt", f"saveas {tmp_path}/b.txt"):
        second.run(command)
        wait_until(lambda: store.saved_for(Path(second.eval("expand('%:p')"))))
        eventually(lambda: tints(second), [(" once", "Likely"), (" upon", "Plausible")])
    assert second.eval("v:errmsg") == ""
