"""Ends an answer at a marker that the server leaves out of it.

Ollama sends nothing for a control token, and lets the model write on. Only the count of tokens in an answer's closing
line gives one away. So the answer is asked for in short legs, and a leg is passed on once its count has been checked.
"""

import random
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import replace

from llm_ls.backends.remote.servers import Question, RemoteStep, step_from_entries

# A shorter leg costs more requests, and a longer one more tokens that nobody wanted.
LEG_TOKENS = 8
SEEDS = 2**31


class Leg(NamedTuple):
    steps: list[RemoteStep]  # one for each token that was sent
    finish_reason: str
    token_count: int  # with the hidden ones, and the end token

    @property
    def text(self) -> str:
        return b"".join(bytes(step.token.bytes) for step in self.steps).decode()

    @property
    def hides_token(self) -> bool:
        """A character beyond ASCII may take several tokens, of which only the last is sent. Then no count tells."""
        end_tokens = 1 if self.finish_reason == "stop" else 0
        return self.text.isascii() and self.token_count > len(self.steps) + end_tokens


Ask = Callable[[Question], Awaitable[Leg]]


def limited(question: Question, max_tokens: int) -> Question:
    return question._replace(options=replace(question.options, max_tokens=max_tokens))


async def count_before_hidden(question: Question, leg: Leg, ask: Ask) -> int:
    """How many of a leg's tokens come before its first hidden one. With the same seed, a shorter leg begins alike."""
    low, high = 0, len(leg.steps)
    while low < high:
        middle = (low + high + 1) // 2
        if (await ask(limited(question, middle))).hides_token:
            high = middle - 1
        else:
            low = middle
    return low


async def until_hidden_marker(question: Question, ask: Ask) -> AsyncGenerator[RemoteStep]:
    seeds = random.Random(question.options.seed)
    tokens_left = question.options.max_tokens
    while True:
        size = min(LEG_TOKENS, tokens_left)
        question = question._replace(options=replace(question.options, seed=seeds.randrange(SEEDS)))
        leg = await ask(limited(question, size))
        kept = await count_before_hidden(question, leg, ask) if leg.hides_token else len(leg.steps)
        for step in leg.steps[:kept]:
            yield step
        if kept < len(leg.steps):
            yield step_from_entries("", [], "stop")
            return
        # A hidden token after all the text may be the start of a character. The next leg begins with it, and tells.
        tokens_left -= kept if leg.hides_token else size
        if leg.finish_reason != "length" or not kept or not tokens_left:
            yield step_from_entries("", [], leg.finish_reason)
            return
        question = question._replace(prompt=f"{question.prompt}{leg.text}")
