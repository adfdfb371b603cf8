"""Estimates the chance that each beginning of a suggestion's first line is what the user means.

The line is cut into pieces at the places where a person could stop. A logistic model gives each piece's chance of
being right if those before it are. Its features are of text, not of tokens, so any model can supply them.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llm_ls.core.results import Choice
from llm_ls.core.text import splits_word
from llm_ls.suggest.cache import ModelAnswer
from llm_ls.suggest.cursor import CUT_IN_A_LINE
from llm_ls.suggest.names import KnownNames

NAME = re.compile(r"(?<!\w)[^\W\d]\w*")
MAY_END_PIECE = re.compile(r"\w+|\S")
# Probabilities are kept this far from 0 and 1.
MARGIN = 0.0005
# So many pieces are judged one by one. The rest of a longer line counts as one.
MAX_PIECES = 24


class Features(NamedTuple):
    """What is known of one piece. The weights have the same shape."""

    bias: float
    log_odds: float  # the model's own, for this piece after those before it
    log_probability: float
    log_length: float
    is_first: float
    starts_cold: float  # it is first, and the user has come into the middle of a line and typed nothing yet
    is_in_recent_edit: float
    is_usual_ending: float  # it finishes the word begun as the file or the project does
    has_unknown_name: float
    has_unknown_member: float


# From `python -m bench.calibration fit`.
WEIGHTS = Features(
    bias=0.53,
    log_odds=0.71,
    log_probability=0.19,
    log_length=-0.19,
    is_first=-0.25,
    starts_cold=-1.59,
    is_in_recent_edit=0.33,
    is_usual_ending=0.25,
    has_unknown_name=-0.26,
    has_unknown_member=-0.57,
)


class Piece(NamedTuple):
    end: int  # in the answer's text
    is_whole: bool  # whether it ends the line, or the gap in it
    features: Features


def chance_of(features: Features) -> float:
    return 1 / (1 + math.exp(-sum(value * weight for value, weight in zip(features, WEIGHTS, strict=True))))


def pieces_of(answer: ModelAnswer, choices: Sequence[Choice], names: KnownNames) -> Iterator[Piece]:
    context = answer.context
    word = context.slot.word
    line = answer.text.partition("\n")[0].rstrip()
    ends, is_whole = piece_ends(answer, line, text_of(choices)[len(answer.indent or "") + len(line) :])
    usual_ending = names.usual_ending() if word else ""
    is_cold = not (context.has_typed or word) and bool(context.line_start.strip())
    start = 0
    probability_before = 1.0
    for end in ends:
        probability = max(MARGIN, probability_of(choices, len(answer.indent or "") + end))
        own = min(1 - MARGIN, probability / probability_before)
        text = line[start:end] if start else word + line[:end]
        lead = context.line_start + line[:start] if start else context.line_start.removesuffix(word)
        unknown = [match for match in NAME.finditer(text) if names.is_unknown(match[0])]
        features = Features(
            bias=1,
            log_odds=math.log(own / (1 - own)),
            log_probability=math.log(own),
            log_length=math.log(1 + end - start),
            is_first=not start,
            starts_cold=is_cold and not start,
            is_in_recent_edit=text.strip() in context.recent_edits,
            is_usual_ending=line[:end] == usual_ending,
            has_unknown_name=bool(unknown),
            has_unknown_member=any((lead + text[: each.start()]).endswith((".", "::")) for each in unknown),
        )
        yield Piece(end, is_whole and end == ends[-1], features)
        start = end
        probability_before = probability


def piece_ends(answer: ModelAnswer, line: str, doubted: str) -> tuple[list[int], bool]:
    """The places where the line could be cut, and whether the last of them is its true end.

    `doubted` is the token after the line that the model was stopped at.
    """
    context = answer.context
    is_whole = "\n" in answer.text or answer.finish_reason not in CUT_IN_A_LINE
    # In the middle of a line, the model may have gone on to retype what follows the cursor.
    size = len(line if context.suffix_omits_rest else answer.suggestion.text)
    ends: list[int] = []
    for match in MAY_END_PIECE.finditer(line, 0, size):
        if len(ends) < MAX_PIECES and context.can_stop(line, match.end(), doubted):
            ends.append(match.end())
    if is_whole and size and size not in ends:
        ends.append(size)
    return ends, is_whole


def probability_of(choices: Sequence[Choice], size: int) -> float:
    """The model's probability that its text begins with these first `size` characters, and that no word goes on there.

    A server that gives no probabilities counts as sure.
    """
    text = left = text_of(choices)[:size]
    probability = 1.0
    for choice in choices:
        chosen = choice[0]
        if not left:  # only the token after a word shows whether that word ends
            return probability * (1 - sum(each.probability for each in choice if goes_on(text, each.text)))
        if len(chosen.text) > len(left) or (chosen.text == left and not re.match(r"\w", left[-1])):
            agreeing = (each for each in choice if each.text.startswith(left))
            return probability * sum(each.probability for each in agreeing if not goes_on(text, each.text[len(left) :]))
        probability *= chosen.probability
        left = left[len(chosen.text) :]
    return probability


def goes_on(before: str, after: str) -> bool:
    """Whether a name or a number goes on across this place. A quote or a hyphen seldom belongs to one."""
    return splits_word(before, after) and after[0] not in "'\"-"


def text_of(choices: Sequence[Choice]) -> str:
    return "".join(choice[0].text for choice in choices)
