"""A change with what stands around it, so that a candidate can be compared with the user's edit."""

import functools
import re
from collections import Counter

from llm_ls.core.text import Span, line_at, line_end, line_start
from llm_ls.next_edit.diff import word_diff
from llm_ls.next_edit.example import WORD, words_of
from llm_ls.syntax.code import Code

MARK_OR_WORD = re.compile(r"\w+|\S")
# So many characters on each side of a change are compared in order, and so many as a set of words.
BESIDE, AROUND = 150, 200


class Site:
    def __init__(self, code: Code, start: int, old: str, new: str, anchor: int) -> None:
        """The lines `old`, which begin at `start` in the code, become `new`. The place was found by `anchor`."""
        text = code.text
        self.code = code
        self.lines = Span(start, start + len(old))
        self.anchor = anchor
        hunks = word_diff(old, new) or [(0, 0, 0, 0)]
        if len({(old[a:b], new[c:d]) for a, b, c, d in hunks}) == 1:
            hunks = hunks[:1]  # the same change is made several times in the line
        self.span = Span(start + hunks[0][0], start + hunks[-1][1])
        self.form = WORD.sub("w", old.strip())
        self.old_words = words_of(old)
        self.new_words = words_of(new)
        self.adds_lines = new.count("\n") > old.count("\n")
        was = Counter(MARK_OR_WORD.findall(old))
        now = Counter(MARK_OR_WORD.findall(new))
        self.removed = was - now
        self.added = now - was
        # The words and marks on each side, the nearest first.
        self.left = MARK_OR_WORD.findall(text[max(0, self.span.start - BESIDE) : self.span.start])[::-1]
        self.right = MARK_OR_WORD.findall(text[self.span.end : self.span.end + BESIDE])

    @functools.cached_property
    def neighbours(self) -> tuple[list[str], list[str]]:
        """The word or mark on each side, if its line has one."""
        text = self.code.text
        start, end = self.span
        has_left = text[line_start(text, start) : start].strip()
        has_right = text[end : line_end(text, end)].strip()
        return self.left[:1] if has_left else [], self.right[:1] if has_right else []

    @functools.cached_property
    def kept_words(self) -> set[str]:
        return words_of(line_at(self.code.text, self.anchor)).difference(self.removed)

    @functools.cached_property
    def function(self) -> str:
        """The first line of the function that it is in. Offsets would not do, since edits move them."""
        starts = [each.span.start for each in self.code.captures_at(self.anchor) if each.name == "scope.function"]
        return line_at(self.code.text, starts[-1]) if starts else ""

    @property
    def changes_definition(self) -> bool:
        name = self.code.name_at(self.span.start)
        return bool(name and name.is_definition)

    def words_around(self, span: Span) -> set[str]:
        text = self.code.text
        return words_of(f"{text[max(0, span.start - AROUND) : span.start]} {text[span.end : span.end + AROUND]}")

    def has_undefined(self, word: str) -> bool:
        """Whether its lines use this name, and nothing in the file defines it."""
        names = (name for name in self.code.names(word) if self.lines.covers(name.span))
        return any(binding and not binding.definition for binding in map(self.code.binding_of, names))


def names_among(words: Counter[str]) -> list[str]:
    return [word for word in words if word.isidentifier()]


def overlap(one: set[str], other: set[str]) -> float:
    """The share of their words that two sets have in common."""
    return len(one & other) / max(1, len(one | other))
