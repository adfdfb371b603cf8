"""Naming, downloading and falling back, against a hub on loopback."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import gguf
import llama_cpp
import psutil
import pytest

from bench.waiting import wait_until
from llm_ls.engine.model import Model
from llm_ls.models.convert import GRANITE_CHECKPOINT
from llm_ls.models.sources import (
    CPU_DEFAULT,
    GRANITE,
    PRESETS,
    PROSE_DEFAULT,
    HubModel,
    built_path,
    choose_file,
    hub_model,
    model_folder,
)
from llm_ls.replay.lsp_client import LspError
from tests.checkpoints import small_granite
from tests.editor import FORKED_COMMAND
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import needs_shell
from tests.test_notebook import Notebook
from tests.test_server import has_ended

CHUNK = 10 * 2**20  # huggingface_hub writes a download in pieces of this size


@pytest.fixture
def model(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", [MIDDLE, "ok"])
    return path.read_bytes()


def pull(*flags):
    return subprocess.run([*FORKED_COMMAND, "pull", "--gpu-layers", "0", *flags], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qwen2.5-coder-7b", HubModel("ggml-org/Qwen2.5-Coder-7B-Q8_0-GGUF", "qwen2.5-coder-7b-q8_0.gguf")),
        ("a/b", HubModel("a/b", None)),
        ("a/b:sub/c.gguf", HubModel("a/b", "sub/c.gguf")),
        *((path, None) for path in ["models/m.gguf", "./a/b", "/a/b", "~/m", r"C:\m.gguf", "a/b:../../c.gguf", "../b"]),
    ],
)
def test_hub_names_and_paths_are_told_apart(name, expected):
    assert hub_model(name) == expected


def test_choosing_a_file():
    assert choose_file(["README.md", "m-f16.gguf", "mmproj-q8_0.gguf"]) == "m-f16.gguf"
    drafts = [f"{kind}-m-Q8_0.gguf" for kind in ("mtp", "dflash", "eagle3", "dspark")]
    assert choose_file([*drafts, "m-Q4_0.gguf"]) == "m-Q4_0.gguf" and choose_file(drafts, "Q8_0") is None
    assert choose_file(["m.Q4_K_M.gguf", "m.Q8_0.gguf"]) == "m.Q8_0.gguf"
    assert choose_file(["m-00002-of-00002.gguf", "m-00001-of-00002.gguf"]) == "m-00001-of-00002.gguf"
    assert choose_file(["a.gguf", "b.gguf"]) is None


@pytest.mark.parametrize("name", ["a/b", "a/b:m.gguf"])
def test_a_pulled_model_starts_with_no_network_call(hub, model, connect, name):
    hub.files["a/b:m.gguf"] = model
    result = pull("--model", name)
    assert (result.returncode, result.stdout) == (0, f"{model_folder() / 'a/b/m.gguf'}\n")
    assert "100%" in result.stderr
    hub.requests.clear()
    assert connect({"model": name}).infill()["text"] == "ok"
    assert hub.requests == []


def test_every_part_of_a_split_model_is_fetched(hub, model):
    hub.files = {f"a/b:m-0000{part}-of-00002.gguf": model for part in (1, 2)}
    assert pull("--model", "a/b").stdout.endswith("m-00001-of-00002.gguf\n")
    assert len(list(model_folder().rglob("*.gguf"))) == 2


def test_an_ambiguous_repository_lists_its_files(hub, model):
    hub.files = {"a/b:x.gguf": model, "a/b:y.gguf": model}
    assert "a/b:FILE, from x.gguf, y.gguf" in pull("--model", "a/b").stderr


def test_a_download_reports_progress_ends_with_the_editor_and_resumes(hub, model, connect, no_forks):
    hub.files["a/b:m.gguf"], hub.stalls_at = model + bytes(2 * CHUNK), CHUNK + 2**20
    session = connect({"model": "a/b:m.gguf"}, capabilities={"window": {"workDoneProgress": True}})
    session.edit("x")
    session.client.wait_for(lambda: any(p["value"].get("percentage") for p in session.client.received("$/progress")))
    assert 0.4 < session.status()["progress"] < 0.5
    assert session.ghost("‸") == ""
    assert "downloading" in session.last()["reason"]
    wait_until(lambda: sum(path.stat().st_size for path in model_folder().rglob("*.partial")) == CHUNK)
    processes = psutil.Process(session.pid).children(recursive=True)
    session.close()
    wait_until(lambda: all(map(has_ended, processes)))
    assert list(model_folder().rglob("*.gguf")) == []

    hub.stalls_at = None
    assert connect({"model": "a/b:m.gguf"}).ghost("‸", invoked=True) == "ok"
    assert hub.requests[-1] == ("GET", "/a/b/resolve/main/m.gguf", f"bytes={CHUNK}-")


def test_two_downloads_at_once_fetch_the_file_once(hub, model):
    hub.files["a/b:m.gguf"], hub.stalls_at = model, 100
    with ThreadPoolExecutor() as pool:
        pulls = [pool.submit(pull, "--model", "a/b:m.gguf") for _ in range(2)]
        wait_until(lambda: [request[0] for request in hub.requests].count("HEAD") == 2)
        hub.released.set()
    assert [each.result().returncode for each in pulls] == [0, 0]
    assert hub.requests.count(("GET", "/a/b/resolve/main/m.gguf", None)) == 1


@needs_shell
def test_a_full_disk_is_named_and_the_next_try_works(hub, model, no_forks):
    hub.files["a/b:m.gguf"] = model
    full = ["bash", "-c", 'ulimit -f 100; exec "$@"', "-", *FORKED_COMMAND, "pull", "--model", "a/b:m.gguf"]
    result = subprocess.run(full, capture_output=True, text=True)
    assert result.returncode == 1
    assert "has room" in result.stderr
    assert Path(pull("--model", "a/b:m.gguf").stdout.strip()).read_bytes() == model


def test_a_cut_connection_never_leaves_half_a_model(hub, model):
    hub.files["a/b:m.gguf"], hub.cuts = model, 1
    results = [pull("--model", "a/b:m.gguf") for _ in range(2)]
    assert hub.cuts == 0
    assert "Traceback" not in results[0].stderr
    assert Path(results[1].stdout.strip()).read_bytes() == model


def test_a_rate_limit_is_waited_out(hub, model):
    hub.files["a/b:m.gguf"], hub.rate_limits = model, 2
    assert Path(pull("--model", "a/b:m.gguf").stdout.strip()).read_bytes() == model
    assert hub.rate_limits == 0


def test_a_damaged_download_is_never_used(hub, model):
    hub.files["a/b:m.gguf"], hub.corrupts = model, True
    result = pull("--model", "a/b:m.gguf")
    assert result.returncode == 1 and "arrived damaged" in result.stderr
    hub.corrupts = False
    assert pull("--model", "a/b:m.gguf").returncode == 0


def test_an_unreachable_hub_is_named(hub, monkeypatch):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{unlistening.getsockname()[1]}")
        result = pull()
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert CPU_DEFAULT in line and "Check the network" in line


def test_a_refused_default_falls_back_until_pull_gets_it(hub, model, connect):
    model_folder().mkdir(parents=True)
    built_path(GRANITE).write_bytes(model)
    for asks_the_hub in (True, False):
        hub.requests.clear()
        status = connect({"gpuLayers": 0}).wait_for_state("ready")
        assert status["model"] == GRANITE
        assert "403" in status["message"] and "llm-ls pull" in status["message"]
        assert bool(hub.requests) == asks_the_hub

    with pytest.raises(LspError, match="403"):
        connect({"model": CPU_DEFAULT}).infill()  # named, so it never falls back

    hub.files[PRESETS[CPU_DEFAULT]] = model
    assert pull().stdout.endswith("qwen2.5-coder-0.5b-q8_0.gguf\n")
    status = connect({"gpuLayers": 0}).wait_for_state("ready")
    assert status["model"] == CPU_DEFAULT and "message" not in status


def test_the_prose_model_is_offered_once_and_fetched_only_on_a_yes(hub, tmp_path, connect):
    for preset, answer in ((CPU_DEFAULT, "code"), (PROSE_DEFAULT, "prose")):
        write_scripted(path := tmp_path / "m.gguf", ["$", answer])
        hub.files[PRESETS[preset]] = path.read_bytes()
    book = Notebook(connect({"gpuLayers": 0}), "$‸")
    assert book.ask("run")["offer"] == {"model": PROSE_DEFAULT, "size": "1.1 GB"}
    assert "offer" not in book.ask("run", 0)
    assert book.session.go_on("$")["text"] == "code"
    assert "Qwen3" not in str(hub.requests)
    book.ask("fetch")
    assert book.session.go_on("$")["text"] == connect({"gpuLayers": 0}).go_on("$")["text"] == "prose"


def test_granite_is_built_and_its_download_is_deleted(hub):
    hub.files = {f"{GRANITE_CHECKPOINT.repo}:{name}": content for name, content in small_granite().items()}
    result = pull("--model", GRANITE)
    assert result.stdout == f"{built_path(GRANITE)}\n", result.stderr
    assert {path.name for path in model_folder().iterdir() if path.suffix != ".lock"} == {built_path(GRANITE).name}
    names = {tensor.name for tensor in gguf.GGUFReader(built_path(GRANITE)).tensors}
    assert names == {"token_embd.weight", "blk.0.ffn_gate.weight", "blk.0.ffn_up.weight"}


def test_granite_from_the_real_hub_has_all_its_weights(granite):
    with closing(Model(Path(granite))) as model:
        assert llama_cpp.llama_model_n_params(model.handle) == 352_379_904
