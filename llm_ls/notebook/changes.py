"""What a rewrite has changed, line by line and word by word, for the editor to mark."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length
from llm_ls.notebook.diff import matches

WORD = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)
# Two changes with less than this between them read better as one.
MIN_KEPT_CHARACTERS = 2

Stretches = tuple[slice, slice]  # of the old items, and of the new ones that take their place


class Part(NamedTuple):
    """The new text from `start` to `end` stands where `old` did."""

    start: int
    end: int
    old: str


class Hunk(NamedTuple):
    """Whole lines that differ. Offsets count in the new text."""

    start: int
    old_lines: list[str]
    parts: list[Part]


def hunks_between(old: str, new: str) -> Iterator[Hunk]:
    """Both texts are whole lines, without a last line break."""
    old_lines, new_lines = ([f"{line}\n" for line in text.split("\n")] for text in (old, new))
    line_starts = [0, *itertools.accumulate(map(len, new_lines))]
    for removed, added in differences(old_lines, new_lines):
        start = line_starts[added.start]
        parts = parts_between("".join(old_lines[removed]), "".join(new_lines[added]), start)
        yield Hunk(start, [line[:-1] for line in old_lines[removed]], parts)


def parts_between(old: str, new: str, offset: int) -> list[Part]:
    old_words, new_words = WORD.findall(old), WORD.findall(new)
    starts = [*itertools.accumulate(map(len, new_words), initial=offset)]
    joined: list[Stretches] = []
    for removed, added in differences(old_words, new_words):
        if joined and starts[added.start] - starts[joined[-1][1].stop] < MIN_KEPT_CHARACTERS:
            earlier_removed, earlier_added = joined.pop()
            removed, added = slice(earlier_removed.start, removed.stop), slice(earlier_added.start, added.stop)
        joined.append((removed, added))
    return [Part(starts[added.start], starts[added.stop], "".join(old_words[removed])) for removed, added in joined]


def differences(old: list[str], new: list[str]) -> Iterator[Stretches]:
    done_old = done_new = 0
    for at_old, at_new, size in (*matches(old, new), (len(old), len(new), 0)):
        removed, added = old[done_old:at_old], new[done_new:at_new]
        head = common_prefix_length(removed, added)
        tail = common_prefix_length(removed[head:][::-1], added[head:][::-1])
        if removed != added:
            yield slice(done_old + head, at_old - tail), slice(done_new + head, at_new - tail)
        done_old, done_new = at_old + size, at_new + size
