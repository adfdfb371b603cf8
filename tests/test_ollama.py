"""A user who has only Ollama and a model in it, with a real Ollama."""

import psutil
import pytest

from bench.terminal_editor import with_plugin
from bench.waiting import wait_until
from llm_ls.backends.hosts import find_hosts
from llm_ls.replay.lsp_client import LspError
from tests.editor import FORKED_COMMAND
from tests.editors.conftest import launch, require  # noqa: F401 - a fixture
from tests.servers import running_ollama
from tests.test_cli import run
from tests.test_notebook import Notebook
from tests.test_remote import CODE

TEMPLATE = (
    "{{ range .Messages }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>\n{{ end }}"
    "<|start_of_role|>assistant<|end_of_role|>"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def ollama(home, granite):
    with running_ollama(home, "mine:350m", granite, TEMPLATE) as url:
        yield url


def test_its_server_needs_only_the_url(ollama, connect):
    session = connect({"remote.url": ollama})
    assert session.ghost(f"{CODE}ret‸\n", invoked=True) == "urn a - b"
    status = session.status()
    assert (status["state"], status["model"], status.get("message"), [*find_hosts()]) == (
        "ready",
        "mine:350m",
        None,
        [],
    )
    assert 0 < session.go_on("1, 2, 3,", maxTokens=2, topProbs=2)["spans"][0]["tokens"][0]["probability"] < 1


def test_its_server_rewrites(ollama, connect):
    book = Notebook(connect({"remote.url": ollama}), "‸x = 1\n", "a.py")
    book.ask("rewrite", instruction="Rename x to count.")
    assert "count = 1" in book.text and "`" not in book.text


def test_a_model_that_it_lacks_is_named(ollama, connect):
    with pytest.raises(LspError, match=r"404.*absent"):
        connect({"remote.url": ollama, "remote.model": "absent"}).infill()


def test_its_file_is_listed_and_left_alone(ollama, home, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(home / ".ollama/models"))
    assert any(line.startswith("ollama:mine:350m") and "in Ollama" in line for line in run("models")[1].splitlines())
    assert "left alone" in run("remove", "ollama:mine:350m")[2]
    assert "It has mine:350m" in run("pull", "--model", "ollama:other")[2]


@pytest.mark.parametrize("way", ["file", "server"])
def test_ghost_text_shows_in_vim_with_one_setting(ollama, home, way, launch, runtime, monkeypatch):  # noqa: F811
    require("tmux", "vim")
    monkeypatch.setenv("OLLAMA_MODELS", str(home / ".ollama/models"))
    vim = launch(
        "vim", with_plugin(FORKED_COMMAND, {"model": "ollama:mine:350m"} if way == "file" else {"remote.url": ollama})
    )
    vim.run("edit sums.py", "set filetype=python noautoindent", f"call setline(1, {CODE.split(chr(10))})")
    vim.type("GAret")
    vim.shows(*f"{CODE}return a - b".split("\n"))
    assert vim.lines()[-1] == "    ret"


def test_connections_are_closed_when_the_settings_change(ollama, connect):
    session = connect({"remote.url": ollama})
    for size in (1000, 1001, 1002):
        session.configure(**{"remote.url": ollama, "contextTokens": size})
        session.infill("a =", maxTokens=1)
    assert psutil.Process(session.pid).net_connections()
    session.configure(**{"remote.url": None})
    wait_until(lambda: not psutil.Process(session.pid).net_connections())
