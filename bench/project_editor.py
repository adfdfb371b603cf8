"""Plays an editor with many buffers over a real folder, whose user takes next edits wherever they lie."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from llm_ls.replay.editor import offset_of, position
from llm_ls.replay.lsp_client import LspClient
from llm_ls.syntax.languages import language_id_of

RICH = {"experimental": {"llmLsRichItems": True}}
MAX_OFFERS = 2000


class ProjectEditor:
    """The client must have been initialised with this root, and with rich items."""

    def __init__(self, client: LspClient, root: Path) -> None:
        self.client = client
        self.root = root
        self.buffers: dict[Path, str] = {}
        self.file = root
        self.cursor = 0
        self._versions: dict[Path, int] = {}

    def open(self, name: str | Path) -> str:
        self.file = self.root / name
        self.cursor = 0
        if self.file not in self.buffers:
            text = self.buffers[self.file] = self.file.read_bytes().decode("utf-8-sig")
            self._versions[self.file] = 1
            item = {"uri": self.file.as_uri(), "languageId": language_id_of(self.file.name), "version": 1, "text": text}
            self.client.notify("textDocument/didOpen", {"textDocument": item})
        return self.buffers[self.file]

    def replace(self, start: int, end: int, new: str) -> None:
        text = self.buffers[self.file]
        self.buffers[self.file] = text[:start] + new + text[end:]
        self._versions[self.file] += 1
        self.cursor = start + len(new)
        change = {"range": {"start": position(text, start), "end": position(text, end)}, "text": new}
        document = {"uri": self.file.as_uri(), "version": self._versions[self.file]}
        self.client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def retype(self, start: int, end: int, new: str) -> None:
        if start < end:
            self.replace(start, end, "")
        for offset, key in enumerate(new, start):
            self.replace(offset, offset, key)

    def ask(self, method: str = "textDocument/copilotInlineEdit") -> list[Any]:
        place = position(self.buffers[self.file], self.cursor)
        params = {"textDocument": {"uri": self.file.as_uri()}, "position": place}
        return list(self.client.request(method, params)["edits"])

    def apply(self, edit: Any) -> None:
        text = self.open(url2pathname(urlsplit(edit["textDocument"]["uri"]).path))
        start, end = (offset_of(text, edit["range"][side]) for side in ("start", "end"))
        self.replace(start, end, edit["text"])

    def take_all(self) -> int:
        """Presses Tab until the offers end, and returns how many there were."""
        for count in range(MAX_OFFERS):
            edits = self.ask()
            if not edits:
                return count
            self.apply(edits[0])
        raise RuntimeError("the offers never end")

    def save_all(self) -> None:
        for file, text in self.buffers.items():
            file.write_bytes(text.encode())

    def close_all(self) -> None:
        for file in self.buffers:
            self.client.notify("textDocument/didClose", {"textDocument": {"uri": file.as_uri()}})
        self.buffers.clear()
