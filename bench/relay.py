"""A client that answers `llm/relay` from a real language server, as our plugins do from the user's own."""

import shlex
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from llm_ls.replay.lsp_client import Json, LspClient

METHODS = {"members": "textDocument/completion", "definitions": "textDocument/definition"}
MIRRORED = ("textDocument/didOpen", "textDocument/didChange", "textDocument/didClose")
CAPABILITIES = {"experimental": {"llmLsRelay": True}}
MAX_ITEMS = 2000


class RelayingClient(LspClient):
    """The language server gets every change of a document before llm-ls does."""

    def __init__(self, command: Sequence[str], language_server: str, root: str) -> None:
        self._other = LspClient(shlex.split(language_server))
        folders = [{"uri": root, "name": "project"}]
        params: Json = {"processId": None, "rootUri": root, "workspaceFolders": folders, "capabilities": {}}
        self._other.request("initialize", params)
        self._other.notify("initialized", {})
        super().__init__(command)

    def notify(self, method: str, params: Any) -> None:
        if method in MIRRORED:
            self._other.notify(method, params)
        super().notify(method, params)

    def serve(self, request: Json) -> None:
        method = METHODS.get(request["params"]["kind"]) if request["method"] == "llm/relay" else None
        if not method:
            super().serve(request)
            return
        params = request["params"]
        position = {"line": params["position"]["line"], "character": params["position"]["utf16"]}
        _, reply = self._other.start(method, {"textDocument": params["textDocument"], "position": position})
        reply.add_done_callback(lambda done: self.reply(request, relayed(done)))

    def close(self) -> None:
        super().close()
        self._other.close()


def relayed(reply: Future[Any]) -> Json | None:
    result = None if reply.exception() else reply.result()
    if result is None:
        return None
    if isinstance(result, list):
        result = {"items": result}
    items = result.get("items", [result])
    is_incomplete = result.get("isIncomplete", False) or len(items) > MAX_ITEMS
    return {"encoding": "utf-16", "items": items[:MAX_ITEMS], "isIncomplete": is_incomplete}
