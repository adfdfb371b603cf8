"""Decides whether and when the suggester's text reaches the screen."""

import asyncio
import time
from collections.abc import Callable, Sequence

from llm_ls.core.latest import LatestOnly
from llm_ls.core.settings import Settings
from llm_ls.core.stats import Counts
from llm_ls.project.availability import why_off
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.project.snooze import SNOOZE
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.dismissals import Dismissals
from llm_ls.suggest.screen import Screen
from llm_ls.suggest.shown import rest_at
from llm_ls.suggest.suggester import TEXT_CHANGED, Suggester, Suggestions
from llm_ls.syntax.comments import is_in_comment

IN_COMMENT = "The cursor is in a comment, and inComments is off. Ask by hand."
DISMISSED = "You dismissed this suggestion. Ask by hand to see it again."
MISSED = "You typed past several suggestions on this line, so short guesses are held back. Ask by hand."
MAX_LEXED = 20_000  # characters each way


class Presenter:
    """`count` is given a language, and what to add to its counts."""

    def __init__(
        self, workspace: Workspace, suggester: Suggester, settings: Settings, count: Callable[[str, Counts], None]
    ) -> None:
        self._workspace = workspace
        self._suggester = suggester
        self._settings = settings
        self._screen = Screen(count)
        self._dismissals = Dismissals()
        self._body = LatestOnly()

    def configure(self, suggester: Suggester, settings: Settings) -> None:
        self._suggester = suggester
        self._settings = settings
        self.stop_body()
        self._screen.clear()
        self._screen.misses.clear()

    async def by_hand(self, document: Document, cursor: Point, added: str = "") -> Suggestions:
        """`added` counts as typed, such as the rest of a menu's selected item."""
        found = await self._suggester.suggest(document, cursor, True, added)
        self._screen.misses.clear()
        self._screen.show(document, cursor, () if added else found.items)
        return found

    async def extend_line(self, document: Document, cursor: Point, line: str) -> Suggestions:
        found = await self._suggester.extend_line(document, cursor, line)
        for each in found.items:
            self._screen.lengthen(document, cursor, each)
        return found

    async def automatic(self, document: Document, cursor: Point, added: str = "", may_wait: bool = True) -> Suggestions:
        """`may_wait` is false where the editor holds something else back until we answer, such as its menu."""
        due = time.monotonic() + self._settings.delay / 1000
        revision = document.revision
        if reason := SNOOZE.reason:
            return Suggestions(reason=reason)
        if not (added or why_off(document)) and (left := self._screen.remainder(document, cursor)):
            return Suggestions((left if self._workspace.takes_rich_items else left.plain(rest_at(document, cursor)),))
        self._screen.clear()
        if reason := self.why_silent(document, cursor):
            return Suggestions(reason=reason)
        self._screen.misses.note_request(document, cursor)
        found = await self._suggester.suggest(document, cursor, False, added)
        # Only our own plugins are known to go on working while a request stays open.
        if may_wait and self._workspace.takes_rich_items and not (found.items or added):
            found = await self._with_body(found, document, cursor, revision)
        if found.items and may_wait and self._settings.delay:
            await asyncio.sleep(due - time.monotonic())
        if found.items and document.revision != revision:
            return found._replace(items=(), reason=TEXT_CHANGED)
        if found.items and (reason := self._why_withheld(document, cursor, found, added)):
            return found._replace(items=(), reason=reason)
        if not (added or self._screen.remainder(document, cursor)):  # the menu may have asked at the same key
            self._screen.show(document, cursor, found.items)
        return found

    def why_silent(self, document: Document, cursor: Point) -> str | None:
        """Why the user wants nothing unasked here, or None."""
        if SNOOZE.reason or self._settings.in_comments:
            return SNOOZE.reason
        before = document.before(cursor, MAX_LEXED)
        return IN_COMMENT if is_in_comment(document.language, before, document.after(cursor, MAX_LEXED)) else None

    def stop_body(self) -> None:
        self._body.interrupt()

    def dismiss(self, document: Document, cursor: Point) -> None:
        if text := self._screen.text_at(document, cursor):
            self._dismissals.add(document, cursor, text)
        self._screen.clear()

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        self.stop_body()
        self._screen.follow(document, changes)
        self._dismissals.follow(document, changes)

    def forget(self, document: Document) -> None:
        """The document has been closed, and its text may have been discarded."""
        self.stop_body()
        self._suggester.forget(document)
        self._screen.forget(document)
        self._dismissals.forget(document)

    async def _with_body(self, nothing: Suggestions, document: Document, cursor: Point, revision: int) -> Suggestions:
        """Editors ask only after a key, so that key's request stays open while a body is written."""
        if document.revision != revision or self._dismissals.has_any(document, cursor.line):
            return nothing
        body = await self._body.run(self._suggester.write_body(document, cursor))
        return nothing._replace(items=(body,), reason=None) if body else nothing

    def _why_withheld(self, document: Document, cursor: Point, found: Suggestions, added: str) -> str | None:
        suggestion = found.items[0]
        if self._dismissals.covers(document, cursor, added + suggestion.text):
            return DISMISSED
        return MISSED if not added and self._screen.misses.withholds(document, cursor, suggestion) else None
