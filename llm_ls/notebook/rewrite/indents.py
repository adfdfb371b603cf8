"""The model gets the selection without its indent. This takes that off, and gives the answer the file's own again."""

import re

from llm_ls.core.text import common_prefix_length, leading_space
from llm_ls.notebook.rewrite.selection import Selection

FOUR_SPACES = re.compile(r"^(?: {4})+")


class Indents:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        lines = (leading_space(selection.line_start) + selection.text).split("\n")
        indents = [leading_space(line) for line in lines if line.strip()]
        self.common = min(indents)[: common_prefix_length(min(indents), max(indents))]
        self._uses_tabs = any(line.startswith("\t") for line in lines)
        self.lines = [line.removeprefix(self.common) for line in lines]  # as the model gets them
        self._originals = dict(zip(self.lines, lines, strict=True))

    def put_back(self, lines: list[str]) -> str:
        """The text for the buffer. White space inside a string is part of its value, so it stays as it is."""
        in_strings = self._lines_in_strings(lines)
        lines = [line if index in in_strings else self._with_tabs(line) for index, line in enumerate(lines)]
        # The model may have put the indent back, or taken off more of it.
        own, first = leading_space(lines[0]), leading_space(self.lines[0])
        is_first_outermost = len(leading_space(self.lines[-1])) >= len(first)
        indent = self.common + first[len(own) :] if is_first_outermost else self.common
        surplus = own[len(first) :]

        def indented(index: int, line: str) -> str:
            if index in in_strings and line in self._originals:
                return self._originals[line]
            if line and index in in_strings and not is_in_docstring(lines, index, in_strings):
                return self.common + line
            if line.strip():
                return indent + line.removeprefix(surplus)
            return self._originals.get(line, "") if line else ""

        return "\n".join(indented(index, line) for index, line in enumerate(lines)).strip()

    def _with_tabs(self, line: str) -> str:
        if not self._uses_tabs or line in self._originals:
            return line
        return FOUR_SPACES.sub(lambda spaces: "\t" * (len(spaces[0]) // 4), line)

    def _lines_in_strings(self, lines: list[str]) -> set[int]:
        """The indexes of the lines that begin inside a string."""
        if self._selection.is_prose:
            return set()
        found: set[int] = set()
        line = 0
        for lexeme in self._selection.scan("\n".join(lines)).lexemes:
            breaks = lexeme.text[max(0, -lexeme.start) :].count("\n")
            if lexeme.kind in ("string", "literal"):
                found.update(range(line + 1, line + 1 + breaks))
            line += breaks
        return found


def is_in_docstring(lines: list[str], index: int, in_strings: set[int]) -> bool:
    """A string that stands alone is a comment, and is indented with the code."""
    while index in in_strings:
        index -= 1
    return bool(re.match(r"\s*r?['\"]{3}", lines[index]))
