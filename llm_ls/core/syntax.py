"""The little syntax that most languages share."""

import re

OPENERS, CLOSERS, QUOTES, SEPARATORS = "([{", ")]}", "\"'`", ";,:"
# A string, or one bracket or separator. An apostrophe in a word or a Rust lifetime opens no string.
SYNTAX = re.compile(
    r"""
    "(?:\\.|[^"\\\n])*" | `(?:\\.|[^`\\])*` | (?<![&<])(?<![^\WrbfuRBFUL])'(?:\\.|[^'\\\n])*' | [()\[\]{};,:]
    """,
    re.VERBOSE,
)
OPENS_BLOCK = re.compile(r"(?:[:(\[{]|=>|\b(?:then|do|else|begin|repeat)|\bfunction\b[^()]*\([^()]*\))\s*$")


def indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def unclosed(text: str) -> int | None:
    """The place of the first bracket that the text opens and does not close."""
    places: list[int] = []
    for match in SYNTAX.finditer(text):
        if match[0] in OPENERS:
            places.append(match.start())
        elif match[0] in CLOSERS:
            del places[-1:]
    return next(iter(places), None)
