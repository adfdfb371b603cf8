"""Text with the tokens that wrote it, and the marks that say where such text stands in a document."""

import bisect
import functools
import itertools
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import msgpack

from llm_ls.core.results import Span
from llm_ls.notebook.diff import Replacement


class Passage:
    """A text with its spans. It never changes. One from the store is unpacked only when its spans are used."""

    def __init__(self, text: str = "", packed: bytes = b"") -> None:
        self.text, self.packed = text, packed

    @staticmethod
    def of(spans: Iterable[Span]) -> "Passage":
        joined: list[Span] = []
        for has_tokens, group in itertools.groupby(spans, lambda span: bool(span.tokens)):
            alike = [*group]
            joined += alike if has_tokens else [Span("".join(span.text for span in alike))]
        passage = Passage("".join(span.text for span in joined))
        passage.spans = tuple(span for span in joined if span.text)
        return passage

    @functools.cached_property
    def spans(self) -> tuple[Span, ...]:
        if self.packed:
            return msgpack.decode(zlib.decompress(self.packed), type=tuple[Span, ...])
        return (Span(self.text),) if self.text else ()

    @functools.cached_property
    def starts(self) -> list[int]:
        """Each span's offset, and then the text's length."""
        return [0, *itertools.accumulate(len(span.text) for span in self.spans)]

    @property
    def has_tokens(self) -> bool:
        return bool(self.packed) or any(span.tokens for span in self.spans)

    def pack(self) -> bytes:
        if not self.packed and self.has_tokens:
            self.packed = zlib.compress(msgpack.encode(self.spans), 1)
        return self.packed

    def touching(self, start: int, end: int) -> range:
        """The indexes of the spans that lie even partly in the range."""
        first = max(0, bisect.bisect_right(self.starts, start) - 1)
        return range(first, min(len(self.spans), bisect.bisect_left(self.starts, end)))

    def cut(self, start: int, end: int | None = None) -> "Passage":
        """The part between two offsets. A span that is cut in two keeps its text, but loses its tokens."""
        if (end := len(self.text) if end is None else end) >= len(self.text) and start <= 0:
            return self
        parts = ((self.spans[index], self.starts[index]) for index in self.touching(start, end))
        return Passage.of(
            span if (text := span.text[max(0, start - at) : end - at]) == span.text else Span(text)
            for span, at in parts
        )

    def __add__(self, other: "Passage") -> "Passage":
        return Passage.of(self.spans + other.spans) if self.text and other.text else self if self.text else other


class Mark(NamedTuple):
    """A span of the model's tokens, with their probabilities, at an offset in the text."""

    start: int
    span: Span

    @property
    def end(self) -> int:
        return self.start + len(self.span.text)


@dataclass(slots=True)
class Strip:
    start: int
    passage: Passage

    @property
    def end(self) -> int:
        return self.start + len(self.passage.text)

    def part(self, start: int, end: int) -> "Strip":
        return Strip(max(start, self.start), self.passage.cut(start - self.start, max(0, end - self.start)))


class Marks:
    """The marks of one text. They are kept in strips, so that a keystroke moves each run's marks in one step."""

    def __init__(self, strips: Iterable[Strip] = ()) -> None:
        self.strips = [*strips]  # in order, and never overlapping

    def _touching(self, start: int, end: int) -> slice:
        first = bisect.bisect_right(self.strips, start, key=lambda strip: strip.end)
        return slice(first, bisect.bisect_left(self.strips, end, first, key=lambda strip: strip.start))

    def has_any(self, start: int, end: int) -> bool:
        return bool(self.strips[self._touching(start, end)])

    def within(self, start: int, end: int) -> list[Mark]:
        """The marks that lie even partly in the range. For an empty range, the mark that it would cut in two."""
        return [
            Mark(strip.start + strip.passage.starts[index], span)
            for strip in self.strips[self._touching(start, end)]
            for index in strip.passage.touching(start - strip.start, end - strip.start)
            if (span := strip.passage.spans[index]).tokens
        ]

    def copy(self, start: int, end: int) -> "Marks":
        return Marks(Strip(strip.start, strip.passage) for strip in self.strips[self._touching(start, end)])

    def follow(self, edit: Replacement) -> None:
        """Moves the marks with a replacement, and drops those that it touches."""
        touched, growth = self._touching(edit.start, edit.end), edit.growth
        cut = self.strips[touched]
        left = [strip.part(0, edit.start) for strip in cut[:1] if strip.start < edit.start]
        right = [strip.part(edit.end, strip.end) for strip in cut[-1:] if strip.end > edit.end]
        left, right = ([strip for strip in side if strip.passage.has_tokens] for side in (left, right))
        self.strips[touched] = left + right
        for strip in self.strips[touched.start + len(left) :] if growth else ():
            strip.start += growth

    def put(self, start: int, passage: Passage) -> None:
        if size := len(passage.text):
            self.follow(Replacement(start, start + size, size))
        if passage.has_tokens:
            bisect.insort(self.strips, Strip(start, passage), key=lambda strip: strip.start)

    def passage(self, text: str, start: int, end: int) -> Passage:
        """A part of the text, with the marks that it wholly holds."""
        spans = []
        for mark in self.within(start, end):
            if start <= mark.start and mark.end <= end:
                spans += [Span(text[start : mark.start]), mark.span]
                start = mark.end
        return Passage.of([*spans, Span(text[start:end])])
