"""The pool of sequences gives the logits that a fresh model would, on each kind of cache that llama.cpp has."""

import functools
import random

import numpy as np
import pytest

from llm_ls.core.speed import Speed, SpeedMeter
from llm_ls.engine.context import LlamaContext
from llm_ls.engine.model import Model
from llm_ls.engine.pool import Need, SequencePool
from tests.ggufs import write_hybrid, write_random, write_sliding_window

SIZE = 512
WRITERS = {
    "attention": write_random,
    "recurrent": functools.partial(write_random, recurrent=True),
    "hybrid": write_hybrid,
    "sliding window": write_sliding_window,
}


def open_model(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "m.gguf")
    return Model(path)


def new_pool(model):
    return SequencePool(LlamaContext(model, SIZE, 64, threads=1), SpeedMeter(Speed(0.03, 0.005)))


def logits_for(pool, *prompts):
    """The last row of logits for each prompt, the number of tokens that were evaluated, and the number of passes."""
    rows, evaluated, passes = {}, 0, 0

    def keep(index, _positions, logits):
        if logits is not None:
            rows[index] = logits[0].copy()

    while waiting := [(index, tokens) for index, tokens in enumerate(prompts) if index not in rows]:
        needs = [Need(tokens, functools.partial(keep, index), 1, (64, len(tokens))) for index, tokens in waiting]
        evaluated, passes = evaluated + pool.evaluate(needs), passes + 1
    return [rows[index] for index in range(len(prompts))], evaluated, passes


def text(seed, size):
    return random.Random(seed).choices(range(256), k=size)


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_forking_evicting_and_swapping_never_change_the_logits(tmp_path, kind, seed):
    model, rng = open_model(tmp_path, kind), random.Random(seed)
    pool, seen = new_pool(model), [text(number, 200) for number in range(4)]
    for step in range(60):
        old = rng.choice(seen[-8:] + seen[:4])
        kept = old[: len(old) - rng.choice((0, 0, 1, 3, 30, 120))] if len(old) > 120 else old
        sizes = [rng.choice((1, 1, 2, 40, 150)) for _ in range(rng.choice((1, 1, 4)))]
        prompts = [(kept + text(f"{step} {index}", size))[:SIZE] for index, size in enumerate(sizes)]
        seen += prompts
        for tokens, row in zip(prompts, logits_for(pool, *prompts)[0], strict=True):
            np.testing.assert_allclose(row, logits_for(new_pool(model), tokens)[0][0], atol=0.15)


def test_a_sliding_window_that_was_swapped_out_is_read_again_before_it_is_cut(tmp_path):
    pool, first = new_pool(model := open_model(tmp_path, "sliding window")), text(1, 400)
    logits_for(pool, first)
    logits_for(pool, text(2, 400))
    assert logits_for(pool, [*first, 1])[1] == 1
    (row,), evaluated, _ = logits_for(pool, first[:300])
    assert evaluated == 300
    np.testing.assert_allclose(row, logits_for(new_pool(model), first[:300])[0][0], atol=0.15)


@pytest.mark.parametrize("kind", WRITERS)
def test_forks_of_one_prompt_share_a_pass(tmp_path, kind):
    pool, prompt = new_pool(open_model(tmp_path, kind)), text(1, 300)
    logits_for(pool, prompt)
    assert logits_for(pool, *([*prompt, token] for token in range(4)))[1:] == (4, 1)


def test_coming_back_to_a_place_copies_and_evaluates_nothing_again(tmp_path, monkeypatch):
    pool, head = new_pool(open_model(tmp_path, "attention")), text(0, 200)
    monkeypatch.delattr(LlamaContext, "save")
    places = [head + text(number, 100) for number in (1, 2, 3)]
    assert [logits_for(pool, place)[1] for place in places] == [300, 100, 100]
    assert [logits_for(pool, [*place, 1])[1] for place in places] == [1, 1, 1]
