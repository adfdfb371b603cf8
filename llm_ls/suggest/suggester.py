"""Inline suggestions: from a cursor to the texts to show there, or to the reason for showing none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import KEY_PATIENCE, LONG_PATIENCE, Priority
from llm_ls.core.results import FinishReason, SuggestResult, Usage
from llm_ls.core.settings import Settings
from llm_ls.project.availability import why_no_background_work, why_not_automatic
from llm_ls.project.cells import among_cells
from llm_ls.project.document import Document, Point, with_lf
from llm_ls.project.gate import ContextGate
from llm_ls.project.project import Project
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.anchors import Anchor, Anchors
from llm_ls.suggest.asker import Asker
from llm_ls.suggest.bodies import BodyWriter
from llm_ls.suggest.cache import ModelAnswer, SuggestionCache
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.last_prompt import describe_last_prompt
from llm_ls.suggest.names import Names
from llm_ls.suggest.prefetch import Prefetcher
from llm_ls.suggest.recent_edits import describe_recent_edits, has_typed_here
from llm_ls.suggest.selection import Selections

WHY_EMPTY: dict[FinishReason, str] = {
    "unsure": "The model was unsure. Ask by hand, or lower minConfidence.",
    "stop": "The model began with one of the stop strings.",
    "suffix": "The model only repeated the line below.",
}
TEXT_CHANGED = "The text changed while the model was working."
NOTHING_TO_ADD = "The model had nothing to add here."
DOES_NOT_FIT = "The model's text did not fit with what follows the cursor."
NEEDS_DEDENT = "The model's line belongs at another indent, which this editor does not let a suggestion change."
INSIDE_WORD = "The cursor is inside a word, and suggestions come only before a word or after it. Ask by hand."
MAX_SUGGESTIONS = 3


class Suggestions(NamedTuple):
    items: tuple[Suggestion, ...] = ()
    reason: str | None = None  # why there are none
    usage: Usage = Usage()
    model_seconds: float = 0

    def with_costs(self, results: list[SuggestResult]) -> "Suggestions":
        usages = [result.generations[0].usage for result in results]
        evaluated, generated = (
            sum(each.evaluated_tokens for each in usages),
            sum(each.generated_tokens for each in usages),
        )
        usage = Usage(usages[-1].prompt_tokens, evaluated, generated)
        return self._replace(usage=usage, model_seconds=sum(result.model_seconds for result in results))


class Suggester:
    """One editor's suggestions under one set of settings."""

    def __init__(
        self,
        workspace: Workspace,
        backend_for: Callable[[Role], Backend],
        settings: Settings,
        on_context_problem: Callable[[str | None], None] = lambda _: None,
        project: Project | None = None,
    ) -> None:
        self._workspace, self._settings = workspace, settings
        self._cache = SuggestionCache()
        self._anchors = Anchors(is_at_cursor=settings.anchor == "cursor")
        self._selections = Selections(workspace, ContextGate(settings.exclude, workspace))
        self._names = Names(project if settings.work_ahead else None)
        self._asker = Asker(backend_for, settings, self._selections, self._names)
        self.prefetcher = Prefetcher(self._asker, self._anchors, self._selections, settings, on_context_problem)
        # Without work ahead, no pause will make the window larger, so the first one has to do.
        self._key_patience = KEY_PATIENCE if settings.work_ahead else LONG_PATIENCE
        self.patience_by_hand = LONG_PATIENCE

    async def suggest(self, document: Document, cursor: Point, invoked: bool, added: str = "") -> Suggestions:
        """`invoked` means asked for by hand. `added` counts as typed, such as the rest of a menu's selected item."""
        if not invoked and (reason := self._why_not_automatic(document, cursor)):
            return Suggestions(reason=reason)
        revision = document.revision
        seen, context = self._as_seen(document, cursor, added)
        if seen is document:
            self._names.look_up(document, context)
        if not invoked and (recalled := self._cache.recall(seen, context)):
            return self._show([recalled], invoked)
        self.prefetcher.stop()
        anchor = self._set_anchor(seen, context)
        rules = context.rules(self._settings.min_confidence, invoked)
        count = MAX_SUGGESTIONS if invoked else 1
        patience = self.patience_by_hand if invoked else self._key_patience
        try:
            answers, results = await self._asker.ask(anchor, context, Priority.KEYSTROKE, rules, count, None, patience)
        except LlmLsError as error:
            return Suggestions(reason=str(error))
        answer = answers[0]
        is_stale = document.revision != revision
        self._cache.keep(answer)
        if is_stale:
            return Suggestions(reason=TEXT_CHANGED).with_costs(results)
        if not why_no_background_work(document):
            self.prefetcher.start(seen, context, anchor, answer)
        return self._show(answers, invoked).with_costs(results)

    async def extend_line(self, document: Document, cursor: Point, line: str) -> Suggestions:
        """An alternative is first offered as one line. This returns that line with the rest of its block."""
        revision = document.revision
        seen, context = self._as_seen(document, cursor)
        if not line.startswith(context.line_start) or "\n" in line:
            return Suggestions(reason=TEXT_CHANGED)
        self.prefetcher.stop()
        typed = line[len(context.line_start) :]
        anchor = self._set_anchor(seen, context)
        anchor = anchor._replace(typed=anchor.typed + typed)
        rules = replace(context.rules(0, invoked=True), line_start=line)
        try:
            result = await self._asker.send(anchor, context, Priority.KEYSTROKE, rules)
        except LlmLsError as error:
            return Suggestions(reason=str(error))
        if document.revision != revision:
            return Suggestions(reason=TEXT_CHANGED)
        (generation,) = result.generations
        self._cache.keep(answer := ModelAnswer(context, typed + with_lf(generation.text), generation.finish_reason))
        return self._show([answer], invoked=True).with_costs([result])

    def settle(self, document: Document, cursor: Point, screen: range = range(0)) -> None:
        """The cursor has come to rest, so the model can read this place and the lines on screen before any key."""
        is_off = why_no_background_work(document) or self._why_not_automatic(document, cursor)
        if self._settings.work_ahead and not is_off:
            seen, context = self._as_seen(document, cursor)
            if seen is document:
                self._names.look_up(document, context)
            shift = context.cursor.line - cursor.line  # the lines of earlier cells
            screen = range(screen.start + shift, screen.stop + shift)
            self.prefetcher.start(seen, context, self._set_anchor(seen, context), None, screen)

    async def write_body(self, document: Document, cursor: Point) -> Suggestion | None:
        """The body of an empty block, if the user pauses there. It takes seconds."""
        if why_no_background_work(document) or self._why_not_automatic(document, cursor):
            return None
        return await BodyWriter(self._asker, self._anchors, self._settings).write(*self._as_seen(document, cursor))

    def forget(self, document: Document) -> None:
        """The document has been closed, and its text may have been discarded."""
        self.prefetcher.forget(document)
        self._anchors.forget(document.path)
        self._selections.forget(document)
        self._names.forget()
        self._cache.forget(document.path)

    async def describe_last_prompt(self) -> str:
        return await describe_last_prompt(self._asker.last_backend, self._selections)

    def _set_anchor(self, document: Document, context: CursorContext) -> Anchor:
        anchor = self._anchors.find(document, context)
        self._anchors.keep(anchor)
        return anchor

    def _show(self, answers: list[ModelAnswer], invoked: bool) -> Suggestions:
        items, context = dict[str, Suggestion](), answers[0].context
        for number, answer in enumerate(answers):
            item = answer.suggestion
            may_go_on = "\n" not in answer.text and answer.finish_reason == "line" and item.indent is None
            if number and may_go_on and context.rules(0, invoked).extent != "line":
                item = item._replace(unfinished=context.line_start + answer.text)
            if adds := item._replace(indent=None).plain(context.rest).text:
                items.setdefault(adds, item)
        if not items:
            otherwise = NOTHING_TO_ADD if answers[0].text.strip() in context.rest else DOES_NOT_FIT
            return Suggestions(reason=WHY_EMPTY.get(answers[0].finish_reason, otherwise))
        if self._workspace.takes_rich_items:
            return Suggestions(tuple(items.values()))
        plain = tuple(each for item in items.values() if (each := item.plain(context.rest)).text)
        return Suggestions(plain, None if plain else NEEDS_DEDENT)

    def _as_seen(self, document: Document, cursor: Point, added: str = "") -> tuple[Document, CursorContext]:
        """The document as the model is to see it: among its notebook's other cells, and with `added` typed."""
        recent_edits = describe_recent_edits(self._workspace.history, document, cursor)
        has_typed = has_typed_here(self._workspace.history, document, cursor)
        document, cursor = among_cells(document, cursor)
        if added:
            document, cursor = document.with_inserted(cursor, added), cursor.moved(len(added))
        limit = self._asker.window_characters(document.language)
        return document, CursorContext(document, cursor, limit, recent_edits, has_typed)

    def _why_not_automatic(self, document: Document, cursor: Point) -> str | None:
        is_inside_word = re.fullmatch(r"\w\w", document.before(cursor, 1) + document.after(cursor, 1))
        reason = why_not_automatic(document, self._asker.backend(document.language))
        return reason or (INSIDE_WORD if is_inside_word else None)
