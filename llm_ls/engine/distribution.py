"""The model's own probabilities for one position."""

import contextlib
import functools
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from llm_ls.core.results import Alternative, Token
from llm_ls.tokens.healing import agreeing_tokens
from llm_ls.tokens.tokenizer import Tokenizer

Logits = NDArray[np.float32]
# Nearly always, enough tokens lie this close to the best, and sorting a vocabulary would cost a tenth of a pass.
NEAR_BEST = (4, 8, 16, np.inf)


class Distribution:
    """Among the tokens that agree with the bytes owed. It never changes the logits that it is given."""

    def __init__(self, logits: Logits, tokenizer: Tokenizer, owed: bytes = b"") -> None:
        self._tokenizer, self._owed = tokenizer, owed
        self.logits = logits
        if owed:
            allowed = np.asarray(agreeing_tokens(tokenizer, owed))
            self.logits = np.full_like(logits, -np.inf)
            self.logits[allowed] = logits[allowed]

    @functools.cached_property
    def best(self) -> int:
        return int(self.logits.argmax())

    @functools.cached_property
    def _weights(self) -> tuple[Logits, float]:
        weights = self.logits - self.logits[self.best]
        return np.exp(weights, out=weights), float(weights.sum())

    def probability(self, tokens: int | NDArray[np.bool_]) -> float:
        weights, total = self._weights
        return float(weights[tokens].sum()) / total

    def likeliest(self, count: int) -> list[int]:
        for distance in NEAR_BEST:
            if len(near := np.flatnonzero(self.logits > self.logits[self.best] - distance)) >= count:
                break
        return list(near[np.argsort(-self.logits[near], kind="stable")[:count]].tolist())

    def without(self, tokens: Collection[int]) -> Logits:
        if not tokens:
            return self.logits
        logits = self.logits.copy()
        logits[list(tokens)] = -np.inf
        return logits

    def describe(self, token: int, alternatives: int, inside_character: bool = False) -> Token:
        tokens, (weights, total) = self.likeliest(alternatives), self._weights
        own, *probabilities = (weights[[token, *tokens]] / total).tolist()
        others = (self._alternative(*pair, inside_character) for pair in zip(tokens, probabilities, strict=True))
        return Token(token, tuple(self._tokenizer.pieces[token]), own, tuple(others))

    def _alternative(self, token: int, probability: float, inside_character: bool) -> Alternative:
        piece, text = self._tokenizer.pieces[token], None
        if not inside_character and token not in self._tokenizer.markers:
            with contextlib.suppress(UnicodeDecodeError):
                text = piece[len(self._owed) :].decode() or None
        return Alternative(token, tuple(piece), probability, text)
