"""The suggestion in textDocument/completion."""

import pytest

from llm_ls.replay.editor import offset_of
from tests.editor import unmark

ON = {"completionMenu": True}
DYNAMIC = {"textDocument": {"completion": {"dynamicRegistration": True}}}


def menu(editor, marked):
    text, cursor = unmark(marked)
    editor.edit(text)
    return editor.client.request("textDocument/completion", {**editor.place(cursor), "context": {"triggerKind": 1}})


@pytest.mark.parametrize(
    ("marked", "label", "accepted"),
    [
        ("🚀 = é_f‸\r\n", "é_f_it()", "🚀 = é_f_it()\r\n"),
        ("def g(‸)", "a, b):", "def g(a, b):"),
        ("x =‸", "$1", "x = $1"),
    ],
)
def test_an_item_begins_with_the_word_begun(scripted, marked, label, accepted):
    editor = scripted(["f", "_it()"], ["(", "a, b):"], ["=", " $1"], settings=ON)
    result = menu(editor, marked)
    (item,) = result["items"]
    start, end = (offset_of(editor.text, item["textEdit"]["range"][side]) for side in ("start", "end"))
    assert editor.text[:start] + item["textEdit"]["newText"] + editor.text[end:] == accepted
    assert item["label"] == label and result["isIncomplete"] and "insertTextFormat" not in item


def test_a_file_of_secrets_gets_none(scripted):
    (editor := scripted(["=", "1"], settings=ON)).open(".env", "")
    assert menu(editor, "KEY=‸")["items"] == [] and "secrets" in editor.last()["reason"]


def test_it_is_offered_only_when_asked_for(scripted):
    assert "completionProvider" in scripted(settings=ON).server["capabilities"]
    editor = scripted()
    assert "completionProvider" not in editor.server["capabilities"]
    editor.configure(**ON)
    assert editor.shown_messages() == ["Restart llm-ls for completionMenu to take effect."]


def test_a_client_that_can_register_it_needs_no_restart(scripted):
    (editor := scripted(["=", "1"], capabilities=DYNAMIC)).configure(**ON)
    assert len(menu(editor, "x=‸")["items"]) == len(editor.client.received("client/registerCapability")) == 1
    editor.configure(completionMenu=False)
    assert menu(editor, "x=‸") == {"isIncomplete": False, "items": []}
