"""Finds the values in a text that look like credentials, and masks them. The time is linear in the text's length."""

import itertools
from collections.abc import Iterable

MASK = "MASKED"
Span = tuple[int, int]


def find_credentials(text: str) -> list[Span]:
    """The offsets of the secret values, sorted and disjoint. None covers a line break."""
    from llm_ls.core.scanner import assignments, formats, private_keys  # their patterns are slow to compile

    return merged(itertools.chain(assignments.find(text), formats.find(text), private_keys.find(text)))


def mask_credentials(text: str) -> str:
    return mask_spans(text, find_credentials(text))


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    parts = []
    position = 0
    for start, end in spans:
        parts += [text[position:start], MASK]
        position = end
    return "".join(parts) + text[position:]


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        elif start < end:
            result.append((start, end))
    return result
