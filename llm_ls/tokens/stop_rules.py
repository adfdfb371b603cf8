"""Where a suggestion stops being useful, so that no pass of the model is spent beyond that."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from llm_ls.core.requests import StopRules
from llm_ls.core.results import Candidate, Choice, FinishReason
from llm_ls.core.text import BRANCH_WORDS, CLOSING_WORDS, OPENS_BLOCK, first_word, indent_of

CLAUSE_END = re.compile(r"""\w.*?(?:[,;:.!?…]["'”’)]*(?=\s)|[，、；：。！？])""")
# Rows of zeros and rulers repeat too, but not for this long.
LOOP_CHARACTERS, LOOP_ROWS = 100, 12
LOOP = re.compile(r"(.{1,40}?)\1{3,}")
# A suggestion's tokens hold more than this only if they are junk, and fitting that to the file would take seconds.
MAX_LINES, MAX_LINE_CHARACTERS, MAX_CHARACTERS = 128, 1000, 4000
# An instruct model closes its answer's code block with this, and then chats.
FENCE = "```"
# So many of the likeliest tokens are looked at. The rest hardly ever change a decision.
CANDIDATES = 8
# A token that is at least this likely counts for nothing against its line.
SURE = 0.7


class Ending(NamedTuple):
    """Says to keep the first `size` characters of the output, and to generate no more."""

    size: int
    reason: FinishReason


def find_ending(text: str, rules: StopRules, finished: bool) -> Ending | None:
    """Applies the stop rules to the text so far. Returns None if it may go on.

    The text ends before the first line that is one too many, leaves the block, loops, or retypes the line below.
    `finished` says that the model will write no more, so that the last line is complete.
    """
    lines = (rules.line_start + text).split("\n")
    if rules.extent == "clause" and (clause := CLAUSE_END.search(text[:MAX_LINE_CHARACTERS].partition("\n")[0])):
        return Ending(clause.end(), "clause")
    if rules.dedent_from and not may_be_dedented(lines[0], rules.dedent_from, finished or len(lines) > 1):
        return Ending(0, "line")

    def size_of(count: int) -> int:
        return max(0, len("\n".join(lines[:count])) - len(rules.line_start))

    for number, line in enumerate(lines):
        is_complete, new = finished or number < len(lines) - 1, line if number else line[len(rules.line_start) :]
        if (number and is_outside(lines[: number + 1], rules, is_complete)) or (
            rules.is_code and line.startswith(FENCE)
        ):
            return Ending(size_of(number), "line")
        if is_complete and new.strip() and line.rstrip() == rules.next_line:
            return Ending(size_of(number), "suffix")
        if (size := looped_characters(new[:MAX_LINE_CHARACTERS])) is not None:
            return Ending(size_of(number), "line") if number else Ending(size, "loop")
        if number >= MAX_LINES or len(new) > MAX_LINE_CHARACTERS or size_of(number + 1) > MAX_CHARACTERS:
            return Ending(size_of(number), "line")
        if is_complete and (count := looped_lines(lines[: number + 1])):
            return Ending(size_of(number + 1 - count), "line")
    return None


def may_start_with(line: str, words: tuple[str, ...], is_complete: bool) -> bool:
    """Whether the line starts with one of the words, or still could."""
    is_growing = not is_complete and any(word.startswith(line.lstrip()) for word in words)
    return is_growing or first_word(line) in words


def may_be_dedented(line: str, indent: int, is_complete: bool) -> bool:
    """Whether the line is, or could still become, a closer or a branch left of this indent."""
    return indent_of(line) < indent and may_start_with(line, CLOSING_WORDS + BRANCH_WORDS, is_complete)


def is_outside(lines: list[str], rules: StopRules, is_complete: bool) -> bool:
    """Whether the last line has left the block that the first line opened, or the scope that it stands in."""
    *above, line = lines
    first_indent, previous, has_body = indent_of(above[0]), above[-1], len(above) > 1
    if rules.extent in ("line", "clause"):
        return True
    if rules.extent == "scope" and line.strip() and not indent_of(line) and not first_indent and rules.is_code:
        # The top level has no end of its own, so it ends with the first definition or group of lines.
        has_ended = has_body and (not previous.strip() or any(indent_of(each) for each in above if each.strip()))
        return has_ended and not may_start_with(line, CLOSING_WORDS + BRANCH_WORDS, is_complete)
    if rules.extent == "scope":
        return bool(line.strip()) and indent_of(line) < first_indent
    if has_body and previous.strip() and indent_of(previous) <= first_indent and not OPENS_BLOCK.search(previous):
        return True  # the line above closed the block, and opened no other as "} else {" does
    if not line.strip():
        return is_complete and not has_body
    may_close = has_body and may_start_with(line, CLOSING_WORDS, is_complete)
    return indent_of(line) < first_indent + (not may_close)


def looped_characters(line: str) -> int | None:
    """If the line repeats a few characters over and over, how much of it to keep."""
    if len(line) < LOOP_CHARACTERS:
        return None
    loops = (match for match in LOOP.finditer(line) if len(match[0]) >= LOOP_CHARACTERS)
    return next((match.end(1) for match in loops), None)


def looped_lines(lines: list[str]) -> int:
    """How many of the last lines are repeats. One or two lines may well come twice, and a table's rows more often."""
    for period in range(1, len(lines) // 2 + 1):
        group = lines[-period:]
        times = LOOP_ROWS if period == 1 and group[0].endswith(",") else 3 if period < 3 else 2
        is_one_row = period > 1 and len(set(group)) == 1
        if lines[-period * times :] == group * times and any(map(str.strip, group)) and not is_one_row:
            return period * (times - 1)
    return 0


class Confidence:
    """Stops the model where it is too unsure to be worth waiting for. `suggest/decision.py` then chooses what to show.

    A line goes on while the product of its doubtful tokens' probabilities is at least `minimum`. A product of all its
    tokens would count against every long line.
    """

    def __init__(self, minimum: float) -> None:
        self._minimum = minimum
        self._doubtful_product = 1.0
        self.choices: list[Choice] = []  # those of the first line

    def weigh(self, before: str, candidates: Sequence[Candidate]) -> Ending | None:
        """Judges the token that follows the text `before`. The chosen one is the first of the candidates."""
        chosen = candidates[0]
        on_this_line, _, on_next_line = chosen.text.partition("\n")
        # Tokens such as ")", ")\n" and ")\n\n" all agree about this line.
        agreeing = sum(each.probability for each in candidates if each.text.partition("\n")[0] == on_this_line)
        if self._minimum and "\n" not in before:
            self.choices.append(tuple(candidates))
        self._doubtful_product *= doubt(agreeing)
        if self._doubtful_product < self._minimum:
            return Ending(before.rindex("\n"), "line") if "\n" in before else Ending(len(before), "unsure")
        if "\n" in chosen.text:  # each line is judged on its own
            self._doubtful_product = doubt(chosen.probability) if on_next_line.strip() else 1
        return Ending(len(before + on_this_line), "line") if self._doubtful_product < self._minimum else None


def doubt(probability: float) -> float:
    return probability if probability < SURE else 1
