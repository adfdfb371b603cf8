"""Next edits and definitions in VS Code, in a trusted workspace, where its own TypeScript server runs."""

import json
import re

import pytest
from playwright.sync_api import expect

from bench.waiting import wait_until
from tests.editors.code import drawn
from tests.editors.conftest import AFTER_TAB, BEFORE_TAB, eventually

METHOD = "textDocument/copilotInlineEdit"
RENAME = "def f(size):\n    a = size + 1\n    b = 2\n    return size\n"
FILES = {
    "area.py": BEFORE_TAB,
    **dict.fromkeys(("undo.py", "escape.py", "indent.py"), RENAME),
    "caller.py": "x = 1\ny = volume(1)\n",
    "solids.py": "def volume(side):\n    pass\n",
    "tsconfig.json": json.dumps({"compilerOptions": {"baseUrl": ".", "paths": {"@lib/*": ["deep/lib/*"]}}}),
    "deep/lib/shapes.ts": "export function measure(width: number, height: number) {}\n",
    "main.ts": 'import { measure } from "@lib/shapes";\nmeasure(1, 2);\n',
}


@pytest.fixture(scope="module")
def code(trusted):
    yield trusted
    trusted.close_all()


def hint(code):
    return next((text for text in drawn(code) if text.startswith("Tab: ")), None)


def retype(code, line, column, size, text):
    for key in ["Control+Home", *["ArrowDown"] * (line - 1), *["ArrowRight"] * column, *["Delete"] * size]:
        code.press(key)
    code.type(text)


def take(code, *lines):
    for line in lines:
        eventually(lambda: hint(code), f"Tab: go to line {line}")
        code.press("Tab")
        eventually(lambda: hint(code), "Tab: apply")
        apply(code)


def apply(code):
    """Waits until the extension has also placed the cursor, after which it asks for the following offer."""
    count = len(code.server.sent(METHOD))
    code.press("Tab")
    at = wait_until(lambda: code.server.sent(METHOD)[count:])[-1]["params"]["position"]
    # The page may move its cursor only after the server has been asked, and would undo a key pressed before that.
    shown = rf"Ln {at['line'] + 1}, Col ({at['character']}|{at['character'] + 1})\b"  # an emoji is one column there
    expect(code.page.locator('[id="status.editor.selection"]')).to_contain_text(re.compile(shown))


def offered(code, name):
    code.open(name)
    retype(code, 1, 6, 4, "n")
    eventually(lambda: sorted(drawn(code)), ["Tab: go to line 2", "n"])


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
    offered(code, "undo.py")
    take(code, 2, 4)
    code.holds(RENAME.replace("size", "n"))
    code.press("Control+z")
    code.holds(RENAME.replace("size", "n", 2))
    assert drawn(code) == []


@pytest.mark.parametrize(("name", "keys"), [("escape.py", ["Escape", "Home"]), ("indent.py", ["Home"])])
def test_tab_indents_after_escape_and_in_the_indent(code, name, keys):
    offered(code, name)
    for key in keys:
        code.press(key)
    # The extension hears of the cursor a moment after the page has moved it.
    wait_until(lambda: code.server.sent("llm/cursor")[-1]["params"]["position"] == {"line": 0, "character": 0})
    assert bool(drawn(code)) == ("Escape" not in keys)
    code.press("Tab")
    code.holds("    " + RENAME.replace("size", "n", 1))


def test_tab_goes_to_another_open_file(code):
    code.open("caller.py")
    code.open("solids.py")
    retype(code, 1, 4, 6, "room")
    eventually(lambda: hint(code), "Tab: go to caller.py:2")
    code.press("Tab")
    eventually(lambda: hint(code), "Tab: apply")
    code.press("Tab")
    code.shows("x = 1", "y = room(1)", "")


def test_a_definition_behind_a_path_alias_reaches_the_prompt(code):
    code.open("main.ts")
    code.press("Control+End")

    def has_definition():
        """The TypeScript server takes a while to load the project, and each rest of the cursor asks it again."""
        count = len(code.server.sent("llm/names"))
        code.type("1")
        wait_until(lambda: len(code.server.sent("llm/names")) > count)
        return "shapes.ts" in str(code.server.sent("llm/definitions"))

    wait_until(has_definition)
    code.type("2")

    def is_in_prompt():
        code.pick(">llm-ls: Show the Last Prompt")
        expect(code.page.locator(".monaco-editor.focused")).to_contain_text("The last prompt")
        is_there = any("deep/lib/shapes.ts" in row for row in code.rows()[:5])
        code.close()
        return is_there

    wait_until(is_in_prompt)
