"""Matches that were found in the text before the user's edit, where the old name still had its meaning."""

from collections.abc import Iterable, Iterator

from llm_ls.core.text import line_at, line_start
from llm_ls.next_edit.example import Example
from llm_ls.next_edit.rules import Match, Splice, Target, by_line
from llm_ls.syntax.code import Code


class Places:
    """Renaming adds no lines, so each match holds while its line stays as it is."""

    def __init__(self, example: Example, matches: Iterable[Match]) -> None:
        self._after = example.after
        self._matches = []
        for match in matches:
            start, end, text = match.splice
            moved = example.moved(start, end)
            if moved is not None:
                self._matches.append(Match(moved, Splice(moved, moved + end - start, text), match.need))

    def find(self, target: Target) -> list[list[Match]]:
        return by_line(target, self._still_in(target.code)) if target.is_own_file else []

    def _still_in(self, code: Code) -> Iterator[Match]:
        was = self._after
        for match in self._matches:
            start = code.start_of_line(was.line_of(match.anchor))
            if line_at(code.text, start) == line_at(was.text, match.anchor):
                shift = start - line_start(was.text, match.anchor)
                splice = Splice(match.splice.start + shift, match.splice.end + shift, match.splice.text)
                yield Match(splice.start, splice, match.need)
