"""What a value looks like: a stand-in for a secret, or something that a machine made up."""

import math
import re
from collections import Counter

PLACEHOLDER = re.compile(
    r"""
    (?:(?:Bearer|Basic|[Tt]oken)\ )?(?:
        MASKED(?:_\d+)?
        | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d) | \$\(.*\)? | [$\#]?\{[\w.\[\]'"()!?:\ -]*\} | \$?\{\{.* | \{%.*
        | %(?:\(\w+\))?[a-z] | %\w+% | <[^<>]*> | \[[A-Za-z\ _]*\]
        | [xX]+ | \W* | \\[a-z0]
    )
    """,
    re.VERBOSE,
)
MIN_RANDOM_LENGTH = 10
MIN_ENTROPY = 3.0  # bits for each character
RANDOM_ALPHABET = re.compile(r"[\w+/=.~:|!@#$%^&*-]+", re.ASCII)
CHARACTER_CLASS_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
# Names and sentences are made of words. Random text changes between capitals, small letters and digits far more often.
MAX_MEAN_RUN = 3.5


def is_placeholder(value: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    if len(value) < MIN_RANDOM_LENGTH or not RANDOM_ALPHABET.fullmatch(value) or entropy(value) < MIN_ENTROPY:
        return False
    runs = CHARACTER_CLASS_RUN.findall(value)
    has_digits = sum(run.isdigit() for run in runs) >= 2 or any(run.isdigit() and len(run) > 5 for run in runs)
    if has_digits:
        return any(run.isalpha() for run in runs)
    return value.isalnum() and len(value) >= 2 * MIN_RANDOM_LENGTH and len(value) < MAX_MEAN_RUN * len(runs)


def entropy(value: str) -> float:
    shares = (count / len(value) for count in Counter(value).values())
    return -sum(share * math.log2(share) for share in shares)
