"""The methods of notebook mode. An editor sends a position, makes the edits that it is offered, and draws."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role, lacks_prose_model
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import AtPosition, Count, InDocument, InRange, Position, Range, add_own, range_of
from llm_ls.lsp.notebook_view import range_in, view_of
from llm_ls.lsp.status import StatusReporter
from llm_ls.models.sources import CPU_CHAT_DEFAULT, GPU_CHAT_DEFAULT, PROSE_DEFAULT, SIZES, size_text
from llm_ls.notebook.annotated import Region
from llm_ls.notebook.notebooks import Notebooks
from llm_ls.notebook.options import describe_options, parse_options
from llm_ls.notebook.session import NoChatModelError, NotebookSession, alternatives_of
from llm_ls.notebook.view import beginnings, label
from llm_ls.notebook.words import WordFinder
from llm_ls.project.availability import why_not_automatic
from llm_ls.project.document import Document
from llm_ls.syntax.languages import is_prose

# An editor that redrew for every token would take a core from the model.
REDRAW_SECONDS = 0.04


class RunParams(InRange, frozen=True):
    options: dict[str, Any] | str = ""


class AtRun(AtPosition, frozen=True):
    range: Range | None = None  # the selection, which says more than the cursor at its end


class RetryParams(AtRun, frozen=True):
    options: dict[str, Any] | str = ""


class CycleParams(AtRun, frozen=True):
    step: int = 1


class ChooseParams(AtPosition, frozen=True):
    id: int


class ViewParams(InDocument, frozen=True, rename="camel"):
    first_line: Count
    last_line: Count


class RewriteParams(InRange, frozen=True):
    instruction: str


class TakeParams(InDocument, frozen=True):
    number: Count


class OptionsParams(InDocument, frozen=True):
    options: dict[str, Any] | str = ""


class NotebookMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models, reporter: StatusReporter) -> None:
        self._server, self._documents, self._models = server, documents, models
        self.notebooks, self._words = Notebooks(models, documents.workspace, self._redraw, reporter.warn), WordFinder()
        self._to_redraw: set[str] = set()
        self._has_offered_prose_model = False
        self._offered = PROSE_DEFAULT  # the model that `fetch` downloads
        documents.watchers.append(self._open_or_close)
        documents.change_watchers.append(self.notebooks.follow)
        add_own(server, "llm/notebook/rewrite", RewriteParams, self._rewrite)
        add_own(server, "llm/notebook/original", AtRun, self._original)
        add_own(server, "llm/notebook/takes", AtRun, self._takes)
        add_own(server, "llm/notebook/take", TakeParams, self._take)
        add_own(server, "llm/notebook/options", OptionsParams, self._options)
        add_own(server, "llm/notebook/forget", InDocument, self._forget)
        add_own(server, "llm/notebook/hideChanges", InDocument, self._hide_changes)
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

    def _open_or_close(self, uri: str, document: Document | None) -> None:
        if not (document and document.revision):
            self.notebooks.close(uri)
            # Other clients may warn of a notification that they do not know.
            if document and self.notebooks.has_history(uri, document) and self._documents.workspace.takes_rich_items:
                self._redraw(uri)

    def _session(self, params: InDocument) -> NotebookSession:
        return self.notebooks.session(uri := params.text_document.uri, self._documents.require(uri))

    def _at(self, params: InDocument, *positions: Position) -> tuple[NotebookSession, list[int]]:
        session = self._session(params)
        return session, sorted(session.annotated.offset_of(position.point(session.document)) for position in positions)

    def _place(self, params: AtRun) -> tuple[NotebookSession, Region]:
        is_selection = params.range and params.range.start != params.range.end
        ends = (params.range.start, params.range.end) if params.range and is_selection else (params.position,) * 2
        session, (start, end) = self._at(params, *ends)
        return session, Region(start, end)

    async def _saved(self, params: InDocument, command: Awaitable[str]) -> dict[str, object]:
        """Runs a command, and answers once what it has made is stored."""
        try:
            return {"message": await command}
        finally:
            await self.notebooks.save(params.text_document.uri)

    def _offer(self, model: str, **details: str) -> dict[str, object]:
        self._offered = model
        return {"offer": {"model": model, "size": size_text(SIZES[model]), **details}}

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
        words = await self._words.next_words(self._models.backend(Role.PROSE), document, cursor) if is_wanted else []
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
        result = await self._saved(params, session.write(start, end))
        if self._has_offered_prose_model or not lacks_prose_model(self._models.settings):
            return result
        self._has_offered_prose_model = True
        return result | self._offer(PROSE_DEFAULT)

    async def _rewrite(self, params: RewriteParams) -> object:
        from llm_ls.machine.advice import gpu_room  # not needed at start-up

        session, (start, end) = self._at(params, params.range.start, params.range.end)
        try:
            return await self._saved(params, session.rewrite(start, end, params.instruction))
        except NoChatModelError as error:
            # The code model stays on the GPU beside it.
            has_room = (
                await asyncio.to_thread(gpu_room, self._models.settings.gpu_layers) > 1.5 * SIZES[GPU_CHAT_DEFAULT]
            )
            return {"message": str(error)} | self._offer(
                GPU_CHAT_DEFAULT if has_room else CPU_CHAT_DEFAULT, purpose="rewriting"
            )

    async def _retry(self, params: RetryParams) -> object:
        session, place = self._place(params)
        session.set_options(parse_options(params.options))
        return await self._saved(params, session.retry(place))

    async def _cycle(self, params: CycleParams) -> object:
        session, place = self._place(params)
        return {"message": session.cycle(place, params.step)}

    async def _original(self, params: AtRun) -> object:
        session, place = self._place(params)
        return {"message": session.go_to_original(place)}

    async def _takes(self, params: AtRun) -> object:
        session, place = self._place(params)
        run = session.look_at(place)
        takes = [
            {"label": text, "detail": ("original" if take is run.takes[0] else "edited") * take.is_the_users}
            for take, text in zip(run.choices, beginnings([take.text for take in run.choices]), strict=True)
        ]
        return {"takes": takes, "number": run.number}

    async def _take(self, params: TakeParams) -> object:
        return {"message": self._session(params).go_to_take(params.number)}

    async def _options(self, params: OptionsParams) -> object:
        session = self._session(params)
        if options := parse_options(params.options):
            session.set_options(options)
            await self.notebooks.save(params.text_document.uri)
        return {"options": describe_options(session.options)}

    async def _choose(self, params: ChooseParams) -> object:
        session, (offset,) = self._at(params, params.position)
        return await self._saved(params, session.choose(offset, params.id))

    async def _score(self, params: InRange) -> object:
        session, (start, end) = self._at(params, params.range.start, params.range.end)
        start, end = (start, end) if start < end else (0, len(session.annotated.text))
        return await self._saved(params, session.score(start, end))

    async def _pin(self, params: InRange) -> object:
        session, (start, end) = self._at(params, params.range.start, params.range.end)
        message = session.pin(start, end)
        await self.notebooks.save(params.text_document.uri)
        return {"message": message}

    async def _forget(self, params: InDocument) -> object:
        self.notebooks.forget(uri := params.text_document.uri, self._documents.require(uri))
        return {"message": "This file's takes, colours, pin and options are forgotten."}

    async def _hide_changes(self, params: InDocument) -> object:
        self._session(params).hide_changes()
        return {"message": ""}

    async def _fetch(self, _params: object) -> object:
        if (model := self._offered) != PROSE_DEFAULT:
            await self._models.download_chat_model(model)
            self._offered = PROSE_DEFAULT
            return {"message": f"Rewriting now uses {model}. Ask for the rewrite again."}
        if not lacks_prose_model(self._models.settings):
            return {"message": "Notebook mode already has its model."}
        await self._models.download_prose_model()
        return {"message": f"Notebook mode now uses {PROSE_DEFAULT}."}

    async def _token(self, params: AtPosition) -> object:
        session, (offset,) = self._at(params, params.position)
        if not (mark := session.mark_at(offset)):
            return None
        return {
            "range": range_in(session, mark.start, mark.end),
            "label": label(mark.span.text),
            "probability": mark.span.probability,
            "alternatives": [
                {"id": each.id, "label": label(each.text or ""), "probability": each.probability}
                for each in alternatives_of(mark.span)
            ],
        }

    async def _view(self, params: ViewParams) -> object:
        await self.notebooks.secure(params.text_document.uri)
        return view_of(self._session(params), params.first_line, params.last_line)
