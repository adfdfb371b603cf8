"""Makes the model's requests for a place, and holds what keeps their prompts still."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from llm_ls.assist.anchor import Anchors, cursor_gap
from llm_ls.assist.context.project import Selection
from llm_ls.assist.document import Document
from llm_ls.assist.place import Place
from llm_ls.backends.backend import Backend
from llm_ls.core.languages import is_prose
from llm_ls.core.options import Options
from llm_ls.core.requests import (
    DEFAULT_CONTEXT_TOKENS,
    MOST_CHARACTERS_PER_TOKEN,
    MOST_INLINE_TOKENS,
    AnchoredGap,
    Priority,
    Request,
)
from llm_ls.core.settings import Settings

OTHER_SUGGESTIONS = 2


@dataclass(frozen=True)
class Surroundings:
    """What an editor's suggestions draw on."""

    code_model: Callable[[], Backend]
    prose_model: Callable[[], Backend]
    documents: Callable[[], Iterable[Document]] = tuple  # the last edited first


class Asking:
    def __init__(self, surroundings: Surroundings, settings: Settings) -> None:
        self.surroundings, self.settings = surroundings, settings
        self.anchors = Anchors()
        self.selections: dict[str | None, Selection] = {}  # by the path that they are context for

    def backend(self, language: str) -> Backend:
        return self.surroundings.prose_model() if is_prose(language) else self.surroundings.code_model()

    def limit(self, language: str) -> int:
        """The most characters of the file that could fit."""
        tokens = self.backend(language).status.window_tokens or self.settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        return tokens * MOST_CHARACTERS_PER_TOKEN

    def gap(self, document: Document, place: Place) -> AnchoredGap:
        gap = cursor_gap(document, place) if self.settings.anchor == "cursor" else self.anchors.gap(document, place)
        return replace(gap, files=self.selections.get(place.path, Selection()).files)

    def request(
        self, gap: AnchoredGap, place: Place, priority: Priority, invoked: bool = False, typed: str = ""
    ) -> Request:
        """`typed` is text that is expected at the cursor."""
        rules = place.rules(self.settings.min_confidence, invoked, typed)
        options = Options(max_tokens=MOST_INLINE_TOKENS, stop=self.settings.stop_for(place.language))
        gap = replace(gap, typed=gap.typed + typed)
        return Request(gap, options, priority, rules, alternatives=OTHER_SUGGESTIONS * invoked)
