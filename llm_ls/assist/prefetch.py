"""Asks the model, while the user is not typing, for what the next keys are likely to need.

The answers are thrown away. The host keeps the prompts and the logits, so the real request is answered at once.
"""

import asyncio
import contextlib

from msgspec.structs import replace

from llm_ls.assist.anchor import new_anchor
from llm_ls.assist.asking import RequestBuilder
from llm_ls.assist.cache import CUT_SHORT, ModelAnswer
from llm_ls.assist.context.selection import ContextSelection, select
from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import Document, with_lf
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import AnchoredPrompt, Priority

STEPS = 2  # suggestions ahead
FORKS, FORK_TOKENS = 4, 16
PAUSE_SECONDS = 1.5
# Once this many characters follow the anchor, a pause moves it.
FOLD_AT = 600
MAX_SELECTIONS = 16


class Prefetcher:
    def __init__(self, builder: RequestBuilder) -> None:
        self._builder = builder
        self.task: asyncio.Task[None] | None = None
        self.document: Document | None = None  # the one that the task works on

    def stop(self) -> None:
        if self.task:
            self.task.cancel()

    def start(self, document: Document, place: CursorContext, gap: AnchoredPrompt, answer: ModelAnswer | None) -> None:
        """With no answer, the cursor has only settled there."""
        self.stop()
        self.document = document
        if self._builder.settings.work_ahead:
            self.task = asyncio.create_task(self._work(document, document.revision, place, gap, answer))

    async def _work(
        self, document: Document, revision: int, place: CursorContext, gap: AnchoredPrompt, answer: ModelAnswer | None
    ) -> None:
        with contextlib.suppress(LlmLsError):  # the status reports it
            await self._follow(document, revision, answer or await self._ask(place, gap, Priority.CURSOR))
            await self._explore(place, gap)
            await asyncio.sleep(PAUSE_SECONDS)
            if document.revision == revision and self._builder.backend(place.language).status.state == "ready":
                await self._improve_prompt(document, place, gap)

    async def _ask(self, place: CursorContext, gap: AnchoredPrompt, priority: Priority) -> ModelAnswer:
        rules = replace(place.rules(self._builder.settings.min_confidence), waits_for_block=True)
        if (dedent := await self._builder.ask_for_dedent(gap, place, priority, rules)) and dedent[0].fit().text:
            return dedent[0]
        generation = await self._builder.ask(gap, place, priority, rules)
        return ModelAnswer(place, with_lf(generation.text), generation.finish_reason)

    async def _follow(self, document: Document, revision: int, answer: ModelAnswer) -> None:
        """Asks what the user would be asked after accepting: for the rest of the line, or for the next."""
        if self._builder.settings.anchor != "line" or document.revision != revision:
            return
        document = document.copy()
        for _ in range(STEPS):
            if not (place := place_after(document, answer)):
                return
            answer = await self._ask(place, self._builder.gap(document, place), Priority.PREFETCH)

    async def _explore(self, place: CursorContext, gap: AnchoredPrompt) -> None:
        """Goes down the likeliest ways that the suggestion did not take, since the next key is likely to begin one."""
        if self._builder.settings.anchor == "line":
            rules = place.rules(self._builder.settings.min_confidence)
            await self._builder.ask(gap, place, Priority.PREFETCH, rules, FORKS, FORK_TOKENS)

    async def _improve_prompt(self, document: Document, place: CursorContext, gap: AnchoredPrompt) -> None:
        """Keys go on with the old prompt until the model has read all of the new one."""
        builder, settings, revision = self._builder, self._builder.settings, document.revision
        anchor = new_anchor(document, place) if settings.anchor == "line" and len(gap.typed) > FOLD_AT else None
        selection = old = builder.selections.get(place.path, ContextSelection())
        if not is_prose(place.language):
            tokens, others = builder.backend(place.language).status.file_tokens, builder.surroundings.documents()
            selection = await select(document, place.cursor, others, builder.gate, tokens, old)
            builder.surroundings.report(builder.gate.problem)
        answer, gap, builder.offered = None, anchor.gap if anchor else gap, selection
        if anchor or selection.files or old.files:
            answer = await self._ask(place, gap, Priority.IDLE)
        builder.selections.pop(place.path, None)
        builder.selections = dict([*builder.selections.items(), (place.path, selection)][-MAX_SELECTIONS:])
        if not answer:
            return
        if anchor:
            builder.anchors.keep(anchor)
        await self._follow(document, revision, answer)
        await self._explore(place, gap)


def place_after(document: Document, answer: ModelAnswer) -> CursorContext | None:
    """Accepts the answer in this document, and presses Enter after a finished line. None if nothing would change."""
    place, suggestion = answer.place, answer.fit()
    start, typed = suggestion.start(place.cursor, place.line_start)
    document.replace(start, place.cursor.moved(suggestion.replaces), typed + suggestion.text)
    place = CursorContext(document, start.after(typed + suggestion.text[: suggestion.cursor]), place.limit)
    is_finished = answer.finish_reason not in CUT_SHORT
    if not (is_finished and place.line_start.strip()):
        return place if suggestion.text else None
    if place.rest.strip() or is_prose(place.language):
        return None
    document.replace(place.cursor, place.cursor, enter := place.after_enter())
    return CursorContext(document, place.cursor.after(enter), place.limit)
