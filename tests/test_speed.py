"""Measuring the machine, and what is kept of a row of logits."""

import tracemalloc
from array import array

import numpy as np
import pytest

from llm_ls.core.speed import Speed, SpeedMeter
from llm_ls.core.wire import ModelSpec
from llm_ls.engine import suggest
from llm_ls.engine.context import LlamaContext
from llm_ls.engine.engine import Engine
from tests.ggufs import write_random


@pytest.fixture(autouse=True)
def unpinned(monkeypatch):
    monkeypatch.delenv("LLM_LS_TEST_SPEED")


def test_the_speed_follows_a_lasting_change_but_not_noise_or_one_stall():
    meter = SpeedMeter(start := Speed(0.03, 0.005))
    for factor in (0.9, 1.15) * 20:
        meter.record(1, 0.03 * factor)
        meter.record(64, 64 * 0.005 * factor)
    meter.record(1, 3600)
    meter.record(5, 3600)
    assert meter.speed == start
    for _ in range(100):
        meter.record(1, 0.2)
        meter.record(64, 64 * 0.03)
    assert meter.speed.is_slow and meter.speed == pytest.approx((0.2, 0.03), rel=0.25)


@pytest.mark.parametrize("recurrent", [False, True])
def test_loading_times_a_batch_and_a_token_and_leaves_the_cache_empty(tmp_path, monkeypatch, recurrent):
    def decode(self, entries, real=LlamaContext.decode):
        began, logits = self.seconds, real(self, entries)
        self.seconds = (
            began + (0.02 if len(entries[0].tokens) == 1 else 0.004 * len(entries[0].tokens)) + 9 * (not began)
        )
        return logits

    monkeypatch.setattr(LlamaContext, "decode", decode)  # with a clock on which the first pass is slow
    write_random(path := tmp_path / "m.gguf", recurrent)
    engine = Engine(path, ModelSpec(None, gpu_layers=0))
    assert engine.meter.speed == pytest.approx((0.02, 0.004))
    assert (engine.sizes.alone, engine.context.first_position(0)) == (896, -1)


def test_hundreds_of_rows_of_a_large_vocabulary_are_kept_in_little_memory():
    cache, row = suggest.LogitsCache(), np.random.default_rng(0).normal(0, 3, 152_000).astype(np.float32)
    row[7], row[8] = 25, -20
    tracemalloc.start()
    for number in range(700):
        cache.put(array("i", [number]), row, keeps_whole=number % 10 == 0)
    assert tracemalloc.get_traced_memory()[0] < 20e6
    tracemalloc.stop()
    old, recent = array("i", [0]), array("i", [690])
    assert cache.get(old).argmax() == cache.get(old, array("i", [7, 8])).argmax() == 7
    assert cache.get(old, array("i", [8])) is None  # a word that begins so needs the part that was dropped
    assert cache.get(recent, array("i", [8]))[8] == -20
