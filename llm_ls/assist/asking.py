"""Makes the model's requests for a place, and holds what keeps their prompts still."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from llm_ls.assist.anchor import Anchors, cursor_gap
from llm_ls.assist.cache import ModelAnswer
from llm_ls.assist.context.gate import ContextGate, Workspace
from llm_ls.assist.context.selection import ContextSelection
from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import Document, with_lf
from llm_ls.backends.backend import Backend
from llm_ls.core.languages import is_prose
from llm_ls.core.options import Options
from llm_ls.core.requests import (
    DEFAULT_CONTEXT_TOKENS,
    MAX_CHARACTERS_PER_TOKEN,
    MAX_INLINE_TOKENS,
    AnchoredPrompt,
    Priority,
    Request,
    StopRules,
)
from llm_ls.core.results import Generation
from llm_ls.core.settings import Settings
from llm_ls.core.text import indent_of, leading_space

# Work that is done ahead stops after this many tokens.
AHEAD_TOKENS = 48


@dataclass(frozen=True)
class Surroundings:
    """What an editor's suggestions draw on."""

    code_model: Callable[[], Backend]
    prose_model: Callable[[], Backend]
    documents: Callable[[], Iterable[Document]] = tuple  # the last edited first
    takes_rich_items: Callable[[], bool] = lambda: False  # whether the editor can change the indent and move the cursor
    workspace: Workspace = field(default_factory=Workspace)
    report: Callable[[str | None], None] = lambda _: None  # what keeps other files out, for the status


class RequestBuilder:
    def __init__(self, surroundings: Surroundings, settings: Settings) -> None:
        self.surroundings, self.settings = surroundings, settings
        self.anchors, self.gate = Anchors(), ContextGate(settings.exclude, surroundings.workspace)
        self.last_backend: Backend | None = None
        self.selections: dict[str | None, ContextSelection] = {}  # by the path that they are context for
        self.offered = ContextSelection()  # what the model reads in a pause, before keys use it

    def backend(self, language: str) -> Backend:
        return self.surroundings.prose_model() if is_prose(language) else self.surroundings.code_model()

    def limit(self, language: str) -> int:
        """The most characters of the file that could fit."""
        tokens = self.backend(language).status.window_tokens or self.settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        return tokens * MAX_CHARACTERS_PER_TOKEN

    def gap(self, document: Document, place: CursorContext) -> AnchoredPrompt:
        return cursor_gap(document, place) if self.settings.anchor == "cursor" else self.anchors.gap(document, place)

    async def ask(
        self,
        gap: AnchoredPrompt,
        place: CursorContext,
        priority: Priority,
        rules: StopRules,
        alternatives: int = 0,
        most_tokens: int = MAX_INLINE_TOKENS,
    ) -> Generation:
        """Every request for a suggestion is made here, so this is where other files join it."""
        chosen = self.offered if priority == Priority.IDLE else self.selections.get(place.path, ContextSelection())
        gap, self.last_backend = replace(gap, files=chosen.admitted(self.gate)), self.backend(place.language)
        if priority > Priority.KEYSTROKE:
            most_tokens = min(most_tokens, AHEAD_TOKENS)
        options = Options(max_tokens=most_tokens, stop=self.settings.stop_for(place.language))
        return await self.last_backend.generate(Request(gap, options, priority, rules, alternatives))

    async def ask_for_dedent(
        self, gap: AnchoredPrompt, place: CursorContext, priority: Priority, rules: StopRules
    ) -> tuple[ModelAnswer, Generation] | None:
        """Healing holds the model to the indent that Enter gave the line. So it is first asked without that.

        It stops at its first token unless it writes a closer or a branch further left.
        """
        if not (self.surroundings.takes_rich_items() and place.is_auto_indented):
            return None
        gap = replace(gap, typed=gap.typed.removesuffix(place.line_start))
        rules = replace(rules, extent="body", line_start="", dedent_from=indent_of(place.line_start))
        text = with_lf((generation := await self.ask(gap, place, priority, rules)).text)
        return ModelAnswer(place, text.lstrip(), generation.finish_reason, leading_space(text)), generation
