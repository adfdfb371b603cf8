"""Measuring the machine, and what is kept of a row of logits."""

import platform
import tracemalloc
from array import array

import numpy as np
import pytest

from llm_ls.core.speed import Speed, SpeedMeter
from llm_ls.core.wire import ModelSpec
from llm_ls.engine import suggest
from llm_ls.engine.context import LlamaContext
from llm_ls.engine.engine import Engine
from llm_ls.engine.loading import performance_cores
from llm_ls.models.obtain import default_model, note_gpu_speed, obtain
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, hub_model, model_folder
from tests.ggufs import write_random
from tests.systems import needs_shell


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


def test_a_gpu_that_was_slow_gets_the_smaller_default(hub):
    model_folder().mkdir(parents=True)
    note_gpu_speed(is_slow=True)
    assert default_model(has_gpu=True) == CPU_DEFAULT
    (larger := hub_model(GPU_DEFAULT)).folder.mkdir(parents=True)
    (larger.folder / larger.file).write_bytes(b"GGUF")
    assert obtain(None, True, lambda *_: None).name == GPU_DEFAULT  # since the smaller cannot be downloaded
    note_gpu_speed(is_slow=False)
    assert default_model(has_gpu=True) == GPU_DEFAULT


def test_only_performance_cores_count(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    assert performance_cores(tmp_path) is None
    (tmp_path / "cpu_core").mkdir()
    (tmp_path / "cpu_core/cpus").write_text("0-3,8\n")
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3", "4", "5", "6", "7", "8"]):
        (topology := tmp_path / f"system/cpu/cpu{cpu}/topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(f"{siblings}\n")
    assert performance_cores(tmp_path) == 3


@needs_shell
def test_a_mac_is_asked_for_its_performance_cores(tmp_path, monkeypatch):
    (tool := tmp_path / "sysctl").write_text('#!/bin/sh\n[ "$2" = hw.perflevel0.physicalcpu ] && echo 6\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert performance_cores() == 6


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
