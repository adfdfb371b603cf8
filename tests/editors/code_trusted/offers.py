"""Steps that the tests of next edits share."""

from tests.editors.code import drawn
from tests.editors.conftest import eventually


def whole_hint(code):
    return next((text for text in drawn(code) if "Tab: " in text or text == "No more edits"), "")


def hint(code):
    """What the hint says about Tab."""
    return whole_hint(code).partition(" · ")[0]


def retype(code, line, column, size, text):
    for key in ["Control+Home", *["ArrowDown"] * (line - 1), *["ArrowRight"] * column, *["Delete"] * size]:
        code.press(key)
    code.type(text)


def tab_at(code, *hints):
    for each in hints:
        eventually(lambda: hint(code), f"Tab: {each}")
        code.press("Tab")


def take(code, *lines):
    for line in lines:
        tab_at(code, f"go to line {line}", "apply")
