"""How marks, takes and alternatives are shown."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length
from llm_ls.notebook.annotated import AnnotatedText, PendingEdit
from llm_ls.notebook.diff import Replacement
from llm_ls.project.document import Point

# The least probabilities of the levels 2, 1 and 0.
LEVELS = (0.05, 0.2, 0.5)
BEGINNING_CHARACTERS = 56
VISIBLE = {" ": "␣", "\n": "↵", "\t": "⇥"}


class Highlight(NamedTuple):
    line: int
    start: int
    end: int
    level: int


def highlights(
    annotated: AnnotatedText, first: Point, last: Point, pending_edit: PendingEdit | None, units: Callable[[str], int]
) -> Iterator[Highlight]:
    """A highlight for each line of each mark, placed as after the pending edit, so that new text comes with colour."""
    start, end = annotated.offset_of(first), annotated.offset_of(last)
    text, marks = annotated.text, annotated.marks.copy(start, end)
    if edit := pending_edit:
        # Text that is still arriving may be beyond the lines asked for, and the editor will scroll to it.
        start, end = min(start, edit.start), max(end, edit.end) + len(edit.text)
        text = text[: edit.start] + edit.text + text[edit.end : end]
        marks.follow(Replacement(edit.start, edit.end, len(edit.text)))
        marks.put(edit.run.start, edit.passage)
    shown = marks.within(start, end)
    line, column = annotated.point_of(at := min([start, *(mark.start for mark in shown[:1])]))
    column = units(text[at - column : at])
    for mark in shown:
        if breaks := text.count("\n", at, mark.start):
            at, line, column = text.rfind("\n", at, mark.start) + 1, line + breaks, 0
        at, column = mark.end, column + units(text[at : mark.start])
        level = len(LEVELS) - bisect.bisect(LEVELS, mark.span.probability)
        for index, part in enumerate(mark.span.text.split("\n")):
            if index:
                line, column = line + 1, 0
            if part:
                yield Highlight(line, column, column := column + units(part), level)


def beginnings(texts: Sequence[str]) -> list[str]:
    """A line for each take. Takes that begin alike, as rewrites do, are shown from just before they differ."""
    lines = [" ".join(text.split()) for text in texts]

    def beginning(line: str) -> str:
        shared = max((common_prefix_length(line, other) for other in lines if other != line), default=0)
        start = line.rfind(" ", 0, shared - 10) + 1 if shared > BEGINNING_CHARACTERS // 2 else 0
        end = start + BEGINNING_CHARACTERS
        return "…" * bool(start) + "".join(filter(str.isprintable, line[start:end])) + "…" * (end < len(line))

    return [*map(beginning, lines)]


def label(text: str) -> str:
    """The text on one line, with spaces, tabs and line breaks made visible."""
    return "".join(VISIBLE.get(each) or (each if each.isprintable() else ascii(each)[1:-1]) for each in text)
