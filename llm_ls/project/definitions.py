"""The names near a cursor, and where the user's own language server says that they are defined."""

import asyncio
import re
from pathlib import Path

from llm_ls.project.document import Document, Point
from llm_ls.project.language_server import LanguageServer
from llm_ls.syntax.pairs import unmatched_brackets

MAX_NAMES, MAX_DEFINITIONS, LINES_ABOVE, LINES_BELOW, MAX_LINE_LENGTH = 8, 24, 12, 3, 400
# What is called, and what looks like a type. A local variable's definition is in sight anyway.
WORTH_LOOKING_UP = re.compile(r"\b(?:[^\W\d]\w{2,}(?=!?\()|[A-Z]\w{2,})")


def names_near(document: Document, cursor: Point) -> list[Point]:
    """Where the names start whose definitions would help most, the nearest first."""
    first, found = max(0, cursor.line - LINES_ABOVE), dict[str, Point]()
    lines = enumerate(document.lines(first, cursor.line + 1 + LINES_BELOW), first)
    names = [
        (name[0], Point(line, name.start()))
        for line, text in lines
        for name in WORTH_LOOKING_UP.finditer(text[:MAX_LINE_LENGTH])
    ]
    for name, point in sorted(
        names, key=lambda each: (abs(each[1].line - cursor.line), abs(each[1].column - cursor.column))
    ):
        found.setdefault(name, point)
    return [*found.values()][:MAX_NAMES]


async def look_up_definitions(language_server: LanguageServer, document: Document, cursor: Point) -> None:
    questions = (language_server.definitions(document, point) for point in names_near(document, cursor))
    keep_definitions(document, [found[0] for found in await asyncio.gather(*questions) if found])


def keep_definitions(document: Document, found: list[tuple[Path, int]]) -> None:
    document.definitions = [*dict.fromkeys(found + document.definitions)][:MAX_DEFINITIONS]


def name_being_called(before: str) -> str:
    """The name of the innermost call that is open at the end of this text."""
    text = before[-MAX_LINE_LENGTH:]
    calls = (re.search(r"(\w+)!?\($", text[: opener + 1]) for opener in unmatched_brackets(text).openers[::-1])
    return next((call[1] for call in calls if call), "")
