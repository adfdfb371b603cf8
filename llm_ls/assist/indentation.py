"""A file's way of indenting, and suggestions made to follow it."""

import itertools
import re
from collections import Counter

INDENT = re.compile(r"^(?:\t+| +)(?=[^\s*])", re.MULTILINE)  # not the star of a block comment
# Only these are changed: a mix of tabs and spaces is alignment.
PURE_INDENT = re.compile(r"^(?:\t+|(?:  )+)(?=\S)", re.MULTILINE)


def indent_unit(text: str) -> str | None:
    """A tab, or so many spaces. None if the text does not show."""
    indents = INDENT.findall(text)
    if 2 * sum(indent[0] == "\t" for indent in indents) > len(indents):
        return "\t"
    widths = [0, *(len(indent) for indent in indents if indent[0] == " ")]
    steps = Counter(new - old for old, new in itertools.pairwise(widths) if 1 < new - old <= 8)
    return " " * steps.most_common(1)[0][0] if steps else None


def reindent(text: str, line_start: str, around: str) -> str:
    """Turns tabs to spaces or spaces to tabs. What is typed stays."""
    kept = len(text.partition("\n")[0]) if line_start else 0
    found = [match for match in PURE_INDENT.finditer(text) if match.start() >= kept]
    if not found or not (unit := indent_unit(around)):
        return text
    width = 4 if all(len(match[0]) % 4 == 0 for match in found if match[0][0] == " ") else 2

    def converted(match: re.Match[str]) -> str:
        if match.start() < kept or match[0][0] == unit[0]:
            return match[0]
        return unit * (len(match[0]) // width if unit == "\t" else len(match[0]))

    return PURE_INDENT.sub(converted, text)
