"""Notebook mode in VS Code."""

import re

from playwright.sync_api import expect

from bench.waiting import wait_until
from tests.editors.code import open_list
from tests.editors.conftest import eventually

RUN = "~ once upon\né[x](command:y)"


def tinted(code):
    script = "all => new Set(all.map(each => getComputedStyle(each).backgroundColor)).size"
    return code.page.locator(".monaco-editor.focused .view-overlays [class*=TextEditorDecorationType]").evaluate_all(
        script
    )


def with_options(code, command, options):
    box, _ = open_list(code, f"{command} with Options…")
    expect(box).to_have_attribute("placeholder", re.compile("temperature"))
    box.fill(options)
    code.press("Enter")


def test_a_run_is_coloured_hovered_chosen_from_and_undone(code):
    code.type("~")
    code.shows("~ once")
    with_options(code, "Continue", "temperature = 0, topProbs = 11")
    code.shows(*RUN.split("\n"))
    eventually(lambda: tinted(code), 3)
    code.press("Control+z")
    code.shows("~")
    code.press("Control+y")
    eventually(lambda: tinted(code), 3)

    hover = code.page.locator(".monaco-hover:visible")
    code.press("Control+End")
    code.press("ArrowLeft")
    code.pick(">Show or Focus Hover")
    expect(hover.locator("th").last).to_have_text("[x](command:y)")
    assert all("llm-ls.notebook.choose" in link.get_attribute("data-href") for link in hover.locator("a").all())
    box, last = hover.bounding_box(), hover.locator("tr").last.bounding_box()
    assert last["y"] + last["height"] <= box["y"] + box["height"]
    hover.get_by_text("⇥").click()
    code.holds("~ once upon\né\t+other")
    code.pick(">llm-ls: Previous Take")
    code.holds(RUN)
    code.pick(">llm-ls: Restart the Server")
    expect(code.status).to_contain_text("idle")
    eventually(lambda: tinted(code), 3)  # from the store
    code.pick(">llm-ls: Forget This File's Takes")
    eventually(lambda: tinted(code), 0)
    code.type("1")
    expect(code.status).to_contain_text("on CPU")


def test_options_and_takes_are_picked_from_lists(code):
    code.type("~")
    code.shows("~ once")
    with_options(code, "Continue", "temperature = 0, maxTokens = 1")
    code.holds("~ once")
    box, rows = open_list(code, "Retry with Options…")
    rows.locator(".monaco-list-row", has_text=re.compile("^maxTokens1")).click()
    expect(box).to_have_value("1")
    box.fill("2")
    code.press("Enter")
    expect(rows).to_contain_text("maxTokens2")
    code.press("Enter")
    code.holds("~ once upon")
    label = "all => all.map(each => getComputedStyle(each, '::after').content).filter(text => text !== 'none')"
    eventually(lambda: code.page.locator(".monaco-editor.focused .view-line span").evaluate_all(label), ['"[2 of 2]"'])
    for key, kept in [("Escape", "~ once upon"), ("Enter", "~ once")]:
        expect(open_list(code, "Show the Takes")[1]).to_contain_text("once upon")
        code.press("ArrowUp")
        eventually(lambda: code.rows(".editor-group-container .monaco-editor"), ["~ once"])
        code.press(key)
        code.holds(kept)


def test_a_rewrite_is_one_undo_step(running):
    code = running
    code.open("a.php")
    code.type("  7 8")
    code.press("Control+a")
    expect(box := open_list(code, "Rewrite the Selection…")[0]).to_have_attribute("placeholder", "add type hints")
    box.fill("make it new")
    code.press("Enter")
    code.holds("  fresh")
    code.press("Control+z")
    code.holds("  7 8")
    code.close()


def test_editing_during_a_run_and_stopping_it(code):
    code.type("\n&")
    with_options(code, "Continue", "temperature = 0, maxTokens = 1000000")
    wait_until(lambda: len("".join(code.rows()[1:])) > 1)
    code.press("Control+Home")
    code.type("7 8")
    code.press("Escape")
    expect(code.page.locator(".statusbar-item", has_text="Escape stops")).to_be_hidden()
    code.press("Control+s")
    top, run = wait_until(code.file.read_text).split("\n")
    assert (top, run) == ("7 8", ("&" + "-+" * len(run))[: len(run)])


def test_the_prose_model_can_be_fetched_with_no_editor_open(code):
    code.pick(">View: New Editor Group to the Right")
    expect(code.page.locator('[id="status.editor.selection"]')).to_be_hidden()
    code.pick(">llm-ls: Download the Offered Model")
    expect(code.page.locator(".statusbar-item", has_text="already has its model")).to_be_visible()
    code.press("Control+1")
    code.pick(">View: Join All Editor Groups")


def test_colours_follow_a_file_that_is_renamed(code):
    code.type("~")
    code.shows("~ once")
    with_options(code, "Continue", "temperature = 0, topProbs = 11")
    code.holds(RUN)
    code.page.locator(".explorer-item", has_text=code.file.name).click()
    code.press("F2")
    code.page.locator(".explorer-item input").fill("file00-moved.py")
    code.press("Enter")
    wait_until(lambda: any(uri.endswith("moved.py") for uri in code.opened()))
    code.press("Control+1")
    eventually(lambda: tinted(code), 3)
