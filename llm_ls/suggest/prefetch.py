"""Asks the model, while the user is not typing, for what the next keys are likely to need.

The answers are thrown away. The host keeps the prompts and the logits, so that the real request needs no pass.
"""

import asyncio
import contextlib
from collections.abc import Callable

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import KEY_PATIENCE, LONG_PATIENCE, READER_PATIENCE, Priority
from llm_ls.core.settings import Settings
from llm_ls.project.document import Document
from llm_ls.suggest.anchors import Anchor, Anchors, new_anchor
from llm_ls.suggest.asker import Asker
from llm_ls.suggest.cache import CUT_SHORT, ModelAnswer
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.selection import ContextSelection, Selections, select_context
from llm_ls.syntax.languages import is_prose

SUGGESTIONS_AHEAD = 2
FORKS, FORK_TOKENS = 4, 16
PAUSE_SECONDS = 1.5
# Once this many characters follow the anchor, the next pause moves it down.
REANCHOR_AT = 600


class Prefetcher:
    """`on_context_problem` is told what keeps all other files out of the prompt, or None once nothing does."""

    def __init__(
        self,
        asker: Asker,
        anchors: Anchors,
        selections: Selections,
        settings: Settings,
        on_context_problem: Callable[[str | None], None],
    ) -> None:
        self._asker, self._anchors, self._selections = asker, anchors, selections
        self._settings, self._on_context_problem = settings, on_context_problem
        self._half_read: dict[str | None, ContextSelection] = {}
        self._task: asyncio.Task[None] | None = None
        self._is_for_reader = False
        self.document: Document | None = None  # the one that it last worked on

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def forget(self, document: Document) -> None:
        self._half_read = {}
        if self.document and self.document.path == document.path:  # ours may be a copy
            self.stop()
            self.document = self._task = None

    def start(
        self,
        document: Document,
        context: CursorContext,
        anchor: Anchor,
        answer: ModelAnswer | None,
        screen: range = range(0),
    ) -> None:
        """Works on from the answer that the user now sees, or with none, from a cursor that has settled on a screen."""
        self.stop()
        self.document, revision = document, document.revision
        self._is_for_reader = not (answer or context.has_typed)

        async def work() -> None:
            with contextlib.suppress(LlmLsError):  # the status reports it
                await self._follow(document, revision, answer or await self._read(context, anchor))
                if screen and document.revision == revision:
                    await self._asker.read_screen(document, screen)
                await self._explore(context, anchor)
                await asyncio.sleep(PAUSE_SECONDS)
                if document.revision == revision and self._asker.backend(context.language).status.state == "ready":
                    await self._grow_prompt(document, context, anchor)

        if self._settings.work_ahead:
            self._task = asyncio.create_task(work())

    async def _ask(
        self,
        context: CursorContext,
        anchor: Anchor,
        priority: Priority,
        selection: ContextSelection | None = None,
        patience: float = KEY_PATIENCE,
    ) -> ModelAnswer:
        rules = replace(context.rules(self._settings.min_confidence), waits_for_block=True)
        answers, _ = await self._asker.ask(
            anchor, context, priority, rules, 1, selection, patience, self._is_for_reader
        )
        return answers[0]

    async def _read(self, context: CursorContext, anchor: Anchor) -> ModelAnswer:
        return await self._ask(context, anchor, Priority.CURSOR, patience=READER_PATIENCE)

    async def _follow(self, document: Document, revision: int, answer: ModelAnswer) -> None:
        """Asks for what would come after accepting the answer: the rest of the line, or the next line."""
        if self._settings.anchor != "line" or document.revision != revision:
            return
        document = document.copy()
        for _ in range(SUGGESTIONS_AHEAD):
            if not (context := context_after_accepting(document, answer)):
                return
            anchor = self._anchors.find(document, context)
            self._anchors.keep(anchor)
            answer = await self._ask(context, anchor, Priority.PREFETCH)

    async def _explore(self, context: CursorContext, anchor: Anchor) -> None:
        """Asks for the likeliest alternatives, since a key that departs from the suggestion often begins one."""
        if self._settings.anchor == "line":
            rules = context.rules(self._settings.min_confidence)
            await self._asker.send(
                anchor, context, Priority.PREFETCH, rules, FORKS, FORK_TOKENS, is_for_reader=self._is_for_reader
            )

    async def _grow_prompt(self, document: Document, context: CursorContext, anchor: Anchor) -> None:
        """Has the model read the full window with other files, and moves a distant anchor.

        Keys use the old prompt until the model has read all of the new one. That can take many seconds, so a very short
        window is first replaced by one that takes two.
        """
        selections, revision = self._selections, document.revision
        is_distant = self._settings.anchor == "line" and len(anchor.typed) > REANCHOR_AT
        next_anchor = new_anchor(document, context) if is_distant else anchor
        # The model may have read much of an earlier pause's choice before a key interrupted it.
        selection = self._half_read.get(context.path) or selections.of(context.path)
        if not is_prose(context.language):
            tokens = self._asker.backend(context.language).status.file_tokens
            selection = await select_context(
                document, context.cursor, selections.workspace, selections.gate, tokens, selection
            )
            self._on_context_problem(selections.gate.problem)
        self._half_read = {context.path: selection}
        await self._ask(context, anchor, Priority.CURSOR, patience=LONG_PATIENCE)
        answer = await self._ask(context, next_anchor, Priority.IDLE, selection)
        selections.use(context.path, selection)
        if is_distant:
            self._anchors.keep(next_anchor)
        await self._follow(document, revision, answer)
        await self._explore(context, next_anchor)


def context_after_accepting(document: Document, answer: ModelAnswer) -> CursorContext | None:
    """Accepts the answer in this document, and presses Enter after a finished line. None if nothing would change."""
    context, suggestion = answer.context, answer.suggestion
    start, typed = suggestion.start(context.cursor, context.line_start)
    document.replace(start, context.cursor.moved(suggestion.replaces), typed + suggestion.text)
    context = CursorContext(
        document, start.after(typed + suggestion.text[: suggestion.cursor]), context.limit, context.recent_edits
    )
    if answer.finish_reason in CUT_SHORT or not context.line_start.strip():
        return context if suggestion.text else None
    if context.rest.strip() or is_prose(context.language):
        return None
    document.replace(context.cursor, context.cursor, enter := context.after_enter())
    return CursorContext(document, context.cursor.after(enter), context.limit, context.recent_edits)
