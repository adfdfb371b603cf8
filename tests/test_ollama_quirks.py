"""Ollama's races and limits. A real one meets them only now and then, so a stand-in watches the connection."""

import asyncio
import itertools
import json
import math
import select
from contextlib import closing

import pytest

from bench.waiting import wait_until
from llm_ls.backends.remote import connection, hang_up
from llm_ls.backends.remote.hang_up import HangUps
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import QWEN
from tests.loopback import LoopbackServer, QuietHandler
from tests.test_remote import error_while_typing

FACTS = {
    "data": [],
    "version": "0.24.0",
    "models": [{"name": "a-coder", "details": {"family": "bert"}}, {"name": "coder"}],
    "model_info": {"tokenizer.ggml.tokens": QWEN, "tokenizer.ggml.token_type": [3] * len(QWEN)},
}


def line_of(piece):
    """Each byte beyond ASCII is a token, and a line holds whole characters."""
    tokens = [{"token": piece, "logprob": 0}] * (1 if piece.isascii() else len(piece.encode()))
    return json.dumps({"response": piece, "logprobs": tokens}) + "\n"


class Ollama(QuietHandler):
    """It sends the server's `pieces`, and gives the client `patience` seconds to hang up before the closing line."""

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"), self.server
        is_too_long = len(body.get("prompt") or str(body.get("messages"))) > server.max_characters
        self.send_response(400 if is_too_long else 200)
        self.end_headers()
        closing_line = {"done": True, "done_reason": "length"}
        if is_too_long:
            self.wfile.write(b'{"error": "the input length exceeds the context length"}')
        elif not body.get("prompt"):
            self.wfile.write(json.dumps(FACTS).encode())
        elif not server.is_loaded and self.hangs_up_within(server.load_seconds):
            server.endings.append("load given up")
        elif not body["stream"]:
            server.is_loaded = True
            self.wfile.write(json.dumps(closing_line | {"response": "whole"}).encode())
        else:
            self.wfile.write("".join(line_of(piece) for piece in server.pieces).encode())
            server.endings.append("hung up" if self.hangs_up_within(server.patience) else "read to the end")
            self.wfile.write((json.dumps(closing_line).encode() + b"\n") * (len(server.pieces) <= 30))

    def hangs_up_within(self, seconds):
        return select.select([self.connection], [], [], seconds)[0]

    do_GET = do_POST


@pytest.fixture
def ollama():
    with closing(LoopbackServer(Ollama)) as server:
        server.pieces, server.patience, server.endings, server.handle_error = [" a", " b"], None, [], lambda *_: None
        server.is_loaded, server.load_seconds, server.max_characters = True, None, math.inf
        yield server


@pytest.mark.parametrize("exits", [False, True])
def test_the_line_after_the_last_token_is_awaited(ollama, connect, exits):
    ollama.patience = 1
    session = connect({"remote.url": ollama.url})
    assert session.go_on("1,", maxTokens=2)["text"] == " a b"
    if exits:
        session.close()
    assert wait_until(lambda: ollama.endings) == ["read to the end"]


def test_a_line_may_hold_several_tokens(ollama, connect):
    ollama.pieces, ollama.patience = ["猫猫猫"], 1
    connect({"remote.url": ollama.url}).go_on("1,", maxTokens=9, stop=["猫"])
    assert wait_until(lambda: ollama.endings) == ["read to the end"]


def test_an_answer_that_we_no_longer_need_is_still_stopped(ollama, connect):
    session = connect({"remote.url": ollama.url})
    assert session.go_on("1,", maxTokens=50, stop=[" b"])["text"] == " a"
    assert wait_until(lambda: ollama.endings) == ["hung up"]


def test_one_token_is_asked_for_in_one_piece(ollama, connect):
    assert connect({"remote.url": ollama.url}).go_on("1,", maxTokens=1)["text"] == "whole"


def test_a_stuck_ollama_is_told_with_its_cure(ollama, monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.5)
    ollama.is_loaded = False
    assert "run `ollama stop coder`" in error_while_typing(ollama.url)


def test_typing_does_not_keep_an_unloaded_model_from_loading(ollama, connect):
    session = connect({"remote.url": ollama.url, "workAhead": False})
    session.wait_for_state("ready")
    ollama.is_loaded, ollama.load_seconds, keys = False, 2, itertools.count()
    wait_until(lambda: session.start_inline(f"a{next(keys)} =‸") and ollama.is_loaded)
    assert "load given up" in ollama.endings and session.status()["state"] == "ready"


def test_a_row_of_equal_tokens_is_no_outage(ollama, connect):
    ollama.pieces, ollama.patience = ["0"] * 31, 0
    result = connect({"remote.url": ollama.url}).go_on("1,", maxTokens=50)
    assert (result["text"], result["finishReason"]) == ("0" * 31, "length")


def test_text_that_takes_more_tokens_than_we_estimate_is_cut_further(ollama, connect):
    ollama.max_characters, ollama.patience = 3000, 0
    session = connect({"remote.url": ollama.url, "contextTokens": 1024})
    assert session.infill("pitkat sanat\n" * 1000, maxTokens=50)["text"] == " a b"


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_lines_that_are_waiting_are_taken_first(monkeypatch, is_cancelled):
    monkeypatch.setattr(hang_up, "SHORTEST_PAUSE", 0.2)
    taken = []

    async def lines():
        for index in range(20):
            await asyncio.sleep(0)
            yield {"response": index}
            taken.append(index)
        await asyncio.Event().wait()

    async def leave():
        guarded = (hang_ups := HangUps()).guard(lines(), max_tokens=50)
        assert await anext(guarded) == {"response": 0}
        if is_cancelled:
            await asyncio.gather(guarded.athrow(asyncio.CancelledError()), return_exceptions=True)
        await guarded.aclose()
        assert len(taken) < 20
        await hang_ups.finish()

    asyncio.run(leave())
    assert taken == [*range(20)]


def test_a_chat_that_is_too_long_does_not_shorten_later_prompts(ollama, connect):
    ollama.max_characters, ollama.patience = 9000, 0
    session, text = connect({"remote.url": ollama.url}), "x = 1\n" * 5000
    before = session.infill(text, maxTokens=50)["usage"]["promptTokens"]
    with pytest.raises(LspError, match="too long"):
        session.go_on(messages=[{"role": "user", "content": "pitkat " * 1400}], maxTokens=50)
    assert session.infill(text, maxTokens=50)["usage"]["promptTokens"] == before
