"""The server's side of the relay, with an editor whose replies the test writes."""

import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.lsp import relay
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.transport import make_converter
from llm_ls.project.document import Document, Point
from llm_ls.project.language_server import Diagnostic, Fix, Location, TextEdit

URI = "file:///project/a%20b.py"
NAME = Point(1, 7)
SILENCE = object()


class Editor:
    def __init__(self, result, uri=URI):
        self.result = result
        self.received = []
        server = LanguageServer("test", "1", converter_factory=make_converter)
        self.protocol = server.protocol
        self.protocol.set_writer(self, include_headers=False)
        self.documents = Documents()
        self.documents.open(types.TextDocumentItem(uri, "python", 0, "import os\r\n'é😀' + size\r\n"))
        self.document = self.documents.get(uri)
        self.relay = relay.Relay(server, self.documents.workspace)

    def write(self, data):
        message = json.loads(data)
        self.received.append(message)
        if "id" in message and self.result is not SILENCE:
            self.reply(message["id"], self.result)

    def reply(self, request_id, result):
        reply = {"jsonrpc": "2.0", "id": request_id, "result": result}
        self.protocol.handle_message(self.protocol.structure_message(reply))

    def questions(self):
        return [message["params"] for message in self.received if message["method"] == "llm/relay"]

    def ask(self, kind, document=None):
        point = [] if kind == "diagnostics" else [NAME]
        return asyncio.run(getattr(self.relay, kind)(document or self.document, *point))


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def items(*found, encoding="utf-16"):
    return {"encoding": encoding, "items": found}


@pytest.mark.parametrize("kind", ["definitions", "references"])
def test_locations_and_links_to_files_are_found(kind):
    link = {"targetUri": "file:///c.py", "targetRange": span(1, 0, 0), "targetSelectionRange": span(2, 0, 0)}
    others = ({"uri": uri, "range": span(5, 0, 0)} for uri in (URI, "jdt://a/b", "file://[/a"))
    editor = Editor(items(link, *others))
    assert editor.ask(kind) == [Location(Path("/c.py"), 2), Location(Path("/project/a b.py"), 5)]
    position = {"line": 1, "utf8": 11, "utf16": 8, "utf32": 7}
    assert editor.questions() == [{"kind": kind, "textDocument": {"uri": URI}, "position": position}]


def test_members_are_bare_names_and_only_a_whole_list_counts():
    labels = [{"label": "size?", "filterText": ".size"}, {"label": "grow(…)"}, {"label": "for", "kind": 15}]
    assert Editor(items(*labels)).ask("members") == ["size", "grow"]
    assert Editor(items(*labels) | {"isIncomplete": True}).ask("members") is None
    assert Editor(items()).ask("members") is None


@pytest.mark.parametrize(("encoding", "start"), [("utf-8", 11), ("utf-16", 8), ("utf-32", 7)])
def test_columns_count_in_the_other_servers_encoding(encoding, start):
    editor = Editor(items({"range": span(1, start, 99), "message": "unknown", "severity": 2}, encoding=encoding))
    assert editor.ask("diagnostics") == [Diagnostic(NAME, NAME.moved(4), "unknown", is_error=False)]


def test_a_fix_must_change_this_document_and_nothing_else():
    edits = [{"range": span(0, 0, 0), "newText": "import size\r\n"}]
    here = {"textDocument": {"uri": "file:///project/a b.py", "version": 3}, "edits": edits}
    actions = [
        {"title": "plain", "edit": {"changes": {URI: edits}}},
        {"title": "versioned", "edit": {"documentChanges": [here]}},
        {"title": "elsewhere too", "edit": {"changes": {URI: edits, "file:///c.py": edits}}},
        {"title": "new file", "edit": {"documentChanges": [here, {"kind": "create", "uri": "file:///c.py"}]}},
        {"title": "command", "command": "fix"},
    ]
    edit = TextEdit(Point(0, 0), Point(0, 0), "import size\n")
    assert Editor(items(*actions)).ask("fixes") == [Fix("plain", [edit]), Fix("versioned", [edit])]


def test_a_file_that_is_not_open_is_asked_about_unless_it_is_switched_off():
    editor = Editor(items())
    document = Document("\nprint(size)", "c.py", "python")
    document.file = Path("/project/c.py")
    assert editor.ask("references", document) == []
    editor.documents.switch_off([document.file.as_uri(), URI])
    assert editor.ask("references", document) is None
    assert editor.ask("references") is None
    assert [each["textDocument"]["uri"] for each in editor.questions()] == ["file:///project/c.py"]


def test_nothing_is_asked_about_a_file_of_secrets():
    editor = Editor(items(), "file:///project/.env")
    assert editor.ask("diagnostics") is None
    assert editor.questions() == []


def test_a_silent_server_gets_few_questions_and_then_a_rest(monkeypatch):
    monkeypatch.setattr(relay, "TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(relay, "FIRST_REST_SECONDS", relay.LONGEST_REST_SECONDS)
    editor = Editor(SILENCE)

    async def ask_many():
        return await asyncio.gather(*(editor.relay.references(editor.document, NAME) for _ in range(50)))

    assert asyncio.run(ask_many()) == [None] * 50
    editor.reply(editor.received[0]["id"], items())
    editor.result = items()
    assert editor.ask("references") is None
    assert len(editor.questions()) == relay.MAX_PENDING
    assert editor.received[-1]["method"] == "$/cancelRequest"
    assert editor.ask("definitions") == []
    monkeypatch.setattr(relay.Load, "is_resting", False)
    assert editor.ask("references") == []


def test_diagnostics_of_a_text_that_has_changed_since_are_dropped():
    editor = Editor(SILENCE)

    async def ask_and_edit():
        answer = asyncio.create_task(editor.relay.diagnostics(editor.document))
        await asyncio.sleep(0)
        editor.document.replace_all("")
        editor.reply(editor.received[0]["id"], items({"range": span(1, 0, 1), "message": "unknown"}))
        return await answer

    assert asyncio.run(ask_and_edit()) is None


FIELDS = st.sampled_from(["uri", "range", "targetUri", "label", "message", "title", "edit", "changes", "newText"])
LEAVES = st.none() | st.integers() | st.text() | st.builds(span, *[st.integers(-1, 20)] * 3) | st.just(URI)
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner), max_leaves=6)


@given(st.sampled_from(["definitions", "members", "diagnostics", "fixes"]), JSON | JSON.map(items))
def test_a_reply_of_any_shape_gives_a_list_or_no_answer(kind, result):
    assert isinstance(Editor(result).ask(kind), list | None)
