"""Finds the values in a text that look like credentials, and masks them. The time is linear in the text's length."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from llm_ls.core.options import MAX_STRINGS, Options
from llm_ls.syntax.languages import language_with_id

MASK = "MASKED"
Span = tuple[int, int]
MAX_KNOWN_VALUES = 128
MIN_KNOWN_LENGTH = 6
WORD = re.compile(r"[A-Za-z_]+")


def find_credentials(text: str, language: str = "") -> list[Span]:
    """The offsets of the secret values, sorted and disjoint. None covers a line break.

    With no language, `password = other` counts as a setting, since it may be one.
    """
    from llm_ls.credentials import assignments, formats, private_keys  # their patterns are slow to compile

    row = language_with_id(language)
    is_program = bool(row.lexer) and not row.has_bare_text
    return merged(itertools.chain(assignments.find(text, is_program), formats.find(text), private_keys.find(text)))


def find_copies(values: Iterable[str], text: str) -> Iterator[Span]:
    """The offsets of values that are known to be secret, wherever they stand."""
    for value in values:
        if len(value) < MIN_KNOWN_LENGTH or value not in text:
            continue
        # A password such as "postgres" is also an ordinary word, so it counts only as a whole string.
        is_word = WORD.fullmatch(value)
        pattern = rf"""(?<=["'`]){value}(?=["'`])""" if is_word else re.escape(value)
        yield from (match.span() for match in re.finditer(pattern, text))


def find_with_copies(text: str, language: str = "") -> list[Span]:
    """The secret values, also where the text has one again without a name that gives it away."""
    spans = find_credentials(text, language)
    sure = [*dict.fromkeys(text[start:end] for start, end in spans if is_surely_a_value(text, start, end))]
    return merged([*spans, *find_copies(sure[:MAX_KNOWN_VALUES], text)])


def is_surely_a_value(text: str, start: int, end: int) -> bool:
    """An expression or a field's name may be taken for a secret. Masking its copies would spread that mistake."""
    value = text[start:end].lower()
    is_quoted = text.endswith(('"', "'", "`"), 0, start)
    return any(map(str.isdigit, value)) or (is_quoted and value not in ("password", "secret"))


def find_all_values(text: str) -> list[Span]:
    """For a file of secrets, the offsets of everything but its settings' names."""
    from llm_ls.credentials import settings

    return merged(settings.find(text))


def mask_credentials(text: str, language: str = "") -> str:
    return mask_parts([text], find_with_copies(text, language))[0]


def mask_between(before: str, text: str, after: str = "") -> str:
    """Masks a piece of a longer text. What stands around it may be all that gives a value away."""
    return mask_parts([before, text, after], find_with_copies(before + text + after))[1]


def mask_parts(parts: Sequence[str], spans: Sequence[Span]) -> list[str]:
    """Masks these spans of the joined parts. A span that crosses a join leaves its mask in the part where it starts."""
    text = "".join(parts)
    waiting = deque(spans)
    masked = []
    position = 0
    for part_end in itertools.accumulate(map(len, parts)):
        pieces = []
        while waiting and waiting[0][0] < part_end:
            start, end = waiting.popleft()
            pieces += [text[position:start], MASK]
            position = end
        masked.append("".join(pieces) + text[position:part_end])
        position = max(position, part_end)
    return masked


def stopping_at_mask(options: Options) -> Options:
    """A model that has seen a mask may copy it, and it must not get into the user's text."""
    stops = options.stop or ()
    return options if MASK in stops else replace(options, stop=(MASK, *stops)[:MAX_STRINGS])


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        elif start < end:
            result.append((start, end))
    return result
