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


def whole_hint(vim):
    return next((row[row.index("Tab: ") :] for row in vim.screen() if "Tab: " in row), "")


def hint(vim):
    """Without the count, which comes later."""
    return whole_hint(vim).partition(" (")[0] or None


def take(vim, *lines):
    for line in lines:
        eventually(lambda: hint(vim), f"Tab: go to line {line}")
        vim.press("Tab")
        eventually(lambda: hint(vim), "Tab: apply")
        vim.press("Tab")


@pytest.fixture
def offered(vim):
    write(vim, f"rename{vim.eval('bufnr()')}.py", RENAME)
    vim.type("0fscwn\x1b")
    eventually(lambda: hint(vim), "Tab: go to line 2")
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
    eventually(lambda: (hint(vim), vim.eval("maparg('<Tab>', 'n')"), vim.eval("v:errmsg")), (None, "", ""))


def test_quick_tabs_lose_nothing_and_each_undo_takes_back_one_edit(offered):
    offered.type("\t\t")
    eventually(lambda: hint(offered), "Tab: go to line 4")
    offered.type("\t\t")
    offered.holds("def f(n):", "    a = n + 1", "    b = 2", "    return n")
    offered.type("u")
    offered.holds("def f(n):", "    a = n + 1", *RENAME[2:])
    offered.type("u")
    offered.holds("def f(n):", *RENAME[1:])
    assert hint(offered) is None


def test_it_works_in_insert_mode_where_tab_still_indents(vim):
    write(vim, "insert.py", RENAME)
    vim.run("setlocal noexpandtab softtabstop=0")
    vim.type("0fscwn")
    take(vim, 2)
    eventually(lambda: hint(vim), "Tab: go to line 4")
    vim.press("Down", *["Left"] * 9, "Tab")
    vim.holds("def f(n):", "    a = n + 1", "\t    b = 2", RENAME[3])


def test_moving_towards_it_keeps_it_and_moving_away_gives_tab_back(offered):
    offered.press("Down")
    eventually(lambda: hint(offered), "Tab: apply")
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


def test_lines_are_deleted_and_added(vim):
    write(vim, "lines.py", ["trace(state)", "a = 1", "trace(state)"])
    vim.type("dd")
    take(vim, 2)
    vim.holds("a = 1")
    others = [f"name{number} = 'some other text'" for number in range(10)]
    write(vim, "more.py", ["connect(server)", *others[:5], "connect(server)", *others[5:], "connect(server)"])
    vim.type("ostart()\x1b")
    eventually(lambda: (vim.eval("line('$')"), vim.eval("mode()")), (14, "n"))
    vim.type("8Gostart()\x1bzt")
    eventually(lambda: vim.screen()[6:8], ["connect(server)", "start()"])
    take(vim, 15)
    eventually(lambda: vim.lines()[14:], ["connect(server)", "start()"])


def test_tab_goes_to_another_buffer(launch, program, server):
    vim = launch(program, with_plugin(server.command))
    write(vim, "user.py", ["x = 1", "y = area(1)"])
    write(vim, "shapes.py", ["def area(side):", "    pass"])
    vim.type("wcwsize\x1b")
    eventually(lambda: hint(vim), "Tab: go to user.py:2")
    vim.press("Tab")
    eventually(lambda: hint(vim), "Tab: apply")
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
    eventually(lambda: hint(vim), "Tab: go to line 2")


def test_saving_keeps_the_offer(offered):
    offered.type(":w\r")
    take(offered, 2)
    offered.holds("def f(n):", "    a = n + 1", *RENAME[2:])
