"""Definitions from the user's own language server. We choose the names, and the plugins look them up."""

import contextlib
from typing import Any

import msgspec
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models
from llm_ls.lsp.documents import Documents, file_of
from llm_ls.lsp.methods import AtPosition, Count, InDocument, add_own, add_standard
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.definitions import MAX_DEFINITIONS, names_near
from llm_ls.syntax.languages import is_prose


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

    async def _names(self, params: AtPosition) -> dict[str, Any]:
        document = self._documents.get(params.text_document.uri)
        if (
            not (document and self._models.settings.work_ahead)
            or is_prose(document.language)
            or why_no_background_work(document)
        ):
            return {"positions": []}
        points = names_near(document, params.position.point(document))
        return {"positions": [{"line": point.line, "character": document.character(point)} for point in points]}

    def _found(self, raw_params: Any) -> None:
        with contextlib.suppress(msgspec.ValidationError):  # it is only a hint
            params = msgspec.convert(raw_params, DefinitionsParams)
            if document := self._documents.get(params.text_document.uri):
                found = [(file_of(each.uri), each.line) for each in params.definitions if each.uri.startswith("file:")]
                document.definitions = [*dict.fromkeys(found + document.definitions)][:MAX_DEFINITIONS]
