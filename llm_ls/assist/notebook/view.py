"""How marks and alternatives are shown."""

import bisect
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llm_ls.assist.document import Point
from llm_ls.assist.notebook.annotated import AnnotatedText, PendingEdit
from llm_ls.assist.notebook.diff import Replacement

# The least probabilities of the levels 2, 1 and 0.
LEVELS = (0.05, 0.2, 0.5)
VISIBLE = {" ": "␣", "\n": "↵", "\t": "⇥"}


class Highlight(NamedTuple):
    line: int
    start: int
    end: int
    level: int


def offset_of(text: str, point: Point) -> int:
    return len(text) - len(text.split("\n", point.line)[-1]) + point.column


def point_of(text: str, offset: int) -> Point:
    return Point(text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1)


def highlights(
    annotated: AnnotatedText, first: Point, last: Point, pending_edit: PendingEdit | None, units: Callable[[str], int]
) -> Iterator[Highlight]:
    """A highlight for each line of each mark, placed as after the pending edit, so that new text comes with colour."""
    text, marks = (
        annotated.text,
        annotated.marks.copy(offset_of(annotated.text, first), offset_of(annotated.text, last)),
    )
    if pending_edit:
        text = text[: pending_edit.start] + pending_edit.text + text[pending_edit.end :]
        marks.follow([Replacement(pending_edit.start, pending_edit.end, len(pending_edit.text))])
        marks.put(pending_edit.start, pending_edit.spans)
    at = line = column = 0
    for mark in marks.within(0, len(text)):
        if breaks := text.count("\n", at, mark.start):
            at, line, column = text.rfind("\n", at, mark.start) + 1, line + breaks, 0
        at, column = mark.end, column + units(text[at : mark.start])
        level = len(LEVELS) - bisect.bisect(LEVELS, mark.span.probability)
        for index, part in enumerate(mark.span.text.split("\n")):
            if index:
                line, column = line + 1, 0
            if part:
                yield Highlight(line, column, column := column + units(part), level)


def label(text: str) -> str:
    """The text on one line, with spaces, tabs and line breaks made visible."""
    return "".join(VISIBLE.get(each) or (each if each.isprintable() else ascii(each)[1:-1]) for each in text)
