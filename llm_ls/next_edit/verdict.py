"""Asks the code model whether a line is likelier with a change than without it."""

import math

from llm_ls.backends.backend import Backend
from llm_ls.core.requests import Score
from llm_ls.core.results import Chunk
from llm_ls.core.text import line_end, line_start
from llm_ls.next_edit.rules import Splice

# The verdict is a share of how much likelier the model finds the changed line, as a log-ratio. On real commits, an
# unlikely line says much more than a likely one.
VERDICT_SHARE, MIN_VERDICT, MAX_VERDICT = 0.3, -2.4, 0.6
CONTEXT_CHARACTERS, MAX_SCORED_CHARACTERS = 260, 400


async def verdict(backend: Backend, text: str, splice: Splice, own_lines: str) -> float:
    """What the model's probabilities add to the evidence. It is shown the user's own lines, and the lines above."""
    first = max(0, line_start(text, splice.start) - 1)
    last = line_end(text, splice.end) + 1
    context = f"{own_lines[:CONTEXT_CHARACTERS]}\n{text[max(0, first - CONTEXT_CHARACTERS) : first]}"
    texts = text[first : splice.start] + splice.text + text[splice.end : last], text[first:last]
    if max(map(len, texts)) > MAX_SCORED_CHARACTERS:
        return 0
    changed, unchanged = [await log_probability(backend, context, each) for each in texts]
    return max(MIN_VERDICT, min(MAX_VERDICT, VERDICT_SHARE * (changed - unchanged)))


async def log_probability(backend: Backend, context: str, text: str) -> float:
    chunks: list[Chunk] = []
    await backend.run(Score(context, text, 1), chunks.append)
    tokens = (token for chunk in chunks for span in chunk.spans or () for token in span.tokens)
    return sum(math.log(max(token.probability, 1e-12)) for token in tokens)
