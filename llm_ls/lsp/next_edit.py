"""Next edits over LSP, in the form that Copilot's clients know."""

from collections.abc import Sequence
from typing import Any

from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models
from llm_ls.core.latest import LatestOnly
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import AtPosition, add_own, add_standard
from llm_ls.next_edit.diff import word_diff
from llm_ls.next_edit.predictor import NextEditPredictor
from llm_ls.project.document import LineChange, Point
from llm_ls.project.history import Edit


class NextEditMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models) -> None:
        self._documents, self._latest = documents, LatestOnly()
        self._predictor = NextEditPredictor(documents.workspace, models.backend)
        add_own(server, "textDocument/copilotInlineEdit", AtPosition, self._predict)
        add_standard(server, "llm/nextEditDismissed", lambda _: self._predictor.dismiss())
        documents.watchers.append(lambda *_: self._latest.interrupt())
        documents.change_watchers.append(self._changed)

    def _changed(self, uri: str, changes: Sequence[LineChange]) -> None:
        if document := self._documents.get(uri):
            self._predictor.follow(document, changes)

    async def _predict(self, params: AtPosition) -> dict[str, Any]:
        workspace = self._documents.workspace
        if document := self._documents.get(params.text_document.uri):
            # Other clients would make the edit in the document that they asked about, whichever it names.
            work = self._predictor.predict(document, params.position.point(document), workspace.takes_rich_items)
            if edit := await self._latest.run(work):
                uri = next(uri for uri, each in workspace.documents.items() if each is edit.document)
                place = {"textDocument": {"uri": uri, "version": edit.document.version}}
                return {"edits": [place | as_text_edit(edit) | {"preview": preview_of(edit)}]}
        return {"edits": []}


def as_text_edit(edit: Edit) -> dict[str, Any]:
    """The edit, from the first word that it changes to the last."""
    old, new, start = "".join(edit.old), "".join(edit.new), Point(edit.line, 0)
    if not old and edit.line:  # the line below may not exist, and the cursor should end on the new text
        above = edit.document.line_end(edit.line - 1)
        place = {"line": above.line, "character": character_at(edit, above)}
        ending = edit.document.line_ending(above.line)
        return {"range": {"start": place, "end": place}, "text": ending + new.removesuffix(ending)}
    hunks = word_diff(old, new)
    points = (start.after(old[:offset].replace("\r\n", "\n")) for offset in (hunks[0][0], hunks[-1][1]))
    first, last = ({"line": each.line, "character": character_at(edit, each)} for each in points)
    return {"range": {"start": first, "end": last}, "text": new[hunks[0][2] : hunks[-1][3]]}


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
