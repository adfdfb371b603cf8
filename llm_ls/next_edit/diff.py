"""Compares texts word by word, with a bound on the work. difflib alone takes cubic time on text that repeats itself."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence

from llm_ls.core.text import common_prefix_length

TOKEN = re.compile(r"\d+(?:\.\d+)+|\w+|\s+|[=!<>]=+|.")
# The most items of each side that difflib is given for an edit, and for one of the many lines that may be like it.
MAX_DIFFED, MAX_COMPARED = 250, 100

# A stretch that differs: its start and end in the old, and then in the new.
Hunk = tuple[int, int, int, int]


def word_diff(old_text: str, new_text: str, offset: int = 0) -> list[Hunk]:
    """The stretches that differ, in characters from `offset`. In a large change they may be wider than need be."""
    old = TOKEN.findall(old_text)
    new = TOKEN.findall(new_text)
    head = common_prefix_length(old, new)
    tail = common_prefix_length(old[head:][::-1], new[head:][::-1])
    was = [*itertools.accumulate(map(len, old), initial=offset)][head:]
    now = [*itertools.accumulate(map(len, new), initial=offset)][head:]
    hunks = hunks_between(old[head : len(old) - tail], new[head : len(new) - tail])
    return [(was[a], was[b], now[c], now[d]) for a, b, c, d in hunks]


def hunks_between(old: list[str], new: list[str]) -> Iterator[Hunk]:
    if max(len(old), len(new)) <= MAX_DIFFED:
        opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        yield from ((a, b, c, d) for kind, a, b, c, d in opcodes if kind != "equal")
    elif len(old) == len(new):  # as after a substitution
        yield from ((at, at + 1, at, at + 1) for at in range(len(old)) if old[at] != new[at])
    else:
        yield 0, len(old), 0, len(new)


def similarity(one: Sequence[str], other: Sequence[str]) -> float:
    """How alike two sequences are, from 0 to 1. Long ones are judged by their beginnings."""
    return difflib.SequenceMatcher(None, one[:MAX_COMPARED], other[:MAX_COMPARED]).ratio()
