"""Runs and marks under edits, with no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.core.results import Span, Token
from llm_ls.notebook.annotated import AnnotatedText, LineFinder
from llm_ls.notebook.diff import find_edits
from llm_ls.notebook.marks import Passage
from llm_ls.notebook.snapshot import merge, restore, snapshot_of
from llm_ls.project.document import LineChange, Point, split_lines

TEXT = st.text("ab \n", max_size=20)
FIRST, SECOND = (
    (" The", " keeper", " climbed", " the", " stairs", " slowly."),
    (" Rain", " fell", " on", " the", " old", " harbour", " wall."),
)


def passage(*pieces):
    return Passage.of(Span(text, (Token(0, (), 0.5, ()),)) for text in pieces)


def edit(annotated, text):
    annotated.follow([LineChange(0, split_lines(annotated.text), split_lines(text)).trimmed()])


def catch_up(annotated):
    while pending_edit := annotated.pending_edit():
        edit(annotated, annotated.text[: pending_edit.start] + pending_edit.text + annotated.text[pending_edit.end :])


def add_take(annotated, run, pieces):
    run.begin_take(passage(*pieces))
    run.end_take(has_grown=True)
    catch_up(annotated)


def written(before, *pieces, after=""):
    annotated = AnnotatedText(before + after)
    add_take(annotated, annotated.run_for(len(before), len(before)), pieces)
    return annotated


def retried(before="Title\n\nOnce.", after="\n\nThe end of it all.\n"):
    annotated = written(before, *FIRST, after=after)
    add_take(annotated, annotated.runs[0], SECOND)
    return annotated


def takes(annotated):
    return [[take.text for take in run.choices] for run in annotated.runs]


def marked(annotated):
    return [annotated.text[mark.start : mark.end] for mark in annotated.marks.within(0, len(annotated.text))]


@given(st.lists(TEXT, min_size=4, max_size=4))
def test_the_edits_found_lead_from_the_old_text_to_the_new(parts):
    old, new = " a long stretch in common ".join(parts[:2]), " a long stretch in common ".join(parts[2:])
    edits = find_edits(old, new, lambda _: 0)
    for index, each in enumerate(edits):
        at = each.start + sum(earlier.growth for earlier in edits[index + 1 :])
        old = old[: each.start] + new[at : at + each.size] + old[each.end :]
    assert old == new


def test_deleting_a_word_takes_only_its_mark():
    annotated = written("a", " big", " bear")
    edit(annotated, "a bear")
    assert marked(annotated) == [" bear"]


def test_a_substitution_keeps_the_marks_between_its_changes():
    annotated = written("", "cat", " sat", " on", " the", " mat", " with", " a", " cat")
    edit(annotated, "dog sat on the mat with a dog")
    assert marked(annotated) == [" sat", " on", " the", " mat", " with", " a"]


@pytest.mark.parametrize("new_line", ["", "new\n"])
def test_changes_far_apart_keep_what_lies_between(new_line):
    lines = "".join(f"line {number}\n\n" for number in range(9000))
    annotated = written(f"a{lines}", "kept", after=f"\n{lines.upper()}z")
    edit(annotated, f"{new_line}b{annotated.text[1:-1]}y")
    assert (marked(annotated), len(annotated.runs)) == (["kept"], 1)


def test_repetitive_text_is_not_searched():
    assert len(find_edits("1 2 3 " * 9000, "4 2 3 " * 9000, lambda _: 0)) == 1


def test_undo_and_redo_keep_the_take():
    annotated = written("a", " b", " c")
    edit(annotated, "a")
    assert (marked(annotated), annotated.pending_edit()) == ([], None)
    edit(annotated, "a b c")
    assert marked(annotated) == [" b", " c"]


def test_an_edit_inside_a_run_with_other_takes_is_one_more_take():
    annotated = retried()
    for word in ("oldx", "oldxy"):
        edit(annotated, annotated.text.replace(word[:-1], word))
    assert takes(annotated) == [["".join(FIRST), "".join(SECOND), " Rain fell on the oldxy harbour wall."]]
    assert marked(annotated) == [*SECOND]
    annotated.runs[0].cycle(1)
    catch_up(annotated)
    assert marked(annotated) == [*FIRST]


@given(st.text("a\n", max_size=30), st.lists(st.integers(0, 30), max_size=8))
def test_lines_are_found_from_anywhere(text, offsets):
    finder = LineFinder()
    for offset in (each % (len(text) + 1) for each in offsets):
        point = Point(0, 0).after(text[:offset])
        assert (finder.offset_of(text, point), finder.point_of(text, len(text) - offset)) == (
            offset,
            Point(0, 0).after(text[: len(text) - offset]),
        )


def reopened(annotated, text):
    return restore(snapshot_of(annotated, {}), text)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (f"New first line\nTitle\n\nOnce more.{''.join(SECOND)}\n\nThe end.\n", SECOND),
        (f"The end of it all.\n\nTitle\n\nOnce.\n\nMoved:{''.join(SECOND)}", SECOND),
        (f"Title\n\nOnce.{''.join(FIRST)}\n\nThe end of it all.\n", FIRST),
    ],
    ids=["edited around", "moved", "saved with another take"],
)
def test_a_run_is_found_again(text, pieces):
    annotated = reopened(retried(), text)
    assert (takes(annotated), marked(annotated)) == ([["".join(FIRST), "".join(SECOND)]], [*pieces])
    assert annotated.pending_edit() is None


@pytest.mark.parametrize(
    "text", ["", "Title\n\nOnce.\n\nThe end of it all.\n", "Title\n\nOnce. Quite other words.\n\nThe end of it all.\n"]
)
def test_a_run_is_dropped_where_its_text_is_gone(text):
    annotated = reopened(retried(), text)
    assert (annotated.runs, marked(annotated)) == ([], [])
    assert takes(reopened(annotated, retried().text)) == takes(retried())


def test_a_missing_run_that_has_the_only_copy_of_the_users_words_is_kept_for_good():
    annotated = AnnotatedText("My own words")
    add_take(annotated, annotated.run_for(0, 12), FIRST)
    annotated = reopened(annotated, "")
    annotated.missing = [each._replace(since=0) for each in annotated.missing]
    assert takes(reopened(annotated, "".join(FIRST))) == [["My own words", "".join(FIRST)]]


def test_a_missing_run_is_kept_for_a_week():
    annotated = reopened(retried(), "")
    annotated.missing = [each._replace(since=each.since - 8 * 24 * 3600) for each in annotated.missing]
    assert snapshot_of(annotated, {}).is_empty


@pytest.mark.parametrize("between", ["Another branch.\n", "Title\n\nThe end of it all.\n"])
def test_takes_come_back_with_their_text(between):
    text = (annotated := retried()).text
    edit(annotated, between)
    assert annotated.runs == []
    edit(annotated, text)
    assert (takes(annotated), marked(annotated)) == (takes(retried()), [*SECOND])


def test_rewriting_around_a_run_and_going_back_keeps_its_takes():
    annotated = retried()
    add_take(annotated, outer := annotated.run_for(0, len(annotated.text)), ["Short."])
    outer.cycle(1)
    catch_up(annotated)
    assert takes(retried())[0] in takes(annotated)


def test_two_editors_takes_are_joined():
    one, other = retried(), retried()
    add_take(other, other.runs[0], [" A third."])
    add_take(other, other.runs[0], SECOND)
    merge(one, other)
    assert takes(one) == [["".join(FIRST), "".join(SECOND), " A third."]]


ACTIONS = ["run", "retry", "token", "token", "apply", "apply", "type", "delete", "cycle", "reopen"]


@given(st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 40)), max_size=40))
def test_runs_and_marks_stay_on_their_text_and_the_model_loses_none_of_the_users(steps):
    """The user writes only capitals, and the model only small letters."""
    annotated, run = AnnotatedText("AB"), None
    for action, number in steps:
        at, before = number % (len(annotated.text) + 1), annotated.text
        if action in ("run", "retry", "cycle", "reopen") and run:
            run.is_writing = False
        if action == "run":
            (run := annotated.run_for(at, at)).begin_take(Passage())
        elif action == "retry" and annotated.runs:
            (run := annotated.runs[number % len(annotated.runs)]).begin_take(Passage())
        elif action == "token" and run and run.is_writing:
            run.take.passage += passage("abc"[: number % 3 + 1])
        elif action == "apply":
            catch_up(annotated)
            kept = annotated.text + "".join(take.text for each in annotated.runs for take in each.takes)
            assert sum(map(str.isupper, kept)) >= sum(map(str.isupper, before))
        elif action == "type":
            edit(annotated, before[:at] + "X\n"[: number % 2 + 1] + before[at:])
        elif action == "delete":
            edit(annotated, before[:at] + before[at + 2 :])
        elif action == "cycle" and annotated.runs:
            annotated.runs[number % len(annotated.runs)].cycle(1)
        elif action == "reopen":
            annotated, run = reopened(annotated, before[:at] + "Y" * (number % 2) + before[at + number % 3 :]), None
            assert annotated.pending_edit() is None
        assert marked(annotated) == [mark.span.text for mark in annotated.marks.within(0, len(annotated.text))]
        assert all(annotated.text[each.start : each.end] == each.placed.text for each in annotated.runs)
