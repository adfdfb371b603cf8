"""Models that other programs have downloaded."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from llm_ls.models.sources import CPU_DEFAULT, PRESETS, locate
from llm_ls.models.stores import OLLAMA_WEIGHTS, ollama_models
from tests.ggufs import MIDDLE, STARCODER2, write_scripted
from tests.test_cli import run


def model_at(path, text="found"):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_scripted(path, [MIDDLE, text])
    return path


def in_ollama(name, tag):
    folder = Path.home() / ".ollama/models"
    (manifest := folder / "manifests/registry.ollama.ai/library" / name / tag).parent.mkdir(parents=True)
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{len(name)}"}
    manifest.write_text(json.dumps({"layers": [layer]}))
    manifest.with_name("cloud").write_text(json.dumps({"layers": None}))
    return model_at(folder / f"blobs/sha256-{len(name)}")


def in_hub_cache(tmp_path, name):
    repo, file = name.split(":")
    return model_at(tmp_path / f"hf/hub/models--{repo.replace('/', '--')}/snapshots/abc" / file)


@pytest.mark.parametrize("place", ["Ollama", "the Hugging Face cache", "LM Studio"])
def test_a_default_that_is_already_there_is_not_downloaded(hub, tmp_path, connect, place):
    if place == "Ollama":
        path = in_ollama("qwen2.5-coder", "0.5b-base")
    elif place == "LM Studio":
        path = model_at(Path.home() / ".lmstudio/models" / PRESETS[CPU_DEFAULT].replace(":", "/"))
    else:
        path = in_hub_cache(tmp_path, PRESETS[CPU_DEFAULT])
    session = connect({"gpuLayers": 0})
    assert session.infill()["text"] == "found"
    (current,) = (each for each in session.client.request("llm/models", {})["models"] if each["current"])
    assert f"in {place}" in current["detail"]
    assert "left alone" in run("remove", current["name"])[2] and path.exists() and hub.requests == []


def test_a_tag_chooses_the_quantisation(hub, tmp_path):
    paths = {tag: in_hub_cache(tmp_path, f"a/b:m-{tag}.gguf") for tag in ("Q4_0", "IQ4_0", "Q8_0")}
    assert [locate(name) for name in ("a/b:q4_0", "hf.co/a/b:Q8_0", "a/b:Q5_0")] == [paths["Q4_0"], paths["Q8_0"], None]


def test_a_file_that_only_ollama_can_read_is_explained(hub, connect):
    path = in_ollama("own", "latest")
    path.write_bytes(path.read_bytes().replace(b"llama", b"ollam"))
    assert "remote.url" in connect({"model": "ollama:own"}).wait_for_state("failed")["message"]


def test_a_local_models_family_can_be_overridden(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", markers=(*STARCODER2, "<filename>", "<repo_name>"))
    usual, mellum = (
        run("tokenize", "--model", path, "--suffix", "S", "P", *flags)[1] for flags in ([], ["--family", "mellum"])
    )
    assert usual.index("<fim_prefix>") < usual.index("<fim_suffix>")
    assert mellum.index("<fim_suffix>") < mellum.index("<fim_prefix>")


def write_manifest(name, manifest):
    (path := Path.home() / ".ollama/models" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(manifest))
    return path


def manifest_of(blob):
    write_manifest(f"blobs/sha256-{blob}", "weights")
    return {"layers": [{"mediaType": OLLAMA_WEIGHTS, "digest": f"sha256:{blob}"}]}


def test_ollamas_second_layout_is_read(hub):
    in_ollama("listed", "latest")
    in_ollama("old", "1b")
    write_manifest("blobs/sha256-child", manifest_of("converted"))
    for_mlx = {"runner": "mlx", "layers": [{"mediaType": "application/vnd.ollama.image.tensor", "digest": "sha256:t"}]}
    for_ggml = {"runner": "ggml", **manifest_of("original")}
    entries = {
        "ollama.com/library/listed/latest": [for_mlx, for_ggml, {"runner": "llamacpp", "digest": "sha256:child"}],
        "ollama.com/me/half-pulled/1b": [{"runner": "llamacpp", "digest": "sha256:absent"}, for_ggml],
        "ollama.com/library/apple/1b": [for_mlx],
    }
    for name, manifests in entries.items():
        write_manifest(f"manifests-v2/{name}", {"manifests": manifests})
    write_manifest("manifests-v2/box%3A5000/team/plain/1b", manifest_of("plain"))
    assert {name: path.name for name, path in ollama_models().items()} == {
        "listed:latest": "sha256-converted",
        "me/half-pulled:1b": "sha256-original",
        "box:5000/team/plain:1b": "sha256-plain",
        "old:1b": "sha256-3",
    }


KEYS = st.sampled_from(["manifests", "layers", "digest", "mediaType", "runner"])
LEAVES = st.none() | st.integers() | st.text(max_size=3) | st.just(OLLAMA_WEIGHTS)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.recursive(LEAVES, lambda each: st.lists(each) | st.dictionaries(KEYS, each), max_leaves=10))
def test_a_damaged_manifest_hides_no_other_model(hub, manifest):
    write_manifest("manifests-v2/ollama.com/library/damaged/1b", manifest)
    write_manifest("manifests-v2/ollama.com/library/whole/1b", manifest_of("whole"))
    assert [*ollama_models()] == ["whole:1b"]
