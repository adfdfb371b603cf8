"""Logits to a token."""

import ctypes
import math
import weakref
from collections.abc import Collection, Sequence

import llama_cpp
import numpy as np

from llm_ls.core.options import Options
from llm_ls.engine.distribution import Distribution
from llm_ls.engine.model import Model

PENALTY_WINDOW = 64
# The values that DRY's author recommends. Without a line break among the breakers, it also ends loops of whole lines.
DRY_MULTIPLIER, DRY_BASE, DRY_ALLOWED_LENGTH, DRY_WINDOW = 0.8, 1.75, 2, 1024
DRY_BREAKERS = (b":", b'"', b"*")
CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])  # llama_token_data


class Greedy:
    def choose(self, distribution: Distribution, excluded: Collection[int]) -> int:
        return int(distribution.candidates(excluded, 0)[0][0]) if excluded else distribution.best

    def accept(self, token: int) -> None:
        pass


class Chain:
    """llama.cpp's samplers."""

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
        self._candidates = np.empty(size, CANDIDATE)
        # Unless an earlier sampler needs them, the tokens that min-p would drop are not even copied.
        needs_all = options.repeat_penalty != 1 or dry or options.top_p < 1 or not options.min_p
        self._reach = math.inf if needs_all else -math.log(options.min_p)

    def choose(self, distribution: Distribution, excluded: Collection[int]) -> int:
        ids, logits = distribution.candidates(excluded, self._reach)
        candidates = self._candidates[: len(ids)]
        candidates["id"], candidates["logit"] = ids, logits
        data = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(data, len(candidates), -1, False)
        llama_cpp.llama_sampler_apply(self._chain, ctypes.byref(array))
        return int(array.data[array.selected].id)

    def accept(self, token: int) -> None:
        llama_cpp.llama_sampler_accept(self._chain, token)


def sampler_for(model: Model, options: Options, prompt: Sequence[int]) -> Greedy | Chain:
    is_greedy = options.temperature == 0 and options.repeat_penalty == 1 and not options.dry
    return Greedy() if is_greedy else Chain(model, options, prompt)
