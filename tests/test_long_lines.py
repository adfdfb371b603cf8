"""Long lines and large edits cost bounded work, since the whole server waits for it."""

import difflib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.core.requests import StopRules
from llm_ls.next_edit import diff
from llm_ls.next_edit.example import example_in
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.rules import Target
from llm_ls.project.document import Document, Point
from llm_ls.project.history import EditHistory
from llm_ls.suggest import fitting
from llm_ls.suggest.balance import Balance
from llm_ls.syntax.code import Code
from llm_ls.syntax.pairs import lexer_for
from llm_ls.tokens.stop_rules import find_ending
from tests.test_next_edit import editor, offer, retype  # noqa: F401

DIGITS = ", ".join(str(number * 7 % 10) for number in range(800))
RECORDS = json.dumps([{"id": number % 3, "tag": "a"} for number in range(400)])
EDITS = {
    "a substitution": (DIGITS, DIGITS.replace("3", "7")),
    "a substitution that adds words": (DIGITS, DIGITS.replace("3", "7, 7")),
    "fixes at both ends": (f"old({RECORDS}, one)", f"new({RECORDS}, -two)"),
    "many lines": ("f(1, 3)\n" * 190, "f(1, 7)\n" * 190),
}


def applied(hunks, old, new):
    for a, b, c, d in reversed(hunks):
        old = old[:a] + new[c:d] + old[b:]
    return old


@given(*[st.text("ab1., \n(=", max_size=8)] * 4, st.sampled_from([1, 200]))
def test_a_diff_of_any_size_leads_from_the_old_text_to_the_new(start, old, new, between, times):
    old, new = (start + (part + between) * times for part in (old, new))
    hunks = diff.word_diff(old, new)
    assert applied(hunks, old, new) == new
    assert bool(hunks) == (old != new)


def test_a_substitution_in_a_long_line_is_still_found_word_by_word():
    old, new = EDITS["a substitution"]
    assert [(old[a:b], new[c:d]) for a, b, c, d in diff.word_diff(old, new)] == [("3", "7")] * old.count("3")


@pytest.mark.parametrize("name", EDITS)
def test_a_large_edit_gives_difflib_and_the_patterns_only_a_little(monkeypatch, name):
    class Bounded(difflib.SequenceMatcher):
        def set_seqs(self, a, b):
            assert max(len(a), len(b)) <= diff.MAX_DIFFED
            super().set_seqs(a, b)

    monkeypatch.setattr(difflib, "SequenceMatcher", Bounded)
    old, new = (f"{text.strip()}\n" for text in EDITS[name])
    lesson = Lesson(example_in(Code(new, "python"), 0, old, new))
    assert [rule for rule in lesson.rules if rule.letters > 200] == []
    assert [*lesson.candidates(Target(lesson.example.after, 0, True))] == []


@pytest.mark.parametrize("name", EDITS)
def test_a_large_edit_brings_no_offer_and_later_ones_still_do(editor, name):  # noqa: F811
    old, new = EDITS[name]
    editor.open(f"{len(new)}.py", f"{old}\nsize = 1\nprint(size)\n")
    editor.edit(editor.text.replace(old, new))
    assert offer(editor) is None
    assert offer(editor, retype(editor, "size", "count"))[0].endswith("count = 1\nprint(count)\n")


def test_a_name_that_is_renamed_on_a_long_line_is_offered_on_others(editor):  # noqa: F811
    editor.open("data.py", f"rows = {RECORDS}\nprint(rows)\n")
    assert offer(editor, retype(editor, "rows", "records"))[0].endswith("print(records)\n")


@pytest.mark.parametrize(("line", "changes"), [("a" * 30_000, 1), ("a" * 1000, 500)], ids=["huge", "many changes"])
def test_the_history_keeps_no_huge_change(line, changes):
    document, history = Document(f"{line}\n"), EditHistory()
    history.record_together(document, [document.replace(Point(0, at), Point(0, at + 1), "b") for at in range(changes)])
    assert (history.edits, history.latest) == ([], None)


def test_an_edit_inside_endless_brackets_brings_no_offer():
    lead = "f(" * 20_000 + "\n"
    lesson = Lesson(example_in(Code(f"{lead}g(a, b)\n", "python"), len(lead), "g(a)\n", "g(a, b)\n"))
    assert [*lesson.candidates(Target(lesson.example.after, 0, True))] == []


def test_an_escaped_quote_starts_no_string():
    lexemes = lexer_for("unknown")(r'\"a\" "b\"c"')
    assert [each.text for each in lexemes if each.kind == "string"] == [r'"b\"c"']


@pytest.mark.parametrize("language", ["java", "unknown"])
def test_the_lexer_skips_the_middle_of_a_huge_line(language):
    text = f'a = "{"x" * 5000}";\nb = {"<a" * 8000};\nc = 1;\n'
    lexemes = [*lexer_for(language)(text)]
    assert len(lexemes) < 300
    assert next(each.kind for each in lexemes if each.start == text.index("c =")) == "code"


@pytest.mark.parametrize("text", [")" * 900, "f(a), " * 150])
def test_fitting_lexes_a_long_answer_only_a_few_times(text):
    balance = Balance("python", "", "x = (", "a + b)", "\n")
    fitting.fit_mid_line(text, False, balance)
    assert balance.scan.cache_info().misses < 5 * fitting.MAX_CUTS


@pytest.mark.parametrize(
    "junk",
    ["\n" * 16_000, "\n " + "".join(map(str, range(4000))), "".join(f"\n {hex(7**n)}" for n in range(300, 400))],
    ids=["blank lines", "a long line", "long lines"],
)
def test_a_suggestion_ends_before_it_is_huge(junk):
    text = f"a{junk}"
    ending = find_ending(text, StopRules("scope", " ", "", 0), finished=False)
    assert 0 < ending.size <= 4000 and text[ending.size] == "\n" and text.count("\n", 0, ending.size) < 128
