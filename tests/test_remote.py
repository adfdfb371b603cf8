"""remote.url, against a real llama-server, and against a mock with vLLM's shapes for the faults."""

import asyncio
import json
import re
import urllib.request
from contextlib import suppress

import pytest

from bench.waiting import wait_until
from llm_ls.backends.hosts import find_hosts
from llm_ls.backends.remote import connection
from llm_ls.backends.remote.backend import RemoteBackend
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import FimPrompt, Infill
from llm_ls.core.settings import Settings
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import MIDDLE, write_scripted
from tests.servers import KEY, running_llama_server

CODE = "def add(a, b):\n    return a + b\n\n\ndef subtract(a, b):\n    "


@pytest.fixture(scope="module")
def llama_server(granite):
    with running_llama_server(granite) as url:
        yield url


@pytest.fixture
def real(llama_server, connect, config_file):
    config_file.with_name("api-key").write_bytes(f"\ufeff{KEY}\r\n".encode())
    return connect({"remote.url": f"{llama_server}/v1/", "workAhead": False})


def test_suggestions_are_healed_and_need_no_local_model(real):
    assert real.ghost(f"{CODE}ret‸\n") == "urn a - b"
    assert real.ghost(f"{CODE}zq‸\n") == ""
    assert (real.status()["state"], real.status()["hostPid"], list(find_hosts())) == ("ready", None, [])


def test_the_servers_prefix_cache_works_for_us(real, llama_server):
    def evaluated():
        request = urllib.request.Request(f"{llama_server}/metrics", headers={"Authorization": f"Bearer {KEY}"})
        with urllib.request.urlopen(request) as reply:
            return int(re.search(rb"(?m)^llamacpp:prompt_tokens_total (\d+)", reply.read())[1])

    counts = []
    for typed in ("x = ", "x = (", "x = (b, "):
        real.ghost(f"{CODE * 3}{typed}‸\n{CODE * 3}")
        counts.append(evaluated())
    assert real.last()["usage"]["promptTokens"] > 100
    assert counts[2] - counts[1] < 8


def test_prompts_and_text_equal_the_local_ones(real, connect, granite):
    local = connect({"model": granite})
    plain, marked = {"prompt": "é 猫 one two"}, {"prompt": "a <|fim_middle|> b <|im_start|>"}
    assert real.client.request("llm/tokenize", plain) == local.client.request("llm/tokenize", plain)
    assert min(real.client.request("llm/tokenize", marked)["ids"]) > 16  # the control tokens
    remote = real.infill(CODE.rstrip(), "\n", stop=[" - "], topProbs=3, partialResultToken="t")
    assert (remote["text"], remote["finishReason"]) == (local.infill(CODE.rstrip(), "\n", stop=[" - "])["text"], "stop")
    assert "".join(real.pieces("t")) == "".join(span["text"] for span in remote["spans"]) == remote["text"]
    assert len(remote["spans"][0]["tokens"][0]["alternatives"]) == 3
    with pytest.raises(LspError, match="can only"):
        real.go_on([1, 2])
    chat = {"messages": [{"role": "user", "content": "What is the capital of France?"}], "maxTokens": 12}
    assert "Paris" in real.go_on(**chat)["text"]


def test_a_wrong_key_or_family_is_named(llama_server, real, connect, monkeypatch):
    real.configure(**{"remote.family": "codestral"})
    with pytest.raises(LspError, match=r"remote\.family"):
        real.infill()
    monkeypatch.setenv(connection.KEY_VARIABLE, "wrong")
    with pytest.raises(LspError, match=r"401.*API key"):
        connect({"remote.url": llama_server}).infill()


def test_vllms_shapes_and_nothing_is_sent_unasked(mock, connect):
    session = connect({"remote": {"url": mock.url}, "contextTokens": 256})
    assert (session.status()["state"], mock.requests) == ("idle", [])
    session.edit("private")
    session.wait_for_state("ready")
    assert "private" not in str(mock.requests)
    assert session.ghost("line\n" * 500 + "a =‸") == " ok"
    body = next(body for path, body in mock.requests if path == "/v1/completions")
    assert body["model"] == "served"
    assert "".join(map(chr, body["prompt"])).endswith("line\n" * 3 + "line\1\2\nline\na =")
    (span,) = session.go_on("a", topProbs=1)["spans"]
    assert (span["text"], span["tokens"][0]["probability"]) == (" ok", pytest.approx(0.9))


@pytest.mark.parametrize("status", [307, 401, 429, 503])
def test_a_fault_shows_in_the_status_and_backs_off(mock, connect, monkeypatch, tmp_path, status):
    monkeypatch.setenv(connection.KEY_VARIABLE, KEY)
    with (log := tmp_path / "log").open("w") as stderr:
        session = connect({"remote.url": mock.url}, stderr=stderr)
    mock.fault = status
    assert session.ghost("a =‸") == session.ghost("b =‸") == ""
    assert (session.status()["state"], [path for path, _ in mock.requests]) == ("failed", ["/v1/models"])
    assert f"answered {status}" in session.status()["message"]
    mock.fault = None
    wait_until(lambda: session.ghost("c =‸") == " ok")
    assert session.status()["state"] == "ready"
    assert KEY not in log.read_text() + json.dumps(session.client.messages)


@pytest.mark.parametrize(("retry_after", "wanted"), [("", " ok"), ("300", "")])
def test_asking_by_hand_tries_again_at_once_unless_the_server_said_to_wait(mock, connect, retry_after, wanted):
    session, mock.fault, mock.retry_after = connect({"remote.url": mock.url}), 503, retry_after
    assert session.ghost("a =‸") == ""
    mock.fault = None
    assert session.ghost("b =‸", invoked=True) == wanted


def error_while_typing(url):
    """Each key cancels the request before it."""

    async def type_on():
        backend = RemoteBackend(Settings(remote_url=url), lambda _: None)
        while backend.status.state != "failed":
            with suppress(TimeoutError, LlmLsError):
                await asyncio.wait_for(backend.run(Infill(FimPrompt("", ""), Options())), 0.1)
        return backend.status.error

    return asyncio.run(type_on())


def test_a_silent_server_times_out_even_if_each_key_cancels_the_last(mock, monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.5)
    mock.fault = "silence"
    assert "timed out" in error_while_typing(mock.url)
    assert len(mock.requests) == 1


def test_one_refused_request_leaves_the_others_alone(mock, connect):
    session = connect({"remote.url": mock.url})
    with pytest.raises(LspError, match="refused this request"):
        session.infill(topProbs=21)
    assert session.infill()["text"] == " ok"


@pytest.mark.parametrize("marker", [["<|fim_suffix|>"], ["<|fim_", "middle|>"]])
def test_a_marker_in_the_text_ends_it(mock, connect, marker):
    session, mock.pieces = connect({"remote.url": mock.url}), [" a", " <", " b", *marker, " more"]
    assert session.ghost("x =‸", invoked=True) == " a < b"
    result = session.infill(partialResultToken="t", onEos="newline")
    assert (result["text"], result["finishReason"], "".join(session.pieces("t"))) == (" a < b\n", "eos", " a < b\n")


def test_a_turn_that_a_marker_ends_gets_one_line_break(mock, connect):
    session, mock.pieces = connect({"remote.url": mock.url}), ["Hi\n", "<|fim_suffix|>"]
    assert session.go_on("a", onEos="newline")["text"] == "Hi\n"


def test_a_reply_of_the_wrong_shape_shows_in_the_status(mock, connect):
    session, mock.pieces = connect({"remote.url": mock.url}), [7]
    assert session.ghost("x =‸") == ""
    assert "does not answer as" in session.status()["message"]


def test_a_real_server_ends_at_a_marker_as_a_local_model_does(tmp_path, connect):
    write_scripted(path := tmp_path / "m.gguf", [MIDDLE, "one", "<|fim_suffix|>", "two"])
    with running_llama_server(str(path)) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv(connection.KEY_VARIABLE, KEY)
        results = [connect(settings).infill() for settings in ({"remote.url": url}, {"model": str(path)})]
    assert [(result["text"], result["finishReason"]) for result in results] == [("one", "eos")] * 2


def test_a_notebook_run_sees_the_text_after_the_cursor(mock, connect):
    session = connect({"remote.url": mock.url})
    session.open("a.md", "Before. After.")
    at = {"line": 0, "character": 7}
    session.client.request(
        "llm/notebook/run", {"textDocument": {"uri": session.uri}, "range": {"start": at, "end": at}}
    )
    assert mock.texts().endswith("\0\1 After.\2Before.")
