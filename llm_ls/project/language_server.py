"""What the user's own language server can tell us. Every answer is None if there is no server, or if it is late."""

from pathlib import Path
from typing import NamedTuple, Protocol

from llm_ls.project.document import Document, Point


class Location(NamedTuple):
    file: Path
    line: int


class Diagnostic(NamedTuple):
    start: Point
    end: Point
    message: str
    is_error: bool


class TextEdit(NamedTuple):
    start: Point
    end: Point
    text: str  # with LF endings


class Fix(NamedTuple):
    """A quick fix that changes only the document that was asked about."""

    title: str
    edits: list[TextEdit]


class LanguageServer(Protocol):
    """The document may be one that was read from the disk. Points count in its text as it is when they are asked."""

    async def definitions(self, document: Document, point: Point) -> list[Location] | None: ...

    async def references(self, document: Document, point: Point) -> list[Location] | None: ...

    async def members(self, document: Document, point: Point) -> list[str] | None:
        """All the names that may be written at this point. None if the server lists only some."""

    async def diagnostics(self, document: Document) -> list[Diagnostic] | None: ...

    async def fixes(self, document: Document, point: Point) -> list[Fix] | None:
        """The fixes for the diagnostics at this point."""
