"""Keeps our copies of the editor's open documents and Jupyter cells up to date."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.uris import to_fs_path

from llm_ls.core.errors import BadRequestError
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.project.secrets import names_of
from llm_ls.project.workspace import Workspace

MAX_DOCUMENT_CHARACTERS = 32 * 2**20
TOO_LARGE = f"This document is too large: the limit is {MAX_DOCUMENT_CHARACTERS:,} characters."
SYNC = types.NotebookDocumentSyncOptions([types.NotebookDocumentFilterWithNotebook("*")])


class Documents:
    """The open documents. Their text never comes from a disk, since the editor may be on another machine."""

    def __init__(self) -> None:
        self.workspace = Workspace()
        self._root_uris: list[str] = []
        self._off_uris: set[str] = set()
        self._file_uris: dict[str, str] = {}  # by the URI of an open document. A cell has its notebook's.
        self._open = self.workspace.documents
        self._too_large: set[str] = set()
        self.watchers: list[Callable[[str, Document | None], None]] = []  # told of each change, and of the end
        self.change_watchers: list[Callable[[str, Sequence[LineChange]], None]] = []  # told which lines changed
        self.cursor_watchers: list[Callable[[Document, Point], None]] = []  # told where the cursor has come to rest
        self.close_watchers: list[Callable[[Document], None]] = []

    def get(self, uri: str) -> Document | None:
        return self._open.get(uri)

    def require(self, uri: str) -> Document:
        if not (document := self.get(uri)):
            raise BadRequestError(f"textDocument: {self.why_missing(uri)}")
        return document

    def why_missing(self, uri: str) -> str:
        return TOO_LARGE if uri in self._too_large else "The editor has not opened this document in the server."

    def drop_too_large(self, uri: str) -> None:
        if document := self.get(uri):
            self.workspace.history.forget(document)
        self._drop(uri)
        self._too_large.add(uri)
        self._notify_watchers(uri)

    def open(self, item: types.TextDocumentItem, file_uri: str | None = None) -> None:
        """Opens a document. For a Jupyter cell, `file_uri` is that of its notebook."""
        if len(item.text) > MAX_DOCUMENT_CHARACTERS:
            self.drop_too_large(item.uri)
            return
        self._drop(item.uri)
        document = Document(item.text, None, item.language_id, self.workspace.encoding)
        document.version = item.version
        document.is_switched_off, self._file_uris[item.uri] = item.uri in self._off_uris, file_uri or item.uri
        self._locate(document, self._file_uris[item.uri])
        self.workspace.open(item.uri, document)
        self._notify_watchers(item.uri)

    def change(
        self, name: types.VersionedTextDocumentIdentifier, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        if not changes or not (document := self._open.pop(name.uri, None)):
            return
        self._open[name.uri], document.version = document, name.version
        line_changes = [apply(change, document) for change in changes]
        self.workspace.history.record_together(document, line_changes)
        for watcher in self.change_watchers:
            watcher(name.uri, line_changes)
        if document.size > MAX_DOCUMENT_CHARACTERS:
            self.drop_too_large(name.uri)
        self._notify_watchers(name.uri)

    def close(self, uri: str) -> None:
        self._too_large.discard(uri)
        self._file_uris.pop(uri, None)
        self._drop(uri)
        self._notify_watchers(uri)

    def _drop(self, uri: str) -> None:
        if document := self.get(uri):
            self.workspace.close(uri)
            document.revision += 1  # an answer that is on its way is then stale, and starts no further work
            for watcher in self.close_watchers:
                watcher(document)

    def change_roots(self, added: Iterable[str], removed: Sequence[str] = ()) -> None:
        self.workspace.former_roots.update(self.workspace.roots)
        self._root_uris = [uri for uri in dict.fromkeys(self._root_uris) if uri not in removed] + [*added]
        self.workspace.roots = [*map(file_of, self._root_uris)]
        for uri, document in self._open.items():
            self._locate(document, self._file_uris[uri])

    def switch_off(self, uris: Iterable[str]) -> None:
        """Sets the documents in which the user has switched suggestions off. They are on in all others."""
        self._off_uris = set(uris)
        for uri, document in self._open.items():
            document.is_switched_off = uri in self._off_uris
        self.workspace.switched_off = {name for uri in self._off_uris for name in names_of(file_of(uri))}

    def _notify_watchers(self, uri: str) -> None:
        for watcher in self.watchers:
            watcher(uri, self.get(uri))

    def _locate(self, document: Document, uri: str) -> None:
        """Sets the document's paths. The one that the model sees is relative to the workspace, or else only a name."""
        if uri.startswith("untitled:"):
            return
        location = PurePosixPath(unquote(urlsplit(uri).path))
        document.location = str(location)
        document.is_on_disk = bool(to_fs_path(uri))
        if not location.name:
            return
        file = file_of(uri)
        root = next((root for root in self.workspace.roots if root in file.parents), file.parent)
        shown = file.relative_to(root)
        document.path = shown.as_posix()
        # Windows takes a folder's name in either case, and the index knows only the root's spelling.
        document.file = root / shown


def apply(change: types.TextDocumentContentChangeEvent, document: Document) -> LineChange:
    if not isinstance(change, types.TextDocumentContentChangePartial):
        return document.replace_all(change.text).trimmed()
    start, end = (document.point(at.line, at.character) for at in (change.range.start, change.range.end))
    return document.replace(start, end, change.text)


def file_of(uri: str) -> Path:
    """The path that a URI would have on this machine. Other schemes get one too, so that `exclude` can match it."""
    return Path(to_fs_path(uri) or unquote(urlsplit(uri).path))


class Cells:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._orders: dict[str, list[str]] = {}

    def did_open(self, params: types.DidOpenNotebookDocumentParams) -> None:
        uri = params.notebook_document.uri
        self._orders[uri] = [cell.document for cell in params.notebook_document.cells]
        for item in params.cell_text_documents:
            self._documents.open(item, uri)
        self._link(uri)

    def did_change(self, params: types.DidChangeNotebookDocumentParams) -> None:
        uri, cells = params.notebook_document.uri, params.change.cells
        if not cells or uri not in self._orders:
            return
        if structure := cells.structure:
            start, new = structure.array.start, [cell.document for cell in structure.array.cells or ()]
            self._orders[uri][start : start + structure.array.delete_count] = new
            for name in structure.did_close or ():
                self._documents.close(name.uri)
            for item in structure.did_open or ():
                self._documents.open(item, uri)
            self._link(uri)
        for content in cells.text_content or ():
            self._documents.change(content.document, content.changes)

    def did_close(self, params: types.DidCloseNotebookDocumentParams) -> None:
        for uri in self._orders.pop(params.notebook_document.uri, ()):
            self._documents.close(uri)

    def _link(self, uri: str) -> None:
        cells = list(filter(None, map(self._documents.get, self._orders[uri])))
        for cell in cells:
            cell.cells = cells
