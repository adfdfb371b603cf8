"""llm-ls doctor, and what an editor is told about the machine."""

import os
import re

import pytest

from llm_ls.engine.native import find_gpus
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import write_scripted
from tests.systems import write_program
from tests.test_cli import run

needs_a_cpu_build = pytest.mark.skipif(bool(find_gpus(None)), reason="this build uses a GPU")


def doctor(*flags):
    status, out, errors = run("doctor", *flags)
    assert errors == ""
    rows = [re.match(r"(\S+) +(.{12})(.+)", line).groups() for line in out.splitlines()]
    return status, {subject.strip(): f"{verdict} {text}" for verdict, subject, text in rows}


@pytest.fixture
def model(tmp_path):
    write_scripted(path := tmp_path / "m.gguf", ["a", " * b"])
    return path


@pytest.fixture
def broken_build(tmp_path, monkeypatch, no_forks):
    (tmp_path / "llama_cpp.py").write_text("raise RuntimeError('libcudart.so.12: cannot open shared object file')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_a_real_model_passes(granite):
    status, rows = doctor("--model", granite)
    assert status == 0 and rows["FIM family"] == "ok Granite 4" and "CPU" in rows["llama.cpp"]
    assert re.search(r"'return a' got ' \* b' in \d+ ms", rows["completion"])


def test_a_bad_setting_fails_and_the_other_checks_go_on(config_file, model):
    config_file.write_bytes(f"\ufeffmodel = '{model}'\r\ntreads = 2\r\n".encode())
    status, rows = doctor()
    assert status == 1 and rows["config"].endswith("Did you mean threads?") and "' * b'" in rows["completion"]


def test_a_config_file_that_notepad_named(config_file, model):
    config_file.with_name("config.toml.txt").touch()
    assert "Rename it to config.toml" in doctor("--model", model)[1]["config"]


def test_a_missing_model_is_not_downloaded(hub):
    status, rows = doctor("--model", "a/b")
    assert status == 1 and "pull --model a/b`" in rows["model"] and hub.requests == []


def test_a_model_that_is_damaged_or_no_code_model(model):
    write_scripted(model, markers=())
    status, rows = doctor("--model", model)
    assert status == 1 and "no fill-in-the-middle" in rows["FIM family"] and "Try a code model" in rows["completion"]
    model.write_bytes(model.read_bytes()[:-999])
    assert "download it again" in doctor("--model", model)[1]["model"]


def test_a_build_that_does_not_load_is_explained_everywhere(broken_build, model, connect):
    status, rows = doctor("--model", model)
    assert status == 1 and re.search(r"FAIL .*libcudart.* Run `.*llm-ls rebuild`", rows["llama.cpp"])
    with pytest.raises(LspError, match=r"libcudart.*rebuild"):
        connect({"model": str(model)}).infill()


def test_a_namesake_on_path(model, tmp_path, monkeypatch):
    write_program(tmp_path / "llm-ls", ["another program"])
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "Hugging Face" in doctor("--model", model)[1]["PATH"]


@needs_a_cpu_build
def test_an_unused_gpu_is_named_with_the_fix(nvidia, model):
    assert re.match(rf"warn {nvidia} is not used.* `.*llm-ls rebuild` .*CUDA", doctor("--model", model)[1]["device"])
    assert doctor("--model", model, "--gpu-layers", "0")[1]["device"].startswith("ok")


@needs_a_cpu_build
def test_an_editor_hears_of_an_unused_gpu_once(nvidia, model, connect):
    told = []
    for settings in ({"gpuLayers": 0}, {}, {"threads": 1}):
        status = (editor := connect({"model": str(model), **settings})).wait_for_state("ready")
        told.append((sum(nvidia in each for each in editor.shown_messages()), nvidia in status.get("message", "")))
    assert told == [(0, False), (1, True), (0, True)]
