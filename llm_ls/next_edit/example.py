"""The user's edit, which every source of next edits learns from."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import offset_of_line
from llm_ls.next_edit.diff import Hunk, word_diff
from llm_ls.project.document import Document, LineChange, with_lf
from llm_ls.syntax.code import Code

WORD = re.compile(r"\w+")


class PastEdit(NamedTuple):
    old: str
    new: str
    line: int | None  # where it is now, if that is in the example's document


@dataclass(frozen=True)
class Example:
    """An edit, as the document before and after it. The lines that changed start at `start` in both."""

    before: Code
    after: Code
    start: int
    old: str
    new: str
    earlier: Sequence[PastEdit] = ()  # the newest last
    file: Path | None = None

    @functools.cached_property
    def hunks(self) -> list[Hunk]:
        return word_diff(self.old, self.new, self.start)

    @functools.cached_property
    def gone_words(self) -> set[str]:
        return words_of(self.old) - words_of(self.new)

    @functools.cached_property
    def new_words(self) -> set[str]:
        return words_of(self.new) - words_of(self.old)

    def moved(self, start: int, end: int) -> int | None:
        """Where a stretch of the text before starts in the text after. None if the edit changed it."""
        shift = 0
        for old_start, old_end, _, new_end in self.hunks:
            if old_start < end and start < old_end:
                return None
            if old_end <= start:
                shift = new_end - old_end
        return start + shift


def example_of(
    document: Document, change: LineChange, earlier: Sequence[PastEdit], like: Code | None, file: Path | None = None
) -> Example:
    """The document holds the change's new lines. `like` is an earlier text of it, whose tree can be reused."""
    text = document.text()
    start = offset_of_line(text, change.line)
    after = like.edited(text, start) if like else Code(text, document.language, start)
    return example_in(after, start, joined(change.old), joined(change.new), earlier, file)


def example_in(
    after: Code, start: int, old: str, new: str, earlier: Sequence[PastEdit] = (), file: Path | None = None
) -> Example:
    text = after.text[:start] + old + after.text[start + len(new) :]
    before = Code(text, after.language_id, start, after.tree)
    return Example(before, after, start, old, new, earlier, file)


def joined(lines: list[str]) -> str:
    return with_lf("".join(lines))


def words_of(text: str) -> set[str]:
    return set(WORD.findall(text))
