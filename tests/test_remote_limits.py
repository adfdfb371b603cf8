"""A server that sends too much, or never finishes, is left with a message. A slow but honest one is not."""

import asyncio
import gzip
import itertools
import json
from contextlib import closing, suppress
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_ls.backends.remote import connection, replies
from llm_ls.backends.remote.backend import RemoteBackend
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import FimPrompt, Infill
from llm_ls.core.settings import Settings
from tests.loopback import LoopbackServer, QuietHandler
from tests.test_ollama_quirks import FACTS, line_of
from tests.test_recorded_servers import SERVERS, answer, events, llama_cpp_routes

OK = b"HTTP/1.0 200 OK\r\n\r\n"
GZIPPED = b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
BLOCK = b"x" * 2**16
OLLAMA = {
    **dict.fromkeys(("/v1/models", "/api/version", "/api/ps", "/api/tags", "/api/show"), FACTS),
    "/api/generate": lambda body: line_of(" ok") + '{"done": true}\n' if body["prompt"] else {},
}
KINDS = {**SERVERS, "llama-server": llama_cpp_routes(""), "Ollama": OLLAMA}
ROUTES = [(kind, path) for kind, routes in KINDS.items() for path in routes if path and "detokenize" not in path]


class Raw(NamedTuple):
    """A reply's bytes, from its status line on. `endless` follows again and again, after each pause."""

    start: bytes
    endless: bytes = b""
    pause: float = 0
    times: int | None = None
    end: bytes = b""


class Handler(QuietHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        reply = self.server.routes.get(self.path.partition("?")[0], Raw(b"HTTP/1.0 404 No\r\n\r\n"))
        reply = reply(body) if callable(reply) else reply
        if not isinstance(reply, Raw):
            reply = Raw(OK + (reply if isinstance(reply, str) else json.dumps(reply)).encode())
        with suppress(ConnectionError):
            self.wfile.write(reply.start)
            for part in itertools.islice(itertools.repeat(reply.endless), reply.times if reply.endless else 0):
                if self.server.released.wait(reply.pause):
                    return
                self.wfile.write(part)
            self.wfile.write(reply.end)

    do_GET = do_POST


def infill(routes, max_tokens=16, prefix="a"):
    """The text, or else the failure, which must also be in the status."""

    async def ask(url):
        backend = RemoteBackend(Settings(remote_url=url), lambda _: None)
        try:
            return (await backend.run(Infill(FimPrompt(prefix, ""), Options(max_tokens=max_tokens)))).text
        except LlmLsError as error:
            assert str(error) in (backend.status.error, *backend.status.warnings)
            return str(error)
        finally:
            await backend.close()

    with closing(LoopbackServer(Handler)) as server:
        server.routes = routes
        return asyncio.run(ask(server.url))


def streaming(kind, reply):
    if kind == "Ollama":
        return OLLAMA | {"/api/generate": lambda body: reply if body["prompt"] else {}}
    return KINDS[kind] | {"/v1/completions": reply}


def token(kind, text):
    return (line_of(text) if kind == "Ollama" else events({"text": text})).encode()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.5)
    monkeypatch.setattr(connection, "LOAD_SECONDS", 0.5)


@pytest.mark.parametrize(("kind", "path"), ROUTES)
def test_an_endless_body_is_left_on_every_route(kind, path):
    assert "of more than" in infill(KINDS[kind] | {path: Raw(OK, BLOCK)})


@pytest.mark.parametrize("path", ["/v1/models", "/v1/completions"])
@pytest.mark.parametrize(("status", "message"), [(400, "400"), (500, "answered 500")])
def test_an_endless_error_page_is_told_by_its_status(path, status, message):
    page = Raw(f"HTTP/1.0 {status} No\r\n\r\n".encode(), BLOCK)
    assert message in infill(KINDS["LM Studio"] | {path: page})


@pytest.mark.parametrize("path", ["/v1/models", "/v1/completions"])
def test_compression_hides_no_size(path):
    assert "of more than" in infill(KINDS["LM Studio"] | {path: Raw(GZIPPED, gzip.compress(BLOCK * 64))})
    twice = Raw(GZIPPED.replace(b"gzip", b"gzip, gzip") + gzip.compress(gzip.compress(b"{}")))
    assert "compressed more than once" in infill(KINDS["LM Studio"] | {path: twice})


def test_an_honest_reply_may_be_compressed():
    routes = KINDS["LM Studio"]
    bodies = {"/v1/models": json.dumps(routes["/v1/models"]), "/v1/completions": routes["/v1/completions"]}
    assert (
        infill(routes | {path: Raw(GZIPPED + gzip.compress(body.encode())) for path, body in bodies.items()}) == " ok"
    )


@pytest.mark.parametrize("kind", ["LM Studio", "Ollama"])
def test_a_stream_holds_no_more_than_was_asked_for(kind):
    assert "more text than the 16 tokens" in infill(streaming(kind, Raw(OK + token(kind, "x" * 480_000))))
    assert "more text than the 16 tokens" in infill(streaming(kind, Raw(OK, token(kind, "x" * 500))))
    assert "more events than the 16 tokens" in infill(streaming(kind, Raw(OK, token(kind, ""))))
    assert "sent " in infill(streaming(kind, Raw(OK, b"\n" * 2**16)))


@pytest.mark.parametrize(
    ("filler", "message"),
    [(b": ping " + BLOCK + b"\n\n", "of more than"), (b"data:\n\n", "more events"), (b"data: {}\n\n", "more events")],
    ids=["comments", "no data", "no choices"],
)
def test_endless_filler_is_left(filler, message):
    assert message in infill(streaming("LM Studio", Raw(OK, filler)))


@pytest.mark.parametrize(
    ("kind", "path", "start", "drop"),
    [
        ("LM Studio", "/v1/models", OK + b'{"data": [', b" "),
        ("LM Studio", "/v1/models", b"HTTP/1.0 200 OK\r\nSlow: ", b"a"),
        ("LM Studio", "/v1/completions", b"HTTP/1.0 200 OK\r\nSlow: ", b"a"),
        ("LM Studio", "/v1/completions", b"HTTP/1.0 400 No\r\n\r\n", b"a"),
        ("LM Studio", "/v1/completions", OK + token("LM Studio", "a"), token("LM Studio", "")),
        ("Ollama", "/api/show", OK, b" "),
    ],
    ids=["model list", "its headers", "a stream's headers", "an error page", "empty events", "a load"],
)
def test_a_reply_that_drips_times_out(impatient, kind, path, start, drop):
    assert "timed out" in infill(KINDS[kind] | {path: Raw(start, drop, pause=0.05)})


def test_a_long_generation_may_take_longer_than_any_one_wait(monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 1)
    thought = events({"delta": {"reasoning_content": "Hm"}}).encode()
    for piece, text in ((token("LM Studio", "a"), "a" * 25 + "!"), (thought, "!")):
        slow = Raw(OK, piece, pause=0.05, times=25, end=answer("!").encode())
        assert infill(streaming("LM Studio", slow), max_tokens=50) == text


def test_loading_a_model_and_reading_a_long_prompt_may_take_longer_than_a_reply(monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 1)
    loading = Raw(OK, b" ", pause=1.1, times=1, end=b"{}")
    reading = Raw(OK, b"\n", pause=1.1, times=1, end=token("Ollama", " ok") + b'{"done": true}')
    routes = OLLAMA | {"/api/generate": lambda body: reading if body["prompt"] else loading}
    assert infill(routes, prefix="word " * 4000) == " ok"


@pytest.mark.parametrize("body", ["[" * 100_000, '{"choices": [{"text": "a", "logprobs": {"token_logprobs": [1e4]}}]}'])
def test_json_that_overflows_is_a_wrong_answer(body):
    assert "does not answer as" in infill(streaming("LM Studio", f"data: {body}\n\n"))


@settings(max_examples=50)
@given(st.lists(st.binary(max_size=8)))
def test_lines_do_not_depend_on_how_they_arrive(parts):
    async def chunks():
        for part in parts:
            yield part

    async def read():
        return [line async for line in replies.lines_of(chunks())]

    assert asyncio.run(read()) == b"".join(parts).split(b"\n")
