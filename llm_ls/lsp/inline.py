"""textDocument/inlineCompletion."""

import time

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.document import Point
from llm_ls.assist.inline import Suggester, Suggestion
from llm_ls.assist.latest import Latest
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import add_standard
from llm_ls.lsp.models import Models
from llm_ls.lsp.reporter import Reporter

NO_ITEMS = types.InlineCompletionList([])


class InlineMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models, reporter: Reporter) -> None:
        self._documents, self._models, self._reporter = documents, models, reporter
        self._suggester = Suggester(models.code, models.settings)
        self._latest = Latest()
        add_standard(server, types.TEXT_DOCUMENT_INLINE_COMPLETION, self._complete, types.InlineCompletionOptions())

    def settings_changed(self) -> None:
        self._suggester.stop_background_work()
        self._suggester = Suggester(self._models.code, self._models.settings)

    async def _complete(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        began = time.perf_counter()
        if not (document := self._documents.get(params.text_document.uri)):
            self._latest.interrupt()
            self._reporter.suggested(Suggestion(reason="The editor has not opened this document in the server."), 0)
            return NO_ITEMS
        cursor = document.point(params.position.line, params.position.character)
        invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        if selected := params.context.selected_completion_info:
            start = document.point(selected.range.start.line, selected.range.start.character)
            suggesting = self._suggester.extend_menu_item(document, start, cursor, selected.text, invoked)
        else:
            start, suggesting = cursor, self._suggester.suggest(document, cursor, invoked)
        if not (suggestion := await self._latest.run(suggesting)):
            return NO_ITEMS
        self._reporter.suggested(suggestion, time.perf_counter() - began)
        if not suggestion.text:
            return NO_ITEMS
        points = (start, Point(cursor.line, cursor.column + suggestion.replaces))
        span = types.Range(*(types.Position(point.line, document.character(point)) for point in points))
        return types.InlineCompletionList([types.InlineCompletionItem(suggestion.text, range=span)])
