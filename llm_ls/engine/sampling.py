"""From a row of logits to probabilities, and to the next token."""

import contextlib
import ctypes
import functools
import math
import re
import weakref
from collections import defaultdict
from collections.abc import Collection, Sequence

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from llm_ls.core.options import Options
from llm_ls.core.results import Alternative, Token
from llm_ls.core.text import LETTER
from llm_ls.engine.model import Model
from llm_ls.tokens.stop_rules import CANDIDATES
from llm_ls.tokens.tokenizer import Tokenizer

Logits = NDArray[np.float32]
# Nearly always, enough tokens lie this close to the best, and sorting a vocabulary would cost a tenth of a pass.
NEAR_BEST = (4, 8, 16, np.inf)
PENALTY_WINDOW = 64
# The values that DRY's author recommends. Without a line break among the breakers, it also ends loops of whole lines.
DRY_MULTIPLIER, DRY_BASE, DRY_ALLOWED_LENGTH, DRY_WINDOW = 0.8, 1.75, 2, 1024
DRY_BREAKERS = (b":", b'"', b"*")
TOKEN_DATA = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])  # llama_token_data


class Distribution:
    """The model's probabilities for the next token, among the tokens that agree with the healing bytes."""

    def __init__(self, logits: Logits, tokenizer: Tokenizer, healing_bytes: bytes = b"") -> None:
        self._tokenizer, self._healing_bytes = tokenizer, healing_bytes
        # Few tokens agree with a word begun, so only theirs are worked on.
        self._ids = np.sort(np.asarray(tokenizer.agreeing_tokens(healing_bytes))) if healing_bytes else None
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
        """The total probability of the tokens that are true in a mask over the whole vocabulary."""
        weights, total = self._weights
        return float(weights[is_counted if self._ids is None else is_counted[self._ids]].sum()) / total

    def likeliest(self, count: int) -> list[int]:
        for distance in NEAR_BEST:
            if len(near := np.flatnonzero(self._logits > self._logits[self._top] - distance)) >= count:
                break
        return list(self._tokens_at(near[np.argsort(-self._logits[near], kind="stable")[:count]]).tolist())

    def near_best(self, excluded: Collection[int], reach: float) -> tuple[NDArray[np.intp], Logits]:
        """The tokens whose logits are within `reach` of the best that is not excluded, and those logits."""
        logits = self._logits
        if excluded:
            logits = logits.copy()
            logits[list(excluded) if self._ids is None else np.isin(self._ids, list(excluded))] = -np.inf
        places = np.flatnonzero(logits >= logits.max() - reach)
        return self._tokens_at(places), logits[places]

    def candidate_pieces(self, chosen: int) -> list[tuple[bytes, float]]:
        """The likeliest tokens' bytes and probabilities, with the chosen token first. A marker has no bytes."""
        tokens, tokenizer = list(dict.fromkeys([chosen, *self.likeliest(CANDIDATES)])), self._tokenizer
        pieces = (b"" if token in tokenizer.markers else tokenizer.pieces[token] for token in tokens)
        return list(zip(pieces, self.probabilities(tokens), strict=True))

    def describe(self, token: int, alternatives: int, inside_character: bool = False) -> Token:
        """The token with its probability and its likeliest alternatives, for a span."""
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


class GreedySampler:
    def choose(self, distribution: Distribution, excluded: Collection[int]) -> int:
        return int(distribution.near_best(excluded, 0)[0][0]) if excluded else distribution.best

    def accept(self, token: int) -> None:
        pass


class ChainSampler:
    """Samples with llama.cpp's own chain: penalties, DRY, top-k, top-p, min-p and temperature."""

    def __init__(self, model: Model, options: Options, prompt: Sequence[int]) -> None:
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        weakref.finalize(self, llama_cpp.llama_sampler_free, self._chain)
        dry = DRY_MULTIPLIER if options.dry is True else float(options.dry)
        breakers = (ctypes.c_char_p * len(DRY_BREAKERS))(*DRY_BREAKERS)
        size = model.vocabulary_size
        for sampler in (
            llama_cpp.llama_sampler_init_penalties(size, PENALTY_WINDOW, options.repeat_penalty, 0, 0),
            llama_cpp.llama_sampler_init_dry(
                model.vocab, dry, DRY_BASE, DRY_ALLOWED_LENGTH, DRY_WINDOW, breakers, len(breakers)
            ),
            llama_cpp.llama_sampler_init_top_k(options.top_k),
            llama_cpp.llama_sampler_init_top_p(options.top_p, 1),
            llama_cpp.llama_sampler_init_min_p(options.min_p, 1),
            llama_cpp.llama_sampler_init_temp(options.temperature),
            llama_cpp.llama_sampler_init_dist(llama_cpp.LLAMA_DEFAULT_SEED if options.seed is None else options.seed),
        ):
            llama_cpp.llama_sampler_chain_add(self._chain, sampler)
        for token in prompt[-(DRY_WINDOW if dry else PENALTY_WINDOW) :]:
            self.accept(token)
        self._candidates = np.empty(size, TOKEN_DATA)
        # Unless an earlier sampler needs them, the tokens that min-p would drop are not even copied.
        needs_all = options.repeat_penalty != 1 or dry or options.top_p < 1 or not options.min_p
        self._reach = math.inf if needs_all else -math.log(options.min_p)

    def choose(self, distribution: Distribution, excluded: Collection[int]) -> int:
        ids, logits = distribution.near_best(excluded, self._reach)
        candidates = self._candidates[: len(ids)]
        candidates["id"], candidates["logit"] = ids, logits
        data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(data, len(candidates), -1, False)
        llama_cpp.llama_sampler_apply(self._chain, ctypes.byref(array))
        return int(array.data[array.selected].id)

    def accept(self, token: int) -> None:
        llama_cpp.llama_sampler_accept(self._chain, token)


Sampler = GreedySampler | ChainSampler


def sampler_for(model: Model, options: Options, prompt: Sequence[int]) -> Sampler:
    is_greedy = options.temperature == 0 and options.repeat_penalty == 1 and not options.dry
    return GreedySampler() if is_greedy else ChainSampler(model, options, prompt)


class BannedWords:
    """Words that the output may not hold. They match in any case, and only whole: banning "cat" leaves "concat" alone.

    One regular expression for a thousand words takes seconds to compile, and would hold up every editor.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._by_last_character: dict[str, set[str]] = defaultdict(set)
        for word in (each.strip().casefold() for each in words):
            self._by_last_character[word[-1:]].add(word)
        self.reach = 4 * max(map(len, words)) + 4  # in bytes, and so in tokens: how far back a match can begin

    def completed_by(self, before: bytes, new: bytes) -> bool:
        old, text = (each.decode(errors="ignore").casefold() for each in (before, before + new))
        return any(
            text.endswith(word, 0, end) and not (is_in_word(text, end - len(word)) or is_in_word(text, end))
            for end in range(len(old) + 1, len(text) + 1)
            for word in self._by_last_character.get(text[end - 1], ())
        )


def is_in_word(text: str, place: int) -> bool:
    return bool(place and re.fullmatch(LETTER * 2, text[place - 1 : place + 1]))
