"""textDocument/inlineCompletion, and the notifications that go with it."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.asking import Surroundings
from llm_ls.assist.document import Document, Point
from llm_ls.assist.fitting import Fitted
from llm_ls.assist.inline import Suggester, Suggestions
from llm_ls.assist.latest import Latest
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import add_standard
from llm_ls.lsp.models import Models
from llm_ls.lsp.places import AtPosition, range_of
from llm_ls.lsp.reporter import Reporter


class InlineMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models, reporter: Reporter) -> None:
        self._documents, self._models, self._reporter = documents, models, reporter
        self._surroundings = Surroundings(models.code, models.notebook, documents.by_last_edit)
        self._suggester = Suggester(self._surroundings, models.settings)
        self._latest = Latest()
        add_standard(server, types.TEXT_DOCUMENT_INLINE_COMPLETION, self._complete, types.InlineCompletionOptions())
        add_standard(server, "llm/cursor", self._settle)
        add_standard(server, "llm/dismissed", lambda params: self._tell(self._suggester.dismiss, params))

    def settings_changed(self) -> None:
        self._suggester.ahead.stop()
        self._suggester = Suggester(self._surroundings, self._models.settings)

    def _settle(self, raw_params: Any) -> None:
        self._models.code().start()
        self._tell(self._suggester.settle, raw_params)

    def _tell(self, hear: Callable[[Document, Point], None], raw_params: object) -> None:
        with contextlib.suppress(msgspec.ValidationError):  # these are only hints
            params = msgspec.convert(raw_params, AtPosition)
            if document := self._documents.get(params.text_document.uri):
                hear(document, params.position.point(document))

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

        def convert(text: str, replaces: int) -> types.InlineCompletionItem:
            span = range_of(document, start, cursor.moved(replaces))
            return types.InlineCompletionItem(item + text.replace("\n", document.line_ending(cursor.line)), range=span)

        found = await self.suggest(self._latest, document, cursor, invoked, added)
        return types.InlineCompletionList([convert(*each) for each in found])

    async def suggest(
        self, latest: Latest, document: Document, cursor: Point, invoked: bool, added: str = ""
    ) -> tuple[Fitted, ...]:
        began = time.perf_counter()
        if not (suggestions := await latest.run(self._suggester.suggest(document, cursor, invoked, added))):
            return ()
        self._reporter.suggested(suggestions, time.perf_counter() - began)
        return suggestions.items

    def _refuse(self, reason: str) -> types.InlineCompletionList:
        self._latest.interrupt()
        self._reporter.suggested(Suggestions(reason=reason), 0)
        return types.InlineCompletionList([])
