"""Servers that cannot be installed here. Their replies are written down from their sources and documentation."""

import json
import math
from contextlib import ExitStack, closing

import pytest

from llm_ls.backends.remote import connection
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import QWEN
from tests.loopback import LoopbackServer, QuietHandler
from tests.test_notebook import Notebook
from tests.test_remote import error_while_typing

CODER = "qwen2.5-coder-1.5b"


def events(*choices):
    return "".join(f"data: {json.dumps({'choices': [each]}, ensure_ascii=False)}\n\n" for each in choices)


def answer(*pieces, reason="stop"):
    return events(*({"text": piece, "logprobs": None} for piece in pieces), {"text": "", "finish_reason": reason})


def tokens_of(text):
    return [QWEN.index(text)] if text in QWEN else [*map(ord, text)]


def listing(owner, *names, **facts):
    return {"data": [{"id": name, "owned_by": owner, **facts} for name in names]}


def llama_cpp_routes(base):
    return {
        f"{base}/v1/models": listing("llamacpp", "m.gguf", meta={"n_ctx": 300}),
        f"{base}/tokenize": lambda body: {"tokens": tokens_of(body["content"])},
        f"{base}/detokenize": lambda body: {"content": "".join(map(chr, body["tokens"]))},
        f"{base}/v1/completions": answer(" ok"),
    }


LOADED = [{"id": CODER, "config": {"context_length": 300}}]
SERVERS = {
    "LM Studio": {
        "/v1/models": listing("organization_owner", "text-embedding-nomic", CODER),
        "/api/v1/models": {
            "models": [
                {"type": "embedding", "key": "text-embedding-nomic", "loaded_instances": []},
                {"type": "llm", "key": CODER, "loaded_instances": LOADED},
            ]
        },
        "/v1/completions": answer(" ok"),
        None: {"error": "Unexpected endpoint or method. Returning 200 anyway"},
    },
    "SGLang": {
        "/v1/models": listing("sglang", CODER, max_model_len=300),
        "/tokenize": lambda body: {"tokens": tokens_of(body["prompt"])},
        "/detokenize": lambda body: {"text": "".join(map(chr, body["tokens"]))},
        "/v1/completions": lambda body: answer(" ok") if body["top_k"] else (400, "top_k must be -1 or at least 1"),
    },
    "TabbyAPI": {
        "/v1/models": listing("tabbyAPI", "another", CODER),
        "/v1/model": {"id": CODER},
        "/props": {"default_generation_settings": {"n_ctx": 300}},
        "/v1/token/encode": lambda body: {"tokens": tokens_of(body["text"])},
        "/v1/completions": lambda body: ": ping\n\n" + answer(" ok") if isinstance(body["prompt"], str) else (422, ""),
    },
    "llama-swap": {"/v1/models": listing("llama-swap", "chat", CODER), **llama_cpp_routes(f"/upstream/{CODER}")},
}


class Handler(QuietHandler):
    """A route gives JSON, an event stream as a string, a status with a body, or a function that makes one of these."""

    def do_POST(self):
        body, routes = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"), self.server.routes
        self.server.requests.append((path := self.path.partition("?")[0], body))
        reply = routes.get(path, routes.get(None, (404, "")))
        reply = reply(body) if callable(reply) else reply
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())
        while reply == ": ping\n\n" and not self.server.released.wait(0.05):
            self.wfile.write(reply.encode())

    do_GET = do_POST


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(routes):
            server = stack.enter_context(closing(LoopbackServer(Handler)))
            server.routes, server.handle_error = routes, lambda *_: None
            return server

        yield start


@pytest.mark.parametrize("name", SERVERS)
def test_the_url_is_enough_and_the_prompt_fits_the_servers_context(serve, connect, name):
    session = connect({"remote.url": (server := serve(SERVERS[name])).url})
    assert session.ghost("line\n" * 500 + "a =‸") == " ok"
    assert session.status()["model"] == ("m.gguf" if name == "llama-swap" else CODER)
    session.infill("line\n" * 500, "", maxTokens=1000)
    body = [body for path, body in server.requests if path.endswith("/completions")][-1]
    prompt = body["prompt"]
    assert 50 < (len(prompt) if isinstance(prompt, list) else 2 * prompt.count("line")) <= 300 - body["max_tokens"]


@pytest.mark.parametrize(("name", "top_k"), [("TabbyAPI", 0), ("SGLang", -1)])
def test_no_limit_on_top_k_is_spelled_as_the_server_likes_it(serve, connect, name, top_k):
    connect({"remote.url": (server := serve(SERVERS[name])).url}).go_on("a", topK=0)
    assert server.requests[-1][1]["top_k"] == top_k


def test_with_no_probabilities_only_whole_lines_show(serve, connect):
    routes = SERVERS["LM Studio"].copy()
    session = connect({"remote.url": serve(routes).url})
    routes["/v1/completions"] = answer(" sum", "(x", reason="length")
    assert session.ghost("a =‸") == ""
    routes["/v1/completions"] = answer(" sum", "(x)\n", "    more(", reason="length")
    assert session.ghost("b =‸", invoked=True) == " sum(x)"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, {"error": {"type": "exceed_context_size_error", "message": "private"}}), "too long for its context"),
        (events({"text": " o"}) + 'data: {"choi', "ended its answer early"),
        (answer(" o", reason="abort"), "ended its answer early"),
        ('data: {"error": {"message": "private"}}\n\n', "failed during the request"),
    ],
    ids=["refused", "cut", "aborted", "failed"],
)
def test_a_fault_shows_in_the_status_with_its_cause(serve, connect, reply, cause):
    session = connect({"remote.url": serve(llama_cpp_routes("") | {"/v1/completions": reply}).url})
    assert session.ghost("a =‸") == ""
    assert cause in session.status()["message"] and "private" not in session.status()["message"]


def test_a_server_that_comes_back_with_another_model_is_asked_about_it_again(serve, connect):
    def routes_of(name):
        stream = answer(" ok").replace('{"choices"', f'{{"model": "{name}", "choices"', 1)
        stream = stream.replace('{"choices"', '{"model": "an alias", "choices"')
        return llama_cpp_routes("") | {"/v1/models": listing("llamacpp", name), "/v1/completions": stream}

    session = connect({"remote.url": (server := serve({})).url})
    for name in ("one.gguf", "two.gguf"):
        server.routes = routes_of(name)
        assert (session.infill()["text"], session.status()["model"]) == (" ok", name)


def test_a_run_of_refusals_has_the_server_asked_about_its_model_only_once_more(serve, connect):
    session = connect({"remote.url": (server := serve(llama_cpp_routes("") | {"/v1/completions": (400, "")})).url})
    assert [session.ghost(f"a{number} =‸") for number in range(5)] == [""] * 5
    assert [path for path, _ in server.requests].count("/v1/models") == 2


@pytest.mark.parametrize("route", ["/tokenize", "/v1/completions"])
def test_a_connection_that_is_dropped_once_is_no_outage(serve, connect, route):
    routes = llama_cpp_routes("")
    usual = routes[route]

    def drop(_):
        routes[route] = usual
        raise ConnectionAbortedError

    routes[route] = drop
    assert connect({"remote.url": serve(routes).url}).infill()["text"] == " ok"
    assert routes[route] is usual


def test_pings_do_not_hide_a_hang(serve, monkeypatch):
    monkeypatch.setattr(connection, "REPLY_SECONDS", 0.5)
    assert "timed out" in error_while_typing(serve(llama_cpp_routes("") | {"/v1/completions": ": ping\n\n"}).url)


def test_odd_but_valid_events_are_read(serve, connect):
    entry = {"token": "b", "logprob": math.log(0.5), "top_logprobs": None}
    stream = 'data: {"choices": null, "error": null}\n\n' + events({"text": "b", "logprobs": {"content": [entry]}})
    session = connect({"remote.url": serve(llama_cpp_routes("") | {"/v1/completions": stream + answer("\u2028c")}).url})
    assert session.infill()["text"] == "b\u2028c"


def test_a_file_full_of_markers_costs_few_requests(serve, connect):
    session = connect({"remote.url": (server := serve(llama_cpp_routes(""))).url, "contextTokens": 256})
    session.infill()
    server.requests.clear()
    session.infill("<s>" * 40)
    assert len(server.requests) < 12


def test_vllms_refusal_of_min_p_is_worked_around(serve, connect):
    routes = SERVERS["SGLang"] | {"/v1/completions": lambda body: (400, "min_p") if "min_p" in body else answer(" ok")}
    assert connect({"remote.url": serve(routes).url}).go_on("a", temperature=1)["text"] == " ok"


def test_a_rewrite_keeps_markers_as_text_and_drops_the_chat(serve, connect):
    pieces = [
        "<think>Hm",
        "m.</think>",
        "Sure! Here it is:\n",
        "```py",
        "thon\nif a:\n",
        "    c()\n``",
        "`\nThis calls c.",
    ]
    stream = events(*({"delta": {"content": each}} for each in pieces), {"delta": {}, "finish_reason": "stop"})
    server = serve(llama_cpp_routes("") | {"/v1/models": listing("llamacpp", "m"), "/v1/chat/completions": stream})
    book = Notebook(connect({"remote.url": server.url}), "def f():\r\n    ‸b()\r\n", "a.py")
    assert book.ask("rewrite", instruction=f"guard it {QWEN[0]}") == {"message": ""}
    assert book.text == "def f():\r\n    if a:\r\n        c()\r\n"
    assert "guard it" in (sent := server.requests[-1][1]["messages"][-1]["content"]) and QWEN[0] not in sent
    book.session.edit("word " * 2000)
    with pytest.raises(LspError, match="Select less"):
        book.ask("rewrite", 0, instruction="shorter")
