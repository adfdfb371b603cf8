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

    def __init__(self, logits: Logits, tokenizer: Tokenizer, healing_bytes: bytes = b"") -> None:
        self._tokenizer, self._healing_bytes = tokenizer, healing_bytes
        # Few tokens agree with a word begun, so only theirs are worked on.
        self._ids = np.sort(np.asarray(agreeing_tokens(tokenizer, healing_bytes))) if healing_bytes else None
        self._logits = logits if self._ids is None else logits[self._ids]
        self._top = int(self._logits.argmax())
        self.best = self._top if self._ids is None else int(self._ids[self._top])

    @functools.cached_property
    def _weights(self) -> tuple[Logits, float]:
        weights = self._logits - self._logits[self._top]
        return np.exp(weights, out=weights), float(weights.sum())

    def _places(self, tokens: list[int]) -> list[int] | NDArray[np.intp]:
        return tokens if self._ids is None else self._ids.searchsorted(tokens)

    def _tokens_at(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        return places if self._ids is None else self._ids[places]

    def probabilities(self, tokens: list[int]) -> list[float]:
        weights, total = self._weights
        return [weight / total for weight in weights[self._places(tokens)].tolist()]

    def probability(self, token: int) -> float:
        return self.probabilities([token])[0]

    def share(self, is_counted: NDArray[np.bool_]) -> float:
        weights, total = self._weights
        return float(weights[is_counted if self._ids is None else is_counted[self._ids]].sum()) / total

    def likeliest(self, count: int) -> list[int]:
        for distance in NEAR_BEST:
            if len(near := np.flatnonzero(self._logits > self._logits[self._top] - distance)) >= count:
                break
        return list(self._tokens_at(near[np.argsort(-self._logits[near], kind="stable")[:count]]).tolist())

    def candidates(self, excluded: Collection[int], reach: float) -> tuple[NDArray[np.intp], Logits]:
        """The tokens whose logits are within `reach` of the best that is not excluded, and those logits."""
        logits = self._logits
        if excluded:
            logits = logits.copy()
            logits[list(excluded) if self._ids is None else np.isin(self._ids, list(excluded))] = -np.inf
        places = np.flatnonzero(logits >= logits.max() - reach)
        return self._tokens_at(places), logits[places]

    def describe(self, token: int, alternatives: int, inside_character: bool = False) -> Token:
        tokens = self.likeliest(alternatives)
        own, *probabilities = self.probabilities([token, *tokens])
        others = (self._alternative(*pair, inside_character) for pair in zip(tokens, probabilities, strict=True))
        return Token(token, tuple(self._tokenizer.pieces[token]), own, tuple(others))

    def _alternative(self, token: int, probability: float, inside_character: bool) -> Alternative:
        piece, text = self._tokenizer.pieces[token], None
        if not inside_character and token not in self._tokenizer.markers:
            with contextlib.suppress(UnicodeDecodeError):
                text = piece[len(self._healing_bytes) :].decode() or None
        return Alternative(token, tuple(piece), probability, text)
