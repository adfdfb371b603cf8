"""Devices and threads. No test here needs a GPU. Those that do are in test_gpu.py."""

import pytest

from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import ModelSpec
from llm_ls.engine import loading, native
from llm_ls.engine.loading import layer_attempts
from llm_ls.engine.native import SPARE_BYTES
from tests.ggufs import write_scripted

GB = 2**30


@pytest.mark.parametrize(
    ("wanted", "free", "attempts"),
    [
        (None, 80 * GB, [28, 21, 14, 7, 0]),
        (None, 4 * GB + SPARE_BYTES, [14, 10, 7, 3, 0]),
        (None, SPARE_BYTES // 2, [0]),
        (None, 0, [28, 21, 14, 7, 0]),  # the driver does not say
        (-1, GB, [28, 21, 14, 7, 0]),
        (2, GB, [2, 1, 0]),
    ],
)
def test_layer_attempts(wanted, free, attempts):
    assert layer_attempts(wanted, 28, 8 * GB, free) == attempts


@pytest.mark.parametrize(
    ("most", "device", "warning"), [(2, "Mock", None), (1, "Mock", "1 of 2"), (0, "CPU", "0 of 2")]
)
def test_a_gpu_that_refuses_gets_fewer_layers(tmp_path, monkeypatch, most, device, warning):
    def open_model(path, gpu_layers=0, real=loading.Model, **options):
        if gpu_layers > most:
            raise LlmLsError("out of memory")
        return real(path, **options)

    write_scripted(path := tmp_path / "m.gguf")
    monkeypatch.setattr(native, "find_gpus", lambda _: [native.Gpu("Mock", 80 * GB, 80 * GB)])
    monkeypatch.setattr(loading, "Model", open_model)
    loaded = loading.load_model(path, ModelSpec(None))
    assert (loaded.device, loaded.gpu_layers) == (device, most)
    assert [warning in text for text in loaded.warnings] == ([True] if warning else [])


def test_status_names_the_device_really_in_use(scripted):
    status = scripted(settings={"gpuLayers": -1}).wait_for_state("ready")
    if gpus := native.find_gpus(-1):
        assert gpus[0].name in status["device"] and status["gpuLayers"] == 2
    else:
        assert (status["device"], status["gpuLayers"]) == ("CPU", 0)
        assert "runs on the CPU" in status["message"]
