"""Decides whether and when the suggester's text reaches the screen."""

import asyncio
import time

from llm_ls.core.settings import Settings
from llm_ls.project.document import Document, Point
from llm_ls.project.snooze import SNOOZE
from llm_ls.suggest.screen import Screen
from llm_ls.suggest.suggester import TEXT_CHANGED, Suggester, Suggestions
from llm_ls.syntax.comments import is_in_comment

IN_COMMENT = "The cursor is in a comment, and inComments is off. Ask by hand."
MAX_LEXED = 20_000


class Presenter:
    def __init__(self, suggester: Suggester, settings: Settings, screen: Screen) -> None:
        self._suggester = suggester
        self._settings = settings
        self._screen = screen

    async def by_hand(self, document: Document, cursor: Point, added: str) -> Suggestions:
        found = await self._suggester.suggest(document, cursor, True, added)
        self._screen.show(document, cursor, () if added else found.items)
        return found

    async def automatic(self, document: Document, cursor: Point, added: str = "", may_wait: bool = True) -> Suggestions:
        """`may_wait` is false where the editor holds something else back until we answer, such as its menu."""
        due = time.monotonic() + self._settings.delay / 1000
        revision = document.revision
        if reason := self.why_silent(document, cursor):
            return Suggestions(reason=reason)
        found = await self._suggester.suggest(document, cursor, False, added)
        is_typed_along = self._screen.remainder(document, cursor)
        if found.items and may_wait and self._settings.delay and not is_typed_along:
            await asyncio.sleep(due - time.monotonic())
        if document.revision != revision:
            return found._replace(items=(), reason=TEXT_CHANGED)
        self._screen.show(document, cursor, () if added else found.items)
        return found

    def why_silent(self, document: Document, cursor: Point) -> str | None:
        """Why the user wants nothing unasked here, or None."""
        if SNOOZE.reason or self._settings.in_comments:
            return SNOOZE.reason
        before = document.before(cursor, MAX_LEXED)
        return IN_COMMENT if is_in_comment(document.language, before, document.after(cursor, MAX_LEXED)) else None
