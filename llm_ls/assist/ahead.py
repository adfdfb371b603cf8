"""Work that is done before it is asked for. It yields to any request, and it ends.

It returns nothing: the host keeps the prompt and the logits, so the real request needs no pass.
"""

import asyncio
import contextlib

from msgspec.structs import replace

from llm_ls.assist.anchor import new_anchor
from llm_ls.assist.asking import Asking
from llm_ls.assist.context.project import Selection, select
from llm_ls.assist.document import Document, with_lf
from llm_ls.assist.memory import CUT_SHORT, Answer
from llm_ls.assist.place import Place
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import AnchoredGap, Priority

STEPS = 2  # suggestions ahead
FORKS, FORK_TOKENS = 4, 16
PAUSE_SECONDS = 1.5
# Once this many characters follow the anchor, a pause moves it.
FOLD_AT = 600
MOST_SELECTIONS = 16


class Ahead:
    def __init__(self, asking: Asking) -> None:
        self._asking = asking
        self.task: asyncio.Task[None] | None = None
        self.document: Document | None = None  # the one that the task works on

    def stop(self) -> None:
        if self.task:
            self.task.cancel()

    def start(self, document: Document, place: Place, gap: AnchoredGap, answer: Answer | None) -> None:
        """With no answer, the cursor has only settled there."""
        self.stop()
        self.document = document
        if self._asking.settings.work_ahead:
            self.task = asyncio.create_task(self._work(document, document.revision, place, gap, answer))

    async def _work(
        self, document: Document, revision: int, place: Place, gap: AnchoredGap, answer: Answer | None
    ) -> None:
        with contextlib.suppress(LlmLsError):  # the status reports it
            await self._follow(document, revision, answer or await self._ask(place, gap, Priority.PLACE))
            await self._explore(place, gap)
            await asyncio.sleep(PAUSE_SECONDS)
            if document.revision == revision and self._asking.backend(place.language).status.state == "ready":
                await self._improve_prompt(document, place, gap)

    async def _ask(self, place: Place, gap: AnchoredGap, priority: Priority) -> Answer:
        rules = replace(place.rules(self._asking.settings.min_confidence), waits_for_block=True)
        if (dedent := await self._asking.ask_for_dedent(gap, place, priority, rules)) and dedent[0].fit().text:
            return dedent[0]
        generation = await self._asking.ask(gap, place, priority, rules)
        return Answer(place, with_lf(generation.text), generation.finish_reason)

    async def _follow(self, document: Document, revision: int, answer: Answer) -> None:
        """Asks what the user would be asked after accepting: for the rest of the line, or for the next."""
        if self._asking.settings.anchor != "line" or document.revision != revision:
            return
        document = document.copy()
        for _ in range(STEPS):
            if not (place := place_after(document, answer)):
                return
            answer = await self._ask(place, self._asking.gap(document, place), Priority.AHEAD)

    async def _explore(self, place: Place, gap: AnchoredGap) -> None:
        """Goes down the likeliest ways that the suggestion did not take, since the next key is likely to begin one."""
        if self._asking.settings.anchor == "line":
            rules = place.rules(self._asking.settings.min_confidence)
            await self._asking.ask(gap, place, Priority.AHEAD, rules, FORKS, FORK_TOKENS)

    async def _improve_prompt(self, document: Document, place: Place, gap: AnchoredGap) -> None:
        """Keys go on with the old prompt until the model has read all of the new one."""
        asking, settings, revision = self._asking, self._asking.settings, document.revision
        anchor = new_anchor(document, place) if settings.anchor == "line" and len(gap.typed) > FOLD_AT else None
        selection = old = asking.selections.get(place.path, Selection())
        if not is_prose(place.language):
            tokens, others = asking.backend(place.language).status.file_tokens, asking.surroundings.documents()
            selection = await select(document, place.cursor, others, asking.gate, tokens, old)
            asking.surroundings.report(asking.gate.problem)
        answer, gap, asking.offered = None, anchor.gap if anchor else gap, selection
        if anchor or selection.files or old.files:
            answer = await self._ask(place, gap, Priority.PAUSE)
        asking.selections.pop(place.path, None)
        asking.selections = dict([*asking.selections.items(), (place.path, selection)][-MOST_SELECTIONS:])
        if not answer:
            return
        if anchor:
            asking.anchors.keep(anchor)
        await self._follow(document, revision, answer)
        await self._explore(place, gap)


def place_after(document: Document, answer: Answer) -> Place | None:
    """Accepts the answer in this document, and presses Enter after a finished line. None if nothing would change."""
    place, suggestion = answer.place, answer.fit()
    start, typed = suggestion.start(place.cursor, place.line_start)
    document.replace(start, place.cursor.moved(suggestion.replaces), typed + suggestion.text)
    place = Place(document, start.after(typed + suggestion.text[: suggestion.cursor]), place.limit)
    is_finished = answer.finish_reason not in CUT_SHORT
    if not (is_finished and place.line_start.strip()):
        return place if suggestion.text else None
    if place.rest.strip() or is_prose(place.language):
        return None
    document.replace(place.cursor, place.cursor, enter := place.after_enter())
    return Place(document, place.cursor.after(enter), place.limit)
