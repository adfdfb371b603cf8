"""Changes that reach files which are not open, in Vim and Neovim in a terminal."""

import itertools
from contextlib import closing

import pytest

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from tests.editors.conftest import Vim, eventually

ODD_NAME = "c %#|'é [1] $HOME.py"
FILES = {
    "shapes.py": b"def area(side):\n    return side\n\n\nprint(area(1))\n",
    "a.py": "from shapes import area\r\n\r\nx = '😀', area(2)\r\ny = area(3)\r\n".encode("utf-8-sig"),
    "b.py": "# coding: latin-1\nimport shapes\n\nx = 'é', shapes.area(4)\n".encode("latin-1"),
    ODD_NAME: b"import shapes\nshapes.area(5)\n",
}
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def editor(program, server, tmp_path_factory):
    """Its settings are those under which leaving a changed buffer fails, writes it, or asks a question."""
    vimrc = f"{with_plugin(server.command)}filetype on\nset nohidden autowriteall directory=."
    with closing(Vim(program, tmp_path_factory.mktemp("vim"), vimrc, width=100, height=40)) as editor:
        editor.run("set updatecount=200")  # swap files, which the command line has switched off
        yield editor


@pytest.fixture
def vim(editor):
    editor.project = editor.folder / f"project{next(NUMBERS)}"
    editor.project.mkdir()
    for name, text in FILES.items():
        (editor.project / name).write_bytes(text)
    editor.run(f"cd {editor.project}", "edit shapes.py")
    yield editor
    editor.escape()
    errors = editor.eval("v:errmsg")
    editor.run("let v:errmsg = ''", "silent %bwipeout!", "redraw!")
    assert errors == ""


def on_disk(vim):
    return {name: (vim.project / name).read_bytes() for name in FILES}


def renamed(*names):
    return {name: text.replace(b"area", b"size") if name in names else text for name, text in FILES.items()}


def rename(vim, left=6):
    vim.type("gg0wcwsize\x1b")
    vim.hints(f"Tab: go to line 5 ({left} left, S-Tab for all)")


def says(vim, message):
    eventually(lambda: vim.screen()[-1][:80].strip(), message)


@pytest.mark.parametrize("escape", ["\x1b", ""], ids=["normal", "insert"])
def test_tab_opens_each_file_and_writes_none(vim, escape):
    vim.type(f"wcwsize{escape}")
    for place in ["line 5", "a.py:1", "line 3", "line 4", "b.py:4", f"{ODD_NAME}:2"]:
        vim.hints(f"Tab: go to {place}")
        vim.press("Tab")
        vim.hints("Tab: apply")
        vim.press("Tab")
    vim.holds("import shapes", "shapes.size(5)")
    assert on_disk(vim) == FILES
    vim.run("wall")
    assert on_disk(vim) == renamed(*FILES)


def test_the_rest_is_one_undo_step_in_each_file_and_leaves_the_window_as_it_was(vim):
    rename(vim)
    where = "[bufname(), bufname('#'), winsaveview(), winnr('$'), tabpagenr('$'), &showtabline]"
    before = vim.eval(where)
    vim.press("BTab")
    says(vim, "Made 6 edits. 4 files have unsaved changes.")
    assert vim.eval(where) == before
    assert on_disk(vim) == FILES
    vim.run("wall")
    assert on_disk(vim) == renamed(*FILES)
    vim.type(":edit a.py\r")
    vim.type("u")
    vim.holds("from shapes import area", "", "x = '😀', area(2)", "y = area(3)")


def test_the_rest_may_be_asked_for_before_any_offer_and_saved_at_once(vim):
    vim.type("wcwsize\x1b:LlmLs rest\r:wall\r")
    eventually(lambda: on_disk(vim), renamed(*FILES))
    vim.type(":LlmLs rest\r")
    says(vim, "No edits are left.")


def test_typing_goes_on_after_the_rest_is_taken_in_insert_mode(vim):
    vim.type("wcwsize")
    vim.hints("Tab: go to line 5 (6 left, S-Tab for all)")
    vim.press("BTab")
    vim.type("0")
    vim.holds("def size0(side):", "    return side", "", "", "print(size(1))")


def test_the_rest_skips_a_file_that_has_a_swap_file(vim):
    (vim.project / ".b.py.swp").write_bytes(b"left by a crash")
    rename(vim)
    vim.type(":LlmLs rest\r")
    says(vim, "Made 5 edits. Skipped b.py. 3 files have unsaved changes.")
    vim.run("wall", "let v:errmsg = ''")
    assert on_disk(vim) == renamed("shapes.py", "a.py", ODD_NAME)


@pytest.mark.parametrize(("answer", "hint"), [("e", "Tab: apply"), ("o", None), ("q", None)])
def test_tab_lets_the_user_answer_for_a_swap_file(vim, answer, hint):
    (vim.project / ".a.py.swp").write_bytes(b"left by a crash")
    rename(vim)
    vim.type("\t\t")
    vim.hints("Tab: go to a.py:1")
    vim.press("Tab")
    wait_until(lambda: "(Q)uit" in "".join(vim.screen()))
    vim.type(answer)
    wait_until(lambda: "(Q)uit" not in "".join(vim.screen()))
    vim.hints(hint)
    assert vim.eval("bufname()") == ("shapes.py" if answer == "q" else "a.py")
    vim.run("let v:errmsg = ''")


def test_a_file_that_is_only_viewed_is_passed_over(vim):
    vim.run("sview a.py", "wincmd p")
    rename(vim, left=3)
    vim.type("\t\t")
    vim.hints("Tab: go to b.py:4")


def test_a_file_that_changed_on_the_disk_gets_a_new_offer(vim):
    rename(vim)
    vim.type("\t\t")
    vim.hints("Tab: go to a.py:1 (5 left, S-Tab for all)")
    (vim.project / "a.py").write_text("area_of_land = 1\nfrom shapes import area\n")
    vim.press("Tab")
    vim.hints("Tab: go to line 2")
    vim.type("\t\t")
    vim.holds("area_of_land = 1", "from shapes import size")


def test_a_file_that_the_user_opens_has_its_offer(vim):
    rename(vim)
    vim.type(":hide edit b.py\r")
    vim.hints("Tab: go to line 4")
