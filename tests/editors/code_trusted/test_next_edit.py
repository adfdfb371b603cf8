"""Next edits in VS Code."""

import pytest
from playwright.sync_api import expect

from tests.editors.code import drawn
from tests.editors.code_trusted.offers import hint, retype, tab_at, take, whole_hint
from tests.editors.conftest import AFTER_TAB, BEFORE_TAB, eventually

RENAME = "def f(size):\n    a = size + 1\n    b = 2\n    return size\n"
FILES = {
    "area.py": BEFORE_TAB,
    "undo.py": RENAME,
    "caller.py": "x = 1\ny = volume(1)\n",
    "solids.py": "def volume(side):\n    pass\n",
}


@pytest.fixture(scope="module")
def code(trusted):
    yield trusted
    trusted.close_all()


def test_three_changes_are_finished_by_tab(code):
    code.open("area.py")
    retype(code, 1, 9, 4, "edge")
    take(code, 3, 4)
    eventually(lambda: code.rows()[3], '    print("side", edge)')
    retype(code, 2, 4, 5, "log.info")
    take(code, 4, 8)
    eventually(lambda: code.rows()[7], 'log.info("between")')
    retype(code, 1, 13, 0, ", unit")
    take(code, 7, 9)
    code.holds(AFTER_TAB)


def test_each_undo_takes_back_one_edit_and_offers_nothing(code):
    code.open("undo.py")
    retype(code, 1, 6, 4, "k2")
    eventually(lambda: (hint(code), "k2" in drawn(code)), ("Tab: go to line 2", True))
    take(code, 2, 4)
    code.holds(RENAME.replace("size", "k2"))
    code.press("Control+z")
    code.holds(RENAME.replace("size", "k2", 2))
    eventually(lambda: drawn(code), [])


def test_tab_goes_to_another_open_file(code):
    code.open("caller.py")
    code.open("solids.py")
    retype(code, 1, 4, 6, "room")
    tab_at(code, "go to caller.py:2", "apply")
    code.shows("x = 1", "y = room(1)", "")
