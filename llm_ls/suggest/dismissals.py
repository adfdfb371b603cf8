"""Remembers the suggestions that the user has dismissed, and follows their lines through later edits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from llm_ls.core.text import common_prefix_length
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.suggest.shown import REACH, line_start_at

MAX_DISMISSALS = 64  # in one document
# A line with so much text is taken to be the same one, if it is cut and then turns up elsewhere.
MIN_RECOGNISED = 3


@dataclass
class Dismissal:
    line: int | None  # None while the line is cut
    line_start: str  # without its indent
    text: str  # the suggestion's first line
    cut_line: str = ""

    def covers(self, line_start: str, text: str) -> bool:
        """Whether this is the dismissed text again, or a part of it, or that text with more after it."""
        old = self.line_start + self.text
        new = line_start + text
        shared = common_prefix_length(old, new)
        if shared == min(len(old), len(new)) and shared > max(len(self.line_start), len(line_start)):
            return True
        # The user has typed or deleted something else before it.
        is_same_text = text.strip() == self.text.strip() and bool(re.search(r"\w\w", text))
        return is_same_text and (line_start.startswith(self.line_start) or self.line_start.startswith(line_start))

    def follow(self, change: LineChange) -> None:
        if self.line is None:
            self.line = line_with(self.cut_line, change)
        elif self.line >= change.line + len(change.old):
            self.line += len(change.new) - len(change.old)
        elif self.line >= change.line:
            text = change.old[self.line - change.line].strip()[:REACH]
            if (moved := line_with(text, change)) is not None:
                self.line = moved
            elif not change.new:
                self.line = None
                self.cut_line = text
            elif len(change.new) != len(change.old):
                likeness = [common_prefix_length(text, each.strip()) for each in change.new]
                self.line = change.line + likeness.index(max(likeness))


class Dismissals:
    def __init__(self) -> None:
        self._by_document: WeakKeyDictionary[Document, list[Dismissal]] = WeakKeyDictionary()

    def add(self, document: Document, cursor: Point, text: str) -> None:
        new = Dismissal(cursor.line, *as_compared(document, cursor, text))
        self._by_document[document] = [*self._by_document.get(document, ()), new][-MAX_DISMISSALS:]

    def has_any(self, document: Document, line: int) -> bool:
        return any(each.line == line for each in self._by_document.get(document, ()))

    def covers(self, document: Document, cursor: Point, text: str) -> bool:
        on_line = (each for each in self._by_document.get(document, ()) if each.line == cursor.line)
        return any(each.covers(*as_compared(document, cursor, text)) for each in on_line)

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        if dismissals := self._by_document.get(document):
            for change in (each.trimmed() for each in changes):
                for each in dismissals:
                    each.follow(change)

    def forget(self, document: Document) -> None:
        self._by_document.pop(document, None)


def as_compared(document: Document, cursor: Point, text: str) -> tuple[str, str]:
    """The line's start without its indent, and the first line of the suggestion that has any text."""
    line_start = line_start_at(document, cursor).lstrip()
    text = text if line_start and not text.startswith("\n") else text.lstrip()
    return line_start, text.partition("\n")[0]


def line_with(text: str, change: LineChange) -> int | None:
    """Where the change puts a line with this text."""
    if len(text) < MIN_RECOGNISED:
        return None
    return next((line for line, each in enumerate(change.new, change.line) if each.strip()[:REACH] == text), None)
