"""What the editor has open, what the user has lately changed there, and where llm-ls may work unasked."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.document import Document, Point
from llm_ls.assist.history import EditHistory
from llm_ls.backends.backend import Backend
from llm_ls.core.results import ModelStatus
from llm_ls.syntax.languages import is_prose, language_with_id

MAX_CLOSED_DOCUMENTS = 4
SECRET = "This kind of file holds secrets, so it gets a suggestion only when you ask for one by hand."
MAX_CELL_CHARACTERS = 20_000


@dataclass
class Workspace:
    roots: list[Path] = field(default_factory=list)
    former_roots: set[Path] = field(default_factory=set)  # an exclude pattern that held before :cd still holds after it
    switched_off: set[Path] = field(default_factory=set)
    documents: dict[str, Document] = field(default_factory=dict)  # by URI, the last opened or edited last
    history: EditHistory = field(default_factory=EditHistory)
    takes_rich_items: bool = False  # whether the editor lets a suggestion change the indent and place the cursor

    def recent_documents(self) -> list[Document]:
        """The open documents, the last edited first, and then a few that were edited and closed. Cells are left out."""
        return [each for each in (*reversed(self.documents.values()), *self._closed()) if not each.cells]

    def close(self, uri: str) -> None:
        if (document := self.documents.pop(uri, None)) and document.is_switched_off:
            self.history.forget(document)
        for closed in self._closed()[MAX_CLOSED_DOCUMENTS:]:
            self.history.forget(closed)

    def _closed(self) -> list[Document]:
        edited = dict.fromkeys(edit.document for edit in self.history.edits[::-1])
        return [document for document in edited if document not in self.documents.values()]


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
        if text := cell.after(Point(0, 0), MAX_CELL_CHARACTERS).strip("\n"):
            comment = language_with_id(language).comment if is_prose(cell.language) else ""
            yield "\n".join(f"{comment} {line}".rstrip() for line in text.split("\n")) if comment else text
