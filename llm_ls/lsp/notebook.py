"""The methods of notebook mode. An editor sends a position, makes the edits that it is offered, and draws."""

import asyncio
import tomllib
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.document import Document
from llm_ls.assist.notebook.session import NotebookSession, alternatives_of, next_words
from llm_ls.assist.notebook.view import highlights, label, offset_of, point_of
from llm_ls.assist.workspace import why_not_automatic
from llm_ls.backends.roles import Models, Role, lacks_prose_model
from llm_ls.core.errors import BadRequestError
from llm_ls.core.languages import is_prose
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import AtPosition, Count, InDocument, InRange, Position, add_own, range_of
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, size_text

# An editor that redrew for every token would take a core from the model.
REDRAW_SECONDS = 0.04


class RunParams(InRange, frozen=True):
    options: dict[str, Any] | str = ""


class RetryParams(AtPosition, frozen=True):
    options: dict[str, Any] | str = ""


class CycleParams(AtPosition, frozen=True):
    step: int = 1


class ChooseParams(AtPosition, frozen=True):
    id: int


class ViewParams(InDocument, frozen=True, rename="camel"):
    first_line: Count
    last_line: Count


def parse_options(options: dict[str, Any] | str) -> dict[str, Any]:
    try:
        return dict(tomllib.loads(f"options = {{{options}}}")["options"]) if isinstance(options, str) else options
    except tomllib.TOMLDecodeError:
        raise BadRequestError('write options as in temperature = 1.2, reversePrompts = ["User:"]') from None


class NotebookMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models) -> None:
        self._server, self._documents, self._models = server, documents, models
        self._sessions: dict[str, NotebookSession] = {}
        self._to_redraw: set[str] = set()
        self._has_offered_download = False
        documents.watchers.append(self._follow)
        add_own(server, "llm/nextWords", AtPosition, self._next_words)
        add_own(server, "llm/notebook/run", RunParams, self._run)
        add_own(server, "llm/notebook/retry", RetryParams, self._retry)
        add_own(server, "llm/notebook/cycle", CycleParams, self._cycle)
        add_own(server, "llm/notebook/token", AtPosition, self._token)
        add_own(server, "llm/notebook/choose", ChooseParams, self._choose)
        add_own(server, "llm/notebook/score", InRange, self._score)
        add_own(server, "llm/notebook/pin", InRange, self._pin)
        add_own(server, "llm/notebook/view", ViewParams, self._view)
        add_own(server, "llm/notebook/fetch", dict, self._fetch)

    def _follow(self, uri: str, document: Document | None) -> None:
        if (session := self._sessions.get(uri)) and document:
            session.update(document.text())
        elif session:
            self._sessions.pop(uri).stop()

    def _open(self, params: InDocument) -> tuple[Document, NotebookSession]:
        document = self._documents.require(uri := params.text_document.uri)
        if uri not in self._sessions:
            models = self._models
            self._sessions[uri] = NotebookSession(
                document.text(),
                lambda: models.backend(Role.PROSE),
                lambda: models.settings.notebook_options,
                lambda: self._redraw(uri),
            )
        return document, self._sessions[uri]

    def _at(self, params: InDocument, *positions: Position) -> tuple[NotebookSession, list[int]]:
        document, session = self._open(params)
        return session, sorted(offset_of(session.annotated.text, position.point(document)) for position in positions)

    def _redraw(self, uri: str) -> None:
        def send() -> None:
            self._to_redraw.remove(uri)
            self._server.protocol.notify("llm/notebook/changed", {"textDocument": {"uri": uri}})

        if uri not in self._to_redraw:
            self._to_redraw.add(uri)
            asyncio.get_running_loop().call_later(REDRAW_SECONDS, send)

    async def _next_words(self, params: AtPosition) -> object:
        document = self._documents.require(params.text_document.uri)
        cursor, revision = params.position.point(document), document.revision
        is_wanted = (is_prose(document.language) or not document.language) and not why_not_automatic(
            document, self._models.backend(Role.PROSE)
        )
        words = await next_words(self._models.backend(Role.PROSE), document, cursor) if is_wanted else []
        return {
            "words": [
                {"text": word.text, "range": range_of(document, word.start, cursor), "probability": word.probability}
                for word in words
                if document.revision == revision
            ]
        }

    async def _run(self, params: RunParams) -> object:
        session, (start, end) = self._at(params, params.range.start, params.range.end)
        session.set_options(parse_options(params.options))
        message = await session.write(start, end)
        if self._has_offered_download or not lacks_prose_model(self._models.settings):
            return {"message": message}
        self._has_offered_download = True
        return {"message": message, "offer": {"model": PROSE_DEFAULT, "size": size_text(SIZES[PROSE_DEFAULT])}}

    async def _retry(self, params: RetryParams) -> object:
        session, (offset,) = self._at(params, params.position)
        session.set_options(parse_options(params.options))
        return {"message": await session.retry(offset)}

    async def _cycle(self, params: CycleParams) -> object:
        session, (offset,) = self._at(params, params.position)
        return {"message": session.cycle(offset, params.step)}

    async def _choose(self, params: ChooseParams) -> object:
        session, (offset,) = self._at(params, params.position)
        session.set_options({})
        return {"message": await session.choose(offset, params.id)}

    async def _score(self, params: InRange) -> object:
        session, (start, end) = self._at(params, params.range.start, params.range.end)
        return {
            "message": await (
                session.score(start, end) if start < end else session.score(0, len(session.annotated.text))
            )
        }

    async def _pin(self, params: InRange) -> object:
        session, (start, end) = self._at(params, params.range.start, params.range.end)
        return {"message": session.pin(start, end)}

    async def _fetch(self, _params: object) -> object:
        if not lacks_prose_model(self._models.settings):
            return {"message": "Notebook mode already has its model."}
        await self._models.download_prose_model()
        return {"message": f"Notebook mode now uses {PROSE_DEFAULT}."}

    def _range(self, params: InDocument, start: int, end: int) -> types.Range:
        document, session = self._open(params)
        return range_of(document, point_of(session.annotated.text, start), point_of(session.annotated.text, end))

    async def _token(self, params: AtPosition) -> object:
        session, (offset,) = self._at(params, params.position)
        if not (mark := session.mark_at(offset)):
            return None
        return {
            "range": self._range(params, mark.start, mark.end),
            "label": label(mark.span.text),
            "probability": mark.span.probability,
            "alternatives": [
                {"id": each.id, "label": label(each.text or ""), "probability": each.probability}
                for each in alternatives_of(mark.span)
            ],
        }

    async def _view(self, params: ViewParams) -> object:
        document, session = self._open(params)
        view: dict[str, object] = {"version": document.version}
        if edit := session.annotated.pending_edit():
            span = self._range(params, edit.start, edit.end)
            text = edit.text.replace("\n", document.line_ending(span.start.line))
            view["edit"] = {"range": span, "newText": text, "joinsUndo": edit.joins_undo}
        first, last = document.point(params.first_line, 0), document.point(params.last_line + 1, 0)
        return view | {
            "marks": [[*highlight] for highlight in highlights(session.annotated, first, last, edit, document.units)]
        }
