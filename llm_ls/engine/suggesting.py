"""Inline suggestions: writing that goes by the logits of earlier requests, and alternatives that fork from it."""

import functools
import heapq
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from llm_ls.core.requests import Request
from llm_ls.core.results import Generation
from llm_ls.engine.cache import Cache
from llm_ls.engine.distribution import Distribution, Logits
from llm_ls.engine.job import Writing
from llm_ls.engine.sampler import Greedy
from llm_ls.tokens.prompts import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

# A fork is tried if its beginning is at least this likely.
MIN_FORK, MAX_FORKS, BRANCHES = 0.02, 4, 4


class Fork(NamedTuple):
    probability: float
    tokens: tuple[int, ...]


class Suggesting(Writing):
    def __init__(
        self,
        request: Request,
        prompt: TokenPrompt,
        tokenizer: Tokenizer,
        cache: Cache,
        is_fast: bool,
        begin: Sequence[int] = (),
    ) -> None:
        super().__init__(request, prompt, tokenizer, cache, Greedy(), begin)
        assert request.rules
        self._waits_for_block = request.rules.waits_for_block or is_fast
        self._least_confidence = request.rules.min_confidence
        self._key = array("i", prompt.tokens)
        self._probability = 1.0
        self.forks: list[Fork] = []

    def step(self) -> Generation | None:
        if not (generation := super().step()):
            return None
        prompt = self._tokenizer.decode(self._prompt.tokens) + self._prompt.healing_bytes
        return replace(generation, prompt=prompt.decode(errors="replace"))

    def _next_logits(self) -> Logits | None:
        self._key.extend(self._tokens[len(self._key) :])
        if self._options.max_tokens and (row := self._cache.logits.get(self._key)) is not None:
            return row
        if "\n" in self._output.text and not self._waits_for_block:
            self._output.finish_at_line()
            return None
        if (row := super()._next_logits()) is not None:
            self._cache.logits.keep(self._key, row)
        return row

    def _choose(self, distribution: Distribution) -> int | None:
        token = super()._choose(distribution)
        if token is not None and self._request.alternatives and "\n" not in self._output.text:
            so_far = tuple(self._tokens[len(self._prompt.tokens) :])
            others = distribution.likeliest(BRANCHES)
            for other, probability in zip(others, distribution.probabilities(others), strict=True):
                # The best token is a fork too, where the suggestion ends for doubt of it.
                if other != token or self._probability * probability < self._least_confidence:
                    self.forks.append(Fork(self._probability * probability, (*so_far, other)))
            self._probability *= distribution.probability(token)
        return token


class Alternatives:
    """The greedy suggestion, then the likeliest other first lines."""

    def __init__(
        self, request: Request, prompt: TokenPrompt, tokenizer: Tokenizer, cache: Cache, is_fast: bool
    ) -> None:
        assert request.rules
        one_line = replace(request, alternatives=0, rules=replace(request.rules, waits_for_block=False))
        self._start = functools.partial(Suggesting, one_line, prompt, tokenizer, cache, is_fast)
        self._job = Suggesting(request, prompt, tokenizer, cache, is_fast)
        self._wanted = request.alternatives
        self._first: Generation | None = None
        self._others: list[Generation] = []
        self._forks: list[Fork] = []

    def take(self) -> None:
        pass

    def step(self) -> Generation | None:
        if not (generation := self._job.step()):
            return None
        if not self._first:
            self._first = generation
            self._forks = heapq.nlargest(MAX_FORKS, (each for each in self._job.forks if each.probability > MIN_FORK))
        elif all(differ(generation.text, each.text) for each in (self._first, *self._others)):
            self._others.append(replace(generation, prompt=""))
        if self._forks and len(self._others) < self._wanted:
            self._job = self._start(self._forks.pop(0).tokens)
            return None
        return replace(self._first, others=tuple(self._others))


def differ(new: str, old: str) -> bool:
    """In their first lines, by more than spaces, quotes or where they end."""
    new, old = ("".join(text.lstrip().partition("\n")[0].replace("'", '"').split()) for text in (new, old))
    return bool(new) and (not old or not (new.startswith(old) or old.startswith(new)))
