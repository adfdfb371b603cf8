"""The job for ghost text. It reuses the logits of earlier requests, and finds alternatives by forking."""

import functools
import hashlib
import heapq
import math
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from llm_ls.core.requests import Suggest
from llm_ls.core.results import Generation, SuggestResult
from llm_ls.engine.jobs import GenerateJob, Job
from llm_ls.engine.pool import Need
from llm_ls.engine.sampling import Distribution, GreedySampler, Logits
from llm_ls.engine.steering import Steering
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

# Most rows keep only their likeliest tokens, since a whole one of a large vocabulary takes over half a megabyte.
TOP_LOGITS, TOP_ROWS, WHOLE_ROWS = 2048, 768, 8
# Such a row serves a partly typed word if the best token for that word has a logit this far above those dropped.
MIN_MARGIN = 5
# Forks are sought among each position's likeliest tokens. One is tried if its beginning is likely enough.
BRANCHES, MAX_FORKS, MIN_FORK_PROBABILITY = 4, 4, 0.02


class TopLogits(NamedTuple):
    """A row's best logits. One logit stands for each of the others, so that together they keep their probability."""

    ids: NDArray[np.int32]
    logits: Logits
    other_logit: float
    size: int

    @staticmethod
    def of(row: Logits) -> "TopLogits":
        dropped = max(0, len(row) - TOP_LOGITS)
        ordered = np.partition(row, dropped)
        lowest_kept = ordered[dropped]
        ids = np.flatnonzero(row >= lowest_kept).astype(np.int32)
        others = ordered[ordered < lowest_kept]
        mean_weight = float(np.exp(others - lowest_kept).mean()) if len(others) else 0
        other_logit = float(lowest_kept) + math.log(mean_weight) if mean_weight else -math.inf
        return TopLogits(ids, row[ids], other_logit, len(row))

    def as_row(self) -> Logits:
        row = np.full(self.size, self.other_logit, np.float32)
        row[self.ids] = self.logits
        return row


class LogitsCache:
    """Recent rows of logits, by all the tokens before them. A request that follows an earlier path needs no pass."""

    def __init__(self) -> None:
        self._top: dict[bytes, TopLogits] = {}  # the most recently used last
        self._whole: dict[bytes, Logits] = {}

    def get(self, tokens: "array[int]", allowed: "array[int] | None" = None, lift: float = 0) -> Logits | None:
        """The row after these tokens, if enough of it was kept to choose among the `allowed` tokens.

        Steering may yet add up to `lift` to any logit, also to one that was dropped.
        """
        if (top := self._top.pop(key := digest(tokens), None)) is None:
            return None
        self._top[key] = top
        if key in self._whole:
            return self._whole[key]
        row = top.as_row()
        if (allowed is None and not lift) or len(top.ids) == top.size:
            return row
        best = top.logits.max() if allowed is None else row[np.asarray(allowed)].max()
        return row if best >= top.logits.min() + max(MIN_MARGIN, lift) else None

    def put(self, tokens: "array[int]", row: Logits, keeps_whole: bool) -> None:
        key = digest(tokens)
        self._top[key] = TopLogits.of(row)
        if keeps_whole:
            self._whole[key] = row.copy()
        for rows, limit in ((self._top, TOP_ROWS), (self._whole, WHOLE_ROWS)):
            if len(rows) > limit:
                del rows[next(iter(rows))]


def digest(tokens: "array[int]") -> bytes:
    return hashlib.sha256(tokens).digest()


class Fork(NamedTuple):
    """A beginning that the greedy suggestion did not take."""

    probability: float
    tokens: tuple[int, ...]


class GreedyJob(GenerateJob):
    """Generates one suggestion. Unless its rules say to wait for a block, later lines come only from cached logits."""

    def __init__(
        self,
        request: Suggest,
        prompt: TokenPrompt,
        tokenizer: Tokenizer,
        cache: LogitsCache,
        forced: Sequence[int] = (),
    ) -> None:
        super().__init__(request, prompt, tokenizer, GreedySampler(), forced)
        self._request, self._cache, self._key = request, cache, array("i")
        self._probability = 1.0  # of the tokens so far
        self._steering = Steering(request.endings, tokenizer)
        self.forks: list[Fork] = []

    def prepare(self) -> list[Need]:
        self._key.extend(self._tokens[len(self._key) :])
        allowed = self._tokenizer.agreeing_tokens(typed) if (typed := self._decoder.healing_bytes) else None
        lift = self._steering.max_lift(self._decoder.output.text)
        if self._options.max_tokens and (row := self._cache.get(self._key, allowed, lift)) is not None:
            self._add_token(row)
        elif "\n" in self._decoder.output.text and not self._request.rules.waits_for_block:
            self._decoder.output.finish_at_line()
        else:
            return super().prepare()
        return []

    def _consume(self, positions: range, logits: Logits | None) -> None:
        if logits is not None:
            # The next keys go on with this word, and may need any of the tokens that could begin it.
            self._cache.put(self._key, logits[0], keeps_whole=len(self._tokens) == len(self._prompt.tokens))
        super()._consume(positions, logits)

    def _add_token(self, row: Logits) -> None:
        super()._add_token(self._steering.applied(row, self._decoder.output.text, self._decoder.healing_bytes))

    def _sample(self, distribution: Distribution) -> int:
        token = distribution.best
        if self._request.alternatives and "\n" not in self._decoder.output.text:
            so_far, others = self._tokens[len(self._prompt.tokens) :], distribution.likeliest(BRANCHES)
            for other, probability in zip(others, distribution.probabilities(others), strict=True):
                # The best token is a fork too if the suggestion ends here because the model doubts it.
                if other != token or self._probability * probability < self._request.rules.min_confidence:
                    self.forks.append(Fork(self._probability * probability, (*so_far, other)))
            self._probability *= distribution.probability(token)
        return token


class SuggestJob(Job):
    """The greedy suggestion, and then the likeliest other first lines, which share their passes."""

    def __init__(self, request: Suggest, prompt: TokenPrompt, tokenizer: Tokenizer, cache: LogitsCache) -> None:
        one_line = replace(request, alternatives=0, rules=replace(request.rules, waits_for_block=False))
        self._start_fork = functools.partial(GreedyJob, one_line, prompt, tokenizer, cache)
        self._running = [GreedyJob(request, prompt, tokenizer, cache)]
        self._prompt, self._tokenizer, self._wanted = prompt, tokenizer, 1 + request.alternatives
        self._found: list[Generation] = []
        self._forks: list[Fork] = []

    def prepare(self) -> list[Need]:
        return [need for job in self._running if not job.result() for need in job.prepare()]

    def advance(self) -> None:
        finished = [result for job in self._running if (result := job.result())]
        if not finished or len(finished) < len(self._running):
            return
        if not self._found:
            likely = (fork for fork in self._running[0].forks if fork.probability > MIN_FORK_PROBABILITY)
            self._forks = heapq.nlargest(MAX_FORKS, likely)
            self._found.append(finished.pop())
        for generation in finished:
            if all(differ(generation.text, other.text) for other in self._found):
                self._found.append(generation)
        count = self._wanted - len(self._found)
        self._running = [self._start_fork(fork.tokens) for fork in self._forks[:count]]
        del self._forks[:count]

    def result(self) -> SuggestResult | None:
        if self._running:
            return None
        prompt = self._tokenizer.decode(self._prompt.tokens) + self._prompt.healing_bytes
        return SuggestResult(tuple(self._found), prompt.decode(errors="replace"), self.model_seconds)


def differ(new: str, old: str) -> bool:
    """Whether two suggestions' first lines differ by more than spaces, the kind of quotes, or where they end."""
    new, old = ("".join(text.lstrip().partition("\n")[0].replace("'", '"').split()) for text in (new, old))
    return bool(new) and (not old or not (new.startswith(old) or old.startswith(new)))
