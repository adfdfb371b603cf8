"""Rewrites and commit messages in VS Code: what the screen shows, and that the user's words survive."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from bench.waiting import wait_until
from tests.editors.code import drawn, open_list
from tests.editors.conftest import eventually
from tests.test_commit_messages import git
from tests.writer import PAUSE, Writer

ONE, NEW_ONE = "def one(x):\n    return round(x, 2)", "def one(y):\n    return round(y, 2)"
TWO, NEW_TWO = "def two(z):\n    return z", "def two(z: int):\n    return z"
CODE = f"{ONE}\n\n{TWO}\n"
NAMES = [f"code{number}.py" for number in range(9)]
FILES = dict.fromkeys([*NAMES, "staged.py"], CODE)


@pytest.fixture(scope="module")
def writer():
    with closing(Writer()) as server:
        yield server


@pytest.fixture(scope="module")
def running(trusted, writer):
    trusted.names = iter(NAMES)
    git(trusted.folder / "project", "add", "staged.py")  # an open file is switched off, so no model would see it
    trusted.configure(**{"remote.url": writer.url, "enabled": False})
    wait_until(lambda: writer.url in str(trusted.server.sent("workspace/didChangeConfiguration")))
    return trusted


@pytest.fixture
def code(running):
    running.open(next(running.names))
    running.pick(">llm-ls: Forget This File's Takes")  # its twin has been a notebook
    expect(running.page.locator(".statusbar-item", has_text="forgotten")).to_be_visible()
    yield running
    running.close()


def select_lines(code, first):
    for key in ("Control+Home", *["ArrowDown"] * first, "Shift+ArrowDown", "Shift+ArrowDown"):
        code.press(key)


def rewrite(code, first_line=0):
    select_lines(code, first_line)
    expect(box := open_list(code, "Rewrite the Selection…")[0]).to_have_attribute("placeholder", "add type hints")
    box.fill("change it")
    code.press("Enter")


def is_working(code):
    return code.page.locator(".statusbar-item", has_text="Escape stops")


def test_the_answer_shows_beside_the_text_and_then_the_changes_do(code, writer):
    writer.will_write("```\ndef one(y):\n", PAUSE, "    return round(y, 2)\n```")
    rewrite(code)
    eventually(lambda: drawn(code), ["def one(y):"])
    assert code.rows() == CODE.split("\n")
    writer.go_on.set()
    eventually(lambda: drawn(code), ["x", "x", "[2 of 2]"])
    code.holds(CODE.replace(ONE, NEW_ONE))
    for key in ("Control+End", "Escape"):
        code.press(key)
    eventually(lambda: drawn(code), ["[2 of 2]"])
    code.type("1")
    code.press("Control+z")
    code.holds(CODE.replace(ONE, NEW_ONE))
    code.press("Control+z")
    code.holds(CODE)


@pytest.mark.parametrize("ending", ["Escape", "another tab", "restart"])
def test_half_an_answer_leaves_no_trace(code, writer, ending):
    writer.will_write("```\nhalf = [\n", PAUSE)
    rewrite(code)
    eventually(lambda: drawn(code), ["half = ["])
    if ending == "restart":
        code.pick(">llm-ls: Restart the Server")
    elif ending == "another tab":
        code.pick(">File: New Untitled Text File")
        code.shows("")
    if ending != "restart":
        code.press("Escape")
    expect(is_working(code)).to_be_hidden()
    if ending == "another tab":
        code.close()
    code.shows(*CODE.split("\n"))
    eventually(lambda: drawn(code), [])
    expect(code.page.locator(".tab.dirty")).to_have_count(0)
    code.clear_notifications()
    code.pick(">llm-ls: Back to the Original")
    code.says("written nothing")
    code.clear_notifications()


def test_going_back_with_whole_lines_selected(code, writer):
    for first_line, new in ((0, NEW_ONE), (3, NEW_TWO)):
        writer.will_rewrite(new)
        rewrite(code, first_line)
        expect(code.page.locator(".monaco-editor.focused .view-lines")).to_contain_text(new.partition("\n")[0])
    select_lines(code, 0)
    code.pick(">llm-ls: Back to the Original")
    code.holds(CODE.replace(TWO, NEW_TWO))


def test_a_commit_message_goes_into_source_controls_box_and_not_into_the_file(code, writer):
    code.press("Control+Shift+g")
    (box := code.page.locator(".scm-editor .view-lines")).click()
    writer.will_write("Add two functions", "\n", "diff")
    code.pick(">llm-ls: Continue the Text")
    expect(box).to_have_text("Add two functions")
    assert "+def one(x):" in "".join(map(chr, writer.requests[-1][1]["prompt"]))
    writer.will_write("Add one and two", "\n")
    for key in ("Control+k", "Control+Backspace"):
        code.press(key)
    expect(box).to_have_text("Add one and two")
    writer.will_write(" is new.", "\n\n")
    code.page.get_by_role("button", name="Write a Commit Message").first.click()
    expect(box).to_contain_text("This is new.")
    expect(code.page.locator(".tab.dirty")).to_have_count(0)
    code.press("Control+1")
    code.press("Control+End")
    writer.will_write("one(1)")
    code.pick(">llm-ls: Continue the Text")
    code.holds(f"{CODE}one(1)")
