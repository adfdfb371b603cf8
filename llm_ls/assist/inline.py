"""Inline suggestions: from a cursor to the texts to show there, or the reason for showing none."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from llm_ls.assist.asking import RequestBuilder, Surroundings
from llm_ls.assist.cache import ModelAnswer, SuggestionCache
from llm_ls.assist.context.cells import among_cells
from llm_ls.assist.context.selection import ContextSelection
from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import Document, Point, with_lf
from llm_ls.assist.fitting import Suggestion
from llm_ls.assist.known_words import known_ending
from llm_ls.assist.last_prompt import NO_PROMPT, describe_prompt
from llm_ls.assist.prefetch import Prefetcher
from llm_ls.assist.switch import why_not_unasked, why_off
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import AnchoredPrompt, Priority
from llm_ls.core.results import FinishReason, Generation, Usage
from llm_ls.core.settings import Settings

WHY_EMPTY: dict[FinishReason, str] = {
    "unsure": "The model was unsure. Ask by hand, or lower minConfidence.",
    "stop": "The model began with one of the stop strings.",
    "suffix": "The model only repeated the line below.",
}
TEXT_CHANGED = "The text changed while the model was working."
NOTHING_TO_ADD = "The model had nothing to add here."
DOES_NOT_FIT = "The model's text did not fit with what follows the cursor."
NEEDS_DEDENT = "The model's line belongs at another indent, which this editor does not let a suggestion change."
MAX_SUGGESTIONS = 3


@dataclass(frozen=True)
class Suggestions:
    items: tuple[Suggestion, ...] = ()
    reason: str | None = None  # why there are none
    usage: Usage = field(default_factory=Usage)
    model_seconds: float = 0


class Suggester:
    """One editor's suggestions under one set of settings."""

    def __init__(self, surroundings: Surroundings, settings: Settings) -> None:
        self._builder = RequestBuilder(surroundings, settings)
        self._memory = SuggestionCache()
        self.ahead = Prefetcher(self._builder)

    async def suggest(self, document: Document, cursor: Point, invoked: bool, added: str = "") -> Suggestions:
        """`added` counts as typed at the cursor, as the rest of a menu's selected item does."""
        if not invoked and (reason := self._why_not_automatic(document, cursor)):
            return Suggestions(reason=reason)
        revision, (seen, place) = document.revision, self._look(document, cursor, added)
        if not invoked and (recalled := self._memory.recall(seen, place)):
            return self._show([recalled], invoked)
        self.ahead.stop()
        gap = self._builder.gap(seen, place)
        try:
            answers, generations = await self._ask(gap, place, invoked)
        except LlmLsError as error:
            return Suggestions(reason=str(error))
        answer, is_stale = answers[0], document.revision != revision
        if not answer.text and answer.finish_reason == "unsure" and not is_stale and not is_prose(place.language):
            answers[0] = answer = answer._replace(text=known_ending(seen, place.cursor, place.line_start))
        self._memory.keep(answer)
        if is_stale:
            return with_costs(Suggestions(reason=TEXT_CHANGED), generations)
        if not why_off(document):
            self.ahead.start(seen, place, gap, answer)
        return with_costs(self._show(answers, invoked), generations)

    async def finish(self, document: Document, cursor: Point, line: str) -> Suggestions:
        """An alternative comes as its first line. This gives it with the rest of its block."""
        revision, (seen, place) = document.revision, self._look(document, cursor)
        if not line.startswith(place.line_start) or "\n" in line:
            return Suggestions(reason=TEXT_CHANGED)
        self.ahead.stop()
        gap, typed = self._builder.gap(seen, place), line[len(place.line_start) :]
        gap, rules = replace(gap, typed=gap.typed + typed), replace(place.rules(0, invoked=True), line_start=line)
        try:
            generation = await self._builder.ask(gap, place, Priority.KEYSTROKE, rules)
        except LlmLsError as error:
            return Suggestions(reason=str(error))
        if document.revision != revision:
            return Suggestions(reason=TEXT_CHANGED)
        self._memory.keep(answer := ModelAnswer(place, typed + with_lf(generation.text), generation.finish_reason))
        return with_costs(self._show([answer], invoked=True), [generation])

    async def _ask(
        self, gap: AnchoredPrompt, place: CursorContext, invoked: bool
    ) -> tuple[list[ModelAnswer], list[Generation]]:
        answers, generations, rules = [], [], place.rules(self._builder.settings.min_confidence, invoked)
        if dedent := await self._builder.ask_for_dedent(gap, place, Priority.KEYSTROKE, rules):
            answers, generations = [dedent[0]] if dedent[0].fit().text else [], [dedent[1]]
        if invoked or not answers:
            others = (MAX_SUGGESTIONS - 1 - len(answers)) * invoked
            generations.append(first := await self._builder.ask(gap, place, Priority.KEYSTROKE, rules, others))
            answers += [ModelAnswer(place, with_lf(each.text), each.finish_reason) for each in (first, *first.others)]
        return answers, generations

    def _show(self, answers: list[ModelAnswer], invoked: bool) -> Suggestions:
        items: dict[str, Suggestion] = {}
        for number, answer in enumerate(answers):
            place, item = answer.place, answer.fit()
            may_go_on = "\n" not in answer.text and answer.finish_reason == "line" and item.indent is None
            if number and may_go_on and place.rules(0, invoked).extent != "line":
                item = item._replace(unfinished=place.line_start + answer.text)
            if adds := item._replace(indent=None).plain(place.rest).text:
                items.setdefault(adds, item)
        if not items:
            return Suggestions(reason=why_empty(answers[0]))
        if not invoked and any(self._memory.is_dismissed(answers[0].place, item) for item in items.values()):
            return Suggestions(reason="You dismissed this suggestion. Ask by hand.")
        if self._builder.surroundings.takes_rich_items():
            return Suggestions(tuple(items.values()))
        plain = tuple(each for item in items.values() if (each := item.plain(answers[0].place.rest)).text)
        return Suggestions(plain, None if plain else NEEDS_DEDENT)

    def settle(self, document: Document, cursor: Point) -> None:
        if self._builder.settings.work_ahead and not (why_off(document) or self._why_not_automatic(document, cursor)):
            seen, place = self._look(document, cursor)
            self.ahead.start(seen, place, self._builder.gap(seen, place), None)

    def dismiss(self, document: Document, cursor: Point) -> None:
        if recalled := self._memory.recall(*self._look(document, cursor)):
            self._memory.dismiss(recalled.place, recalled.fit())

    async def last_prompt(self) -> str:
        builder = self._builder
        if not (builder.last_backend and (last := await builder.last_backend.last_prompt())):
            return NO_PROMPT
        (gap, prompt), status = last, builder.last_backend.status
        selection = builder.selections.get(gap.path, ContextSelection())
        since = [(each.path, reason) for each in selection.sources if (reason := builder.gate.why_kept_out(each))]
        kept_out = [*selection.kept_out, *(each for each in since if all(each[0] != file.path for file in gap.files))]
        destination = f"{status.model} on {status.device}" if status.device else "the model"
        return describe_prompt(gap, prompt, kept_out, destination)

    def _look(self, document: Document, cursor: Point, added: str = "") -> tuple[Document, CursorContext]:
        document, cursor = among_cells(document, cursor)
        if added:
            document, cursor = document.with_inserted(cursor, added), cursor.moved(len(added))
        return document, CursorContext(document, cursor, self._builder.limit(document.language))

    def _why_not_automatic(self, document: Document, cursor: Point) -> str | None:
        if reason := why_not_unasked(document, self._builder.backend(document.language)):
            return reason
        if re.fullmatch(r"\w\w", document.before(cursor, 1) + document.after(cursor, 1)):
            return "The cursor is inside a word, and suggestions come only before a word or after it. Ask by hand."
        return None


def why_empty(answer: ModelAnswer) -> str:
    adds_nothing = answer.text.strip() in answer.place.rest
    return WHY_EMPTY.get(answer.finish_reason, NOTHING_TO_ADD if adds_nothing else DOES_NOT_FIT)


def with_costs(suggestions: Suggestions, generations: list[Generation]) -> Suggestions:
    evaluated = sum(each.usage.evaluated_tokens for each in generations)
    generated = sum(each.usage.generated_tokens for each in generations)
    usage = Usage(generations[-1].usage.prompt_tokens, evaluated, generated)
    return Suggestions(suggestions.items, suggestions.reason, usage, sum(each.model_seconds for each in generations))
