"""Where a suggestion stops being useful, so that no pass is spent beyond it."""

import re
from typing import NamedTuple

from llm_ls.core.requests import InlineRules
from llm_ls.core.results import FinishReason
from llm_ls.core.syntax import indent_of, unclosed

CLOSING_LINE = re.compile(r"\s*(?:[)\]}]|(?:end|fi|done|esac)\b|</)")
CLAUSE_END = re.compile(r"""\w.*?(?:[,;:.!?…]["'”’)]*(?=\s)|[，、；：。！？])""")
# Rows of zeros and rulers repeat too, but not for this long.
LOOP_CHARACTERS = 100
LOOP = re.compile(r"(.{1,40}?)\1{3,}")


class End(NamedTuple):
    size: int
    reason: FinishReason


def inline_end(text: str, rules: InlineRules, finished: bool) -> End | None:
    """Ends the text before the first line that is one too many, leaves the scope, loops, or retypes the line below."""
    lines = text.split("\n")
    if rules.extent == "clause" and (clause := CLAUSE_END.search(lines[0])):
        return End(clause.end(), "clause")
    first_indent = indent_of(rules.line_start + lines[0])
    before = 0  # where the text ends if this line is left out
    for number, line in enumerate(lines):
        is_complete = finished or number < len(lines) - 1
        if number and is_outside(lines[: number + 1], first_indent, rules, is_complete):
            return End(before, "line")
        whole = line if number else rules.line_start + line
        if is_complete and line.strip() and whole.rstrip() == rules.next_line:
            return End(before, "suffix")
        if (size := looped_characters(line)) is not None:
            return End(before + bool(number) + size, "loop")
        if is_complete and (count := looped_lines([rules.line_start + lines[0], *lines[1 : number + 1]])):
            return End(len("\n".join(lines[: number + 1 - count])), "loop")
        before += len(line) + bool(number)
    return None


def is_outside(lines: list[str], first_indent: int, rules: InlineRules, is_complete: bool) -> bool:
    """Of the last line. A body is what is deeper than the first line, and the line that closes it."""
    *above, line = lines
    if rules.extent in ("line", "clause"):
        return True
    if rules.extent == "scope":
        return bool(line.strip()) and indent_of(line) < first_indent
    has_body, previous = len(above) > 1, above[-1]
    if has_body and previous.strip() and indent_of(previous) <= first_indent:
        return True
    if not line.strip():
        return is_complete and not has_body
    may_close = has_body and (CLOSING_LINE.match(line) or (not is_complete and len(line.strip()) < len("done")))
    return indent_of(line) < first_indent + (not may_close)


def looped_characters(line: str) -> int | None:
    """How much of the line to keep."""
    if len(line) < LOOP_CHARACTERS:
        return None
    loops = (match for match in LOOP.finditer(line) if len(match[0]) >= LOOP_CHARACTERS)
    return next((match.end(1) for match in loops), None)


def looped_lines(lines: list[str]) -> int:
    """How many of the last lines are repeats. One or two lines may well come twice."""
    for period in range(1, len(lines) // 2 + 1):
        group, times = lines[-period:], 3 if period < 3 else 2
        if lines[-period * times :] == group * times and any(map(str.strip, group)):
            return period * (times - 1)
    return 0


def unsure_end(text: str, guess_start: int) -> End:
    """Ends the text before a guess: at a whole word of the first line, and else at a whole line."""
    if (line_end := text.rfind("\n", 0, guess_start)) >= 0:
        return End(line_end, "line")
    while guess_start and re.fullmatch(r"\w\w", text[guess_start - 1 : guess_start + 1]):
        guess_start -= 1
    # Half of a call's arguments is no place to leave the user.
    opener = unclosed(text[:guess_start])
    return End(len(text[: guess_start if opener is None else opener + 1].rstrip()), "unsure")
