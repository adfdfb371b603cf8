"""Sends the requests for suggestions, whether a key waits for them or they are work ahead."""

import functools
from collections.abc import Callable

from msgspec.structs import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS, MAX_CHARACTERS_PER_TOKEN, MAX_INLINE_TOKENS, Options
from llm_ls.core.requests import KEY_PATIENCE, Prefill, Priority, StopRules, Suggest
from llm_ls.core.results import Generation, SuggestResult
from llm_ls.core.settings import Settings
from llm_ls.core.text import indent_of, leading_space
from llm_ls.credentials.masks import stopping_at_mask
from llm_ls.project.availability import role_of
from llm_ls.project.document import Document, Point, with_lf
from llm_ls.suggest.anchors import Anchor, anchor_at
from llm_ls.suggest.cache import ModelAnswer
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.decision import worth_showing
from llm_ls.suggest.names import Names
from llm_ls.suggest.prompt import has_masks, make_prompt
from llm_ls.suggest.selection import ContextSelection, Selections


class Asker:
    def __init__(
        self, backend_for: Callable[[Role], Backend], settings: Settings, selections: Selections, names: Names
    ) -> None:
        self._names = names
        self._backend_for, self._settings, self._selections = backend_for, settings, selections
        self.last_backend: Backend | None = None

    def backend(self, language: str) -> Backend:
        return self._backend_for(role_of(language))

    def window_characters(self, language: str) -> int:
        """The most characters of a file that the model's window could hold."""
        tokens = self.backend(language).status.window_tokens or self._settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        return tokens * MAX_CHARACTERS_PER_TOKEN

    async def ask(
        self,
        anchor: Anchor,
        context: CursorContext,
        priority: Priority,
        rules: StopRules,
        count: int = 1,
        selection: ContextSelection | None = None,
        patience: float = KEY_PATIENCE,
        is_for_reader: bool = False,
    ) -> tuple[list[ModelAnswer], list[SuggestResult]]:
        """Asks for up to `count` answers. Also returns the results that they came from, for their costs.

        Healing would hold the model to the indent that Enter gave a new line. So there it is first asked without the
        indent, and stopped at once unless it writes a closer or a branch further left.
        """
        answers: list[ModelAnswer] = []
        results: list[SuggestResult] = []
        send = functools.partial(self.send, selection=selection, patience=patience, is_for_reader=is_for_reader)
        if self._selections.workspace.takes_rich_items and context.is_auto_indented:
            unindented = anchor._replace(typed=anchor.typed.removesuffix(context.line_start))
            dedent_rules = replace(rules, extent="body", line_start="", dedent_from=indent_of(context.line_start))
            results.append(await send(unindented, context, priority, dedent_rules))
            answer = self._judged(context, results[0].generations[0], rules, has_indent=True)
            if answer.suggestion.text:
                answers.append(answer)
        if len(answers) < count:
            alternatives = count - len(answers) - 1
            was_listed = self._names.at(context).listed
            results.append(await send(anchor, context, priority, rules, alternatives))
            # The list of names may have come while the model worked. A second request finds the prompt in the cache.
            is_ruled_out = self._names.at(context).rules_out(results[-1].generations[0].text)
            can_be_steered = bool(results[-1].prompt)  # only a local model gives its prompt back
            if is_ruled_out and not was_listed and can_be_steered:
                results.append(await send(anchor, context, priority, rules, alternatives))
            answers += [self._judged(context, each, rules) for each in results[-1].generations]
        return answers, results

    def _judged(
        self, context: CursorContext, generation: Generation, rules: StopRules, has_indent: bool = False
    ) -> ModelAnswer:
        text = with_lf(generation.text)
        if has_indent:
            answer = ModelAnswer(context, text.lstrip(), generation.finish_reason, leading_space(text))
        else:
            answer = ModelAnswer(context, text, generation.finish_reason)
        return worth_showing(answer, generation.choices, self._names.at(context), rules.min_confidence)

    async def send(
        self,
        anchor: Anchor,
        context: CursorContext,
        priority: Priority,
        rules: StopRules,
        alternatives: int = 0,
        max_tokens: int = MAX_INLINE_TOKENS,
        selection: ContextSelection | None = None,
        patience: float = KEY_PATIENCE,
        is_for_reader: bool = False,
    ) -> SuggestResult:
        prompt = make_prompt(context, anchor, self._selections.files_for(context.path, selection))
        backend = self.last_backend = self.backend(context.language)
        if priority != Priority.KEYSTROKE:
            max_tokens = min(max_tokens, backend.status.prefetch_tokens)
        options = Options(max_tokens=max_tokens, stop=self._settings.stop_for(context.language))
        if has_masks(prompt, context):
            options = stopping_at_mask(options)
        starts_at_cursor = rules.line_start == context.line_start
        endings = self._names.at(context).endings if starts_at_cursor else ()
        request = Suggest(prompt, options, rules, alternatives, patience, endings, priority=priority)
        return await backend.run(replace(request, is_for_reader=is_for_reader))

    async def read_screen(self, document: Document, lines: range) -> None:
        """Has the model read these lines as one prefix, so that a prompt for any place among them is cheap."""
        context = CursorContext(document, document.line_end(lines[-1]), self.window_characters(document.language))
        anchor = anchor_at(context.cursor, context.before, "", document, context)
        prompt = make_prompt(context, anchor, self._selections.files_for(context.path))
        screen = document.between(Point(lines[0], 0), context.cursor, context.limit)
        characters = context.limit if screen is None else max(1, len(screen))
        request = Prefill(prompt, characters, priority=Priority.PREFETCH, is_for_reader=True)
        await self.backend(context.language).run(request)
