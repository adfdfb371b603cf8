"""The prompt planner, which picks the tokens for each request, for local and remote models alike.

A model can skip the part of a prompt that begins like an earlier one. So the window that a suggestion sees of a file
moves rarely and in big steps, and other files are left out while a keystroke would have to wait for them.
"""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from llm_ls.core import requests
from llm_ls.core.options import MAX_INLINE_TOKENS, Options
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, ContextFile, Priority, TextPrompt
from llm_ls.tokens.continuation import text_prompt, unhealed_prompt
from llm_ls.tokens.families import Placeholder, has_markers
from llm_ls.tokens.fim import Excerpt, FimTemplate, TokenPrompt, infill_prompt, keep_head, keep_tail, prompt_budget
from llm_ls.tokens.tokenizer import Tokenizer

# On a CPU, the first suggestion at a new place waits for all of the window. The other files slow each pass.
CPU_WINDOW_TOKENS, CPU_FILE_TOKENS = 896, 512
FILES_SHARE, WINDOW_SUFFIX_SHARE, IMPORTS_SHARE = 3 / 8, 1 / 8, 1 / 8
# A newly cut prefix leaves this much of its room free, so that typing does not move its start.
TYPING_SHARE = 1 / 4
# How much of a kept prefix must be found again for its start to stay.
LANDMARK_CHARACTERS = 200
RECENT_STARTS, MIN_FILE_TOKENS = 8, 16
# A typist waits for next words, and the last page is enough to decide them.
NEXT_WORDS_TOKENS = 512


class WindowSizes(NamedTuple):
    """How many tokens a suggestion's prompt may spend on the current file and on other files."""

    alone: int  # the current file's window
    beside_files: int
    files: int


def window_sizes(context_tokens: int, uses_all: bool) -> WindowSizes:
    budget = prompt_budget(context_tokens, MAX_INLINE_TOKENS)
    if not uses_all and budget >= CPU_WINDOW_TOKENS + CPU_FILE_TOKENS:
        return WindowSizes(CPU_WINDOW_TOKENS, CPU_WINDOW_TOKENS, CPU_FILE_TOKENS)
    files = int(budget * FILES_SHARE)
    return WindowSizes(budget, budget - files, files)


class PromptPlanner:
    """Plans one editor's prompts.

    `uncached` says how many of a prompt's tokens the model would have to evaluate. A keystroke may wait for `patience`
    more tokens in order to have other files in its prompt.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        context_tokens: int,
        sizes: WindowSizes,
        uncached: Callable[[list[int]], int] = lambda _: 0,
        patience: int = 0,
    ) -> None:
        self._tokenizer, self._context_tokens, self._sizes = tokenizer, context_tokens, sizes
        self._uncached, self._patience = uncached, patience
        self._windows = {size: Window(tokenizer, size) for size in (sizes.alone, sizes.beside_files)}

    def plan(self, request: AnyRequest) -> TokenPrompt:
        prompt = self._plan(request)
        return dataclasses.replace(prompt, output_room=self._context_tokens - len(prompt.tokens))

    def _plan(self, request: AnyRequest) -> TokenPrompt:
        tokenizer, budget = self._tokenizer, functools.partial(prompt_budget, self._context_tokens)
        match request:
            case requests.Suggest():
                return self._plan_suggestion(request)
            case requests.Infill():
                return infill_prompt(tokenizer, request.prompt, budget(request.options.max_tokens))
            case requests.Continue():
                return text_prompt(tokenizer, request.prompt, budget(request.options.max_tokens), request.forced)
            case requests.Tokenize():
                return unhealed_prompt(tokenizer, request.prompt, budget(request.max_tokens))
            case requests.Score():
                return unhealed_prompt(tokenizer, TextPrompt((request.context,)), self._context_tokens // 2)
            case requests.NextWords():
                size = min(budget(Options().max_tokens), NEXT_WORDS_TOKENS)
                return text_prompt(tokenizer, TextPrompt((request.text,)), size)

    def _plan_suggestion(self, request: requests.Suggest) -> TokenPrompt:
        anchored, sizes = request.prompt, self._sizes
        if not anchored.files:
            return self._windows[sizes.alone].prompt(anchored)
        with_files = self._windows[sizes.beside_files].prompt(anchored, sizes.files)
        if request.priority == Priority.IDLE or (cost := self._uncached(with_files.tokens)) <= self._patience:
            return with_files
        alone = self._windows[sizes.alone].prompt(anchored)
        return alone if cost > self._uncached(alone.tokens) + self._patience else with_files


class Window:
    """Cuts anchored prompts to a budget. It remembers where recent prefixes started, and starts there again."""

    def __init__(self, tokenizer: Tokenizer, budget: int) -> None:
        self._tokenizer = tokenizer
        self._prefix, self._prefix_source = Excerpt("", [], False), ""
        self._recent: deque[Excerpt] = deque(maxlen=RECENT_STARTS)  # coming back to a place gives its old prompt
        # Unchanged text is not tokenized again.
        self._template = functools.lru_cache(1)(functools.partial(FimTemplate, tokenizer, budget=budget))
        self._suffix = functools.lru_cache(1)(functools.partial(keep_head, tokenizer))
        self._files = functools.lru_cache(2)(self._encode_files)
        self._heading = functools.lru_cache(2)(self._encode_heading)

    def prompt(self, anchored: AnchoredPrompt, file_tokens: int = 0) -> TokenPrompt:
        tokenizer, template = self._tokenizer, self._template(anchored.path)
        suffix = self._suffix(anchored.suffix, int(template.room * WINDOW_SUFFIX_SHARE))
        room = template.room - len(suffix.tokens)
        # Room for the heading is set aside, since what it holds depends on where the prefix starts.
        heading_room = len(self._heading(anchored.path, anchored.comment, anchored.imports, int(room * IMPORTS_SHARE)))
        room -= heading_room
        typed = keep_tail(tokenizer, "" if template.ends_in_prefix else anchored.typed, room)
        # Once the typed text is cut, the prefix no longer leads up to it.
        prefix_room = 0 if typed.truncated else room - len(typed.tokens)
        lead = "" if self._own_path_line(anchored.path, anchored.comment) else template.lead
        self._fit_prefix(anchored.prefix + anchored.typed * template.ends_in_prefix, prefix_room, lead)
        prefix = self._prefix
        kept, healing_bytes = tokenizer.heal(prefix.tokens if template.ends_in_prefix else typed.tokens)
        lost = tuple(line for line in anchored.imports if prefix.truncated and line not in prefix.text)
        heading = self._heading(anchored.path, anchored.comment, lost, heading_room)
        files, in_prefix = self._files(anchored.files, anchored.path, anchored.comment, file_tokens)
        front = [*files * in_prefix, *heading, *(kept if template.ends_in_prefix else prefix.tokens)]
        tokens = template.fill(front, suffix.tokens, [] if in_prefix else files)
        truncated = typed.truncated or prefix.truncated or suffix.truncated
        if template.ends_in_prefix:
            return TokenPrompt(tokens, truncated, healing_bytes)
        return TokenPrompt(tokens + kept, truncated, healing_bytes, anchor_position=len(tokens))

    def _path_line(self, path: str | None, comment: str) -> str:
        return self._tokenizer.family.path_line.format(comment=comment, path=path) if path and comment else ""

    def _own_path_line(self, path: str | None, comment: str) -> str:
        template = self._template(path)
        return "" if template.shows_path or not (line := self._path_line(path, comment)) else template.lead + line

    def _encode_heading(self, path: str | None, comment: str, imports: tuple[str, ...], budget: int) -> list[int]:
        """The file's path, if the family has no marker for it, and the imports that the window has cut off."""
        path_line = self._own_path_line(path, comment)
        text = "".join(f"{line}\n" for line in imports)
        return keep_head(self._tokenizer, path_line + text + "\n" * bool(text), budget).tokens

    def _encode_files(
        self, files: tuple[ContextFile, ...], path: str | None, comment: str, budget: int
    ) -> tuple[list[int], bool]:
        """The other files' tokens, and whether they go inside the prefix for lack of markers for them."""
        tokenizer, template, layout = self._tokenizer, self._template(path), self._tokenizer.family.other_file
        has_format = bool(layout) and has_markers(tokenizer.vocabulary.named, layout)
        tokens: list[int] = []
        for file in files:
            lead = tokenizer.encode(f"{file.path}\n" if has_format else self._path_line(file.path, comment))
            if (room := budget - len(tokens) - len(lead) - len(layout)) < MIN_FILE_TOKENS:
                break
            text = keep_head(tokenizer, file.text, room).tokens
            tokens += (
                template.lay_out(layout, {Placeholder.PATH_LINE: lead, Placeholder.TEXT: text})
                if has_format
                else lead + text
            )
        return tokens, not has_format

    def _fit_prefix(self, text: str, room: int, lead: str) -> None:
        if text == self._prefix_source and self._suits(self._prefix, room):
            return
        starts = ((old, self._from_start(old, text, int(room * (1 - TYPING_SHARE / 2)), lead)) for old in self._recent)
        old, still = next((pair for pair in starts if pair[1]), (None, None))
        if old:
            self._recent.remove(old)
        self._prefix = still or keep_tail(self._tokenizer, text, int(room * (1 - TYPING_SHARE)), lead)
        self._prefix_source = text
        self._recent.appendleft(self._prefix)

    @staticmethod
    def _suits(prefix: Excerpt, room: int) -> bool:
        return len(prefix.tokens) <= room and (not prefix.truncated or len(prefix.tokens) >= room // 3)

    def _from_start(self, old: Excerpt, text: str, room: int, lead: str) -> Excerpt | None:
        """The prefix from an old one's start, if that place is still in the text and the result suits the room."""
        # A whole old prefix is the surest landmark in text that repeats itself.
        for landmark in (old.text, old.text[:LANDMARK_CHARACTERS]):
            if landmark and (start := text.rfind(landmark)) >= 0:
                if text[start:] == old.text:
                    kept = Excerpt(old.text, old.tokens, False)
                else:
                    kept = keep_tail(self._tokenizer, text[start:], room, lead)
                prefix = Excerpt(kept.text, kept.tokens, start > 0)
                is_whole = not kept.truncated and (old.truncated or not start)
                return prefix if is_whole and self._suits(prefix, room) else None
        return None
