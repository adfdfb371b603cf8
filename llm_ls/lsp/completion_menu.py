"""The suggestion as an item of textDocument/completion, for editors with no ghost text."""

import re
from collections.abc import Awaitable, Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.document import Document, Point
from llm_ls.assist.fitting import Suggestion
from llm_ls.assist.latest import LatestOnly
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.methods import add_standard, range_of

Suggest = Callable[[LatestOnly, Document, Point], Awaitable[list[Suggestion]]]
TRIGGERS = (".", "(", "[", " ")
MAX_WORD_LENGTH = 200
NEEDS_RESTART = "Restart llm-ls for completionMenu to take effect."


class CompletionMenu:
    def __init__(self, server: LanguageServer, documents: Documents, suggest: Suggest) -> None:
        self._server, self._documents, self._suggest = server, documents, suggest
        self._latest = LatestOnly()  # its own, since an editor may ask for ghost text at the same key
        self._is_on = self._is_offered = False

    def offer(self) -> None:
        """Only when asked for: an editor gives its menu over to a server that offers this."""
        self._is_on = self._is_offered = True
        add_standard(self._server, types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions(TRIGGERS))

    def switch(self, is_on: bool) -> list[str]:
        """Returns the problems."""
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
            items = [item_of(each, document, cursor) for each in await self._suggest(self._latest, document, cursor)]
        return types.CompletionList(items=items, is_incomplete=self._is_on)


def item_of(suggestion: Suggestion, document: Document, cursor: Point) -> types.CompletionItem:
    """It begins with the word begun, since editors filter items by that word."""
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
