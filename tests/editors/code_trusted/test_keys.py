"""Tab does what the screen says, beside the suggest widget, auto-pairs and a slow extension host."""

from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from bench.waiting import wait_until
from tests.editors.code_trusted.offers import hint, retype, tab_at, take
from tests.editors.conftest import eventually
from tests.remote import Mock

RENAME = "def f(size):\n    a = size + 1\n    b = 2\n    return size\n"
SIX = "def f(size):\n" + "".join(f"    v{number} = size + {number}\n\n" for number in range(6))
LISTED = f"{RENAME}\n# breadth\n"
FILES = {
    **dict.fromkeys(("escape.py", "indent.py", "moved.py"), RENAME),
    **dict.fromkeys(("listed.py", "longer.py", "completed.py"), LISTED),
    **dict.fromkeys(("rhythm.py", "burst.py"), SIX),
    **dict.fromkeys(("lines.tsx", "words.tsx"), "function App() {\n  return ()\n}"),
    "slow.py": "",
}
BLOCK = "\n    <div>\n      <p>one</p>\n      <p>two</p>\n    </div>\n  );"


@pytest.fixture
def code(trusted):
    yield trusted
    trusted.close_all()


@contextmanager
def stalled(code):
    """The extension hears nothing meanwhile, as on a busy machine."""
    host = next(each for each in code.process.children(recursive=True) if "--type=extensionHost" in each.cmdline())
    host.suspend()
    try:
        yield
    finally:
        host.resume()


def offered(code, name, text="k2"):
    code.open(name)
    retype(code, 1, 6, 4, text)
    eventually(lambda: hint(code), "Tab: go to line 2")


def widget(code):
    return code.page.locator(".suggest-widget.visible")


@pytest.mark.parametrize(("name", "keys"), [("escape.py", ["Escape", "Home"]), ("indent.py", ["Home"])])
def test_tab_indents_after_escape_and_in_the_indent(code, name, keys):
    offered(code, name)
    with stalled(code):
        for key in [*keys, "Tab"]:
            code.press(key)
    code.holds("    " + RENAME.replace("size", "k2", 1))
    # On a slow machine the offer is back by now. Escape would dismiss it, and three dismissals rest its kind.
    code.press("F9")
    expect(code.page.locator(".tabs-container .tab")).to_have_count(0)


def test_tab_indents_in_another_line_after_an_offer_was_taken(code):
    offered(code, "moved.py")
    take(code, 2)
    eventually(lambda: hint(code), "Tab: go to line 4")
    for key in ("ArrowDown", "Home"):
        code.press(key)
    eventually(lambda: hint(code), "End, then Tab: go to line 4")
    code.press("Tab")
    code.holds(RENAME.replace("size", "k2", 2).replace("b =", "    b ="))


def test_tab_in_a_rhythm_takes_every_offer(code):
    offered(code, "rhythm.py")
    for _ in range(12):
        code.page.keyboard.press("Tab", delay=300)
    code.holds(SIX.replace("size", "k2"))


def test_tabs_that_pile_up_take_every_offer_and_the_spare_ones_do_nothing(code):
    offered(code, "burst.py")
    with stalled(code):
        for _ in range(14):
            code.press("Tab")
    eventually(lambda: code.rows()[11], "    v5 = k2 + 5")
    code.holds(SIX.replace("size", "k2"))

    def is_tab_the_users_again():
        code.page.keyboard.press("Tab", delay=1200)
        return "k2  " in code.rows()[11]

    wait_until(is_tab_the_users_again)


def listing(code, name):
    code.open(name)
    retype(code, 1, 6, 4, "brea")
    expect(widget(code)).to_contain_text("breadth")

    def has_told_of_the_widget():
        """VS Code does not report the selected item after every key, and Tab is then the offer's, as the hint says."""
        if wait_until(lambda: hint(code)) == "Esc, then Tab: go to line 2":
            return True
        for key in ("Escape", "Control+Space") if widget(code).count() else ("Control+Space",):
            code.page.keyboard.press(key, delay=500)
        return False

    wait_until(has_told_of_the_widget)
    expect(widget(code)).to_contain_text("breadth")


def test_a_new_name_that_the_widget_lists(code):
    listing(code, "listed.py")
    code.type("dth")
    eventually(lambda: hint(code), "Tab: go to line 2")
    expect(widget(code)).to_contain_text("breadth")
    code.press("Tab")
    code.press("Tab")
    code.holds(LISTED.replace("size", "breadth", 2))


def test_the_hint_says_when_the_widget_has_tab(code):
    listing(code, "longer.py")
    code.press("Escape")
    take(code, 2)
    code.holds(LISTED.replace("size", "brea", 2))


def test_a_tab_after_the_one_that_completes_the_name_goes_to_the_offer(code):
    listing(code, "completed.py")
    with stalled(code):
        code.press("Tab")
        code.press("Tab")
    tab_at(code, "apply")
    code.holds(LISTED.replace("size", "breadth", 2))


def test_a_reply_that_outlasts_vs_codes_wait_at_a_word_is_shown(code):
    """With this value, which is the default in newer releases, VS Code cancels the request after 750 ms."""
    code.configure({"editor.quickSuggestions": {"other": "offWhenInlineCompletions"}}, delay=1500)
    try:
        wait_until(lambda: "1500" in str(code.server.sent("workspace/didChangeConfiguration")))
        code.open("slow.py")
        code.type("Q")
        code.shows("Quiet")
        code.press("Tab")
        code.holds("Quiet")
    finally:
        code.configure()


@pytest.fixture(scope="module")
def writes_a_block(trusted):
    with closing(Mock()) as mock:
        mock.pieces = [BLOCK, "\n}\n"]
        trusted.configure(**{"remote.url": mock.url})
        wait_until(lambda: mock.url in str(trusted.server.sent("workspace/didChangeConfiguration")))
        yield
        trusted.configure()


def show_block(code, name):
    code.open(name)
    for key in ("ArrowDown", "End", "ArrowLeft"):
        code.press(key)
    code.type("")
    code.press("Alt+\\")
    eventually(lambda: "      <p>two</p>" in code.rows(), True)


def saved_body(code):
    code.press("Control+s")
    return code.file.read_text().partition("return (")[2].removesuffix("\n}")


@pytest.mark.parametrize(("name", "keys"), [("lines.tsx", ["ArrowDown"] * 2), ("words.tsx", ["ArrowRight"] * 3)])
def test_tab_takes_the_rest_of_a_block(code, writes_a_block, name, keys):
    show_block(code, name)
    for key in keys:
        before = saved_body(code)
        code.press(f"Control+{key}")
        wait_until(lambda before=before: saved_body(code) != before)
        eventually(lambda: "      <p>two</p>" in code.rows(), True)
    code.press("Tab")
    eventually(lambda: saved_body(code), BLOCK)
