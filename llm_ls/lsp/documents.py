"""The client's open documents."""

from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from llm_ls.assist.document import Document
from llm_ls.core.errors import BadRequestError


class Documents:
    """Never reads a disk: the editor may be on another machine."""

    def __init__(self) -> None:
        self.encoding = "utf-16"
        self.root_uris: list[str] = []
        self._open: dict[str, Document] = {}
        self.watchers: list[Callable[[str, Document | None], None]] = []  # told of each change, and of the end

    def get(self, uri: str) -> Document | None:
        return self._open.get(uri)

    def require(self, uri: str) -> Document:
        if not (document := self.get(uri)):
            raise BadRequestError("textDocument is not open")
        return document

    def _tell(self, uri: str) -> None:
        for watcher in self.watchers:
            watcher(uri, self.get(uri))

    def did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        self._open[item.uri] = Document(item.text, self._shown_path(item.uri), item.language_id, self.encoding)
        self._open[item.uri].version = item.version
        self._tell(item.uri)

    def did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        if not (document := self.get(params.text_document.uri)):
            return
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (document.point(at.line, at.character) for at in (change.range.start, change.range.end))
                document.replace(start, end, change.text)
            else:
                document.replace_all(change.text)
        document.version = params.text_document.version
        self._tell(params.text_document.uri)

    def did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._open.pop(params.text_document.uri, None)
        self._tell(params.text_document.uri)

    def _shown_path(self, uri: str) -> str | None:
        """The path that the model sees: within the workspace, or else the file's name."""
        if uri.startswith("untitled:"):
            return None
        path, *roots = (PurePosixPath(unquote(urlsplit(each).path)) for each in (uri, *self.root_uris))
        return next((str(path.relative_to(root)) for root in roots if root in path.parents), path.name or None)
