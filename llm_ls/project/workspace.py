"""What the editor has open, and what the user has lately changed there."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from llm_ls.project.availability import why_off
from llm_ls.project.disk import MAX_CHARACTERS, read
from llm_ls.project.document import START, Document
from llm_ls.project.history import EditHistory
from llm_ls.project.language_server import LanguageServer

MAX_CLOSED_DOCUMENTS = 4


@dataclass
class Workspace:
    roots: list[Path] = field(default_factory=list)
    former_roots: set[Path] = field(default_factory=set)  # an exclude pattern that held before :cd still holds after it
    switched_off: set[Path] = field(default_factory=set)
    documents: dict[str, Document] = field(default_factory=dict)  # by URI, the last opened or edited last
    history: EditHistory = field(default_factory=EditHistory)
    encoding: str = "utf-16"  # of the editor's positions
    language_server: LanguageServer | None = None  # the user's own, if the editor relays our questions to it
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
        if why_off(document) or self.history.last_line(document) < 0:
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
