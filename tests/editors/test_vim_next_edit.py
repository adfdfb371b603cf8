"""Next edits, in Vim and Neovim in a terminal."""

import json

import pytest

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from tests.editors.conftest import AFTER_TAB, BEFORE_TAB, eventually

RENAME = ["def f(size):", "    a = size + 1", "    b = 2", "    return size"]


def write(vim, name, lines):
    (vim.folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    vim.run(f"edit {name}", "setfiletype python")


def take(vim, *lines):
    for line in lines:
        vim.hints(f"Tab: go to line {line}")
        vim.press("Tab")
        vim.hints("Tab: apply")
        vim.press("Tab")


@pytest.fixture
def offered(vim):
    write(vim, f"rename{vim.eval('bufnr()')}.py", RENAME)
    vim.type("0fscwn\x1b")
    vim.hints("Tab: go to line 2")
    return vim


def test_three_changes_are_finished_by_tab_from_the_first_edit_after_start(launch, program, server):
    vim = launch(program, with_plugin(server.command))
    write(vim, "area.py", BEFORE_TAB.splitlines())
    vim.type("0fscwedge\x1b")
    eventually(lambda: vim.screen()[2], "    total = sideedge * sideedge")
    take(vim, 3, 4)
    eventually(lambda: vim.lines()[3], '    print("side", edge)')
    vim.type("2G^cwlog.info\x1b")
    take(vim, 4, 8)
    eventually(lambda: vim.lines()[7], 'log.info("between")')
    vim.type("gg0f)i, unit\x1b")
    take(vim, 7, 9)
    vim.holds(*AFTER_TAB.splitlines())
    eventually(lambda: (vim.hint(), vim.eval("maparg('<Tab>', 'n')"), vim.eval("v:errmsg")), (None, "", ""))


def test_a_request_that_stays_open_in_the_indent_does_not_hold_the_next_edit_back(launch, program, server):
    """The delay stands in for the time that a body takes to write."""
    vim = launch(program, with_plugin(server.command, {"delay": 60_000}) + "set nosmarttab\n")
    write(vim, "open.py", RENAME)
    asked = len(server.sent("textDocument/copilotInlineEdit"))
    vim.type("o\t")
    wait_until(lambda: len(server.sent("textDocument/copilotInlineEdit")) > asked)
    assert vim.eval("llm_ls#suggestion#is_awaited()")


def test_quick_tabs_lose_nothing_and_each_undo_takes_back_one_edit(offered):
    offered.type("\t\t")
    offered.hints("Tab: go to line 4")
    offered.type("\t\t")
    offered.holds("def f(n):", "    a = n + 1", "    b = 2", "    return n")
    offered.type("u")
    offered.holds("def f(n):", "    a = n + 1", *RENAME[2:])
    offered.type("u")
    offered.holds("def f(n):", *RENAME[1:])
    assert offered.hint() is None


def test_it_works_in_insert_mode_where_tab_still_indents(vim):
    write(vim, "insert.py", RENAME)
    vim.run("setlocal noexpandtab softtabstop=0")
    vim.type("0fscwn")
    take(vim, 2)
    vim.hints("Tab: go to line 4")
    vim.press("Down", *["Left"] * 9, "Tab")
    vim.holds("def f(n):", "    a = n + 1", "\t    b = 2", RENAME[3])


def test_moving_towards_it_keeps_it_and_moving_away_gives_tab_back(offered):
    offered.press("Down")
    offered.hints("Tab: apply")
    offered.type("j")
    offered.shows("def f(n):", *RENAME[1:])
    assert offered.eval("maparg('<Tab>', 'n')") == ""


def test_escape_dismisses_it(offered, server):
    count = len(server.sent("llm/nextEditDismissed"))
    offered.press("Escape")
    offered.shows("def f(n):", *RENAME[1:])
    eventually(lambda: len(server.sent("llm/nextEditDismissed")), count + 1)
    assert offered.eval("maparg('<Tab>', 'n') . maparg('<Esc>', 'n')") == ""


def test_its_own_switch_takes_it_away(offered):
    offered.type(":let g:llm_ls_next_edit = 0\r")
    try:
        offered.shows("def f(n):", *RENAME[1:])
    finally:
        offered.run("unlet g:llm_ls_next_edit")


def test_lines_are_deleted_and_added(vim, server):
    write(vim, "lines.py", ["trace(state)", "a = 1", "trace(state)"])
    vim.type("dd")
    take(vim, 2)
    vim.holds("a = 1")
    others = [f"name{number} = 'some other text'" for number in range(10)]
    write(vim, "more.py", ["connect(server)", *others[:5], "connect(server)", *others[5:], "connect(server)"])
    asked = len(server.sent("textDocument/copilotInlineEdit"))
    vim.type("ostart()\x1b")
    # Two changes that reach the server together are taken for a formatter's.
    eventually(lambda: (vim.eval("line('$')"), vim.eval("mode()")), (14, "n"))
    wait_until(lambda: len(server.sent("textDocument/copilotInlineEdit")) > asked)
    vim.type("8Gostart()\x1bzt")
    eventually(lambda: vim.screen()[6:8], ["connect(server)", "start()"])
    take(vim, 15)
    eventually(lambda: vim.lines()[14:], ["connect(server)", "start()"])


def test_tab_goes_to_another_buffer(launch, program, server):
    vim = launch(program, with_plugin(server.command))
    write(vim, "user.py", ["x = 1", "y = area(1)"])
    write(vim, "shapes.py", ["def area(side):", "    pass"])
    vim.type("wcwsize\x1b")
    vim.hints("Tab: go to user.py:2")
    vim.press("Tab")
    vim.hints("Tab: apply")
    vim.press("Tab")
    vim.holds("x = 1", "y = size(1)")


def test_changing_the_offered_line_leaves_no_error_and_undo_brings_no_mark_back(offered):
    offered.type("jdd")
    offered.holds("def f(n):", *RENAME[2:])
    offered.type("u")
    offered.shows("def f(n):", *RENAME[1:])


def test_a_command_line_only_delays_the_offer(vim, server):
    name = f"saved{vim.eval('getpid()')}.py"
    write(vim, name, RENAME)
    vim.type("0fscwn\x1b:")
    wait_until(lambda: vim.eval("mode()") == "c")
    wait_until(lambda: name in json.dumps(server.sent("textDocument/didChange")))
    vim.type("w\r")
    vim.hints("Tab: go to line 2")


def test_saving_keeps_the_offer(offered):
    offered.type(":w\r")
    take(offered, 2)
    offered.holds("def f(n):", "    a = n + 1", *RENAME[2:])


def test_a_read_only_buffer_has_no_offer(offered):
    offered.type(":setlocal readonly\r")
    offered.hints(None)
    assert offered.eval("maparg('<Tab>', 'n')") == ""


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig"])
def test_the_first_rename_is_followed_in_any_encoding(vim, encoding):
    lines = ["def f(size):  # é", "    return 'é', size"]
    (vim.folder / f"{encoding}.py").write_bytes("\r\n".join([*lines, ""]).encode(encoding))
    vim.run(f"edit {encoding}.py", "setfiletype python", "noautocmd normal! 0fscwn", "LlmLs restart")
    vim.run("doautocmd TextChanged")
    take(vim, 2)
    vim.holds("def f(n):  # é", "    return 'é', n")


def test_tab_takes_it_from_under_an_open_menu(vim):
    write(vim, "menu.py", [*RENAME, "other_one = other_two = 0"])
    vim.run("set completeopt=menuone,noselect", "if exists('+autocomplete') | setlocal autocomplete | endif")
    vim.type("0fscwoth\x0e")
    wait_until(lambda: vim.eval("pumvisible()") and vim.eval("llm_ls#next_edit#is_visible()"))
    vim.type("\t\t\t\t")
    eventually(lambda: vim.lines()[:4], [line.replace("size", "oth") for line in RENAME])


def test_tabs_that_outrun_a_busy_server_put_nothing_in_the_code(vim):
    write(vim, "busy.py", RENAME)
    vim.type("0fscwn")
    vim.hints("Tab: go to line 2")
    vim.type("\t" * 5 + "0")
    vim.holds("def f(n):", "    a = n + 1", "    b = 2", "    return n0")


@pytest.mark.parametrize(
    ("typed", "hint", "imports", "line"),
    [
        ("hashlib.md5(digest)", "Tab: import hashlib", ["import hashlib"], "hashlib.md5(digest)"),
        ("mimteype.strip()", "Tab: mimteype → mimetype", [], "mimetype.strip()"),
    ],
    ids=["import", "slip"],
)
def test_a_repair_takes_one_tab_and_typing_goes_on_where_it_was(vim, typed, hint, imports, line):
    above = ["import os", "", "", *(f"x{number} = os.sep" for number in range(30)), "mimetype = digest = ''"]
    write(vim, f"repair{len(typed)}.py", above)
    vim.type(f"Gzzoy = {typed}")
    vim.hints(hint)
    row = vim.eval("winline()")
    vim.type("\t0")
    vim.holds(*imports, *above, f"y = {line}0")
    assert vim.eval("winline()") == row


def test_the_whole_hint_shows_after_a_long_line(vim):
    write(vim, "long.py", [f"{RENAME[0]}  # {'long ' * 8}end", *RENAME[1:]])
    vim.type("0fscwn\x1b")
    vim.hints("Tab: go to line 2 (2 left, S-Tab for all)")
