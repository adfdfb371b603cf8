"""Listing, choosing and removing models."""

from types import SimpleNamespace

import pytest

from llm_ls.core.config import read_config
from llm_ls.models import catalogue
from llm_ls.models.sources import (
    CPU_DEFAULT,
    GPU_DEFAULT,
    GRANITE,
    PRESETS,
    PROSE_DEFAULT,
    built_path,
    hub_model,
    model_folder,
)
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import MIDDLE, write_scripted
from tests.test_cli import run

GB = 10**9


def put(name, size=2_000_000):
    (path := model_folder() / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    return path


@pytest.mark.parametrize(
    ("size", "gpu", "verdict"),
    [
        (1, 0, "fits"),
        (8, 0, "fits, but slow on a CPU"),
        (8, 11, "fits the GPU"),
        (8, 3, "slow: only partly on the GPU"),
        (12, 3, "too large for this machine"),
        (20, 23, "fits the GPU"),
    ],
)
def test_what_fits_in_16_gb(monkeypatch, size, gpu, verdict):
    monkeypatch.setattr(catalogue.psutil, "virtual_memory", lambda: SimpleNamespace(total=16 * GB))
    assert catalogue.fit(size * GB, gpu * GB) == verdict


def test_models_are_listed_and_removed(hub):
    other = put("a/b/other.gguf")
    for name in ("a/b/m-00001-of-00002.gguf", "a/b/m-00002-of-00002.gguf", PRESETS[CPU_DEFAULT].replace(":", "/")):
        put(name)
    rows = dict(line.split(None, 1) for line in run("models")[1].split("\n\n")[0].splitlines())
    downloaded = {name: detail.split(",")[0] for name, detail in rows.items() if "downloaded" in detail}
    assert downloaded == {CPU_DEFAULT: "2 MB", "a/b:m-00001-of-00002.gguf": "4 MB", "a/b:other.gguf": "2 MB"}
    assert rows["qwen2.5-coder-7b"].startswith("8.1 GB")

    assert "Name one of" in run("remove", "a/b")[2] and "not downloaded" in run("remove", "a/b:oth")[2]
    put(PRESETS[GPU_DEFAULT].replace(":", "/") + ".0123.partial")
    put(built_path(GRANITE))
    kept = put(built_path(f"{GRANITE}-chat"))
    for name, size in {"a/b:m-00001-of-00002.gguf": 4, CPU_DEFAULT: 2, GPU_DEFAULT: 2, GRANITE: 2}.items():
        assert run("remove", name) == (0, f"Removed {name} ({size} MB).\n", "")
    assert {path for path in model_folder().rglob("*") if path.is_file()} == {other, kept}
    assert run("remove", "a/b")[0] == 0 and not other.exists() and hub.requests == []


@pytest.mark.parametrize("name", ["mine.gguf", "../mine.gguf", "a/b:../../../../../mine.gguf", "a/b", GRANITE, "*/*"])
def test_only_a_download_is_removed(hub, tmp_path, name):
    (mine := tmp_path / "mine.gguf").touch()
    status, _, errors = run("remove", name, cwd=tmp_path)
    assert status == 1 and "llm-ls models" in errors and mine.exists()


def test_a_built_model_that_no_preset_names_is_listed_loaded_by_path_and_removed(hub, runtime):
    write_scripted(path := put("tiny-1.gguf"), ["=", " 7"])
    put("tiny-chat-1.gguf")
    put("tiny-chat-1.gguf.lock", size=0)
    status, _, errors = run("continue", "--model", "tiny", typed=b"a =")
    assert status == 1 and "tiny does not exist" in errors and GRANITE in errors
    assert str(path) in run("models")[1]
    assert run("continue", "--model", path, typed=b"a =")[1] == " 7"
    assert run("remove", path)[0] == run("remove", "tiny-chat")[0] == 0
    assert list(model_folder().iterdir()) == [] == hub.requests


def test_a_chosen_model_is_fetched_used_and_saved(hub, config_file, connect, tmp_path):
    write_scripted(model := tmp_path / "m.gguf", [MIDDLE, "chosen"])
    hub.files[PRESETS[GPU_DEFAULT]] = model.read_bytes()
    editor = connect({"gpuLayers": 0})

    def current():
        return [each for each in editor.client.request("llm/models")["models"] if each["current"]]

    assert current() == [{"name": CPU_DEFAULT, "detail": "531 MB, fits", "current": True}] and hub.requests == []
    assert str(config_file) in editor.client.request("llm/useModel", {"name": GPU_DEFAULT})["message"]
    assert editor.infill()["text"] == connect().infill()["text"] == "chosen"
    assert current()[0]["name"] == GPU_DEFAULT
    for name, cause in {"qwen": "does not exist", __file__: "not a GGUF", "tpyo/nothing": "llm-ls pull"}.items():
        with pytest.raises(LspError, match=cause):
            editor.client.request("llm/useModel", {"name": name})
    assert read_config().values == {"model": GPU_DEFAULT}


def test_choosing_says_when_the_editors_setting_will_win(scripted, config_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scripted(other := tmp_path / "other.gguf", [MIDDLE, "other"])
    editor = scripted([MIDDLE, "first"])
    assert "for now" in editor.client.request("llm/useModel", {"name": other.name})["message"]
    assert editor.infill()["text"] == "other" and read_config().values == {"model": str(other)}


def test_choosing_leaves_the_notebook_its_prose_model(hub, config_file, connect):
    put((prose := hub_model(PROSE_DEFAULT)).folder / prose.file)
    connect().client.request("llm/useModel", {"name": CPU_DEFAULT})
    assert read_config().values == {"model": CPU_DEFAULT, "notebook.model": PROSE_DEFAULT}
