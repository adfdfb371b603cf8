"""Fits the model's text to what already stands after the cursor on its line."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.core.syntax import CLOSERS, OPENERS, QUOTES, SEPARATORS, SYNTAX

ONLY_CLOSERS = re.compile(r"""[)\]}"'`\s]*(?:[;,:]\s*)?""")
LINE_END = re.compile(r"\s*(?:$|#|//|/\*|--)")
# Ghost text could not show one, and an editor might act on it.
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


class Fitted(NamedTuple):
    text: str
    replaces: int = 0  # characters after the cursor


def is_only_closers(rest: str, line_start: str) -> bool:
    """True of a blank rest too. The model is then asked for the whole line, as if they were not there."""
    strings = (match for match in SYNTAX.finditer(line_start + rest) if match[0][0] in QUOTES)
    return bool(ONLY_CLOSERS.fullmatch(rest)) and all(string.start() < len(line_start) for string in strings)


def has_room_for_block(rest: str, line_start: str) -> bool:
    return not rest.strip() or (line_start.endswith("{") and is_only_closers(rest, line_start))


def fit(text: str, line_start: str, rest: str) -> Fitted:
    text = CONTROL_CHARACTER.split(text)[0]
    if not rest.strip():
        return Fitted(text.rstrip())
    if text.startswith("\n") and has_room_for_block(rest, line_start):
        closer = next((index for index in outer_marks(text, line_start) if text[index] == "}"), 0)
        return Fitted(text[:closer] if text[:closer].strip() else "")
    text = text.partition("\n")[0]
    if is_only_closers(rest, line_start):
        return over_closers(text.rstrip(), line_start, rest)
    text = without_overlap(before_doubled_closer(text, line_start, rest), rest)
    return Fitted(text if text.strip() else "")


def outer_marks(text: str, line_start: str, rest: str = "") -> Iterator[int]:
    """Where the text closes a bracket or string that it did not open, or has a separator outside its own."""
    depth, cursor = 0, len(line_start)
    for match in SYNTAX.finditer(line_start + text + rest):
        start, last = match.start() - cursor, match.end() - 1 - cursor
        if start < 0 <= last:  # the cursor's string, which has brackets of its own, as in f"{name}"
            yield from (index for index in outer_marks(text[:last], "") if text[index] in CLOSERS)
            if last < len(text):
                yield last
        elif not 0 <= last < len(text) or text[last] in QUOTES:
            continue
        elif text[last] in OPENERS:
            depth += 1
        elif depth:
            depth -= text[last] in CLOSERS
        else:
            yield last


def open_brackets(text: str) -> int:
    return sum((mark in OPENERS) - (mark in CLOSERS) for mark in SYNTAX.findall(text))


def over_closers(text: str, line_start: str, rest: str) -> Fitted:
    """Replaces those closers after the cursor that the text brings itself."""
    covered = matched_size = 0
    for index in outer_marks(text, line_start, rest):
        character = text[index]
        if not rest[covered:].lstrip().startswith(character) or (
            character in ",:" and not LINE_END.match(text, index + 1)
        ):
            continue
        position = rest.index(character, covered)
        if not text[:index].endswith(rest[covered:position]):
            text = text[:index]  # going on would take away the user's space before this closer
            break
        covered, matched_size = position + 1, index + 1
    if covered and rest[covered:].lstrip().startswith(tuple(SEPARATORS)):
        text = text[:matched_size]  # the line's own ending contradicts what the model went on with
    # Editors draw an insertion better than a replacement, so keep what ends both.
    shared = len(os.path.commonprefix([text[::-1], rest[:covered][::-1]]))  # noqa: RUF071 - not paths
    return Fitted(text[: len(text) - shared], covered - shared)


def before_doubled_closer(text: str, line_start: str, rest: str) -> str:
    closed_by_rest = {rest[index] for index in outer_marks(rest, line_start)} - set(SEPARATORS)
    spare = open_brackets(line_start + rest)
    for index in outer_marks(text, line_start, rest):
        if text[index] in closed_by_rest and (text[index] in QUOTES or spare <= 0):
            return text[:index]
        spare -= text[index] in CLOSERS
    return text


def without_overlap(text: str, rest: str) -> str:
    """Cuts the text where it runs into the rest of the line, unless that is inside its own brackets or string."""
    inside_strings = {i for match in SYNTAX.finditer(text) for i in range(match.start() + 1, match.end())}
    to_first_word = re.match(r"\W*\w+", rest)
    retyped = re.compile(re.escape(to_first_word[0]) + r"\b" if to_first_word else re.escape(rest.rstrip()))
    for index in range(len(text)):
        tail = text[index:]
        ends_between_words = not re.fullmatch(r"\w\w", rest[len(tail) - 1 : len(tail) + 1])
        overlaps = retyped.match(tail) or (rest.startswith(tail) and ends_between_words)
        closes_own_generic = tail.startswith(">") and text.count("<", 0, index) > text.count(">", 0, index)
        if overlaps and index not in inside_strings and open_brackets(text[:index]) <= 0 and not closes_own_generic:
            return text[:index]
    return text
