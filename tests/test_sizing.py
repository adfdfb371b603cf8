"""Which default model a machine gets, when that is downloaded, and which of its files is loaded."""

import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from llm_ls.core.speed import Gauged, Speed
from llm_ls.core.wire import module_command
from llm_ls.models.catalogue import remove
from llm_ls.models.four_bit import file_for_device
from llm_ls.models.obtain import LocalModel, obtain
from llm_ls.models.sizing import default_model, largest_that_suits, size_note
from llm_ls.models.sources import (
    CPU_DEFAULT,
    GPU_DEFAULT,
    GRANITE,
    LARGE_DEFAULT,
    PRESETS,
    SIZES,
    built_path,
    four_bit_path,
    hub_model,
    model_folder,
)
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


def test_a_preset_gets_a_four_bit_copy_on_a_cpu_and_its_own_file_stays(hub):
    model_folder().mkdir(parents=True)
    built_path(GRANITE).write_bytes(b"GGUF")
    os.truncate(built_path(GRANITE), SIZES[GRANITE])
    stored = LocalModel(GRANITE, built_path(GRANITE))
    assert file_for_device(stored, 0, lambda *_: None) == stored.path  # no copy can be made of a damaged file
    assert [each.suffix for each in four_bit_path(GRANITE).parent.iterdir() if each.suffix != ".lock"] == []
    four_bit_path(GRANITE).touch()
    assert file_for_device(stored, 0, lambda *_: None) == four_bit_path(GRANITE)
    assert file_for_device(stored, 400_000_000, lambda *_: None) == four_bit_path(GRANITE)
    assert file_for_device(stored, 8 * GB, lambda *_: None) == stored.path
    assert file_for_device(LocalModel(str(stored.path), stored.path), 0, lambda *_: None) == stored.path
    remove(GRANITE)
    assert not four_bit_path(GRANITE).exists()


def test_granite_in_four_bits_is_about_half_the_size_and_still_writes_code(connect, granite):
    session = connect({"model": GRANITE, "gpuLayers": 0})
    assert session.ghost("def is_even(number):\n    return number % 2 ‸\n", invoked=True) == "== 0"
    assert four_bit_path(GRANITE).stat().st_size < 0.6 * Path(granite).stat().st_size
