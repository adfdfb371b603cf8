"""Places in the parameters and results of our own methods."""

from typing import Annotated

from lsprotocol import types
from msgspec import Meta, Struct

from llm_ls.assist.document import Document, Point

Count = Annotated[int, Meta(ge=0)]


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
