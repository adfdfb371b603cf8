"""What the editor has open, what the user has lately changed there, and where llm-ls may work unasked."""

import copy
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from llm_ls.assist.context.disk import MAX_CHARACTERS, read
from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.document import START, Document, Point
from llm_ls.assist.history import EditHistory
from llm_ls.backends.backend import Backend
from llm_ls.core.results import ModelStatus
from llm_ls.syntax.credentials import mask_credentials
from llm_ls.syntax.languages import is_prose, language_with_id

MAX_CLOSED_DOCUMENTS = 4
SECRET = "This kind of file holds secrets, so it gets a suggestion only when you ask for one by hand."
MAX_CELL_CHARACTERS = 20_000
# Each cell's masked text, with its revision. Every key in a notebook needs all of them.
MASKED_CELLS: WeakKeyDictionary[Document, tuple[int, str]] = WeakKeyDictionary()


@dataclass
class Workspace:
    roots: list[Path] = field(default_factory=list)
    former_roots: set[Path] = field(default_factory=set)  # an exclude pattern that held before :cd still holds after it
    switched_off: set[Path] = field(default_factory=set)
    documents: dict[str, Document] = field(default_factory=dict)  # by URI, the last opened or edited last
    history: EditHistory = field(default_factory=EditHistory)
    takes_rich_items: bool = False  # whether the editor lets a suggestion change the indent and place the cursor
    _seen_on_disk: set[Path | None] = field(default_factory=set)

    def recent_documents(self) -> list[Document]:
        """The open documents, the last edited first. Cells are left out."""
        return [each for each in reversed(self.documents.values()) if not each.cells]

    def closed_documents(self) -> list[Document]:
        """A few that were edited, saved and closed, the last edited first. Only the disk has their text for a model."""
        edited = dict.fromkeys(edit.document for edit in self.history.edits[::-1])
        return [document for document in edited if document not in self.documents.values()]

    def open(self, uri: str, document: Document) -> None:
        self.documents[uri] = document
        self._note_if_on_disk(document.file)

    def close(self, uri: str) -> None:
        """Keeps the edits of a saved document, since a rename there may go on in the next file that is opened."""
        if not (document := self.documents.pop(uri, None)):
            return
        if why_no_background_work(document) or self.history.last_line(document) < 0:
            self.history.forget(document)
        self._seen_on_disk.discard(document.file)
        for each in filter(is_discarded, self.closed_documents()):
            self.history.forget(each)
        for each in self.closed_documents()[MAX_CLOSED_DOCUMENTS:]:
            self.history.forget(each)

    def was_deleted(self, file: Path) -> bool:
        """Whether a file is gone from the disk. One that is new, or on another machine, was never there."""
        return not self._note_if_on_disk(file) and file in self._seen_on_disk

    def _note_if_on_disk(self, file: Path | None) -> bool:
        exists = file is not None and os.path.exists(file)  # noqa: PTH110 - pathlib raises for some names
        if exists:
            self._seen_on_disk.add(file)
        return exists


def is_discarded(document: Document) -> bool:
    """Whether a closed document's text is not in its file. If its folder is on another machine, we cannot tell."""
    if not (document.file and document.root) or document.cells:
        return True
    if not os.path.isdir(document.root):  # noqa: PTH112 - pathlib raises for some names
        return False
    return read(document.file).rstrip() != document.after(START, MAX_CHARACTERS).rstrip()


def why_no_background_work(document: Document) -> str | None:
    """Why this document must neither load a model nor be prefetched for, or None if it may."""
    if is_secret(document):
        return SECRET
    return "Suggestions are switched off for this document." if document.is_switched_off else None


def why_not_automatic(document: Document, backend: Backend) -> str | None:
    """Why a request that typing made, for a suggestion or for next words, gets nothing. None if it may go ahead."""
    if is_secret(document):
        return SECRET
    if backend.is_backing_off:
        return backend.status.error or "The model failed a moment ago."
    return why_unavailable(backend.status)


def why_unavailable(model: ModelStatus) -> str | None:
    """Why a model that has not failed cannot answer soon, or None if it can."""
    if model.was_stopped:
        return "`llm-ls stop` has unloaded the model. It loads again when you type."
    return f"The model is still downloading ({model.progress or 0:.0%})." if model.state == "downloading" else None


def among_cells(cell: Document, cursor: Point) -> tuple[Document, Point]:
    """For a Jupyter cell, one document of all the cells, and the cursor in it. Others are returned as they are."""
    if cell not in cell.cells:
        return cell, cursor
    index = cell.cells.index(cell)
    above = "".join(f"{text}\n\n" for text in cell_texts(cell.cells[:index], cell.language))
    below = "".join(f"\n\n{text}" for text in cell_texts(cell.cells[index + 1 :], cell.language))
    whole = copy.copy(cell)
    whole.replace_all(above + cell.text() + below)
    return whole, Point(cursor.line + above.count("\n"), cursor.column)


def cell_texts(cells: Iterable[Document], language: str) -> Iterable[str]:
    for cell in cells:
        if text := masked_cell(cell).strip("\n"):
            comment = language_with_id(language).comment if is_prose(cell.language) else ""
            yield "\n".join(f"{comment} {line}".rstrip() for line in text.split("\n")) if comment else text


def masked_cell(cell: Document) -> str:
    if cell not in MASKED_CELLS or MASKED_CELLS[cell][0] != cell.revision:
        MASKED_CELLS[cell] = (cell.revision, mask_credentials(cell.after(START, MAX_CELL_CHARACTERS)))
    return MASKED_CELLS[cell][1]
