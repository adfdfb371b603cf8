"""What most languages share in how their lines look. Brackets and strings are the lexer's business."""

import re

OPENS_BLOCK = re.compile(r"(?:[:(\[{]|=>|\b(?:then|do|else|begin|repeat)|\bfunction\b[^()]*\([^()]*\))\s*$")
# A line that starts with one of these ends a block, and stands further left than the line above it.
CLOSING_WORDS = (")", "]", "}", "</", "end", "fi", "done", "esac")
BRANCH_WORDS = ("else", "elif", "elseif", "elsif", "except", "finally", "rescue", "ensure", "case", "default")
# A quote may make the word before it a string's prefix, and a hyphen may join a name, as in CSS.
GOES_ON_WITH_WORD = re.compile(r"""[\w'"]|-(?![->=])""")


def indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip())


def leading_space(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def first_word(line: str) -> str:
    """The line's first word or mark. It is empty for a blank line."""
    return match[0] if (match := re.search(r"\w+|</|\S", line)) else ""


def splits_word(before: str, after: str) -> bool:
    """Whether the place between these two texts is inside a name or a number."""
    if not re.match(r"\w", before[-1:]):
        return False
    return bool(GOES_ON_WITH_WORD.match(after) or (after[:1] == "." and re.search(r"(?<!\w)\d\w*$", before[-40:])))
