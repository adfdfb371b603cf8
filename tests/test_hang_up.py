"""When we leave Ollama's stream. A real one gets stuck only now and then, so a stand-in watches the connection."""

import asyncio
import json
import select
from contextlib import closing

import pytest

from bench.waiting import wait_until
from llm_ls.backends.remote import connection, hang_up
from llm_ls.backends.remote.hang_up import HangUps
from tests.ggufs import QWEN
from tests.loopback import LoopbackServer, QuietHandler
from tests.test_remote import error_while_typing

FACTS = {
    "data": [],
    "version": "0.24.0",
    "models": [{"name": "coder"}],
    "model_info": {"tokenizer.ggml.tokens": QWEN, "tokenizer.ggml.token_type": [3] * len(QWEN)},
}


class Ollama(QuietHandler):
    """It sends the server's `pieces`, and gives the client `patience` seconds to hang up before the closing line."""

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"), self.server
        self.send_response(200)
        self.end_headers()
        closing_line = {"done": True, "done_reason": "length"}
        if not body.get("prompt"):
            self.wfile.write(json.dumps(FACTS).encode())
        elif not body["stream"]:
            self.wfile.write(json.dumps(closing_line | {"response": "whole"}).encode())
        else:
            self.wfile.write("".join(json.dumps({"response": piece}) + "\n" for piece in server.pieces).encode())
            has_hung_up = select.select([self.connection], [], [], server.patience)[0]
            server.endings.append("hung up" if has_hung_up else "read to the end")
            self.wfile.write(json.dumps(closing_line).encode() + b"\n")

    do_GET = do_POST


@pytest.fixture
def ollama():
    with closing(LoopbackServer(Ollama)) as server:
        server.pieces, server.patience, server.endings, server.handle_error = [" a", " b"], None, [], lambda *_: None
        yield server


@pytest.mark.parametrize("exits", [False, True])
def test_the_line_after_the_last_token_is_awaited(ollama, connect, exits):
    ollama.patience = 1
    session = connect({"remote.url": ollama.url})
    assert session.go_on("1,", maxTokens=2)["text"] == " a b"
    if exits:
        session.close()
    assert wait_until(lambda: ollama.endings) == ["read to the end"]


def test_an_answer_that_we_no_longer_need_is_still_stopped(ollama, connect):
    session = connect({"remote.url": ollama.url})
    assert session.go_on("1,", maxTokens=50, stop=[" b"])["text"] == " a"
    assert wait_until(lambda: ollama.endings) == ["hung up"]


def test_one_token_is_asked_for_in_one_piece(ollama, connect):
    assert connect({"remote.url": ollama.url}).go_on("1,", maxTokens=1)["text"] == "whole"


def test_a_stuck_ollama_is_told_with_its_cure(ollama, monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.5)
    ollama.pieces = []
    assert "run `ollama stop coder`" in error_while_typing(ollama.url)


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_lines_that_are_waiting_are_taken_first(monkeypatch, is_cancelled):
    monkeypatch.setattr(hang_up, "PAUSE_SECONDS", 0.2)
    taken = []

    async def lines():
        for index in range(20):
            await asyncio.sleep(0)
            yield index
            taken.append(index)
        await asyncio.Event().wait()

    async def leave():
        guarded = (hang_ups := HangUps()).guard(lines(), max_tokens=50)
        assert await anext(guarded) == 0
        if is_cancelled:
            await asyncio.gather(guarded.athrow(asyncio.CancelledError()), return_exceptions=True)
        await guarded.aclose()
        assert len(taken) < 20
        await hang_ups.finish()

    asyncio.run(leave())
    assert taken == [*range(20)]
