"""Picks the text of a suggestion's prompt, and sends the request.

The prefix ends at the anchor, a little above the cursor, and what follows it is sent as text that the model has already
written. While the anchor stays, a keystroke changes only the end of the prompt, and the model evaluates only that.
"""

import functools
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from llm_ls.assist.cache import ModelAnswer
from llm_ls.assist.context.gate import ContextGate
from llm_ls.assist.context.imports import imports_above
from llm_ls.assist.context.secrets import is_secret
from llm_ls.assist.context.selection import ContextSelection
from llm_ls.assist.context.snippets import split_into_snippets
from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import START, Document, Point, with_lf
from llm_ls.assist.workspace import Workspace
from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role, role_of
from llm_ls.core.credentials import MASK, stopping_at_mask
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS, MAX_CHARACTERS_PER_TOKEN, MAX_INLINE_TOKENS, Options
from llm_ls.core.requests import KEY_PATIENCE, AnchoredPrompt, Prefill, Priority, StopRules, Suggest
from llm_ls.core.results import SuggestResult
from llm_ls.core.settings import Settings
from llm_ls.core.text import indent_of, leading_space
from llm_ls.syntax.languages import language_with_id

# The most characters between the anchor and the cursor, when the anchor is set and while it is kept.
MAX_RUN_UP, MAX_TYPED = 400, 2000
MAX_BLANK_LINES = RECENT_ANCHORS = 8
MAX_SELECTIONS = 16
# A line with fewer characters than this before the cursor does not show the model what it is in the middle of.
MIN_RUN_UP = 12
NO_PROMPT = "The model has not been asked for a suggestion yet.\n"
NOT_READ_YET = "there was no room, or the model has not read it yet"
ONLY_IN_PAUSES = "Other files are looked for when you pause, and only while workAhead is on."


class Anchor(NamedTuple):
    point: Point
    prompt: AnchoredPrompt


class Anchors:
    """The recent anchors. Coming back to a place gives the prompt that the model has already read there."""

    def __init__(self) -> None:
        self._recent: deque[Anchor] = deque(maxlen=RECENT_ANCHORS)

    def keep(self, anchor: Anchor) -> None:
        self._recent.appendleft(anchor)

    def forget(self, path: str | None) -> None:
        self._recent = deque((each for each in self._recent if each.prompt.path != path), RECENT_ANCHORS)

    def prompt(self, document: Document, context: CursorContext) -> AnchoredPrompt:
        """Uses an old anchor if only the text between it and the cursor has changed. Otherwise it sets a new one."""
        for old in self._recent:
            if (old.prompt.suffix, old.prompt.path) == (context.suffix, context.path):
                typed = document.between(old.point, context.cursor, MAX_TYPED)
                # With nothing typed there is nothing to heal, so a cursor on the anchor moves it.
                if typed and document.before(old.point, context.limit) == old.prompt.prefix:
                    self._recent.remove(old)
                    self.keep(old)
                    return replace(old.prompt, typed=typed)
        self.keep(anchor := new_anchor(document, context))
        return anchor.prompt


def new_anchor(document: Document, context: CursorContext) -> Anchor:
    # The anchor is at a line's end, since some tokenizers join a line break to the indent after it.
    cursor = context.cursor
    in_long_line = Point(cursor.line, max(0, cursor.column - MAX_RUN_UP // 4))
    lines_up = (1,) if len(context.line_start.strip()) >= MIN_RUN_UP else (2, 1)
    for point in (*(end_of_text(document, cursor.line - lines) for lines in lines_up), in_long_line):
        if (typed := document.between(point, cursor, MAX_RUN_UP)) is not None:
            return Anchor(point, prompt_at(document, point, document.before(point, context.limit), context, typed))
    raise AssertionError("the last point is always in reach")


def end_of_text(document: Document, line: int) -> Point:
    """The end of this line, or of the nearest one above it that is not empty."""
    if line < 0:
        return START
    ends = [document.line_end(above) for above in range(line, max(-1, line - MAX_BLANK_LINES), -1)]
    return next((end for end in ends if end.column), ends[0])


def prompt_at(document: Document, point: Point, prefix: str, context: CursorContext, typed: str) -> AnchoredPrompt:
    comment = language_with_id(context.language).comment
    holds_secrets = is_secret(document)
    imports = imports_above(document, point) if comment and not holds_secrets else ()
    return AnchoredPrompt(prefix, context.suffix, typed, context.path, comment, imports, is_secret=holds_secrets)


def has_masks(prompt: AnchoredPrompt, context: CursorContext) -> bool:
    """Whether we have masked something in the prompt. In the document's own text, that word is the user's."""
    texts = [context.recent_edits, *(file.text for file in prompt.files)]
    if context.has_other_cells:
        texts += [prompt.prefix, prompt.typed, prompt.suffix]
    return any(MASK in text for text in texts)


class RequestBuilder:
    def __init__(self, workspace: Workspace, backend_for: Callable[[Role], Backend], settings: Settings) -> None:
        self.workspace, self.settings, self._backend_for = workspace, settings, backend_for
        self.anchors, self.gate = Anchors(), ContextGate(settings.exclude, workspace)
        self._selections: dict[str | None, ContextSelection] = {}  # by the path of the document that they are for
        self._last_backend: Backend | None = None

    def backend(self, language: str) -> Backend:
        return self._backend_for(role_of(language))

    def cursor_context(self, document: Document, cursor: Point, recent_edits: str = "") -> CursorContext:
        status = self.backend(document.language).status
        tokens = status.window_tokens or self.settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        return CursorContext(document, cursor, tokens * MAX_CHARACTERS_PER_TOKEN, recent_edits)

    def prompt(self, document: Document, context: CursorContext) -> AnchoredPrompt:
        if self.settings.anchor == "line":
            return self.anchors.prompt(document, context)
        # The prefix ends at the cursor. Spaces just before it still count as typed, or the model would repeat them.
        prefix = context.before.rstrip() if context.before.endswith((" ", "\t")) else context.before
        return prompt_at(document, Point(context.cursor.line, 0), prefix, context, context.before[len(prefix) :])

    def selection(self, path: str | None) -> ContextSelection:
        return self._selections.get(path, ContextSelection())

    def use_selection(self, path: str | None, selection: ContextSelection) -> None:
        self._selections.pop(path, None)
        self._selections = dict([*self._selections.items(), (path, selection)][-MAX_SELECTIONS:])

    def forget(self, document: Document) -> None:
        """Drops what was kept for a document that has been closed, and the snippets that only it had."""
        self.anchors.forget(document.path)
        self._selections.pop(document.path, None)
        for path, selection in [*self._selections.items()]:
            draws_on_it = any(source.file == document.file for source in selection.sources)
            if draws_on_it and selection.admitted(self.gate) != selection.files:
                del self._selections[path]
        if document.file:
            self.gate.forget(document.file)
        split_into_snippets.cache_clear()

    async def send(
        self,
        prompt: AnchoredPrompt,
        context: CursorContext,
        priority: Priority,
        rules: StopRules,
        alternatives: int = 0,
        max_tokens: int = MAX_INLINE_TOKENS,
        selection: ContextSelection | None = None,
        patience: float = KEY_PATIENCE,
    ) -> SuggestResult:
        """Every request for a suggestion is sent from here, so this is where other files pass the gate and join it."""
        prompt = replace(prompt, files=(selection or self.selection(context.path)).admitted(self.gate))
        if prompt.typed.startswith("\n"):  # only at a line's end is there room for more lines
            prompt = replace(prompt, typed=context.recent_edits + prompt.typed, edits_length=len(context.recent_edits))
        backend = self._last_backend = self.backend(context.language)
        max_tokens = max_tokens if priority == Priority.KEYSTROKE else min(max_tokens, backend.status.prefetch_tokens)
        options = Options(max_tokens=max_tokens, stop=self.settings.stop_for(context.language))
        if has_masks(prompt, context):
            options = stopping_at_mask(options)
        return await backend.run(Suggest(prompt, options, rules, alternatives, patience, priority=priority))

    async def read_screen(self, document: Document, lines: range) -> None:
        """Has the model read these lines as one prefix, so that a prompt for any place among them is cheap."""
        context = self.cursor_context(document, document.line_end(lines[-1]))
        prompt = prompt_at(document, context.cursor, context.before, context, "")
        prompt = replace(prompt, files=self.selection(context.path).admitted(self.gate))
        screen = document.between(Point(lines[0], 0), context.cursor, context.limit)
        characters = context.limit if screen is None else max(1, len(screen))
        await self.backend(context.language).run(Prefill(prompt, characters, priority=Priority.PREFETCH))

    async def ask(
        self,
        prompt: AnchoredPrompt,
        context: CursorContext,
        priority: Priority,
        rules: StopRules,
        count: int = 1,
        selection: ContextSelection | None = None,
        patience: float = KEY_PATIENCE,
    ) -> tuple[list[ModelAnswer], list[SuggestResult]]:
        """Asks for up to `count` answers. Also returns the results that they came from, for their costs.

        Healing would hold the model to the indent that Enter gave a new line. So there it is first asked without the
        indent, and stopped at once unless it writes a closer or a branch further left.
        """
        answers, results, send = [], [], functools.partial(self.send, selection=selection, patience=patience)
        if self.workspace.takes_rich_items and context.is_auto_indented:
            unindented = replace(prompt, typed=prompt.typed.removesuffix(context.line_start))
            dedent_rules = replace(rules, extent="body", line_start="", dedent_from=indent_of(context.line_start))
            results.append(await send(unindented, context, priority, dedent_rules))
            text, reason = with_lf(results[0].generations[0].text), results[0].generations[0].finish_reason
            if (answer := ModelAnswer(context, text.lstrip(), reason, leading_space(text))).suggestion.text:
                answers.append(answer)
        if len(answers) < count:
            results.append(await send(prompt, context, priority, rules, count - len(answers) - 1))
            answers += [
                ModelAnswer(context, with_lf(each.text), each.finish_reason) for each in results[-1].generations
            ]
        return answers, results

    async def describe_last_prompt(self) -> str:
        """A page that shows the user what the model was last given, and which files were kept out of it."""
        if not (self._last_backend and (last := await self._last_backend.last_prompt())):
            return NO_PROMPT
        (sent, text), status = last, self._last_backend.status
        # The prompt's own text decides which files are in it, since the planner may cut or drop one.
        used = [file.path for file in sent.files if f"{file.path}\n{file.text.partition(chr(10))[0]}" in text]
        selection, unused = self.selection(sent.path), {file.path: NOT_READ_YET for file in sent.files}
        refused = {each.path: reason for each in selection.sources if (reason := self.gate.why_kept_out(each))}
        kept_out = {
            path: why for path, why in (refused | unused | dict(selection.kept_out)).items() if path not in used
        }
        destination = f"{status.model} on {status.device}" if status.device else "the model"
        lines = [f"The last prompt was for {sent.path or 'an untitled document'}, and went to {destination}.", ""]
        lines += ["Other files in it:", *(f"  {path}" for path in used or ["none"]), ""]
        lines += ["Kept out:", *([f"  {path}: {reason}" for path, reason in kept_out.items()] or ["  none"]), ""]
        return "\n".join([*lines, ONLY_IN_PAUSES, "", "The prompt, with the model's markers:", "", text])
