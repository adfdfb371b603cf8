"""Inline suggestions: from a cursor to the text to show there, or the reason for showing none."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field, replace

from llm_ls.assist.anchor import Anchor, cursor_gap, line_anchor
from llm_ls.assist.document import Document, Point, with_lf
from llm_ls.assist.fitting import fit, has_room_for_block, is_only_closers
from llm_ls.assist.memory import Answer, Memory
from llm_ls.backends.backend import Backend
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import (
    DEFAULT_CONTEXT_TOKENS,
    MOST_CHARACTERS_PER_TOKEN,
    MOST_INLINE_TOKENS,
    AnchoredGap,
    InlineRules,
    Priority,
    Request,
)
from llm_ls.core.results import FinishReason, Usage
from llm_ls.core.settings import Settings

MOST_LINE_CHARACTERS = 1000
# Once this many characters follow the anchor, a pause of this many seconds moves it.
FOLD_AT, FOLD_PAUSE = 600, 1.5

WHY_EMPTY: dict[FinishReason, str] = {
    "unsure": "The model was unsure. Ask by hand, or lower minConfidence.",
    "stop": "The model began with one of the stop strings.",
    "suffix": "The model only repeated the line below.",
}
TEXT_CHANGED = "The text changed while the model was working."
NOTHING_TO_ADD = "The model had nothing to add here."


@dataclass(frozen=True)
class Suggestion:
    text: str = ""  # with the document's line ending
    replaces: int = 0  # characters after the cursor
    reason: str | None = None  # why it is empty
    usage: Usage = field(default_factory=Usage)


class Place:
    """The text around a cursor, taken at one moment."""

    def __init__(self, document: Document, cursor: Point, limit: int) -> None:
        self.before, after = document.before(cursor, limit), document.after(cursor, MOST_LINE_CHARACTERS)
        self.line_start = self.before[-MOST_LINE_CHARACTERS:].rpartition("\n")[2]
        self.rest = after.partition("\n")[0]
        # With closers in the suffix, every auto-paired bracket would cost evaluating it again.
        skips_rest = is_only_closers(self.rest, self.line_start) and len(self.rest) < MOST_LINE_CHARACTERS
        self.suffix = document.after(document.line_end(cursor.line) if skips_rest else cursor, limit)
        self.next_line = next((line.rstrip() for line in after.split("\n")[1:] if line.strip()), "")
        self.line_ending = document.line_ending(cursor.line)

    def suggestion(self, text: str, finish_reason: FinishReason, usage: Usage) -> Suggestion:
        fitted = fit(text, self.line_start, self.rest)
        if not fitted.text:
            return Suggestion(reason=WHY_EMPTY.get(finish_reason, NOTHING_TO_ADD), usage=usage)
        return Suggestion(fitted.text.replace("\n", self.line_ending), fitted.replaces, usage=usage)


class Suggester:
    """One editor's suggestions under one set of settings."""

    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend, self._settings = backend, settings
        self._limit = (settings.context_tokens or DEFAULT_CONTEXT_TOKENS) * MOST_CHARACTERS_PER_TOKEN
        self._memory = Memory(self._limit)
        self._anchor: Anchor | None = None
        self._folding: asyncio.Task[None] | None = None

    async def suggest(self, document: Document, cursor: Point, invoked: bool) -> Suggestion:
        """Reads the document only before it first waits."""
        self.stop_background_work()
        place = Place(document, cursor, self._limit)
        if not invoked:
            if reason := self._why_not_automatic(place):
                return Suggestion(reason=reason)
            if recalled := self._memory.recall(document, cursor, place.suffix):
                return place.suggestion(*recalled, Usage())
        gap, revision = self._gap(document, cursor, place), document.revision
        rules = InlineRules(
            one_line=not invoked or not has_room_for_block(place.rest, place.line_start),
            line_start=place.line_start,
            next_line=place.next_line,
            min_confidence=0 if invoked else self._settings.min_confidence,
        )
        options = Options(max_tokens=MOST_INLINE_TOKENS, stop=self._settings.stop_for(document.language))
        try:
            generation = await self._backend.generate(Request(gap, options, Priority.KEYSTROKE, rules))
        except LlmLsError as error:
            return Suggestion(reason=str(error))
        text = with_lf(generation.text)
        self._memory.keep(Answer(document.path, cursor, place.before, place.suffix, text, generation.finish_reason))
        if document.revision != revision:
            return Suggestion(reason=TEXT_CHANGED, usage=generation.usage)
        if len(gap.typed) > FOLD_AT:
            self._folding = asyncio.create_task(self._fold(document, revision, cursor, place))
        return place.suggestion(text, generation.finish_reason, generation.usage)

    async def extend_menu_item(
        self, document: Document, start: Point, cursor: Point, item: str, invoked: bool
    ) -> Suggestion:
        """What follows the selected item of a completion menu. Its text runs from `start`, and begins with the item."""
        typed = document.between(start, cursor, len(item))
        if typed is None or not item.startswith(typed) or not item.isprintable():
            return Suggestion(reason="The item selected in the completion menu would change the typed text.")
        added = item[len(typed) :]
        item_end = Point(cursor.line, cursor.column + len(added))
        revision = document.revision
        suggestion = await self.suggest(document.with_inserted(cursor, added), item_end, invoked)
        if document.revision != revision:
            return Suggestion(reason=TEXT_CHANGED, usage=suggestion.usage)
        return replace(suggestion, text=item + suggestion.text) if suggestion.text else suggestion

    def stop_background_work(self) -> None:
        if self._folding:
            self._folding.cancel()

    def _why_not_automatic(self, place: Place) -> str | None:
        status = self._backend.status
        if self._backend.cannot_load:
            return status.error
        if status.state == "downloading":
            return f"The model is still downloading ({status.progress or 0:.0%})."
        if re.match(r"\w", place.rest):
            return "The cursor is directly before a word. Ask by hand."
        return None

    def _gap(self, document: Document, cursor: Point, place: Place) -> AnchoredGap:
        if self._settings.anchor == "cursor":
            return cursor_gap(place.before, place.suffix, document.path)
        self._anchor = line_anchor(document, cursor, place.suffix, self._limit, self._anchor)
        return self._anchor.gap

    async def _fold(self, document: Document, revision: int, cursor: Point, place: Place) -> None:
        """Moves a long middle into the prefix during a pause, so that no key has to wait for that."""
        await asyncio.sleep(FOLD_PAUSE)
        if document.revision == revision and self._backend.status.state == "ready":
            self._anchor = None
            gap = self._gap(document, cursor, place)
            with contextlib.suppress(LlmLsError):  # the status reports it
                await self._backend.generate(Request(gap, Options(max_tokens=0), Priority.BACKGROUND))
