"""The notebooks of one editor. Each is restored when it is first used, and saved as it changes."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from llm_ls.backends.roles import Models
from llm_ls.core.errors import LlmLsError
from llm_ls.notebook import store
from llm_ls.notebook.commit import is_commit_message
from llm_ls.notebook.restoring import Restorer
from llm_ls.notebook.session import NotebookSession
from llm_ls.notebook.snapshot import Snapshot, snapshot_of
from llm_ls.project.document import Document, LineChange
from llm_ls.project.secrets import PRIVATE_KEY, is_secret
from llm_ls.project.workspace import Workspace

# Typing is saved this much later. Losing it costs little, since restoring finds the edits again.
TYPING_SECONDS = 30


@dataclass
class Notebook:
    session: NotebookSession
    forget_dates: store.ForgetDates  # as they were when it was restored
    replaced: list[Path] = field(default_factory=list)  # the store's files that the next save makes needless
    unwritten: list[Snapshot] = field(default_factory=list)  # for the writing thread, which takes only the last
    timer: asyncio.TimerHandle | None = None

    @property
    def is_forgotten(self) -> bool:
        return store.forget_dates(self.session.document.file) != self.forget_dates


class Twin(NamedTuple):
    """A notebook in memory, for a document that is opened with the same text, as after a rename."""

    snapshot: Snapshot
    file: Path | None
    forget_dates: store.ForgetDates

    @property
    def is_forgotten(self) -> bool:
        return store.forget_dates(self.file) != self.forget_dates


class Notebooks:
    def __init__(
        self, models: Models, workspace: Workspace, redraw: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._models, self._workspace, self._redraw, self._warn = models, workspace, redraw, warn
        self._open: dict[str, Notebook] = {}
        self._twins: dict[str, Twin | Path] = {}  # by the URI of a document that has no notebook yet
        self._last_closed: Twin | None = None
        self._writer = ThreadPoolExecutor(1)

    def has_history(self, uri: str, document: Document) -> bool:
        """Whether a document that has just been opened has been a notebook, under this name or another."""
        file = self._file_of(document)
        if not (self._open or self._last_closed or (file and store.folder().exists())):
            return False
        if twin := self._twin_with(document.text().strip(), may_use_store=bool(file)):
            self._twins[uri] = twin
        return bool(twin or (file and store.saved_for(file)))

    def session(self, uri: str, document: Document) -> NotebookSession:
        if uri in self._open and self._open[uri].is_forgotten:
            self.close(uri)
            self._redraw(uri)
        if uri not in self._open:
            self._restore(uri, document)
        return self._open[uri].session

    def follow(self, uri: str, changes: Sequence[LineChange]) -> None:
        if notebook := self._open.get(uri):
            if notebook.session.follow(changes) and not notebook.session.is_writing:
                self._save(notebook)
            elif not notebook.timer:
                notebook.timer = asyncio.get_running_loop().call_later(TYPING_SECONDS, self._save, notebook)

    async def save(self, uri: str) -> None:
        if notebook := self._open.get(uri):
            self._save(notebook)
            await asyncio.shield(asyncio.wrap_future(self._writes_done()))

    async def secure(self, uri: str) -> None:
        """Waits until any words of the user's that the editor is about to replace are stored."""
        notebook = self._open.get(uri)
        if notebook and notebook.session.annotated.is_about_to_replace:
            await self.save(uri)

    def close(self, uri: str) -> None:
        self._twins.pop(uri, None)
        if notebook := self._open.pop(uri, None):
            notebook.session.stop()
            self._last_closed = as_twin(notebook)
            if notebook.timer:
                self._save(notebook)
            self._writes_done().result()

    def close_all(self) -> None:
        for uri in [*self._open]:
            self.close(uri)

    def forget(self, uri: str, document: Document) -> None:
        self.session(uri, document)
        self.close(uri)
        self._last_closed = None
        try:
            if file := document.file:
                store.forget(file, document.text() if self._file_of(document) else "")
        except OSError as error:
            raise LlmLsError(f"Cannot remove this file's takes from {store.folder()}: {error.strerror}.") from None
        self._redraw(uri)

    def _twin_with(self, text: str, may_use_store: bool) -> Twin | Path | None:
        if not text:
            return None
        alike = (each for each in self._open.values() if each.session.annotated.text.strip() == text)
        for twin in filter(None, (*map(as_twin, alike), self._last_closed)):
            if not twin.snapshot.is_empty and twin.snapshot.text.strip() == text and not twin.is_forgotten:
                return twin
        return next(iter(store.saved_with(text)), None) if may_use_store else None

    def _writes_done(self) -> Future[None]:
        """The writer has one thread, so an empty job ends only after all the saves before it."""
        return self._writer.submit(lambda: None)

    def _file_of(self, document: Document) -> Path | None:
        """The file that the document is stored under, or None if it is not to be stored."""
        is_passing = document.cells or is_commit_message(document)  # many texts share such a file's name
        if not self._models.settings.notebook_remember or is_passing or is_secret(document):
            return None
        return document.file

    def _restore(self, uri: str, document: Document) -> None:
        forget_dates = store.forget_dates(document.file)
        twin = self._twins.pop(uri, None)
        source = (None if twin.is_forgotten else twin.snapshot) if isinstance(twin, Twin) else twin
        restored = Restorer(self._warn).restore(document.text(), self._file_of(document), source)
        session = NotebookSession(document, self._models, self._workspace, lambda: self._redraw(uri))
        session.annotated, session.own_options = restored.annotated, restored.options
        self._open[uri] = notebook = Notebook(session, forget_dates, restored.replaced)
        if restored.has_new_name:
            self._save(notebook)

    def _save(self, notebook: Notebook) -> None:
        if notebook.timer:
            notebook.timer.cancel()
        notebook.timer = None
        session, loop = notebook.session, asyncio.get_running_loop()
        if not (file := self._file_of(session.document)):
            return

        def write_last() -> None:
            snapshots = [notebook.unwritten.pop(0) for _ in range(len(notebook.unwritten))]
            try:
                if snapshots:
                    write(notebook, file, snapshots[-1])
            except OSError as error:
                message = f"Cannot keep takes in {store.folder()}: {error.strerror}. They last until the file closes."
                loop.call_soon_threadsafe(self._warn, message)

        notebook.unwritten.append(snapshot_of(session.annotated, session.own_options))
        self._writer.submit(write_last)


def as_twin(notebook: Notebook) -> Twin | None:
    session = notebook.session
    if is_secret(session.document):
        return None
    snapshot = snapshot_of(session.annotated, session.own_options)
    snapshot.file = str(session.document.file or "")
    return Twin(snapshot, session.document.file, notebook.forget_dates)


def write(notebook: Notebook, file: Path, snapshot: Snapshot) -> None:
    """This blocks, so call it in the writing thread."""
    texts = (snapshot.text, *(passage.text for passage in snapshot.passages))
    if notebook.is_forgotten or any(map(PRIVATE_KEY.search, texts)):
        return
    if snapshot.is_empty:
        store.remove(path for path in notebook.replaced if not store.is_blank(path))
        return
    notebook.replaced = [store.write(file, snapshot, notebook.replaced)]
    if notebook.is_forgotten:  # the command ran during the write
        store.remove(notebook.replaced)
