"""Puts questions to the user's own language server, through an editor that answers `llm/relay`."""

import asyncio
import re
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import msgspec
from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from llm_ls.lsp.documents import file_of
from llm_ls.lsp.methods import DocumentId, Position, Range
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import START, Document, Point, with_lf
from llm_ls.project.language_server import Diagnostic, Fix, Location, TextEdit
from llm_ls.project.workspace import Workspace

METHOD = "llm/relay"
TIMEOUT_SECONDS = 2.0
FIRST_REST_SECONDS, LONGEST_REST_SECONDS = 4.0, 60.0
MAX_PENDING = 12  # for one kind of question in one language
NAME = re.compile(r"[\w$]+")
NOT_NAMES = (types.CompletionItemKind.Text, types.CompletionItemKind.Snippet)

Item = TypeVar("Item")


class Reply(Struct, Generic[Item], frozen=True, rename="camel"):
    encoding: Literal["utf-8", "utf-16", "utf-32"]
    items: list[Item]
    is_incomplete: bool = False

    def point(self, document: Document, position: Position) -> Point:
        """The other server counts columns in an encoding of its own."""
        if position.line >= document.line_count:
            return position.point(document)
        line = Document(document.lines(position.line, position.line + 1)[0], encoding=self.encoding)
        return Point(position.line, line.point(0, position.character).column)

    def span(self, document: Document, span: Range) -> tuple[Point, Point]:
        return self.point(document, span.start), self.point(document, span.end)


class LocationOrLink(Struct, frozen=True, rename="camel"):
    uri: str = ""
    range: Range | None = None
    target_uri: str = ""
    target_selection_range: Range | None = None


class CompletionItem(Struct, frozen=True, rename="camel"):
    label: str
    kind: int | None = None
    filter_text: str | None = None


class SentDiagnostic(Struct, frozen=True):
    range: Range
    message: str
    severity: int | None = None


class SentEdit(Struct, frozen=True, rename="camel"):
    range: Range
    new_text: str


class DocumentChange(Struct, frozen=True, rename="camel"):
    text_document: DocumentId | None = None  # absent if a file is to be created, renamed or deleted
    edits: tuple[SentEdit, ...] = ()


class WorkspaceEdit(Struct, frozen=True, rename="camel"):
    changes: dict[str, tuple[SentEdit, ...]] | None = None
    document_changes: list[DocumentChange] | None = None

    def edits_if_only_in(self, uri: str) -> list[SentEdit]:
        changes = self.document_changes or [
            DocumentChange(DocumentId(each), edits) for each, edits in (self.changes or {}).items()
        ]
        if all(each.text_document and file_at(each.text_document.uri) == file_at(uri) for each in changes):
            return [edit for change in changes for edit in change.edits]
        return []


class CodeAction(Struct, frozen=True):
    title: str
    edit: WorkspaceEdit | None = None


@dataclass
class Load:
    """How a language's server copes with one kind of question. It may be slow at references and quick at the rest."""

    pending: int = 0
    rest_seconds: float = 0
    rests_until: float = 0

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self.rests_until

    def rest(self) -> None:
        if not self.is_resting:  # questions that were asked together fail together, and count once
            self.rest_seconds = min(2 * self.rest_seconds or FIRST_REST_SECONDS, LONGEST_REST_SECONDS)
            self.rests_until = time.monotonic() + self.rest_seconds


class Relay:
    """The `LanguageServer` of `llm_ls.project.language_server`."""

    def __init__(self, server: LanguageServer, workspace: Workspace) -> None:
        self._server = server
        self._workspace = workspace
        self._loads: dict[tuple[str, str], Load] = {}

    async def definitions(self, document: Document, point: Point) -> list[Location] | None:
        return await self._locations("definitions", document, point)

    async def references(self, document: Document, point: Point) -> list[Location] | None:
        return await self._locations("references", document, point)

    async def members(self, document: Document, point: Point) -> list[str] | None:
        reply = await self._ask("members", document, point, Reply[CompletionItem])
        if not reply or reply.is_incomplete:
            return None
        # Servers decorate names, as in `size?`, `.size` and `size(…)`.
        names = (NAME.search(item.filter_text or item.label) for item in reply.items if item.kind not in NOT_NAMES)
        # A server lists nothing for a value whose type it does not know, and any name may follow that.
        return [*dict.fromkeys(name[0] for name in names if name)] or None

    async def diagnostics(self, document: Document) -> list[Diagnostic] | None:
        revision = document.revision
        reply = await self._ask("diagnostics", document, START, Reply[SentDiagnostic])
        if not reply or document.revision != revision:
            return None
        errors = (None, types.DiagnosticSeverity.Error)
        return [
            Diagnostic(*reply.span(document, item.range), item.message, item.severity in errors) for item in reply.items
        ]

    async def fixes(self, document: Document, point: Point) -> list[Fix] | None:
        revision = document.revision
        uri = self._uri_of(document)
        reply = await self._ask("fixes", document, point, Reply[CodeAction])
        if not (reply and uri) or document.revision != revision:
            return None
        fixes = []
        for action in reply.items:
            sent = action.edit.edits_if_only_in(uri) if action.edit else []
            edits = [TextEdit(*reply.span(document, edit.range), with_lf(edit.new_text)) for edit in sent]
            if edits:
                fixes.append(Fix(action.title, edits))
        return fixes

    async def _locations(self, kind: str, document: Document, point: Point) -> list[Location] | None:
        if not (reply := await self._ask(kind, document, point, Reply[LocationOrLink])):
            return None
        found = []
        for item in reply.items:
            uri = item.target_uri or item.uri
            span = item.target_selection_range or item.range
            file = file_at(uri)
            if span and file and uri.startswith("file:"):
                found.append(Location(file, span.start.line))
        return [*dict.fromkeys(found)]

    async def _ask(self, kind: str, document: Document, point: Point, shape: type[Reply[Item]]) -> Reply[Item] | None:
        uri = self._uri_of(document)
        if not uri or why_no_background_work(document) or document.file in self._workspace.switched_off:
            return None
        load = self._loads.setdefault((document.language, kind), Load())
        if load.is_resting or load.pending >= MAX_PENDING:
            return None
        params = {"kind": kind, "textDocument": {"uri": uri}, "position": in_each_encoding(document, point)}
        # A caller that is interrupted leaves its question behind, which counts until it is answered or late.
        result = await asyncio.shield(self._send(params, load))
        try:
            return msgspec.convert(result, shape)
        except msgspec.ValidationError:
            return None

    def _send(self, params: dict[str, Any], load: Load) -> asyncio.Task[object]:
        """Sends at once, so that no edit comes between a position and the question about it."""
        request_id = str(uuid.uuid4())
        reply = self._server.protocol.send_request_async(METHOD, params, request_id)
        load.pending += 1

        async def wait() -> object:
            try:
                result = await asyncio.wait_for(reply, TIMEOUT_SECONDS)
            except TimeoutError:
                self._server.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(request_id))
                load.rest()
                return None
            except JsonRpcException:
                load.rest()
                return None
            finally:
                load.pending -= 1
            load.rest_seconds = 0
            return result

        return asyncio.create_task(wait())

    def _uri_of(self, document: Document) -> str | None:
        """The document may be an open one, a copy of that, or one that was read from the disk."""
        opened = self._workspace.documents.items()
        uri = next((uri for uri, each in opened if each is document), None)
        if uri or document.cells or not document.file:
            return uri
        on_disk = document.file.as_uri() if document.is_on_disk and document.file.is_absolute() else None
        return next((uri for uri, each in opened if each.file == document.file), on_disk)


def in_each_encoding(document: Document, point: Point) -> dict[str, int]:
    head = "".join(document.lines(point.line, point.line + 1))[: point.column]
    utf16 = len(head.encode("utf-16-le")) // 2
    return {"line": point.line, "utf8": len(head.encode()), "utf16": utf16, "utf32": len(head)}


def file_at(uri: str) -> Path | None:
    try:
        return file_of(uri)
    except ValueError:
        return None
