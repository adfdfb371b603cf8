"""Imports and corrections, from a real server with a project on the disk."""

import asyncio
import functools
import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.imports import view_of
from llm_ls.core.text import Span
from llm_ls.next_edit.repairs.repairer import Written, find_repairs
from llm_ls.next_edit.rules import Target
from llm_ls.project.document import Document, Point
from llm_ls.project.language_server import Fix, TextEdit
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of
from tests.editor import Session
from tests.repair_cases import IMPORTS, QUIET, SLIPS
from tests.test_next_edit import offer as any_offer

CASES = IMPORTS | SLIPS | QUIET
offer = functools.partial(any_offer, takes_repairs=True)
CHANGE = re.compile("⟦(?:([^→⟧]*)→)?([^⟧]*)⟧")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def editor(root):
    with closing(Session({"model": "/no/such.gguf"}, root=root.as_uri())) as editor:
        yield editor


def write_project(root, files):
    for file in [each for each in root.rglob("*") if each.is_file()]:
        file.unlink()
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def repaired(editor, root, files, start="", ending="\n"):
    """The first file after typing and one Tab, and what it should be."""
    name, marked = next(iter(files.items()))
    marked = start + marked.replace("\n", ending)
    head, typed, tail = re.split("[«»]", CHANGE.sub(r"\1", marked))
    write_project(root, files | {name: head + tail})
    editor.open(name, head + tail)
    for size in range(len(typed) + 1):
        editor.edit(head + typed[:size] + tail)
    found = offer(editor, len(head + typed))
    return found[0] if found else editor.text, re.sub("[«»]", "", CHANGE.sub(r"\2", marked))


@pytest.mark.parametrize("case", CASES)
def test_tab_repairs_what_was_typed(editor, root, case):
    got, expected = repaired(editor, root, CASES[case])
    assert got == expected


@pytest.mark.parametrize("case", ["the class, by its member", "merged into a group", "a group is made", "a type"])
def test_a_bom_and_crlf_change_nothing(editor, root, case):
    got, expected = repaired(editor, root, CASES[case], "\ufeff", "\r\n")
    assert got == expected


class Fixer:
    """A language server that has these imports as its quick fixes."""

    def __init__(self, *statements):
        self.statements = statements

    async def fixes(self, _document, _point):
        return [Fix(each, [TextEdit(Point(0, 0), Point(0, 0), f"{each}\n")]) for each in self.statements]


def repairs_in(root, name, text, server=None):
    target = Target(Code(text, language_id_of(name)), 0, True, root / name)
    return asyncio.run(find_repairs(Written(Document(text), target, [Span(0, len(text))]), view_of(root), server))


def test_a_language_servers_import_is_written_as_the_project_would(tmp_path):
    text = "import { a } from 'lib'\n\nrender(a)\n"
    fixer = Fixer('import {render} from "lib";', "function render() {}")
    (repair,) = repairs_in(tmp_path, "a.ts", text, fixer)
    assert repair.splice.applied_to(text) == "import { a, render } from 'lib'\n\nrender(a)\n"


def test_a_name_that_the_language_server_has_two_imports_for_is_left_alone(tmp_path):
    text = "const renders = 1, rendre = 2\nrender(1)\n"
    assert [each.kind for each in repairs_in(tmp_path, "a.ts", text)] == ["correction"]
    assert not repairs_in(tmp_path, "a.ts", text, Fixer("import {render} from 'a'", "import {render} from 'b'"))


@settings(max_examples=150)
@given(st.sampled_from([*IMPORTS.values(), *SLIPS.values()]), st.data())
def test_no_repair_of_a_damaged_file_breaks_it_further(root, files, data):
    name, marked = next(iter(files.items()))
    text = re.sub("[«»]", "", CHANGE.sub(r"\1", marked))
    start = data.draw(st.integers(0, len(text)))
    scrap = data.draw(st.sampled_from(["", "\n", " ", ",", ";", "(", "}", "'", "\\\n", "// a\n", "# a\n"]))
    text = text[:start] + scrap + text[start + data.draw(st.integers(0, 6)) :]
    write_project(root, files | {name: text})
    before = Code(text, language_id_of(name))
    for repair in repairs_in(root, name, text):
        assert before.edited(repair.splice.applied_to(text)).errors <= before.errors
