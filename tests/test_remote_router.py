"""A real llama-server that is started with no model. Each of its scripted models answers with its own name."""

import asyncio
import json
import urllib.request
from contextlib import closing

import pytest

from llm_ls.backends.remote import connection
from llm_ls.backends.remote.recognise import recognise
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import MIDDLE, write_scripted
from tests.loopback import LoopbackServer
from tests.servers import running_llama_router
from tests.test_recorded_servers import Handler, llama_cpp_routes

CHAT, LARGE, SMALL = "a-chat-1b", "coder-14b-base", "coder-350m-base"
INSTRUCT = "coder-7b-instruct"


@pytest.fixture
def models(tmp_path):
    (folder := tmp_path / "models").mkdir()
    for name in (CHAT, "code-embed-100m-base", LARGE, SMALL, INSTRUCT):
        write_scripted(folder / f"{name}.gguf", [MIDDLE, name])
    return folder


def loaded(url):
    with urllib.request.urlopen(f"{url}/v1/models") as reply:
        return {each["id"] for each in json.load(reply)["data"] if each["status"]["value"] == "loaded"}


def test_the_smallest_code_model_is_loaded_and_no_other(models, connect):
    with running_llama_router(models) as url:
        session = connect({"remote.url": url})
        result = session.infill("line\n" * 500, "")
        assert (result["text"], session.status()["model"], loaded(url)) == (SMALL, SMALL, {SMALL})
        assert 100 < result["usage"]["promptTokens"] < 512
        session.configure(**{"remote.url": url, "remote.model": "absent"})
        with pytest.raises(LspError, match=r"absent.*not found"):
            session.infill()


def test_a_code_model_that_is_loaded_is_kept(models, connect):
    with running_llama_router(models) as url:
        for name in (CHAT, INSTRUCT):
            assert connect({"remote.url": url, "remote.model": name}).infill()["text"] == name
        assert (connect({"remote.url": url}).infill()["text"], loaded(url)) == (INSTRUCT, {CHAT, INSTRUCT})


def chosen_of(entries, props):
    async def choose(url):
        opened = connection.Connection(url, asyncio.get_running_loop())
        try:
            return (await asyncio.to_thread(recognise, opened, None, None)).model
        finally:
            await opened.close()

    listed = [{"id": name, "owned_by": "llamacpp", **entry} for name, entry in entries.items()]
    with closing(LoopbackServer(Handler)) as server:
        server.routes = llama_cpp_routes("") | {"/v1/models": {"data": listed}, "/props": props}
        return asyncio.run(choose(server.url))


PROPS = {"default_generation_settings": {"n_ctx": 300}}
UNLOADED = {"status": {"value": "unloaded"}}


@pytest.mark.parametrize(
    "unfit",
    [
        {"status": {"value": "incomplete"}},
        {"status": {"value": "unloaded", "failed": True}},
        {"status": {"value": "loaded", "args": ["llama-server", "--embeddings"]}},
        UNLOADED | {"architecture": {"output_modalities": ["audio"]}},
    ],
)
def test_a_model_that_would_not_answer_is_passed_over(unfit):
    assert chosen_of({SMALL: unfit, LARGE: UNLOADED}, PROPS) == LARGE


def test_a_router_that_loads_nothing_on_request_gives_what_it_has():
    assert (
        chosen_of({SMALL: UNLOADED, CHAT: {"status": {"value": "loaded"}}}, PROPS | {"models_autoload": False}) == CHAT
    )


def test_loading_gets_the_longer_wait(monkeypatch):
    waits = {}
    send = connection.Connection._send

    def noting(self, path, body, seconds, max_bytes):
        waits[path] = seconds
        return send(self, path, body, seconds, max_bytes)

    monkeypatch.setattr(connection.Connection, "_send", noting)
    chosen_of({SMALL: UNLOADED}, PROPS)
    assert waits[f"/props?model={SMALL}"] == connection.LOAD_SECONDS
