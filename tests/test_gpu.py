"""The GPU path. These run where llama.cpp finds a GPU, such as the software one that bench/vulkan-check sets up."""

import os
from pathlib import Path

import numpy as np
import pytest

from llm_ls.core.wire import ModelSpec
from llm_ls.engine import loading, native
from llm_ls.engine.model import Model
from tests.ggufs import MIDDLE, write_random
from tests.test_cli import run
from tests.test_pool import logits_for, new_pool
from tests.test_remote import CODE

KIND = os.environ.get("LLM_LS_TEST_GPU")
pytestmark = pytest.mark.skipif(not (KIND or native.find_gpus(None)), reason="this build of llama.cpp finds no GPU")


@pytest.fixture
def gpu():
    return native.find_gpus(None)[0]


def test_a_real_model_gives_the_cpus_suggestions(connect, granite, gpu):
    on_gpu, on_cpu = (connect({"model": granite, "gpuLayers": layers, "workAhead": False}) for layers in (-1, 0))
    for typed in ("", "return a"):
        assert on_gpu.ghost(marked := f"{CODE}{typed}‸\n") == on_cpu.ghost(marked) != ""
    assert (on_gpu.status()["device"], on_gpu.status()["gpuLayers"]) == (gpu.name, 29)


def test_short_memory_puts_only_some_layers_there(granite, gpu):
    room = native.SPARE_BYTES + Path(granite).stat().st_size // 8
    loaded = loading.open_on_gpus(Path(granite), ModelSpec(None), [native.Gpu(gpu.name, room, room)])
    assert (loaded.device, loaded.gpu_layers) == (gpu.name, 3) and "3 of 29" in loaded.warnings[0]
    assert loaded.speed.token_seconds > 0  # it has been warmed up, and timed


def test_the_pool_gives_the_cpus_logits(tmp_path):
    write_random(path := tmp_path / "m.gguf")
    prompts = [[*range(100), *ending] for ending in ([1], [2, 3], [4])] + [[*range(start, 250)] for start in range(4)]
    pool, reference = new_pool(Model(path, loading.ALL_LAYERS)), new_pool(Model(path))
    for group in (prompts[:3], *([each] for each in prompts[3:]), prompts[:2]):  # they fork, swap out, and come back
        for ours, theirs in zip(logits_for(pool, *group)[0], logits_for(reference, *group)[0], strict=True):
            assert np.corrcoef(ours, theirs)[0, 1] > 0.999


def test_a_cancel_frees_the_model(scripted):
    session = scripted([MIDDLE, "ok"], ["a", "b", "a"], settings={"gpuLayers": -1, "contextTokens": 100_000})
    request, reply = session.client.start("llm/continue", {"prompt": "a", "maxTokens": 10**6, "partialResultToken": 1})
    session.client.wait_for(lambda: session.pieces(1))
    session.client.notify("$/cancelRequest", {"id": request})
    assert reply.exception(60).code == -32800
    assert (session.infill()["text"], session.status()["gpuLayers"]) == ("ok", 2)


def test_the_doctor_decodes_on_it_and_names_it(granite, gpu):
    status, output, _ = run("doctor", "--model", granite, "--gpu-layers", "-1")
    assert status == 0 and f"on {gpu.name}" in output


@pytest.mark.skipif(KIND != "software", reason="only a software device is sure to be slower than the CPU")
def test_a_gpu_that_is_slower_than_the_cpu_is_not_used(connect, granite, monkeypatch):
    monkeypatch.delenv("LLM_LS_TEST_SPEED")
    status = connect({"model": granite}).wait_for_state("ready")
    assert status["device"] == "CPU" and "slower than the CPU" in status["message"]
