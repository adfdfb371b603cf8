"""The simpler edits that a larger one is made of. Another place often needs only some of them."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from llm_ls.core.text import line_end, line_start
from llm_ls.next_edit.diff import Hunk
from llm_ls.next_edit.example import Example
from llm_ls.syntax.pairs import unmatched_brackets

MAX_PARTS = 4


def parts_of(example: Example) -> list[Example]:
    """Each change that stands by itself, as if the user had made only that. Changes of layout are left out."""
    groups = list(whole_groups(example, worded_hunks(example)))
    if len(groups) > MAX_PARTS or groups == [example.hunks]:
        return []
    parts = [only(example, group) for group in groups]
    return [part for part in parts if part.old != part.new and part.new != example.new]


def worded_hunks(example: Example) -> list[Hunk]:
    before = example.before.text
    after = example.after.text
    return [(a, b, c, d) for a, b, c, d in example.hunks if before[a:b].split() != after[c:d].split()]


def whole_groups(example: Example, hunks: Sequence[Hunk]) -> Iterator[list[Hunk]]:
    """Hunks belong together if no word stands between them, or if one opens a bracket that another closes."""
    before = example.before.text
    after = example.after.text
    group: list[Hunk] = []
    for hunk, following in itertools.zip_longest(hunks, hunks[1:]):
        group.append(hunk)
        old = unmatched_brackets("".join(before[a:b] for a, b, _, _ in group))
        new = unmatched_brackets("".join(after[c:d] for _, _, c, d in group))
        is_balanced = list(map(len, old)) == list(map(len, new))
        is_apart = not following or any(map(str.isalnum, before[hunk[1] : following[0]]))
        if is_balanced and is_apart:
            yield group
            group = []


def only(example: Example, hunks: Sequence[Hunk]) -> Example:
    text = example.before.text
    start = line_start(text, hunks[0][0])
    end = line_end(text, hunks[-1][1]) + 1
    new = text[start:end]
    for a, b, c, d in reversed(hunks):
        new = new[: a - start] + example.after.text[c:d] + new[b - start :]
    after = example.before.edited(text[:start] + new + text[end:])
    return dataclasses.replace(example, after=after, start=start, old=text[start:end], new=new)
