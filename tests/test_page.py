"""Runs and marks under edits, with no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.assist.notebook.annotated import AnnotatedText
from llm_ls.assist.notebook.diff import find_edits
from llm_ls.assist.notebook.runs import text_of
from llm_ls.core.results import Span, Token

TEXT = st.text("ab \n", max_size=20)


def span(text):
    return Span(text, (Token(0, (), 0.5, ()),))


def catch_up(annotated):
    while pending_edit := annotated.pending_edit():
        annotated.update(annotated.text[: pending_edit.start] + pending_edit.text + annotated.text[pending_edit.end :])


def written(before, *pieces, after=""):
    annotated = AnnotatedText(before + after)
    run = annotated.new_run(len(before), len(before))
    run.begin_take([*map(span, pieces)])
    run.end_take(has_grown=True)
    catch_up(annotated)
    return annotated


def marked(annotated):
    return [annotated.text[mark.start : mark.end] for mark in annotated.marks.within(0, len(annotated.text))]


@given(st.lists(TEXT, min_size=4, max_size=4))
def test_the_edits_found_lead_from_the_old_text_to_the_new(parts):
    old, new = " a long stretch in common ".join(parts[:2]), " a long stretch in common ".join(parts[2:])
    edits = find_edits(old, new, lambda _: 0)
    for index, edit in enumerate(edits):
        at = edit.start + sum(earlier.growth for earlier in edits[index + 1 :])
        old = old[: edit.start] + new[at : at + edit.size] + old[edit.end :]
    assert old == new


def test_deleting_a_word_takes_only_its_mark():
    annotated = written("a", " big", " bear")
    annotated.update("a bear")
    assert marked(annotated) == [" bear"]


def test_a_substitution_keeps_the_marks_between_its_changes():
    annotated = written("", "cat", " sat", " on", " the", " mat", " with", " a", " cat")
    annotated.update("dog sat on the mat with a dog")
    assert marked(annotated) == [" sat", " on", " the", " mat", " with", " a"]


@pytest.mark.parametrize("new_line", ["", "new\n"])
def test_changes_far_apart_keep_what_lies_between(new_line):
    lines = "".join(f"line {number}\n\n" for number in range(9000))
    annotated = written(f"a{lines}", "kept", after=f"\n{lines.upper()}z")
    annotated.update(f"{new_line}b{annotated.text[1:-1]}y")
    assert (marked(annotated), len(annotated.runs)) == (["kept"], 1)


def test_repetitive_text_is_not_searched():
    assert len(find_edits("1 2 3 " * 9000, "4 2 3 " * 9000, lambda _: 0)) == 1


def test_undo_and_redo_keep_the_take():
    annotated = written("a", " b", " c")
    annotated.update("a")
    assert (marked(annotated), annotated.pending_edit()) == ([], None)
    annotated.update("a b c")
    assert marked(annotated) == [" b", " c"]


STEP = st.tuples(st.sampled_from(["run", "token", "apply", "type", "delete", "cycle"]), st.integers(0, 40))


@given(st.lists(STEP, max_size=30))
def test_the_model_never_takes_the_users_text_and_marks_stay_on_their_own(steps):
    """The user writes only capitals, and the model only small letters."""
    annotated, run, typed = AnnotatedText("AB"), None, 2
    for action, number in steps:
        at = number % (len(annotated.text) + 1)
        if action == "run":
            if run:
                run.is_writing = False
            (run := annotated.new_run(at, at)).begin_take([])
        elif action == "token" and run and run.is_writing:
            run.take.append(span("abc"[: number % 3 + 1]))
        elif action == "apply":
            catch_up(annotated)
        elif action == "type":
            annotated.update(annotated.text[:at] + "X" + annotated.text[at:])
            typed += 1
        elif action == "delete":
            typed -= sum(map(str.isupper, annotated.text[at : at + 2]))
            annotated.update(annotated.text[:at] + annotated.text[at + 2 :])
        elif action == "cycle" and annotated.runs:
            annotated.runs[number % len(annotated.runs)].cycle(1)
        assert sum(map(str.isupper, annotated.text)) == typed
        assert marked(annotated) == [mark.span.text for mark in annotated.marks.within(0, len(annotated.text))]
        assert all(annotated.text[each.start : each.end] == text_of(each.placed) for each in annotated.runs)
