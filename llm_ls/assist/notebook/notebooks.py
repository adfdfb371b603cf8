"""The notebooks of one editor. Each is restored when it is first used, and saved as it changes."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from llm_ls.assist.context.secrets import PRIVATE_KEY, is_secret
from llm_ls.assist.document import Document, LineChange
from llm_ls.assist.notebook import store
from llm_ls.assist.notebook.commit import is_commit_message
from llm_ls.assist.notebook.session import NotebookSession
from llm_ls.assist.notebook.snapshot import Snapshot, merge, restore, snapshot_of
from llm_ls.assist.workspace import Workspace
from llm_ls.backends.roles import Models
from llm_ls.core.errors import LlmLsError

# Typing is saved this much later. Losing it costs little, since restoring finds the edits again.
TYPING_SECONDS = 30


@dataclass
class Notebook:
    session: NotebookSession
    replaced: list[Path] = field(default_factory=list)  # the store's files that the next save makes needless
    unwritten: list[Snapshot] = field(default_factory=list)  # for the writing thread, which takes only the last
    timer: asyncio.TimerHandle | None = None


class Notebooks:
    def __init__(
        self, models: Models, workspace: Workspace, redraw: Callable[[str], None], warn: Callable[[str], None]
    ) -> None:
        self._models, self._workspace, self._redraw, self._warn = models, workspace, redraw, warn
        self._open: dict[str, Notebook] = {}
        self._inherited: dict[str, Snapshot | Path] = {}  # for documents that are another under a new name
        self._last_closed: Snapshot | None = None
        self._writer = ThreadPoolExecutor(1)

    def has_history(self, uri: str, document: Document) -> bool:
        """Whether a document that has just been opened has been a notebook, under this name or another."""
        file = self._file_of(document)
        if file and store.saved_for(file):
            return True
        if not (self._open or self._last_closed or (file and store.folder().exists())):
            return False
        if not (text := document.text().strip()):
            return False
        twins = (each for each in self._open.values() if each.session.annotated.text.strip() == text)
        snapshots = (*(self._to_inherit(each.session) for each in twins), self._last_closed)
        known = (each for each in snapshots if each and not each.is_empty and each.text.strip() == text)
        if found := next(known, None) or (next(iter(store.saved_with(text)), None) if file else None):
            self._inherited[uri] = found
        return bool(found)

    def session(self, uri: str, document: Document) -> NotebookSession:
        if uri not in self._open:
            session = NotebookSession(document, self._models, self._workspace, lambda: self._redraw(uri))
            self._open[uri] = notebook = Notebook(session)
            self._restore(notebook, inherited := self._inherited.pop(uri, None))
            if inherited:
                self._save(notebook)
        return self._open[uri].session

    def follow(self, uri: str, changes: Sequence[LineChange]) -> None:
        if notebook := self._open.get(uri):
            # The user's text is saved as soon as it has left the document, without waiting for the answer's end.
            may_replace = notebook.session.is_about_to_replace
            if notebook.session.follow(changes) and (may_replace or not notebook.session.is_writing):
                self._save(notebook)
            elif not notebook.timer:
                notebook.timer = asyncio.get_running_loop().call_later(TYPING_SECONDS, self._save_typing, notebook)

    async def save(self, uri: str) -> None:
        if notebook := self._open.get(uri):
            self._save(notebook)
            await asyncio.shield(asyncio.wrap_future(self._writes_done()))

    def close(self, uri: str) -> None:
        self._inherited.pop(uri, None)
        if notebook := self._open.pop(uri, None):
            notebook.session.stop()
            self._last_closed = self._to_inherit(notebook.session)
            if notebook.timer:
                self._save_typing(notebook)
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
                store.forget(file)
                if self._file_of(document) and store.saved_with(document.text()):
                    # An empty notebook keeps a copy from taking its original's takes again.
                    store.write(file, Snapshot("", [], [], [], (0, 0), {}), [])
        except OSError as error:
            raise LlmLsError(f"Cannot remove this file's takes from {store.folder()}: {error.strerror}.") from None
        self._redraw(uri)

    def _to_inherit(self, session: NotebookSession) -> Snapshot | None:
        if is_secret(session.document):
            return None
        snapshot = snapshot_of(session.annotated, session.own_options)
        snapshot.file = str(session.document.file or "")
        return snapshot

    def _writes_done(self) -> Future[None]:
        """The writer has one thread, so an empty job ends only after all the saves before it."""
        return self._writer.submit(lambda: None)

    def _file_of(self, document: Document) -> Path | None:
        """The file that the document is stored under, or None if it is not to be stored."""
        is_passing = document.cells or is_commit_message(document)  # many texts share such a file's name
        return (
            document.file
            if self._models.settings.notebook_remember and not (is_passing or is_secret(document))
            else None
        )

    def _restore(self, notebook: Notebook, inherited: Snapshot | Path | None) -> None:
        session, text = notebook.session, notebook.session.annotated.text
        file, is_first = self._file_of(session.document), True
        sources: Sequence[Snapshot | Path] = [inherited] if inherited else store.saved_for(file) if file else []
        for source in sources:
            if not (snapshot := source if isinstance(source, Snapshot) else self._read(source)):
                continue
            if is_first:
                session.annotated, session.own_options = restore(snapshot, text), snapshot.options.copy()
                is_first = False
            else:
                merge(session.annotated, restore(snapshot, text))
            if not inherited and isinstance(source, Path):
                notebook.replaced.append(source)
            elif snapshot.file and not os.path.exists(snapshot.file):  # noqa: PTH110 - never raises
                notebook.replaced += store.saved_for(Path(snapshot.file))  # it was renamed, and not copied

    def _read(self, path: Path) -> Snapshot | None:
        try:
            return store.read(path)
        except FileNotFoundError:  # another editor has just replaced it
            return None
        except OSError as error:
            self._warn(f"Cannot read this file's takes from {path}: {error.strerror}.")
        except ValueError as error:
            self._warn(f"Some of this file's takes are lost. {path} was damaged: {error}.")
            with contextlib.suppress(OSError):
                store.remove([path])
        return None

    def _save_typing(self, notebook: Notebook) -> None:
        """Typing alone does not bring back a notebook that `llm-ls forget` has removed."""
        if (file := notebook.session.document.file) and store.saved_for(file):
            self._save(notebook)
        elif notebook.timer:
            notebook.timer.cancel()
            notebook.timer = None

    def _save(self, notebook: Notebook) -> None:
        if notebook.timer:
            notebook.timer.cancel()
        session, notebook.timer, loop = notebook.session, None, asyncio.get_running_loop()
        if not (file := self._file_of(session.document)):
            return

        def write() -> None:
            snapshots = [notebook.unwritten.pop(0) for _ in range(len(notebook.unwritten))]
            try:
                for snapshot in snapshots[-1:]:
                    texts = (snapshot.text, *(passage.text for passage in snapshot.passages))
                    if any(map(PRIVATE_KEY.search, texts)):
                        return
                    if snapshot.is_empty:
                        store.remove(notebook.replaced)
                    else:
                        notebook.replaced = [store.write(file, snapshot, notebook.replaced)]
            except OSError as error:
                message = f"Cannot keep takes in {store.folder()}: {error.strerror}. They last until the file closes."
                loop.call_soon_threadsafe(self._warn, message)

        notebook.unwritten.append(snapshot_of(session.annotated, session.own_options))
        self._writer.submit(write)
