"""Registers handlers with pygls, and checks the parameters of our own methods."""

import functools
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import msgspec
from lsprotocol import types
from msgspec import Meta, Struct
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.project.document import Document, Point

Count = Annotated[int, Meta(ge=0)]
Params = TypeVar("Params")


class Position(Struct, frozen=True):
    line: Count
    character: Count

    def point(self, document: Document) -> Point:
        return document.point(self.line, self.character)


class Range(Struct, frozen=True):
    start: Position
    end: Position


class DocumentId(Struct, frozen=True):
    uri: str


class InDocument(Struct, frozen=True, rename="camel"):
    text_document: DocumentId


class AtPosition(InDocument, frozen=True):
    position: Position


class InRange(InDocument, frozen=True):
    range: Range


def range_of(document: Document, start: Point, end: Point) -> types.Range:
    return types.Range(*(types.Position(point.line, document.character(point)) for point in (start, end)))


def add_standard(server: LanguageServer, method: str, handler: Callable[[Any], object], options: object = None) -> None:
    server.feature(method, options)(functools.partial(handler))  # pygls sets attributes, which methods refuse


def add_own(
    server: LanguageServer, method: str, kind: type[Params], handler: Callable[[Params], Awaitable[object]]
) -> None:
    """Registers one of our methods. Its parameters are checked against `kind`, and it may raise LlmLsError."""

    async def handle(raw_params: Any) -> object:
        try:
            return await handler(msgspec.convert(raw_params or {}, kind))
        except (msgspec.ValidationError, BadRequestError) as error:
            raise JsonRpcInvalidParams(f"Bad parameters for {method}: {str(error).rstrip('.')}.") from error
        except LlmLsError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from error

    server.feature(method)(handle)
