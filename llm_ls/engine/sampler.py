"""Logits to a token."""

import weakref
from collections.abc import Sequence

import llama_cpp
import numpy as np

from llm_ls.core.requests import Options
from llm_ls.engine.cache import Cache, Logits

PENALTY_WINDOW = 64


class Greedy:
    def choose(self, logits: Logits) -> int:
        return int(logits.argmax())


class Chain:
    """llama.cpp's samplers. They read the context's own logits, which `choose` must be given."""

    def __init__(self, cache: Cache, options: Options, vocabulary_size: int, prompt: Sequence[int]) -> None:
        self._context = cache.context
        self._chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
        weakref.finalize(self, llama_cpp.llama_sampler_free, self._chain)
        for sampler in (
            llama_cpp.llama_sampler_init_penalties(vocabulary_size, PENALTY_WINDOW, options.repeat_penalty, 0, 0),
            llama_cpp.llama_sampler_init_top_k(options.top_k),
            llama_cpp.llama_sampler_init_top_p(options.top_p, 1),
            llama_cpp.llama_sampler_init_min_p(options.min_p, 1),
            llama_cpp.llama_sampler_init_temp(options.temperature),
            llama_cpp.llama_sampler_init_dist(llama_cpp.LLAMA_DEFAULT_SEED if options.seed is None else options.seed),
        ):
            llama_cpp.llama_sampler_chain_add(self._chain, sampler)
        for token in prompt[-PENALTY_WINDOW:]:
            llama_cpp.llama_sampler_accept(self._chain, token)

    def choose(self, logits: Logits) -> int:
        return int(llama_cpp.llama_sampler_sample(self._chain, self._context, -1))


def allow_only(logits: Logits, tokens: Sequence[int]) -> None:
    allowed = np.asarray(tokens)
    kept = logits[allowed]
    logits.fill(-np.inf)
    logits[allowed] = kept


def probability(logits: Logits, token: int) -> float:
    top = logits.max()
    return float(np.exp(logits[token] - top) / np.exp(logits - top).sum())
