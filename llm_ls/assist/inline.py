"""Inline suggestions: from a cursor to the texts to show there, or the reason for showing none."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from llm_ls.assist.ahead import Ahead
from llm_ls.assist.asking import Asking, Surroundings
from llm_ls.assist.context.cells import among_cells
from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.document import Document, Point, with_lf
from llm_ls.assist.fitting import Fitted
from llm_ls.assist.known_words import known_ending
from llm_ls.assist.memory import Answer, Memory
from llm_ls.assist.place import Place
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import Priority
from llm_ls.core.results import FinishReason, Usage
from llm_ls.core.settings import Settings

WHY_EMPTY: dict[FinishReason, str] = {
    "unsure": "The model was unsure. Ask by hand, or lower minConfidence.",
    "stop": "The model began with one of the stop strings.",
    "suffix": "The model only repeated the line below.",
}
TEXT_CHANGED = "The text changed while the model was working."
NOTHING_TO_ADD = "The model had nothing to add here."


@dataclass(frozen=True)
class Suggestions:
    items: tuple[Fitted, ...] = ()  # with LF endings
    reason: str | None = None  # why there are none
    usage: Usage = field(default_factory=Usage)
    model_seconds: float = 0


class Suggester:
    """One editor's suggestions under one set of settings."""

    def __init__(self, surroundings: Surroundings, settings: Settings) -> None:
        self._asking = Asking(surroundings, settings)
        self._memory = Memory()
        self.ahead = Ahead(self._asking)

    async def suggest(self, document: Document, cursor: Point, invoked: bool, added: str = "") -> Suggestions:
        """`added` counts as typed at the cursor, as the rest of a menu's selected item does."""
        if not invoked and (reason := self._why_not_automatic(document, cursor)):
            return Suggestions(reason=reason)
        revision, (seen, place) = document.revision, self._look(document, cursor, added)
        if not invoked and (recalled := self._memory.recall(seen, place)):
            left, answer = recalled
            if answer.is_dismissed and left:
                return Suggestions(reason="You dismissed this suggestion. Ask by hand.")
            return fitted(place, [left], answer.finish_reason, Usage())
        self.ahead.stop()
        gap = self._asking.gap(seen, place)
        try:
            request = self._asking.request(gap, place, Priority.KEYSTROKE, invoked)
            generation = await self._asking.backend(place.language).generate(request)
        except LlmLsError as error:
            return Suggestions(reason=str(error))
        text, is_stale = with_lf(generation.text), document.revision != revision
        if not text and generation.finish_reason == "unsure" and not is_stale and not is_prose(place.language):
            generation = replace(generation, text=(text := known_ending(seen, place.cursor, place.line_start)))
        self._memory.keep(Answer(place, text, generation.finish_reason))
        if is_stale:
            return Suggestions(reason=TEXT_CHANGED, usage=generation.usage)
        if not is_secret(document):
            self.ahead.start(seen, place, gap, generation)
        texts = [text, *map(with_lf, generation.others)]
        return fitted(place, texts, generation.finish_reason, generation.usage, generation.model_seconds)

    def settle(self, document: Document, cursor: Point) -> None:
        if self._asking.settings.work_ahead and not self._why_not_automatic(document, cursor):
            seen, place = self._look(document, cursor)
            self.ahead.start(seen, place, self._asking.gap(seen, place), None)

    def dismiss(self, document: Document, cursor: Point) -> None:
        if recalled := self._memory.recall(*self._look(document, cursor)):
            recalled[1].is_dismissed = True

    def _look(self, document: Document, cursor: Point, added: str = "") -> tuple[Document, Place]:
        document, cursor = among_cells(document, cursor)
        if added:
            document, cursor = document.with_inserted(cursor, added), cursor.moved(len(added))
        return document, Place(document, cursor, self._asking.limit(document.language))

    def _why_not_automatic(self, document: Document, cursor: Point) -> str | None:
        if is_secret(document):
            return "This kind of file holds secrets. Ask by hand."
        backend = self._asking.backend(document.language)
        if backend.cannot_load:
            return backend.status.error
        if backend.status.state == "downloading":
            return f"The model is still downloading ({backend.status.progress or 0:.0%})."
        if re.match(r"\w", document.after(cursor, 1)):
            return "The cursor is directly before a word. Ask by hand."
        return None


def fitted(place: Place, texts: list[str], reason: FinishReason, usage: Usage, model_seconds: float = 0) -> Suggestions:
    items = tuple(item for item in dict.fromkeys(map(place.fit, texts)) if item.text)
    return Suggestions(items, None if items else WHY_EMPTY.get(reason, NOTHING_TO_ADD), usage, model_seconds)
