"""Finds what changed between two texts. An editor's own ranges are too coarse: Vim's are whole lines."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length

# In characters. A shorter stretch that a replacement seems to keep is likely to be chance.
MIN_KEPT, FARTHEST_SLIDE = 12, 200
LINE = re.compile(r".*\n|.+")
WORD = re.compile(r"\s*\S+|\s+")  # as tokens are cut

Match = tuple[int, int, int]  # its start in the old and in the new, and its size


class Replacement(NamedTuple):
    start: int
    end: int
    size: int  # of the new text

    @property
    def growth(self) -> int:
        return self.size - (self.end - self.start)

    def moved(self, offset: int) -> "Replacement":
        return Replacement(self.start + offset, self.end + offset, self.size)

    def new_offset(self, offset: int) -> int:
        """Where an offset is after this replacement. One inside the old text goes to its start."""
        return offset + self.growth if offset >= self.end else min(offset, self.start)


def find_edits(old: str, new: str, damage: Callable[[Replacement], int]) -> list[Replacement]:
    """The replacements from the old text to the new, last first. `damage` chooses where several would do."""
    if old == new:
        return []
    whole = narrowed(old, new, damage)
    if whole.start == whole.end or not whole.size:
        return [whole]
    old, new = old[whole.start : whole.end], new[whole.start : whole.start + whole.size]
    edits = []
    done_old = done_new = 0
    for at_old, at_new, size in (*unchanged_text(old, new), (len(old), len(new), 0)):
        if old[done_old:at_old] != new[done_new:at_new]:
            edits.append(narrowed(old[done_old:at_old], new[done_new:at_new], damage, whole.start + done_old))
        done_old, done_new = at_old + size, at_new + size
    return edits[::-1]


def narrowed(old: str, new: str, damage: Callable[[Replacement], int], offset: int = 0) -> Replacement:
    """The one smallest replacement from an old text, which starts at this offset, to a new one."""
    shorter = min(len(old), len(new))
    head, tail = common_prefix_length(old, new), common_prefix_length(old[::-1], new[::-1])
    if head + tail < shorter:
        return Replacement(head, len(old) - tail, len(new) - tail - head).moved(offset)
    # Deleting " big" from "a big bear" could also be deleting "ig b".
    starts = range(offset + head, offset + max(shorter - tail, head - FARTHEST_SLIDE) - 1, -1)
    edits = (Replacement(start, start + len(old) - shorter, len(new) - shorter) for start in starts)
    return min(edits, key=damage) if len(starts) > 1 else next(edits)


def size_of(edits: Iterable[Replacement]) -> int:
    """How many characters the edits remove and add."""
    return sum(edit.end - edit.start + edit.size for edit in edits)


def unchanged_text(old: str, new: str) -> Iterator[Match]:
    """The stretches that both texts share: whole lines first, and then words within the lines that differ."""
    lines = LINE.findall(old), LINE.findall(new)
    if len(lines[0]) == len(lines[1]):  # as after a substitution
        hunks = in_characters(*lines, ((line, line, 1) for line in range(len(lines[0]))))
        pairs = [(a, a + len(lines[0][line]), b, b + len(lines[1][line])) for line, (a, b, _) in enumerate(hunks)]
    else:
        edges = [(0, 0, 0), *in_characters(*lines, matches(*lines)), (len(old), len(new), 0)]
        pairs = []
        for (a, b, size), (next_a, next_b, _) in itertools.pairwise(edges):
            pairs += [(a, a + size, b, b + size), (a + size, next_a, b + size, next_b)]
    for a, a_end, b, b_end in pairs:
        if old[a:a_end] == new[b:b_end]:
            yield a, b, a_end - a
        else:
            words = WORD.findall(old, a, a_end), WORD.findall(new, b, b_end)
            found = in_characters(*words, matches(*words))
            yield from ((a + at_a, b + at_b, size) for at_a, at_b, size in found if size >= MIN_KEPT)


def matches(old: list[str], new: list[str]) -> Iterator[Match]:
    """The runs of equal items, grown from items that each side has once. difflib could take minutes on a long text."""
    counts, places = (Counter(old), Counter(new)), {item: index for index, item in enumerate(new)}
    pairs = [(index, places[item]) for index, item in enumerate(old) if counts[0][item] == counts[1][item] == 1]
    done_a = done_b = 0
    for a, b in in_order(pairs):
        if a < done_a or b < done_b:
            continue
        while a > done_a and b > done_b and old[a - 1] == new[b - 1]:
            a, b = a - 1, b - 1
        size = 1
        while a + size < len(old) and b + size < len(new) and old[a + size] == new[b + size]:
            size += 1
        yield a, b, size
        done_a, done_b = a + size, b + size


def in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose second numbers rise, so that one moved line does not displace all the others."""
    ends: list[int] = []
    ranks = []
    for _, b in pairs:
        ranks.append(rank := bisect.bisect(ends, b))
        ends[rank : rank + 1] = [b]
    kept: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - 1 - len(kept):
            kept.append(pair)
    return kept[::-1]


def in_characters(old: list[str], new: list[str], found: Iterable[Match]) -> Iterator[Match]:
    old_at, new_at = ([0, *itertools.accumulate(map(len, items))] for items in (old, new))
    return ((old_at[a], new_at[b], old_at[a + count] - old_at[a]) for a, b, count in found)
