"""Next edits over LSP, in the form that Copilot's clients know."""

from collections.abc import Sequence
from typing import Any

from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models
from llm_ls.core.latest import LatestOnly
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import AtPosition, add_own, add_standard
from llm_ls.next_edit.diff import word_diff
from llm_ls.next_edit.offers import Offer
from llm_ls.next_edit.predictor import NextEditPredictor
from llm_ls.project.document import Document, LineChange, Point, with_lf
from llm_ls.project.history import Edit
from llm_ls.project.project import Project


class NextEditMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models, project: Project) -> None:
        self._documents = documents
        self._latest, self._latest_remaining = LatestOnly(), LatestOnly()
        self._predictor = NextEditPredictor(project, models.backend)
        add_own(server, "textDocument/copilotInlineEdit", AtPosition, self._predict)
        add_own(server, "llm/remainingEdits", AtPosition, self._remaining)
        add_standard(server, "llm/nextEditDismissed", lambda _: self._predictor.dismiss())
        documents.watchers.append(self._opened_or_changed)
        documents.change_watchers.append(self._changed)

    def _opened_or_changed(self, _uri: str, document: Document | None) -> None:
        self._latest.interrupt()
        self._latest_remaining.interrupt()
        if document and not document.revision:
            self._predictor.note_open(document)

    def _changed(self, uri: str, changes: Sequence[LineChange]) -> None:
        if document := self._documents.get(uri):
            self._predictor.follow(document, changes)

    @property
    def _may_leave_file(self) -> bool:
        """Other clients would make the edit in the document that they asked about, whichever it names."""
        return self._documents.workspace.takes_rich_items

    async def _predict(self, params: AtPosition) -> dict[str, Any]:
        if document := self._documents.get(params.text_document.uri):
            work = self._predictor.predict(document, params.position.point(document), self._may_leave_file)
            if offer := await self._latest.run(work):
                return {"edits": [self._as_item(offer)]}
        return {"edits": []}

    async def _remaining(self, params: AtPosition) -> dict[str, Any]:
        if not (document := self._documents.get(params.text_document.uri)):
            return {"edits": []}
        work = self._predictor.remaining(document, params.position.point(document), self._may_leave_file)
        return {"edits": [self._as_item(offer) for offer in await self._latest_remaining.run(work) or ()]}

    def _as_item(self, offer: Offer) -> dict[str, Any]:
        edit = offer.edit
        item = {"textDocument": self._identify(edit.document), "preview": preview_of(edit)} | as_text_edit(edit)
        return item | {"isRepair": True, "summary": offer.repair} if offer.repair else item

    def _identify(self, document: Document) -> dict[str, Any]:
        for uri, each in self._documents.workspace.documents.items():
            if each is document:
                return {"uri": uri, "version": document.version}
        assert document.file
        return {"uri": document.file.as_uri(), "version": None}


def as_text_edit(edit: Edit) -> dict[str, Any]:
    """The edit, from the first word that it changes to the last."""
    old, new = "".join(edit.old), "".join(edit.new)
    if not old and edit.line:  # the line below may not exist, and the cursor should end on the new text
        first = last = edit.document.line_end(edit.line - 1)
        ending = edit.document.line_ending(first.line)
        before, text = "", ending + new.removesuffix(ending)
    else:
        hunks = word_diff(old, new)
        first, last = (Point(edit.line, 0).after(with_lf(old[:offset])) for offset in (hunks[0][0], hunks[-1][1]))
        before, text = with_lf(old[hunks[0][0] : hunks[-1][1]]), new[hunks[0][2] : hunks[-1][3]]
    start, end = ({"line": each.line, "character": character_at(edit, each)} for each in (first, last))
    line = "".join(edit.document.lines(first.line, first.line + 1)).rstrip("\r\n")
    return {"range": {"start": start, "end": end}, "text": text, "before": before, "line": line}


def character_at(edit: Edit, point: Point) -> int:
    return edit.document.character(point) if point.column else 0


def preview_of(edit: Edit) -> dict[str, Any]:
    """What the plugins draw: stretches of lines to mark, each with the text that follows it, and whole new lines."""
    old, new = ([line.rstrip("\r\n") for line in lines] for lines in (edit.old, edit.new))
    units, parts = edit.document.units, []
    if len(old) != len(new):
        parts = [[line, 0, units(text), ""] for line, text in enumerate(old, edit.line)]
        return {"parts": parts, "line": max(0, edit.line + len(old) - 1), "below": new}
    for line, (was, now) in enumerate(zip(old, new, strict=True), edit.line):
        parts += [[line, units(was[:a]), units(was[:b]), now[c:d]] for a, b, c, d in word_diff(was, now)]
    return {"parts": parts, "line": edit.line, "below": []}
