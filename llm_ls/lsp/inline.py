"""Suggestions over LSP: as ghost text, and as an item of the completion menu for editors that have no ghost text."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role
from llm_ls.core.latest import LatestOnly
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import AtPosition, Range, add_own, add_standard, range_of
from llm_ls.lsp.status import StatusReporter
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.project.project import Project
from llm_ls.project.snooze import DEFAULT_MINUTES, MAX_MINUTES, SNOOZE
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.presenter import Presenter
from llm_ls.suggest.suggester import Suggester, Suggestions
from llm_ls.suggest.tally import Tally

ACCEPTED_COMMAND = "llm-ls.accepted"
TRIGGERS = (".", "(", "[", " ")
MAX_WORD_LENGTH = 200
NEEDS_RESTART = "Restart llm-ls for completionMenu to take effect."


class AtUnfinished(AtPosition, frozen=True):
    unfinished: str


class SnoozeParams(msgspec.Struct, frozen=True):
    minutes: Annotated[float, msgspec.Meta(ge=0, le=MAX_MINUTES)] | None = None


class InlineMethods:
    def __init__(
        self, server: LanguageServer, documents: Documents, models: Models, reporter: StatusReporter, project: Project
    ) -> None:
        self._documents, self._models, self._reporter = documents, models, reporter
        self._project = project
        self.tally = Tally(reporter.warn)
        self._suggester = self._new_suggester()
        self._presenter = Presenter(documents.workspace, self._suggester, models.settings, self.tally.add)
        self._latest = LatestOnly()
        self._wake_up: asyncio.TimerHandle | None = None
        documents.close_watchers.append(self._presenter.forget)
        documents.change_watchers.append(self._changed)
        add_standard(server, types.TEXT_DOCUMENT_INLINE_COMPLETION, self._complete, types.InlineCompletionOptions())
        add_own(server, "llm/finishItem", AtUnfinished, self._finish)
        add_own(server, "llm/lastPrompt", dict, self._last_prompt)
        add_own(server, "llm/snooze", SnoozeParams, self._snooze)
        add_standard(server, "llm/cursor", self._settle)
        add_standard(server, "llm/dismissed", lambda params: self._call_at(self._presenter.dismiss, params))

    def settings_changed(self) -> None:
        self._suggester.prefetcher.stop()
        self._reporter.context_checked(None)
        self._suggester = self._new_suggester()
        self._presenter.configure(self._suggester, self._models.settings)

    def _new_suggester(self) -> Suggester:
        models = self._models
        return Suggester(
            self._documents.workspace, models.backend, models.settings, self._reporter.context_checked, self._project
        )

    def stop_work_where_off(self) -> None:
        if (document := self._suggester.prefetcher.document) and why_no_background_work(document):
            self._suggester.prefetcher.stop()
            self._presenter.stop_body()

    def _changed(self, uri: str, changes: Sequence[LineChange]) -> None:
        if document := self._documents.get(uri):
            self._presenter.follow(document, changes)

    async def _snooze(self, params: SnoozeParams) -> dict[str, str]:
        minutes = DEFAULT_MINUTES if params.minutes is None else params.minutes
        SNOOZE.set(minutes)
        if self._wake_up:
            self._wake_up.cancel()
        if minutes:
            self._latest.interrupt()
            self._suggester.prefetcher.stop()
            self._wake_up = asyncio.get_running_loop().call_later(60 * minutes, self._reporter.snooze_changed)
        self._reporter.snooze_changed()
        return {"message": SNOOZE.reason or "Suggestions are on again."}

    async def _last_prompt(self, _params: object) -> object:
        return {"text": await self._suggester.describe_last_prompt()}

    def _settle(self, raw_params: Any) -> None:
        def settle(document: Document, cursor: Point) -> None:
            if not (why_no_background_work(document) or self._models.backend(Role.CODE).status.was_stopped):
                self._models.backend(Role.CODE).start()
            lines = range(0)
            with contextlib.suppress(msgspec.ValidationError):
                ends = msgspec.convert(raw_params.get("visibleRange"), Range)
                lines = range(ends.start.point(document).line, ends.end.point(document).line + 1)
            if not self._presenter.why_silent(document, cursor):
                self._suggester.settle(document, cursor, lines)
            for watcher in self._documents.cursor_watchers:
                watcher(document, cursor)

        if not (raw_params or SNOOZE.reason):  # with no place, it only asks for the model
            self._models.backend(Role.CODE).start()
        self._call_at(settle, raw_params)

    def _call_at(self, handler: Callable[[Document, Point], None], raw_params: object) -> None:
        with contextlib.suppress(msgspec.ValidationError):  # these are only hints
            params = msgspec.convert(raw_params, AtPosition)
            if document := self._documents.get(params.text_document.uri):
                handler(document, params.position.point(document))

    async def _complete(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        if not (document := self._documents.get(params.text_document.uri)):
            return self._refuse(self._documents.why_missing(params.text_document.uri))
        start = cursor = document.point(params.position.line, params.position.character)
        item = added = ""
        if selected := params.context.selected_completion_info:
            start, item = document.point(selected.range.start.line, selected.range.start.character), selected.text
            typed = document.between(start, cursor, len(item))
            if typed is None or not item.startswith(typed) or not item.isprintable():
                return self._refuse("The item selected in the completion menu would change the typed text.")
            added = item[len(typed) :]
        invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked

        suggest = self._presenter.by_hand if invoked else self._presenter.automatic
        found = await self._run(self._latest, suggest(document, cursor, added))
        if selected:  # an editor shows only an item that begins as the selected one does
            found = tuple(each for each in found if each.indent is None)
        return types.InlineCompletionList([self._item(each, document, start, cursor, item) for each in found])

    async def _finish(self, params: AtUnfinished) -> types.InlineCompletionList:
        if not (document := self._documents.get(params.text_document.uri)):
            return self._refuse(self._documents.why_missing(params.text_document.uri))
        cursor = params.position.point(document)
        found = await self._run(self._latest, self._presenter.extend_line(document, cursor, params.unfinished))
        return types.InlineCompletionList([self._item(each, document, cursor, cursor, "") for each in found])

    def _item(
        self, suggestion: Suggestion, document: Document, start: Point, cursor: Point, lead: str
    ) -> types.InlineCompletionItem:
        """The suggestion as an LSP item. `lead` takes the place of the text from `start` to the cursor."""
        if suggestion.indent is not None:
            start, lead = suggestion.start(cursor, document.before(cursor, cursor.column) if cursor.column else "")
        span, ending = range_of(document, start, cursor.moved(suggestion.replaces)), document.line_ending(cursor.line)
        item = types.InlineCompletionItem(lead + suggestion.text.replace("\n", ending), range=span)
        if self._documents.workspace.takes_rich_items:

            def offset(size: int | None) -> int:
                return document.units(lead + suggestion.text[:size].replace("\n", ending))

            closers = [
                {
                    "opens": -1 if opens < 0 else offset(opens),
                    "closes": offset(closes),
                    "text": text.replace("\n", ending),
                }
                for opens, closes, text in suggestion.closers
            ]
            details = {"cursor": offset(suggestion.cursor), "closers": closers, "unfinished": suggestion.unfinished}
            # Editors' own LSP clients drop an item's unknown fields, but keep its command.
            item.command = types.Command("Accepted", ACCEPTED_COMMAND, arguments=[details])
        return item

    async def for_menu(self, latest: LatestOnly, document: Document, cursor: Point) -> list[Suggestion]:
        # Editors call a menu that typing opened "invoked" too, so every request counts as automatic.
        found = await self._run(latest, self._presenter.automatic(document, cursor, may_wait=False))
        return [plain for each in found if (plain := each.plain(document.after(cursor, each.replaces + 1))).text]

    async def _run(self, latest: LatestOnly, work: Coroutine[Any, Any, Suggestions]) -> tuple[Suggestion, ...]:
        began = time.perf_counter()
        if not (suggestions := await latest.run(work)):
            return ()
        self._reporter.suggested(suggestions, time.perf_counter() - began)
        return suggestions.items

    def _refuse(self, reason: str) -> types.InlineCompletionList:
        self._latest.interrupt()
        self._reporter.suggested(Suggestions(reason=reason), 0)
        return types.InlineCompletionList([])


class CompletionMenu:
    def __init__(self, server: LanguageServer, documents: Documents, inline: InlineMethods) -> None:
        self._server, self._documents, self._inline = server, documents, inline
        self._latest = LatestOnly()  # its own, since an editor may ask for ghost text at the same key
        self._is_on = self._is_offered = False

    def offer(self) -> None:
        """Announces textDocument/completion. We do so only on request, since an editor then hands us its menu."""
        self._is_on = self._is_offered = True
        add_standard(self._server, types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions(TRIGGERS))

    def switch(self, is_on: bool) -> list[str]:
        """Turns the menu item on or off, and returns any problem that the user should hear of."""
        self._is_on = is_on
        if is_on and not self._is_offered:
            text = self._server.client_capabilities.text_document
            if not (text and text.completion and text.completion.dynamic_registration):
                return [NEEDS_RESTART]
            self.offer()
            options = {"documentSelector": None, "triggerCharacters": TRIGGERS}
            registration = types.Registration("llm-ls/menu", types.TEXT_DOCUMENT_COMPLETION, options)
            self._server.client_register_capability(types.RegistrationParams([registration]))
        return []

    async def _complete(self, params: types.CompletionParams) -> types.CompletionList:
        items = []
        if self._is_on and (document := self._documents.get(params.text_document.uri)):
            cursor = document.point(params.position.line, params.position.character)
            found = await self._inline.for_menu(self._latest, document, cursor)
            items = [menu_item(each, document, cursor) for each in found]
        return types.CompletionList(items=items, is_incomplete=self._is_on)


def menu_item(suggestion: Suggestion, document: Document, cursor: Point) -> types.CompletionItem:
    """The suggestion as a menu item. It includes the word begun, since editors filter items by that word."""
    word = re.split(r"\W", document.before(cursor, MAX_WORD_LENGTH))[-1]
    text = word + suggestion.text
    span = range_of(document, cursor.moved(-len(word)), cursor.moved(suggestion.replaces))
    first_line, _, more = text.strip().partition("\n")
    return types.CompletionItem(
        first_line + (" …" if more else ""),
        kind=types.CompletionItemKind.Text,
        detail="llm-ls",
        documentation=text if more else None,
        filter_text=text.partition("\n")[0] or first_line,
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(span, text.replace("\n", document.line_ending(cursor.line))),
    )
