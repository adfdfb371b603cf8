"""Which default model a machine gets, and when that is downloaded."""

import subprocess

import msgspec
import pytest

from llm_ls.core.speed import Gauged, Speed
from llm_ls.core.wire import module_command
from llm_ls.models.obtain import obtain
from llm_ls.models.sizing import default_model, largest_that_suits, size_note
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, LARGE_DEFAULT, PRESETS, hub_model
from tests.ggufs import write_scripted
from tests.test_models import pull

GB = 10**9


@pytest.mark.parametrize(
    ("token_ms", "prompt_ms", "gpu_gb", "memory_gb", "size"),
    [
        (32, 12, 0, 64, CPU_DEFAULT),
        (15, 2, 0, 16, GPU_DEFAULT),
        (15, 2, 0, 4, CPU_DEFAULT),
        (3, 0.1, 7.8, 16, LARGE_DEFAULT),
        (3, 0.1, 3.5, 16, GPU_DEFAULT),
        (15, 1, 20, 32, GPU_DEFAULT),
        (60, 3, 20, 32, CPU_DEFAULT),
    ],
)
def test_the_size_follows_the_speed_for_a_billion_parameters_and_the_memory(
    token_ms, prompt_ms, gpu_gb, memory_gb, size
):
    gauged = Gauged(Speed(token_ms / 1000, prompt_ms / 1000), GB, int(gpu_gb * GB), was_busy=False)
    assert largest_that_suits(gauged, memory_gb * GB) == size


def test_the_gauge_runs_a_model():
    printed = subprocess.check_output([*module_command("llm_ls.engine.gauge"), "cpu"])
    gauged = msgspec.json.decode(printed, type=Gauged)
    assert min(gauged.speed) > 0 and gauged.parameters > 2e8 and not gauged.gpu_bytes


@pytest.fixture
def fast_machine(hub, tmp_path):
    """The hub has the two smaller defaults. Returns a function that puts one on the disk."""
    write_scripted(path := tmp_path / "m.gguf", ["a", "b"])
    hub.files = {PRESETS[name]: path.read_bytes() for name in (CPU_DEFAULT, GPU_DEFAULT)}
    size_note(False).parent.mkdir(parents=True)
    size_note(False).write_text(GPU_DEFAULT)

    def store(name):
        stored = hub_model(name)
        stored.folder.mkdir(parents=True)
        (stored.folder / stored.file).write_bytes(path.read_bytes())

    return store


def test_a_new_user_gets_the_size_that_suits(fast_machine, connect):
    assert connect({"gpuLayers": 0}).wait_for_state("ready")["model"] == GPU_DEFAULT


def test_a_user_with_a_working_model_is_told_once_and_pull_gets_the_larger(fast_machine, hub, connect):
    fast_machine(CPU_DEFAULT)
    for told in (1, 0):
        session = connect({"gpuLayers": 0})
        assert session.wait_for_state("ready")["model"] == CPU_DEFAULT
        assert len([each for each in session.shown_messages() if "llm-ls pull" in each and "GB" in each]) == told
    assert hub.requests == []
    assert pull("--gpu-layers", "0").returncode == 0
    status = connect({"gpuLayers": 0}).wait_for_state("ready")
    assert status["model"] == GPU_DEFAULT and "message" not in status


def test_a_slow_machine_keeps_its_larger_model_if_the_smaller_cannot_be_had(fast_machine, hub):
    fast_machine(GPU_DEFAULT)
    size_note(False).write_text(CPU_DEFAULT)
    hub.files = {}
    assert obtain(None, False, lambda *_: None).name == GPU_DEFAULT


def test_a_damaged_note_counts_as_none(fast_machine):
    size_note(False).write_bytes(b"\xff../other")
    assert default_model(has_gpu=False) == CPU_DEFAULT
