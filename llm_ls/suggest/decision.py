"""Decides how much of the model's text to show: the beginning that is expected to save most, less what it may cost."""

from collections.abc import Sequence

from llm_ls.core.results import Choice
from llm_ls.suggest.cache import ModelAnswer
from llm_ls.suggest.chance import Piece, chance_of, pieces_of
from llm_ls.suggest.names import KnownNames

MIN_CHARACTERS = 2
# Gains, in keys. What is left out of a suggestion can still come in the next one, so a later character saves little.
LATER_CHARACTER_GAIN, WHOLE_LINE_GAIN = 0.3, 9
# What reading a wrong suggestion costs, in keys, at the usual `minConfidence`.
WRONG_COST, WRONG_CHARACTER_COST, USUAL_CONFIDENCE = 5, 0.4, 0.3


def worth_showing(
    answer: ModelAnswer, choices: Sequence[Choice], names: KnownNames, min_confidence: float
) -> ModelAnswer:
    """The answer, or a beginning of it that may be empty. Later lines stay only after a whole first one."""
    if not min_confidence:
        return answer
    is_ruled_out = names.rules_out(answer.text)
    if not (is_ruled_out or answer.text.partition("\n")[0].strip() or answer.finish_reason == "unsure"):
        return answer
    pieces = [] if is_ruled_out else list(pieces_of(answer, choices, names))
    best = best_piece(pieces, min_confidence)
    if best and best.is_whole:
        return answer
    if best:
        return ModelAnswer(answer.context, answer.text[: best.end], "unsure", answer.indent)
    if not pieces and not is_ruled_out and answer.finish_reason != "unsure":
        return answer  # nothing of it fits, and the user is told so
    # The estimate has judged the model's own name. Where there is none, the file may know one.
    ending = "" if pieces else names.usual_ending()
    return ModelAnswer(answer.context, ending if len(ending) >= MIN_CHARACTERS else "", "unsure")


def best_piece(pieces: Sequence[Piece], min_confidence: float) -> Piece | None:
    """The last piece to show. The odds of `min_confidence` scale the cost of being wrong."""
    boldness = (1 - min_confidence) * USUAL_CONFIDENCE
    caution = min_confidence * (1 - USUAL_CONFIDENCE)
    best = None
    best_value = saving = 0.0
    chance = 1.0
    start = 0
    for piece in pieces:
        chance *= chance_of(piece.features)
        if start < MIN_CHARACTERS:
            saving = chance * (piece.end - 1)  # accepting takes a key
        else:
            saving += chance * (piece.end - start) * LATER_CHARACTER_GAIN
        gain = saving + (chance * WHOLE_LINE_GAIN if piece.is_whole else 0)
        cost = (1 - chance) * (WRONG_COST + piece.end * WRONG_CHARACTER_COST)
        value = boldness * gain - caution * cost
        if value > best_value:
            best = piece
            best_value = value
        start = piece.end
    return best
