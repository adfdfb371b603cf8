"""Plays an editor against a language server. `Completer` is what a typist needs from any tool that is measured."""

from concurrent.futures import Future
from typing import Any, Protocol
from urllib.parse import quote

from llm_ls.core.text import common_prefix_length
from llm_ls.replay.lsp_client import LspClient
from llm_ls.syntax.languages import language_id_of

ROOT_URI = "file:///project"  # no such folder, so the server reads no file
HALF_SCREEN = 25  # lines


class Completer(Protocol):
    def pids(self) -> list[int]: ...

    def open(self, name: str, text: str) -> None: ...

    def edit(self, text: str) -> None: ...

    def settle(self, text: str, cursor: int) -> None: ...

    def leave(self) -> None: ...

    def ask_without_waiting(self, text: str, cursor: int) -> None: ...

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        """What accepting the suggestion would add at the cursor."""

    def close(self) -> None: ...


def position(text: str, offset: int) -> dict[str, int]:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return {"line": text.count("\n", 0, offset), "character": len(line.encode("utf-16-le")) // 2}


def offset_of(text: str, at: dict[str, int]) -> int:
    lines = text.split("\n")
    head = lines[at["line"]].encode("utf-16-le")[: 2 * at["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: at["line"]]) + len(head)


def added_by(items: list[Any], text: str, cursor: int) -> str:
    """What accepting the first item adds at the cursor. Empty if it also changes the text after that."""
    for item in items[:1]:
        result = item["insertText"] + text[offset_of(text, item["range"]["end"]) :]
        return str(result.removesuffix(text[cursor:])) if result.endswith(text[cursor:]) else ""
    return ""


class Editor:
    """Speaks to a language server as an editor would: UTF-16 positions, incremental edits."""

    def __init__(
        self, client: LspClient, settings: Any = None, capabilities: dict[str, Any] | None = None, root: str = ROOT_URI
    ) -> None:
        self.client, self.pid, self._root = client, client.process.pid, root
        self.version, self.uri, self.text = 0, "", ""
        params = {
            "processId": None,
            "rootUri": root,
            "initializationOptions": settings or {},
            "capabilities": {"textDocument": {"inlineCompletion": {}}, **(capabilities or {})},
        }
        self.server = client.request("initialize", params)
        client.notify("initialized", {})

    def pids(self) -> list[int]:
        return [self.pid, *filter(None, [self.client.request("llm/status")["hostPid"]])]

    def leave(self) -> None:
        if self.uri:
            self.client.notify("textDocument/didClose", {"textDocument": {"uri": self.uri}})
        self.uri = ""

    def open(self, name: str, text: str) -> None:
        self.leave()
        self.uri, self.text, self.version = f"{self._root}/{quote(name)}", text, 1
        item = {"uri": self.uri, "languageId": language_id_of(name), "version": 1, "text": text}
        self.client.notify("textDocument/didOpen", {"textDocument": item})

    def edit(self, text: str) -> None:
        if text == self.text:
            return
        start = common_prefix_length(self.text, text)
        tail = common_prefix_length(self.text[start:][::-1], text[start:][::-1])
        span = {"start": position(self.text, start), "end": position(self.text, len(self.text) - tail)}
        change = {"range": span, "text": text[start : len(text) - tail]}
        self.text, self.version = text, self.version + 1
        document = {"uri": self.uri, "version": self.version}
        self.client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def place(self, cursor: int) -> dict[str, Any]:
        return {"textDocument": {"uri": self.uri}, "position": position(self.text, cursor)}

    def settle(self, text: str, cursor: int) -> None:
        self.edit(text)
        line = text.count("\n", 0, cursor)
        start, end = ({"line": max(0, line + lines), "character": 0} for lines in (-HALF_SCREEN, HALF_SCREEN))
        self.client.notify("llm/cursor", self.place(cursor) | {"visibleRange": {"start": start, "end": end}})

    def start_request(self, text: str, cursor: int, invoked: bool = False) -> tuple[int, Future[Any]]:
        self.edit(text)
        params = {**self.place(cursor), "context": {"triggerKind": 1 if invoked else 2}}
        return self.client.start("textDocument/inlineCompletion", params)

    def ask_without_waiting(self, text: str, cursor: int) -> None:
        self.start_request(text, cursor)

    def items(self, text: str, cursor: int, invoked: bool = False) -> list[Any]:
        return list(self.start_request(text, cursor, invoked)[1].result(300)["items"])

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        return next((item["insertText"] for item in self.items(text, cursor, invoked)), "")

    def close(self) -> None:
        self.client.close()
