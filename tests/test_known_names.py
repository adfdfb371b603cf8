"""Suggestions use names that exist: in the file, in the project, and in the language server's list of members."""

import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.relay import CAPABILITIES, RelayingClient
from bench.waiting import wait_until
from llm_ls.replay.editor import Editor
from llm_ls.suggest.names import KnownNames
from llm_ls.syntax.slots import Slot, slot_at
from tests.editor import COMMAND, unmark
from tests.ggufs import write_scripted
from tests.test_fitting import place_at

FILES = {
    "web/__init__.py": "",
    "web/http.py": "def quote_etag(tag):\n    return tag\n\n\ndef parse_date(text):\n    return text\n",
    "web/other.py": "helpers = parse_form = 1\n",
    "src/hooks.ts": "export function parse_date() {}\n",
    "src/old.js": "const parse_form_data = 1\nexports.parse_date = () => {}\n",
    "src/other.ts": "const helpers = 1, parse_form = 1\n",
}
# After each of these pieces the model prefers a name that does not exist there.
SCRIPTS = (
    ["_", ("digest", 0.9), "(tag)"],
    ["_", ("etag", 0.05), "(tag)"],
    ["h", ("elpers", 0.7), " import"],
    ["h", ("ttp", 0.2), " import"],
    ["h", ("ooks", 0.08), "'"],
    ["p", ("arse_form", 0.7)],
    ["p", ("arse_date", 0.25)],
    ["=", " x"],
)


@pytest.fixture
def model(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", *SCRIPTS)
    return str(path)


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    return (tmp_path / "project").as_uri()


def comes_to_suggest(editor, marked, start):
    """Lists are made in the background. A new line at the end each time keeps an old answer from being recalled."""
    text, cursor = unmark(marked)
    endings = ("\n" * count for count in range(1, 1000))
    wait_until(lambda: editor.suggest(text + next(endings), cursor).startswith(start))


def test_a_word_is_finished_as_the_file_or_the_project_has_it(connect, model, root):
    session = connect({"model": model}, root=root)
    session.open("web/app.py", "")
    assert session.ghost("value_etag = 1\nb = value_‸") == "etag(tag)"
    assert session.ghost("b = value_‸") == "digest(tag)"
    assert session.ghost("value_etag = 1\ndef value_‸") == "digest(tag)"
    session.wait_until_idle(1.2)  # the index is read in a pause
    comes_to_suggest(session, "b = quote_‸", "etag(tag)")


def test_an_import_names_what_the_project_has(connect, model, root):
    session = connect({"model": model}, root=root)
    session.open("web/app.py", "")
    comes_to_suggest(session, "from .h‸", "ttp import")
    comes_to_suggest(session, "from web.http import a, p‸", "arse_date")
    comes_to_suggest(session, "from . import http\nhttp.p‸", "arse_date")
    assert session.ghost("from flask.h‸") == "elpers import"
    session.open("src/app.ts", "")
    comes_to_suggest(session, "import { a } from './h‸", "ooks")
    comes_to_suggest(session, "import { p‸ } from './hooks'", "arse_date")
    comes_to_suggest(session, "const old = require('./old')\nold.p‸", "arse_date")


def test_a_member_is_one_that_the_language_server_lists(runtime, model, root, tmp_path):
    (server := tmp_path / "server.py").write_text(
        "from lsprotocol.types import CompletionItem\n"
        "from pygls.lsp.server import LanguageServer\n"
        "server = LanguageServer('members', '1')\n"
        "server.feature('textDocument/completion')(lambda params: [CompletionItem('parse_date')])\n"
        "server.start_io()\n"
    )
    client = RelayingClient(COMMAND, f"'{sys.executable}' '{server}'", root)
    with closing(Editor(client, {"model": model}, CAPABILITIES, root)) as editor:
        editor.open("web/app.py", "")
        comes_to_suggest(editor, "reader().p‸", "arse_date")


@pytest.mark.parametrize(
    ("marked", "text", "is_ruled_out"),
    [
        ("a.‸", "size + 1", False),
        ("a.‸", "length + 1", True),
        ("a.s‸", "ort()", True),
        ("a.s‸", "ort == 1", True),
        ("a.s‸", "orted = 1", False),
        ("a.l‸", "ength", False),
        ("from a import ‸", "(size)", False),
    ],
)
def test_a_list_rules_out_other_names_unless_a_new_one_is_meant(marked, text, is_ruled_out):
    assert KnownNames(place_at(marked), lambda _: [], ["size", "split"]).rules_out(text) == is_ruled_out


@pytest.mark.parametrize(
    ("marked", "slot"),
    [
        ("from ..a.h‸", Slot("module", "h", "..a.")),
        ("import o‸", Slot("any", "o")),
        ("from a.b import (c as d, ‸", Slot("export", "", "a.b")),
        ("from a import b as c‸", Slot("any", "c")),
        ("use crate::a::{b, C‸};", Slot("export", "C", "crate::a")),
        ("const a = require('../b/‸')", Slot("module", "", "../b/")),
        ("import type { A, B‸ } from '@/c'", Slot("export", "B", "@/c")),
        ("x = a.b.größ‸", Slot("member", "größ", "a.b")),
        ("f(a)?.b‸", Slot("member", "b")),
        ("x = 3.‸", Slot("any", "")),
        ("f(...a‸", Slot("any", "a")),
        ("let mut to‸", Slot("new", "to")),
    ],
)
def test_the_line_says_what_kind_of_name_comes(marked, slot):
    assert slot_at(*marked.split("‸")) == slot


@given(st.lists(st.sampled_from(["from ", "import ", "use ", "a", "1", " ", ".", "::", ",", "{", "'", "/"])))
def test_a_slots_word_ends_the_line(parts):
    line = "".join(parts)
    slot = slot_at(line, " } from 'a'")
    assert line.endswith(slot.word)
    assert not slot.word or slot.word.isidentifier()
