"""How marks and alternatives are shown."""

import bisect
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llm_ls.assist.document import Point
from llm_ls.assist.notebook.edits import Edit
from llm_ls.assist.notebook.page import Offer, Page

# The least probabilities of the levels 2, 1 and 0.
LEVELS = (0.05, 0.2, 0.5)
VISIBLE = {" ": "␣", "\n": "↵", "\t": "⇥"}


class Tint(NamedTuple):
    line: int
    start: int
    end: int
    level: int


def offset_of(text: str, point: Point) -> int:
    return len(text) - len(text.split("\n", point.line)[-1]) + point.column


def point_of(text: str, offset: int) -> Point:
    return Point(text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset) - 1)


def tints(page: Page, first: Point, last: Point, offer: Offer | None, units: Callable[[str], int]) -> Iterator[Tint]:
    """One for each line of each mark, as they will be after the offered edit, so that new text comes with colour."""
    text, marks = page.text, page.marks.copy(offset_of(page.text, first), offset_of(page.text, last))
    if offer:
        text = text[: offer.start] + offer.text + text[offer.end :]
        marks.follow([Edit(offer.start, offer.end, len(offer.text))])
        marks.put(offer.start, offer.spans)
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
                yield Tint(line, column, column := column + units(part), level)


def label(text: str) -> str:
    """One line, in which every character can be seen."""
    return "".join(VISIBLE.get(each) or (each if each.isprintable() else ascii(each)[1:-1]) for each in text)
