"""Where a document's text has probabilities."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass

from llm_ls.assist.notebook.edits import Edit
from llm_ls.core.results import Span


@dataclass(slots=True)
class Mark:
    start: int
    span: Span

    @property
    def end(self) -> int:
        return self.start + len(self.span.text)


class Marks:
    """In order, and never overlapping."""

    def __init__(self) -> None:
        self._marks: list[Mark] = []

    def _touching(self, start: int, end: int) -> slice:
        first = bisect.bisect_right(self._marks, start, key=lambda mark: mark.end)
        return slice(first, bisect.bisect_left(self._marks, end, first, key=lambda mark: mark.start))

    def within(self, start: int, end: int) -> list[Mark]:
        """Also those that are partly within. For an empty range, the one that it would cut."""
        return self._marks[self._touching(start, end)]

    def copy(self, start: int, end: int) -> "Marks":
        part = Marks()
        part._marks = [Mark(mark.start, mark.span) for mark in self.within(start, end)]
        return part

    def follow(self, edits: list[Edit]) -> None:
        """In one pass, as a substitution may make thousands. They come with the last first."""
        kept, shift, edits = [], 0, edits.copy()
        for mark in self._marks:
            while edits and edits[-1].end <= mark.start:
                shift += edits.pop().growth
            if not edits or edits[-1].start >= mark.end:
                mark.start += shift
                kept.append(mark)
        self._marks = kept

    def put(self, start: int, spans: Iterable[Span]) -> None:
        new, end = [], start
        for span in spans:
            if span.tokens:
                new.append(Mark(end, span))
            end += len(span.text)
        if end > start:
            self._marks[self._touching(start, end)] = new

    def spans(self, text: str, start: int, end: int) -> list[Span]:
        """A part of the text, with the marks that it wholly holds."""
        spans = []
        for mark in self.within(start, end):
            if start <= mark.start and mark.end <= end:
                spans += [Span(text[start : mark.start]), mark.span]
                start = mark.end
        return [span for span in (*spans, Span(text[start:end])) if span.text]
