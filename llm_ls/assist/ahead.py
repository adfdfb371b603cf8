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
from llm_ls.assist.place import Place
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import AnchoredGap, Priority
from llm_ls.core.results import Generation

# How many suggestions ahead, and the most tokens of each.
STEPS, STEP_TOKENS = 2, 48
FORKS, FORK_TOKENS = 4, 16
PAUSE_SECONDS = 1.5
# Once this many characters follow the anchor, a pause moves it.
FOLD_AT = 600
MOST_SELECTIONS = 16


class Ahead:
    def __init__(self, asking: Asking) -> None:
        self._asking = asking
        self.task: asyncio.Task[None] | None = None

    def stop(self) -> None:
        if self.task:
            self.task.cancel()

    def start(self, document: Document, place: Place, gap: AnchoredGap, answer: Generation | None) -> None:
        """With no answer, the cursor has only settled there."""
        self.stop()
        if self._asking.settings.work_ahead:
            self.task = asyncio.create_task(self._work(document, document.revision, place, gap, answer))

    async def _work(
        self, document: Document, revision: int, place: Place, gap: AnchoredGap, answer: Generation | None
    ) -> None:
        with contextlib.suppress(LlmLsError):  # the status reports it
            await self._follow(place, gap, answer or await self._ask(place, gap, Priority.PLACE))
            await self._explore(place, gap)
            await asyncio.sleep(PAUSE_SECONDS)
            if document.revision == revision and self._asking.backend(place.language).status.state == "ready":
                await self._improve_prompt(document, place, gap)

    async def _ask(self, place: Place, gap: AnchoredGap, priority: Priority, typed: str = "") -> Generation:
        request = self._asking.request(gap, place, priority, typed=typed)
        assert request.rules
        rules, options = replace(request.rules, waits_for_block=True), replace(request.options, max_tokens=STEP_TOKENS)
        return await self._asking.backend(place.language).generate(replace(request, rules=rules, options=options))

    async def _follow(self, place: Place, gap: AnchoredGap, answer: Generation) -> None:
        """Asks what the user would be asked after accepting: for the rest of the line, or for the next."""
        typed = ""
        for _ in range(STEPS if self._asking.settings.anchor == "line" else 0):
            line, _, more = with_lf(answer.text).partition("\n")
            typed += line.rstrip()
            if answer.finish_reason in ("line", "eos", "suffix") or more:
                is_blank = not (place.line_start + typed).rpartition("\n")[2].strip()
                if is_blank or not place.skips_rest or is_prose(place.language):
                    return
                typed += place.next_line_start(typed)
            elif not line.strip():
                return
            answer = await self._ask(place, gap, Priority.AHEAD, typed)

    async def _explore(self, place: Place, gap: AnchoredGap) -> None:
        """Goes down the likeliest ways that the suggestion did not take, since the next key is likely to begin one."""
        if self._asking.settings.anchor == "line":
            request = self._asking.request(gap, place, Priority.AHEAD)
            options = replace(request.options, max_tokens=FORK_TOKENS)
            await self._asking.backend(place.language).generate(replace(request, options=options, alternatives=FORKS))

    async def _improve_prompt(self, document: Document, place: Place, gap: AnchoredGap) -> None:
        """Keys go on with the old prompt until the model has read all of the new one."""
        asking, settings = self._asking, self._asking.settings
        anchor = new_anchor(document, place) if settings.anchor == "line" and len(gap.typed) > FOLD_AT else None
        selection = asking.selections.get(place.path, Selection())
        if not is_prose(place.language):
            tokens, others = asking.backend(place.language).status.file_tokens, asking.surroundings.documents()
            selection = await select(document, place.cursor, others, settings.exclude, tokens, selection)
        if not (anchor or selection.files or gap.files):
            return
        gap = replace(anchor.gap if anchor else gap, files=selection.files)
        answer = await self._ask(place, gap, Priority.PAUSE)
        asking.selections.pop(place.path, None)
        asking.selections = dict([*asking.selections.items(), (place.path, selection)][-MOST_SELECTIONS:])
        if anchor:
            asking.anchors.keep(anchor)
        await self._follow(place, gap, answer)
        await self._explore(place, gap)
