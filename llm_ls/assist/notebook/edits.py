"""What changed between two texts. Editors' own ranges will not do: Vim's are whole lines."""

import difflib
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llm_ls.core.sequences import common_start

# In characters. A shorter stretch that a replacement seems to keep is likely to be chance.
LEAST_KEPT, MOST_COMPARED, FARTHEST_SLIDE = 12, 100_000, 200
WORD = re.compile(r"\s*\S+|\s+")  # as tokens are cut


class Edit(NamedTuple):
    start: int
    end: int
    size: int  # of the new text

    @property
    def growth(self) -> int:
        return self.size - (self.end - self.start)


def find_edits(old: str, new: str, damage: Callable[[Edit], int]) -> list[Edit]:
    """The last first, so that each is valid after those before it."""
    shorter = min(len(old), len(new))
    head, tail = common_start(old, new), common_start(old[::-1], new[::-1])
    if head + tail >= shorter:
        # Deleting " big" from "a big bear" could also be deleting "ig b".
        starts = range(head, max(shorter - tail, head - FARTHEST_SLIDE) - 1, -1)
        edits = (Edit(start, start + len(old) - shorter, len(new) - shorter) for start in starts)
        return [] if old == new else [min(edits, key=damage)]
    inner = between_kept(old[head : len(old) - tail], new[head : len(new) - tail])
    return [Edit(head + edit.start, head + edit.end, edit.size) for edit in inner][::-1]


def between_kept(old: str, new: str) -> Iterator[Edit]:
    done_old = done_new = 0
    for at_old, at_new, size in (*kept_stretches(old, new), (len(old), len(new), 0)):
        if (at_old, at_new) != (done_old, done_new):
            yield Edit(done_old, at_old, at_new - done_new)
        done_old, done_new = at_old + size, at_new + size


def kept_stretches(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    if len(old) + len(new) > MOST_COMPARED:
        return
    words = WORD.findall(old), WORD.findall(new)
    old_at, new_at = ([0, *itertools.accumulate(map(len, each))] for each in words)
    for a, b, count in difflib.SequenceMatcher(None, *words).get_matching_blocks():
        if (size := old_at[a + count] - old_at[a]) >= LEAST_KEPT:
            yield old_at[a], new_at[b], size
