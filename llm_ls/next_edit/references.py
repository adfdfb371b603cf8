"""What the user's language server says about a member's uses. It knows types, and we do not."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from llm_ls.next_edit.example import Example
from llm_ls.next_edit.owners import declares_member
from llm_ls.next_edit.rules import Match, Need
from llm_ls.project.document import Document, Point
from llm_ls.project.language_server import Location
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.code import Code


class Known(NamedTuple):
    definition: Location
    name: str
    uses: list[Location]


class References:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known: Known | None = None

    async def look_ahead(self, document: Document, cursor: Point, code: Code, offset: int) -> None:
        """If the cursor rests on a member's definition, we must ask now, since a rename leaves that with no uses."""
        server = self._workspace.language_server
        name = await asyncio.to_thread(code.name_at, offset)
        if not (server and document.file and name and declares_member(name, name.namespace)):
            return
        revision = document.revision
        uses = await server.references(document, cursor)
        if uses is not None and document.revision == revision:
            self._known = Known(Location(document.file, cursor.line), name.text, uses)

    def lines_in(self, file: Path | None, example: Example) -> frozenset[int]:
        """The lines of a file that use the member whose name the user has changed."""
        known = self._known
        if not (known and example.file and known.name in example.gone_words):
            return frozenset()
        is_that_member = known.definition == Location(example.file, example.after.line_of(example.start))
        return frozenset(use.line for use in known.uses if is_that_member and use.file == file)

    async def definitions_of(self, document: Document, code: Code, match: Match) -> list[Location]:
        """Where a member with the old name leads. A use of the renamed one leads nowhere, or to an override."""
        server = self._workspace.language_server
        if not server or match.need == Need.CERTAIN or code.role_at(match.anchor) != "member":
            return []
        line = code.line_of(match.anchor)
        return await server.definitions(document, Point(line, match.anchor - code.start_of_line(line))) or []
