"""What the status says of a wait, and of the commands that it advises."""

import shlex
import sys

import pytest

from llm_ls.core.results import ModelStatus
from llm_ls.lsp.status import describe


@pytest.mark.parametrize(
    ("model", "activity"),
    [
        (ModelStatus("downloading", progress=0.999), "downloading 99%"),
        (ModelStatus("downloading", progress=1.0), "preparing"),
        (ModelStatus("loading"), "loading"),
        (ModelStatus("ready"), None),
    ],
)
def test_each_wait_is_named(model, activity):
    assert describe(model).get("activity") == activity


@pytest.mark.skipif(sys.platform == "win32", reason="quotes as a POSIX shell does")
def test_advice_names_the_whole_path_only_of_a_program_that_a_plugin_installed(monkeypatch, tmp_path):
    failed = ModelStatus("failed", error="llm-ls is offline. Run `llm-ls pull`.")
    assert describe(failed)["message"] == failed.error
    private = tmp_path / "my home/llm-ls/server"
    monkeypatch.setattr(sys, "prefix", str(private))
    monkeypatch.setattr(sys, "executable", str(private / "bin/python"))
    before, command, _ = describe(failed)["message"].split("`")
    assert before == "llm-ls is offline. Run "
    assert shlex.split(command) == [str(private / "bin/llm-ls"), "pull"]
