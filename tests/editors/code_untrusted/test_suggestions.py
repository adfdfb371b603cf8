"""The packaged extension in VS Code: code-server in Chromium."""

import json
import re
import shutil
import subprocess
import sys

import msgspec
from playwright.sync_api import expect

from bench.waiting import wait_until
from llm_ls.core.settings import Settings
from tests.editor import COMMAND
from tests.editors.code import EXTENSION
from tests.editors.conftest import INSTALL_SECONDS, JAPANESE, LONG, NAMESAKE, eventually

MANIFEST = json.loads((EXTENSION / "package.json").read_text())


def test_settings_are_in_step_with_the_server():
    ours = MANIFEST["contributes"]["configuration"]["properties"]
    theirs = msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"]
    extension_only = json.loads(re.search(r"EXTENSION_ONLY = (.*);", (EXTENSION / "src/settings.ts").read_text())[1])
    assert set(ours) == {f"llm-ls.{name}" for name in (*theirs, *extension_only)}
    assert all(setting["markdownDescription"] for setting in ours.values())
    for name, schema in theirs.items():
        setting, forms = ours[f"llm-ls.{name}"], schema.get("anyOf", [schema])
        assert setting["default"] is None  # or it would override config.toml
        assert set(setting["type"]) == {
            form.get("type", "object" if "$ref" in form else "string") for form in forms
        } | {"null"}
        assert [setting.get(key) for key in ("minimum", "maximum")] == [
            forms[0].get(key) for key in ("minimum", "maximum")
        ]
        assert set(setting.get("enum", [None])) == {*forms[0].get("enum", []), None}


def test_an_untrusted_workspace_names_no_program_or_model(code):
    expect(code.page.locator(".statusbar-item", has_text="Restricted Mode")).to_be_visible()
    assert code.server.sent("initialize")[0]["params"]["initializationOptions"]["model"] is None


def test_next_words_in_the_suggest_widget(running):
    running.open("words.txt")
    running.type("Q")
    running.press("Control+Space")
    expect(running.page.locator(".suggest-widget.visible")).to_contain_text("Quiet")
    running.press("Tab")
    running.holds("Quiet")
    running.close()


def test_a_file_switched_on_or_off_gets_no_next_words(running):
    code = running
    code.open("switched.txt")
    asked = len(code.server.sent("llm/nextWords"))
    for status, row in [("llm-ls m.gguf on CPU", "Quiet"), ("llm-ls off", "Q")]:
        code.pick(">llm-ls: Turn Suggestions On or Off for This File")
        expect(code.status).to_contain_text(status)
        code.type("Q")
        code.shows(row)
        code.press("Control+Space")
        expect(code.page.locator(".suggest-widget.visible")).to_contain_text("No suggestions")
        code.press("Escape")
        code.press("Backspace")
    assert len(code.server.sent("llm/nextWords")) == asked
    code.close()


def test_typing_along_and_accepting(code):
    code.type("x =")
    code.shows("x = sum(xs)")
    expect(code.page.locator(".ghost-text-decoration").first).to_be_visible()
    requests = code.server.requests()
    code.type(" su", delay=150)
    code.shows("x = sum(xs)")
    code.holds("x = su")
    assert code.server.requests() == requests
    code.press("Tab")
    code.holds("x = sum(xs)")


def test_a_mismatch_removes_it_and_deleting_asks_for_nothing(code):
    code.type("x =")
    code.shows("x = sum(xs)")
    code.type("q")
    code.shows("x =q")
    code.why("nothing to add")
    requests = code.server.requests()
    code.page.locator(".monaco-editor .view-line").last.click()
    code.press("End")
    code.press("Backspace")
    code.shows("x =")
    code.why("deleted text")
    assert code.server.requests() == requests


def test_closers(code):
    code.type("def f(")
    code.shows("def f(a, b):")
    code.press("Control+ArrowRight")
    code.holds("def f(a)")
    code.press("Tab")
    code.holds("def f(a, b):")


def test_a_block_by_hand_line_by_line_then_dismissed(code):
    code.type("    $")
    code.shows("    $a()")
    block = ["    $a()", "    if b:", "", "        c()"]
    for key, rows in [("Alt+]", block), ("Alt+[", block[:1]), ("Alt+\\", block)]:
        code.press(key)
        code.shows(*rows)
    code.press("Control+ArrowDown")
    code.holds("    $a()\n")
    code.press("Escape")
    code.shows("    $a()", "")


def test_every_word_leaves_the_line_balanced(code):
    code.type("abs(W")
    for line in ("Width)", "Width())", "Width(rows))", "Width(rows))", "Width(rows)) +"):
        code.shows("abs(Width(rows)) + g(2)")
        code.press("Control+ArrowRight")
        code.holds(f"abs({line}")
    code.shows("abs(Width(rows)) + g(2)")
    code.press("Control+ArrowDown")
    code.holds("abs(Width(rows)) + g(2)")


def test_tab_leaves_the_cursor_after_a_closer_that_the_line_brings(code):
    code.type("[Z")
    code.shows("[Zero]")
    code.press("Tab")
    code.type("0")
    code.holds("[Zero]0")


def test_a_line_that_replaces_a_closer_is_accepted_whole(code):
    code.type("def f(")
    code.shows("def f(a, b):")
    code.press("Control+ArrowDown")
    code.holds("def f(a, b):")


def test_an_opened_block_gets_its_closer_and_typing_goes_on_inside(code):
    code.type("  if ?")
    code.shows("  if ? != nil {", "", "  }")
    code.press("Tab")
    code.type("0")
    code.holds("  if ? != nil {\n    0\n  }")


def test_a_block_inside_auto_pairs_line_by_line(code):
    block = ['it("Valid", () => {', "  run([1]);", "  stop();", "});"]
    code.type('it("V')
    for lines in ([block[0], "", "})"], [*block[:2], "", "})"], [*block[:3], "})"]):
        eventually(lambda: block[2] in code.rows(), True)
        code.press("Control+ArrowDown")
        code.holds("\n".join(lines))


def test_a_branch_lands_at_its_own_indent(code):
    code.type("if a:\n0\nel")
    eventually(lambda: code.rows()[-1].strip(), "else:")
    code.press("Tab")
    code.holds("if a:\n    0\nelse:")


def test_the_alternative_that_is_cycled_to_is_finished_and_counted(code):
    code.type("Y")
    code.shows("Yes:")
    code.press("Alt+\\")
    code.shows("Yes:", "    one()")
    code.press("Alt+]")
    expect(code.page.locator(".statusbar-item", has_text="2 of 2")).to_be_visible()
    code.shows("You:", "    two()")
    code.press("Tab")
    code.holds("You:\n    two()")


def test_a_word_of_japanese(code):
    code.type("@")
    code.shows(f"@{JAPANESE}")
    code.press("Control+ArrowRight")
    code.holds("@猫")
    code.shows(f"@{JAPANESE}")


def test_a_wrapped_line_shows_in_full(code):
    code.press("Alt+z")
    code.type("%")
    eventually(lambda: " ".join(code.rows()).split(), f"%{LONG}".split())
    assert len(code.rows()) > 1


def test_it_extends_the_item_selected_in_the_suggest_widget(code):
    code.type("path_of\npa")
    code.press("Control+Space")
    expect(code.page.locator(".suggest-widget.visible")).to_contain_text("path_of")
    code.shows("path_of", "path_of_it()")
    code.press("Tab")
    code.holds("path_of\npath_of")
    code.press("Tab")
    code.holds("path_of\npath_of_it()")


def test_several_cursors_get_nothing(code):
    code.press("Enter")
    code.press("Shift+Alt+ArrowUp" if sys.platform == "linux" else "Control+Alt+ArrowUp")
    code.type("x =")
    code.shows("x =", "x =")
    code.why("several cursors")


def test_an_untitled_buffer_switched_on(running):
    code = running
    code.pick(">File: New Untitled Text File")
    expect(code.status).to_contain_text("llm-ls next words")
    code.pick(">llm-ls: Turn Suggestions On or Off for This File")
    expect(code.status).to_have_text("llm-ls m.gguf on CPU")
    code.type("x =")
    code.shows("x = sum(xs)")


def test_markdown_starts_off(running):
    code = running
    code.open("notes.md")
    code.type("x =")
    code.status.click()
    code.page.locator(".quick-input-list").get_by_text("off for markdown").click()
    code.says("off for markdown")
    code.clear_notifications()
    code.pick(">llm-ls: Turn Suggestions On or Off for This Language")
    expect(code.status).to_have_text("llm-ls m.gguf on CPU")
    for status in ("llm-ls off", "llm-ls m.gguf on CPU"):
        code.press("Control+F3")
        expect(code.status).to_have_text(status)


def test_the_latest_switch_wins_in_any_order(code):
    """Each switch follows each, both when it turns on and when it turns off."""
    is_on = dict.fromkeys("FLE", True)
    for scope in "LLEELLLELLFELFEFLFFEEFFLEFFFLL":
        code.press({"F": "Control+F1", "L": "Control+F2", "E": "Control+F3"}[scope])
        now = not is_on[scope]
        is_on |= dict.fromkeys("FLE"[: "FLE".index(scope) + 1], now)
        where = {"F": "for this file", "L": "for python", "E": "everywhere"}[scope]
        expect(code.page.locator(".statusbar-item", has_text=f"are {'on' if now else 'off'} {where}.")).to_be_visible()
        expect(code.status).to_have_text("llm-ls m.gguf on CPU" if now else "llm-ls off")
    assert is_on["E"] and is_on["L"]  # as the later tests need them


def test_a_file_that_was_switched_off_stays_off(code):
    def is_off():
        expect(code.status).to_have_text("llm-ls off")
        assert code.page.locator(".tab.active", has_text=code.file.name).count() == 1

    code.type("private")
    code.holds("private")
    code.press("Control+F1")
    is_off()
    code.close()
    expect(code.status).to_contain_text("on CPU")
    assert any(uri.endswith(code.file.name) for uri in code.server.sent("llm/switches")[-1]["params"]["off"])
    code.open(code.file.name)
    is_off()

    code.pick(">File: Reveal Active File in Explorer View")
    expect(code.page.locator(".explorer-folders-view .monaco-list:focus")).to_be_visible()
    code.press("F2")
    code.page.locator(".explorer-item input").fill("renamed.py")
    code.press("Enter")
    code.file = code.file.with_name("renamed.py")
    expect(code.page.locator(".tab.active")).to_contain_text("renamed.py")
    wait_until(lambda: code.opened()[-1].endswith("renamed.py"))
    is_off()

    code.pick(">File: Save As...", opens_a_box=True)
    expect(box := code.page.locator(".quick-input-box input")).to_have_value(str(code.file))
    code.file = code.file.with_name("saved-as.py")
    box.fill(str(code.file))
    code.press("Enter")
    expect(code.page.locator(".tab.active")).to_contain_text("saved-as.py")
    is_off()

    with code.page.expect_navigation():
        code.pick(">Developer: Reload Window")
    is_off()
    code.page.locator(".editor-group-container .view-lines").click()
    code.press("Control+F1")
    code.type("1")  # loads the model again, as the later tests need it
    expect(code.status).to_contain_text("on CPU")


def test_a_toggle_that_the_workspace_overrides_says_so(code):
    old = (settings := code.folder / "project/.vscode/settings.json").read_text()
    settings.write_text(json.dumps({**json.loads(old), "llm-ls.enabled": False}))
    expect(code.status).to_have_text("llm-ls off")
    code.press("Control+F3")
    code.says("because this workspace's settings set llm-ls.enabled")
    code.clear_notifications()
    settings.write_text(old)
    expect(code.status).to_contain_text("on CPU")


def test_the_last_prompt_shows(code):
    code.type("mine =")
    code.shows("mine = sum(xs)")
    code.pick(">llm-ls: Show the Last Prompt")
    eventually(lambda: any("<|fim_middle|>mine =" in row for row in code.rows()), True)
    code.close()


def test_the_server_hears_of_a_dismissal_and_of_the_cursor(code):
    code.type("y =")
    code.shows("y = sum(xs)")
    code.press("Escape")
    code.shows("y =")
    code.type(" s", delay=150)
    code.why("You dismissed")
    wait_until(lambda: code.server.sent("llm/cursor"))
    assert code.server.sent("llm/cursor")[-1]["params"]["visibleRange"]["start"] == {"line": 0, "character": 0}


def test_a_snooze_by_command_and_from_the_status_items_menu(code):
    def choose(label):
        code.status.click()
        code.page.locator(".quick-input-list").get_by_text(label).click()

    code.type("x =")
    code.shows("x = sum(xs)")
    code.pick(">llm-ls: Snooze Suggestions")
    expect(code.status).to_have_text("llm-ls snoozed")
    code.shows("x =")
    code.type("\ny =")
    code.why("noozed")
    code.shows("x =", "y =")
    choose("Snooze for an Hour")
    eventually(lambda: [each["params"]["minutes"] for each in code.server.sent("llm/snooze")], [15, 60])
    choose("End the Snooze")
    expect(code.status).to_contain_text("on CPU")
    expect(code.page.locator(".editor-group-container .monaco-editor.focused")).to_be_visible()
    code.type("\nz =")
    code.shows("x =", "y =", "z = sum(xs)")


def test_a_notebook_cell(running):
    code = running
    code.open("book.ipynb")
    code.page.locator(".notebookOverlay .code-cell-row .view-lines").click()
    code.type("x =")
    eventually(lambda: code.rows(".notebookOverlay .code-cell-row"), ["x = sum(xs)"])
    code.press("Tab")
    code.press("Control+s")
    eventually(lambda: "x = sum(xs)" in code.file.read_text(), True)
    code.press("Control+F1")
    expect(code.status).to_have_text("llm-ls off")
    code.pick(">Notebook: Insert Code Cell Below")
    expect(code.page.locator(".notebookOverlay .code-cell-row")).to_have_count(2)
    wait_until(lambda: sum("book.ipynb" in uri for uri in code.server.sent("llm/switches")[-1]["params"]["off"]) > 1)
    expect(code.status).to_have_text("llm-ls off")


def test_stop_holds_while_the_cursor_moves(code):
    code.type("x =")
    code.shows("x = sum(xs)")
    code.press("Escape")
    subprocess.run([*COMMAND[:4], "stop"], check=True, capture_output=True)
    expect(code.status).to_have_text("llm-ls idle")
    heard = len(code.server.sent("llm/cursor"))
    code.press("Home")
    wait_until(lambda: len(code.server.sent("llm/cursor")) > heard)
    code.why("llm-ls stop")
    code.type("1")
    expect(code.status).to_contain_text("on CPU")


def test_a_changed_setting_reaches_the_server(code):
    code.configure(stop=["("])
    wait_until(
        lambda: any(m["params"]["settings"]["stop"] for m in code.server.sent("workspace/didChangeConfiguration"))
    )
    code.type("x =")
    code.shows("x = sum")
    code.configure()


def test_a_missing_server_is_installed_after_a_yes_and_a_model_is_chosen(code):
    (config := code.folder / "llm-ls/config.toml").parent.mkdir(exist_ok=True)
    config.write_text("model = 'absent.gguf'\nkeepAlive = 0\n")
    code.configure(command="llm-ls")
    code.says("Install our server into a private environment?")
    assert not (code.folder / "llm-ls/server").exists()
    code.clear_notifications()
    code.press("F7")  # asking why brings the question back, with its button
    code.page.get_by_role("button", name="Install", exact=True).click()
    code.says("Preparing a private environment")
    expect(code.status).to_contain_text("idle", timeout=1000 * INSTALL_SECONDS)

    (kept := code.folder / "llm-ls/models/a/b/m.gguf").parent.mkdir(parents=True)
    shutil.copy(code.server.model, kept)
    code.page.locator(".command-center-quick-pick").click()
    code.page.locator(".quick-input-box input").fill(">llm-ls: Choose a Model")
    (rows := code.page.locator(".quick-input-list")).get_by_text("llm-ls: Choose a Model").first.click()
    expect(rows).to_contain_text("531 MB, fits")
    rows.get_by_text("a/b:m.gguf").click()
    code.says("Using a/b:m.gguf")
    code.type("x =")
    code.shows("x = sum(xs)")

    # A model in the editor's settings is listed, and is not given up for one that does not load.
    code.clear_notifications()
    code.configure(command="llm-ls", model=str(shutil.copy(kept, code.folder / "mine.gguf")))
    expect(code.status).to_contain_text("mine.gguf on CPU")
    kept.with_name("broken.gguf").write_bytes(b"GGUF" + bytes(99))
    code.page.locator(".command-center-quick-pick").click()
    code.page.locator(".quick-input-box input").fill(">llm-ls: Choose a Model")
    rows.get_by_text("llm-ls: Choose a Model").first.click()
    expect(rows).to_contain_text("your setting, in use")
    rows.get_by_text("a/b:broken.gguf").click()
    code.says("your choice of model is as it was")
    assert not any("broken" in path.read_text() for path in (config, *code.folder.glob("user/*/settings.json")))
    config.unlink()
    code.clear_notifications()
    code.configure()
    expect(code.status).to_contain_text("idle")
    code.type("1")
    expect(code.status).to_contain_text("on CPU")


def test_each_fault_gives_one_message(code):
    def one_message(text):
        code.says(text)
        expect(code.status).to_contain_text("failed")
        code.type("a")
        expect(code.page.locator(".notification-toast")).to_have_count(1)
        code.clear_notifications()

    next(child for child in code.process.children(recursive=True) if "llm_ls" in child.cmdline()).kill()
    one_message("The server ended")
    code.pick(">llm-ls: Restart the Server")
    expect(code.status).to_contain_text("idle")
    for command, text in [
        ("no-such-program", "Install llm-ls"),
        ([sys.executable, "-c", NAMESAKE], "Hugging Face"),
        ([sys.executable, "-c", "raise SystemExit('no route')"], "See the log"),
    ]:
        code.configure(command=command)
        one_message(text)
    code.holds("aaaa")
    code.pick(">llm-ls: Open the Log")
    expect(code.page.locator(".output-view")).to_contain_text("route")
