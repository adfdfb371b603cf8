"""Answers that end at a marker, in the Ollama on PATH, and in a stand-in for those since 0.30, which hide markers."""

import asyncio
import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.backends.remote.hidden_markers import Leg, until_hidden_marker
from llm_ls.backends.remote.servers import Question, step_from_entries
from llm_ls.core.options import Options
from tests.ggufs import EOS, MIDDLE, QWEN, write_scripted
from tests.loopback import LoopbackServer, QuietHandler
from tests.servers import running_ollama

FILE = "<|filename|>"
MARKERS = (*QWEN, FILE, "<|reponame|>")
LETTERS = "ABCDEFGHIJK"
CAT = [bytes([byte]) for byte in "猫".encode()]
SCRIPTS = (
    [MIDDLE, *LETTERS, FILE, *"p.y", EOS],
    ["!", FILE],
    ["?", *"LMNOPQR", *CAT, *"<S", EOS],
    ["0", "0"],
)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    write_scripted(model := home / "m.gguf", *SCRIPTS, markers=MARKERS)
    with running_ollama(home, "scripted", model) as url:
        yield url


def test_no_text_after_a_marker_is_shown(ollama, connect):
    session = connect({"remote.url": ollama})
    result = session.infill(maxTokens=50)
    assert (result["text"], result["finishReason"]) == (LETTERS, "eos")
    assert session.go_on("!", maxTokens=50, temperature=1)["text"] == ""
    assert session.go_on("?", maxTokens=50, temperature=0)["text"] == "LMNOPQR猫<S"
    zeros = session.go_on("0", maxTokens=150, temperature=0)
    assert (set(zeros["text"]), zeros["finishReason"], session.status()["state"]) == ({"0"}, "length", "ready")


class HidingOllama(QuietHandler):
    """Its model writes the server's `tokens`, of which it sends no markers."""

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"), self.server
        self.send_response(200)
        self.end_headers()
        vocabulary = {"tokenizer.ggml.tokens": server.markers, "tokenizer.ggml.token_type": [3] * len(server.markers)}
        lines = [{"data": [], "version": server.version, "models": [{"name": "m"}], "model_info": vocabulary}]
        if body.get("prompt"):
            server.requests.append(body)
            start = len(body["prompt"]) - len(body["prompt"].rstrip(LETTERS))
            tokens = server.tokens[start : start + body["options"]["num_predict"]]
            lines = [{"response": each, "logprobs": [{"logprob": 0}]} for each in tokens if each not in MARKERS]
            lines.append(server.last_line or {"done": True, "done_reason": "length", "eval_count": len(tokens)})
        self.wfile.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())

    do_GET = do_POST


@pytest.fixture
def hiding():
    with closing(LoopbackServer(HidingOllama)) as server:
        server.version, server.markers, server.last_line = "0.40.0", MARKERS, None
        yield server


def test_a_hidden_marker_ends_a_suggestion(hiding, connect):
    hiding.tokens = [*LETTERS, FILE, *"next.py\n" * 9]
    assert connect({"remote.url": hiding.url}).ghost("a =‸", invoked=True) == LETTERS


@pytest.mark.parametrize(("version", "markers"), [("0.24.0", MARKERS), ("0.40.0", (*QWEN, "<|file_sep|>"))])
def test_where_the_server_stops_by_itself_one_request_is_enough(hiding, connect, version, markers):
    hiding.version, hiding.markers, hiding.tokens = version, markers, [*LETTERS]
    assert connect({"remote.url": hiding.url}).infill(maxTokens=50)["text"] == LETTERS
    assert len(hiding.requests) == 1


def test_the_error_for_a_row_of_equal_tokens_is_no_outage(hiding, connect):
    hiding.markers, hiding.tokens = QWEN, ["0"] * 101
    hiding.last_line = {"error": "prediction aborted, token repeat limit reached"}
    result = connect({"remote.url": hiding.url}).infill(maxTokens=120)
    assert (result["text"], result["finishReason"]) == ("0" * 101, "length")


@given(st.lists(st.sampled_from([*"abc" * 4, FILE]), max_size=30), st.integers(1, 40))
def test_the_answer_is_what_comes_before_the_first_marker(tokens, max_tokens):
    async def ask(question):
        written = [*tokens, EOS][len(question.prompt) :][: question.options.max_tokens]
        steps = [step_from_entries(each, [], None) for each in written if each not in (FILE, EOS)]
        return Leg(steps, "stop" if EOS in written else "length", len(written))

    async def answer():
        question = Question("", Options(max_tokens=max_tokens), 0, {}, [])
        return [step async for step in until_hidden_marker(question, ask)]

    *steps, last = asyncio.run(answer())
    assert "".join(bytes(step.token.bytes).decode() for step in steps) == "".join(tokens[:max_tokens]).split(FILE)[0]
    assert last.finish_reason and not any(step.finish_reason for step in steps)
