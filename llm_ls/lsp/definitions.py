"""Definitions from the user's own language server: through the relay, or from a client that looks up our names."""

import asyncio
import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import msgspec
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role
from llm_ls.lsp.documents import Documents, file_of
from llm_ls.lsp.methods import AtPosition, Count, InDocument, add_own, add_standard
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.definitions import keep_definitions, look_up_definitions, names_near
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.syntax.languages import is_prose

PAUSE_SECONDS = 0.4


class Definition(msgspec.Struct, frozen=True):
    uri: str
    line: Count


class DefinitionsParams(InDocument, frozen=True):
    definitions: list[Definition]


class DefinitionMethods:
    def __init__(self, server: LanguageServer, documents: Documents, models: Models) -> None:
        self._documents, self._models = documents, models
        add_own(server, "llm/names", AtPosition, self._names)
        add_standard(server, "llm/definitions", self._found)
        documents.cursor_watchers.append(functools.partial(self._look_up_after, 0))
        documents.change_watchers.append(self._changed)
        self._lookup: asyncio.Task[None] | None = None

    def _wants_definitions(self, document: Document) -> bool:
        is_off = is_prose(document.language) or why_no_background_work(document)
        return self._models.settings.work_ahead and not is_off

    def _changed(self, uri: str, changes: Sequence[LineChange]) -> None:
        """Clients do not report the cursor while a suggestion shows, so a pause in the edits counts too."""
        if document := self._documents.get(uri):
            last_line = changes[-1].line + max(0, len(changes[-1].new) - 1)
            self._look_up_after(PAUSE_SECONDS, document, document.line_end(min(last_line, document.line_count - 1)))

    def _look_up_after(self, seconds: float, document: Document, cursor: Point) -> None:
        if not (language_server := self._documents.workspace.language_server):
            return

        async def look_up() -> None:
            await asyncio.sleep(seconds)
            is_in_use = self._models.backend(Role.CODE).status.state != "idle"
            if is_in_use and self._wants_definitions(document):
                await look_up_definitions(language_server, document, cursor)

        if self._lookup:
            self._lookup.cancel()
        self._lookup = asyncio.create_task(look_up())

    async def _names(self, params: AtPosition) -> dict[str, Any]:
        document = self._documents.get(params.text_document.uri)
        if not (document and self._wants_definitions(document)):
            return {"positions": []}
        points = names_near(document, params.position.point(document))
        return {"positions": [{"line": point.line, "character": document.character(point)} for point in points]}

    def _found(self, raw_params: Any) -> None:
        with contextlib.suppress(msgspec.ValidationError):  # it is only a hint
            params = msgspec.convert(raw_params, DefinitionsParams)
            if document := self._documents.get(params.text_document.uri):
                found = [(file_of(each.uri), each.line) for each in params.definitions if each.uri.startswith("file:")]
                keep_definitions(document, found)
