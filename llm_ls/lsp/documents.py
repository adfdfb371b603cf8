"""The client's open documents."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.uris import to_fs_path

from llm_ls.assist.document import Document
from llm_ls.core.errors import BadRequestError
from llm_ls.core.limits import MOST_DOCUMENT_CHARACTERS

RECENTLY_CLOSED = 4
TOO_LARGE = f"This document is too large: the limit is {MOST_DOCUMENT_CHARACTERS:,} characters."


class Documents:
    """Their text never comes from a disk: the editor may be on another machine."""

    def __init__(self) -> None:
        self.encoding = "utf-16"
        self.root_uris: list[str] = []
        self._open: dict[str, Document] = {}  # the last edited last
        self._closed: deque[Document] = deque(maxlen=RECENTLY_CLOSED)
        self._too_large: set[str] = set()
        self.has_had_any = False
        self.watchers: list[Callable[[str, Document | None], None]] = []  # told of each change, and of the end

    def get(self, uri: str) -> Document | None:
        return self._open.get(uri)

    def require(self, uri: str) -> Document:
        if not (document := self.get(uri)):
            raise BadRequestError(f"textDocument: {self.why_missing(uri)}")
        return document

    def why_missing(self, uri: str) -> str:
        return TOO_LARGE if uri in self._too_large else "The editor has not opened this document in the server."

    def give_up(self, uri: str) -> None:
        self._open.pop(uri, None)
        self._too_large.add(uri)
        self._tell(uri)

    def by_last_edit(self) -> list[Document]:
        """Also those that were edited and then closed, but no notebook's cells."""
        return [document for document in (*reversed(self._open.values()), *self._closed) if not document.cells]

    def open(self, item: types.TextDocumentItem, file_uri: str | None = None) -> None:
        """A cell's `file_uri` is its notebook's."""
        self.has_had_any = True
        if len(item.text) > MOST_DOCUMENT_CHARACTERS:
            self.give_up(item.uri)
            return
        document = self._open[item.uri] = Document(item.text, None, item.language_id, self.encoding)
        document.version = item.version
        if not (uri := file_uri or item.uri).startswith("untitled:"):
            self._locate(document, uri)
        self._tell(item.uri)

    def change(
        self, name: types.VersionedTextDocumentIdentifier, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        if not (document := self._open.pop(name.uri, None)):
            return
        self._open[name.uri], document.version = document, name.version
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = (document.point(at.line, at.character) for at in (change.range.start, change.range.end))
                document.replace(start, end, change.text)
            else:
                document.replace_all(change.text)
        if document.size > MOST_DOCUMENT_CHARACTERS:
            self.give_up(name.uri)
        self._tell(name.uri)

    def close(self, uri: str) -> None:
        self._too_large.discard(uri)
        if (document := self._open.pop(uri, None)) and document.revision:
            self._closed.appendleft(document)
        self._tell(uri)

    def _tell(self, uri: str) -> None:
        for watcher in self.watchers:
            watcher(uri, self.get(uri))

    def _locate(self, document: Document, uri: str) -> None:
        """The path that the model sees is the one within the workspace, or else the file's name."""
        path, *roots = (PurePosixPath(unquote(urlsplit(each).path)) for each in (uri, *self.root_uris))
        shown = next((path.relative_to(root) for root in roots if root in path.parents), PurePosixPath(path.name))
        document.path, document.location = str(shown) if path.name else None, str(path)
        if path.name and (file := to_fs_path(uri)):
            document.file = Path(file)
