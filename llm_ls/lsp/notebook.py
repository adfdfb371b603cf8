"""The methods of notebook mode. An editor sends a position, makes the edits that it is offered, and draws."""

import asyncio
import tomllib
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.document import Document
from llm_ls.assist.notebook.view import label, offset_of, point_of, tints
from llm_ls.assist.notebook.writer import Writer, alternatives_of
from llm_ls.assist.switch import why_not_unasked
from llm_ls.assist.words import next_words
from llm_ls.core.errors import BadRequestError
from llm_ls.core.languages import PROSE
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import add_own
from llm_ls.lsp.models import Models
from llm_ls.lsp.places import AtPosition, Count, InDocument, InRange, Position, range_of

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
        self._writers: dict[str, Writer] = {}
        self._to_redraw: set[str] = set()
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
        if (writer := self._writers.get(uri)) and document:
            writer.update(document.text())
        elif writer:
            self._writers.pop(uri).stop()

    def _open(self, params: InDocument) -> tuple[Document, Writer]:
        document = self._documents.require(uri := params.text_document.uri)
        if uri not in self._writers:
            models = self._models
            self._writers[uri] = Writer(
                document.text(), models.notebook, lambda: models.settings.notebook_options, lambda: self._redraw(uri)
            )
        return document, self._writers[uri]

    def _at(self, params: InDocument, *positions: Position) -> tuple[Writer, list[int]]:
        document, writer = self._open(params)
        return writer, sorted(offset_of(writer.page.text, position.point(document)) for position in positions)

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
        is_wanted = document.language in PROSE and not why_not_unasked(document, self._models.notebook())
        words = await next_words(self._models.notebook(), document, cursor) if is_wanted else []
        return {
            "words": [
                {"text": word.text, "range": range_of(document, word.start, cursor), "probability": word.probability}
                for word in words
                if document.revision == revision
            ]
        }

    async def _run(self, params: RunParams) -> object:
        writer, (start, end) = self._at(params, params.range.start, params.range.end)
        writer.set_options(parse_options(params.options))
        message = await writer.write(start, end)
        return {"message": message, **({"offer": offer} if (offer := self._models.take_offer()) else {})}

    async def _retry(self, params: RetryParams) -> object:
        writer, (offset,) = self._at(params, params.position)
        writer.set_options(parse_options(params.options))
        return {"message": await writer.retry(offset)}

    async def _cycle(self, params: CycleParams) -> object:
        writer, (offset,) = self._at(params, params.position)
        return {"message": writer.cycle(offset, params.step)}

    async def _choose(self, params: ChooseParams) -> object:
        writer, (offset,) = self._at(params, params.position)
        writer.set_options({})
        return {"message": await writer.choose(offset, params.id)}

    async def _score(self, params: InRange) -> object:
        writer, (start, end) = self._at(params, params.range.start, params.range.end)
        return {"message": await (writer.score(start, end) if start < end else writer.score(0, len(writer.page.text)))}

    async def _pin(self, params: InRange) -> object:
        writer, (start, end) = self._at(params, params.range.start, params.range.end)
        return {"message": writer.pin(start, end)}

    async def _fetch(self, _params: object) -> object:
        return {"message": await self._models.fetch_prose_model()}

    def _range(self, params: InDocument, start: int, end: int) -> types.Range:
        document, writer = self._open(params)
        return range_of(document, point_of(writer.page.text, start), point_of(writer.page.text, end))

    async def _token(self, params: AtPosition) -> object:
        writer, (offset,) = self._at(params, params.position)
        if not (mark := writer.mark_at(offset)):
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
        document, writer = self._open(params)
        view: dict[str, object] = {"version": document.version}
        if offer := writer.page.offer():
            span = self._range(params, offer.start, offer.end)
            text = offer.text.replace("\n", document.line_ending(span.start.line))
            view["edit"] = {"range": span, "newText": text, "joinsUndo": offer.joins_undo}
        first, last = document.point(params.first_line, 0), document.point(params.last_line + 1, 0)
        return view | {"marks": [[*tint] for tint in tints(writer.page, first, last, offer, document.units)]}
