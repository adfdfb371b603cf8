"""Finds the values in a text that look like credentials, and masks them. The time is linear in the text's length."""

import itertools
from collections import deque
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from llm_ls.core.options import MAX_STRINGS, Options

MASK = "MASKED"
Span = tuple[int, int]


def find_credentials(text: str) -> list[Span]:
    """The offsets of the secret values, sorted and disjoint. None covers a line break."""
    from llm_ls.core.scanner import assignments, formats, private_keys  # their patterns are slow to compile

    return merged(itertools.chain(assignments.find(text), formats.find(text), private_keys.find(text)))


def find_all_values(text: str) -> list[Span]:
    """For a file of secrets, the offsets of everything but its settings' names."""
    from llm_ls.core.scanner import settings

    return merged(settings.find(text))


def mask_credentials(text: str) -> str:
    return mask_parts([text], find_credentials(text))[0]


def mask_between(before: str, text: str, after: str = "") -> str:
    """Masks a piece of a longer text. What stands around it may be all that gives a value away."""
    return mask_parts([before, text, after], find_credentials(before + text + after))[1]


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
