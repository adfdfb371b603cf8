"""Where a suggestion stops being useful, so that no pass is spent beyond it."""

import re
from typing import NamedTuple

from llm_ls.core.requests import InlineRules
from llm_ls.core.results import FinishReason


class End(NamedTuple):
    size: int
    reason: FinishReason


def indent_of(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def inline_end(text: str, rules: InlineRules, finished: bool) -> End | None:
    """Ends the text before the first line that is one too many, leaves the scope, or retypes the line below."""
    lines = text.split("\n")
    before = 0  # where the text ends if this line is left out
    for number, line in enumerate(lines):
        if number and (rules.one_line or (line.strip() and indent_of(line) < indent_of(rules.line_start + lines[0]))):
            return End(before, "line")
        whole = line if number else rules.line_start + line
        is_complete = finished or number < len(lines) - 1
        if is_complete and line.strip() and whole.rstrip() == rules.next_line:
            return End(before, "suffix")
        before += len(line) + bool(number)
    return None


def unsure_end(text: str, guess_start: int) -> End:
    """Ends the text before a guess, and before the word that the guess is part of."""
    while guess_start and re.fullmatch(r"\w\w", text[guess_start - 1 : guess_start + 1]):
        guess_start -= 1
    return End(guess_start, "unsure")
