"""Small questions about text that several packages ask: indents, words, and where two texts differ."""

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

OPENS_BLOCK = re.compile(r"(?:[:(\[{]|=>|\b(?:then|do|else|begin|repeat)|\bfunction\b[^()]*\([^()]*\))\s*$")
# A line that starts with one of these ends a block, and stands further left than the line above it.
CLOSING_WORDS = (")", "]", "}", "</", "end", "fi", "done", "esac")
BRANCH_WORDS = ("else", "elif", "elseif", "elsif", "except", "finally", "rescue", "ensure", "case", "default")
# A quote may make the word before it a string's prefix, and a hyphen may join a name, as in CSS.
GOES_ON_WITH_WORD = re.compile(r"""[\w'"]|-(?![->=])""")
# Scripts that put no space between words: Thai, Lao, and Chinese and Japanese.
UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
# Python's \w lacks the combining accents, and the vowel signs of Indic scripts.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
T = TypeVar("T")


class Span(NamedTuple):
    """A stretch of a text, by its offsets."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def moved(self, distance: int) -> "Span":
        return Span(self.start + distance, self.end + distance)

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return end if end >= 0 else len(text)


def line_at(text: str, offset: int) -> str:
    return text[line_start(text, offset) : line_end(text, offset)]


def offset_of_line(text: str, line: int) -> int:
    *above, _ = text.split("\n", line)
    return sum(map(len, above)) + len(above) if len(above) == line else len(text)


def indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def leading_space(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def first_word(line: str) -> str:
    """The line's first word or mark. It is empty for a blank line."""
    return match[0] if (match := re.search(r"\w+|</|\S", line)) else ""


def splits_word(before: str, after: str) -> bool:
    """Whether the place between these two texts is inside a name or a number."""
    if not re.match(r"\w", before[-1:]):
        return False
    return bool(GOES_ON_WITH_WORD.match(after) or (after[:1] == "." and re.search(r"(?<!\w)\d\w*$", before[-40:])))


def common_prefix_length(a: Sequence[T], b: Sequence[T]) -> int:
    """How many items begin both sequences. They must be of one type."""
    size = min(len(a), len(b))
    # Typing changes only the last few items; comparing slices keeps the rest out of Python.
    known = near if a[: (near := max(0, size - 16))] == b[:near] else 0
    return known + bisect.bisect(range(known + 1, size + 1), False, key=lambda end: a[known:end] != b[known:end])
