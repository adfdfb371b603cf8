"""The prompt planner, which picks the tokens for each request, for local and remote models alike.

Reading a prompt is most of the wait at a new place. So a suggestion gets the window that the model has to read least
of, or else a new one that it can read in the request's patience. A pause replaces that with the full window.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

from llm_ls.core import requests
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import MAX_INLINE_TOKENS, MAX_TOKENS, Options
from llm_ls.core.requests import AnchoredPrompt, TextPrompt
from llm_ls.core.speed import Speed
from llm_ls.tokens.continuation import text_prompt, unhealed_prompt
from llm_ls.tokens.fim import Excerpt, TokenPrompt, infill_prompt, prompt_budget
from llm_ls.tokens.tokenizer import Tokenizer
from llm_ls.tokens.window import MIN_PREFIX_TOKENS, Window, WindowPrompts

TOO_LONG = "That is too long for the model's context. Select less, or raise notebook.contextTokens."
FILES_SHARE, RECENT_WINDOWS = 3 / 8, 8
# The most tokens of the current file and of others, by how many the model reads in a second. More slow every pass.
SIZES_BELOW_SPEED = {60: (448, 256), 500: (896, 512), 1500: (1792, 1024)}
# A prompt that is read but for this many tokens is one that the user is typing in.
TYPING_TOKENS = 16
# A keystroke may wait this much longer in order to have a larger window.
SLACK_SECONDS = 0.04
# A page in a script that takes many tokens is cut to this, since a typist waits for next words.
NEXT_WORDS_TOKENS = 512
# The suffix is read again at each new place. Its first few tokens matter most, since they show where the gap ends.
FULL_SUFFIX, MEDIUM_SUFFIX, SHORT_SUFFIX = SUFFIX_SIZES = (MAX_TOKENS, 80, 12)


class WindowSizes(NamedTuple):
    """How many tokens a suggestion's prompt may spend on the current file and on other files."""

    alone: int
    beside_files: int
    files: int


def window_sizes(context_tokens: int, speed: Speed, uses_all: bool) -> WindowSizes:
    budget = prompt_budget(context_tokens, MAX_INLINE_TOKENS)
    for limit, (window, files) in SIZES_BELOW_SPEED.items():
        if not uses_all and speed.tokens_in(1) < limit and window + files <= budget:
            return WindowSizes(window, window, files)
    files = int(budget * FILES_SHARE)
    return WindowSizes(budget, budget - files, files)


class Plan(NamedTuple):
    window: Window
    suffix_size: int | None
    prompt: TokenPrompt
    cost: int  # the tokens that the model has yet to read


class PromptPlanner:
    """Plans one editor's prompts. `uncached` says how many of a prompt's tokens the model would have to evaluate."""

    def __init__(self, tokenizer: Tokenizer, context_tokens: int, uncached: Callable[[list[int]], int]) -> None:
        self._tokenizer, self._context_tokens, self._uncached = tokenizer, context_tokens, uncached
        self._prompts = WindowPrompts(tokenizer)
        self._recent: list[Plan] = []  # one for each window, the last used first

    def plan(self, request: requests.AnyRequest, speed: Speed, sizes: WindowSizes) -> TokenPrompt:
        if isinstance(request, requests.Suggest | requests.Prefill):
            plan = self._plan_window(request, speed, sizes)
            others = (old for old in self._recent if old.window.identity is not plan.window.identity)
            self._recent = [plan, *others][:RECENT_WINDOWS]
            prompt = plan.prompt
        else:
            prompt = self._whole_prompt(request)
        return dataclasses.replace(prompt, output_room=self._context_tokens - len(prompt.tokens))

    def _whole_prompt(
        self, request: requests.Infill | requests.Continue | requests.Tokenize | requests.Score | requests.NextWords
    ) -> TokenPrompt:
        tokenizer, budget = self._tokenizer, functools.partial(prompt_budget, self._context_tokens)
        match request:
            case requests.Infill():
                return infill_prompt(tokenizer, request.prompt, budget(request.options.max_tokens))
            case requests.Continue():
                prompt = text_prompt(tokenizer, request.prompt, budget(request.options.max_tokens), request.forced)
                if prompt.truncated and request.needs_whole_prompt:
                    raise LlmLsError(TOO_LONG)
                return prompt
            case requests.Tokenize():
                return unhealed_prompt(tokenizer, request.prompt, budget(request.max_tokens))
            case requests.Score():
                return unhealed_prompt(tokenizer, TextPrompt((request.context,)), self._context_tokens // 2)
            case requests.NextWords():
                size = min(budget(Options().max_tokens), NEXT_WORDS_TOKENS)
                return text_prompt(tokenizer, TextPrompt((request.text,)), size)

    def _plan_window(self, request: requests.Suggest | requests.Prefill, speed: Speed, sizes: WindowSizes) -> Plan:
        anchored = request.prompt
        usable = [old for old in self._recent if old.window.path == anchored.path]
        usable = [old for old in usable if anchored.files or not old.window.file_tokens]
        if isinstance(request, requests.Prefill):
            return self._plan_prefill(request, [old.window for old in usable], sizes)
        if request.priority == requests.Priority.IDLE:
            return self._plan_full(anchored, [old.window for old in usable], sizes)
        best = self._cheapest(anchored, usable, speed.tokens_in(SLACK_SECONDS))
        is_typing = best and best.cost <= TYPING_TOKENS and request.patience <= requests.KEY_PATIENCE
        allowed = speed.tokens_in(SLACK_SECONDS if is_typing else request.patience)
        could_double = best and best.prompt.truncated and 2 * len(best.prompt.tokens) <= min(allowed, sizes.alone)
        if best and best.cost <= TYPING_TOKENS and not could_double:
            return best
        new = self._new_plan(anchored, sizes, allowed)
        # An old window may be larger, and reading it serves other places too, so it may cost a little more.
        is_cheaper = best and 1.25 * new.cost < best.cost
        is_larger = best and could_double and len(new.prompt.tokens) > 1.5 * len(best.prompt.tokens)
        return best if best and not (is_cheaper or is_larger) else new

    def _cheapest(self, anchored: AnchoredPrompt, usable: list[Plan], slack: int) -> Plan | None:
        """Of the old windows' prompts that cost at most `slack` more than the cheapest, the longest."""
        if usable and usable[0].suffix_size:
            last = self._try(usable[0].window, anchored, usable[0].suffix_size)
            if last and last.cost <= TYPING_TOKENS:
                return last
        tried = (self._try(old.window, anchored, size) for old in usable for size in SUFFIX_SIZES)
        plans = [*filter(None, tried)]
        limit = min((plan.cost for plan in plans), default=0) + slack
        return max(
            (plan for plan in plans if plan.cost <= limit), key=lambda plan: len(plan.prompt.tokens), default=None
        )

    def _new_plan(self, anchored: AnchoredPrompt, sizes: WindowSizes, allowed: int) -> Plan:
        """A new window, whose prompt has about the allowed number of tokens."""
        if anchored.files and allowed >= sizes.beside_files + sizes.files:
            window = Window(anchored.path, sizes.beside_files, None, sizes.files)
        else:
            window = Window(anchored.path, sizes.alone, None if allowed >= sizes.alone else allowed)
        suffix_size = MEDIUM_SUFFIX if allowed >= 3 * MEDIUM_SUFFIX else SHORT_SUFFIX
        plan = self._try(window, anchored, FULL_SUFFIX if window.first_size is None else suffix_size)
        assert plan  # a new window suits any place
        # Near the top of a file, the suffix gets the room that the prefix leaves.
        window = plan.window
        longer = None if window.prefix and window.prefix.truncated else self._try(window, anchored, FULL_SUFFIX)
        return longer if longer and longer.cost <= allowed else plan

    def _plan_full(self, anchored: AnchoredPrompt, windows: list[Window], sizes: WindowSizes) -> Plan:
        wanted = (sizes.beside_files, None, sizes.files) if anchored.files else (sizes.alone, None, 0)
        for window in windows:
            is_full = (window.budget, window.first_size, window.file_tokens) == wanted
            plan = self._try(window, anchored, FULL_SUFFIX) if is_full else None
            prefix = plan.window.prefix if plan else None
            if plan and prefix and (not prefix.truncated or len(plan.prompt.tokens) >= window.budget // 3):
                return plan
        return self._new_plan(anchored, sizes, MAX_TOKENS)

    def _plan_prefill(self, request: requests.Prefill, windows: list[Window], sizes: WindowSizes) -> Plan:
        anchored = request.prompt

        def covers(prefix: Excerpt | None) -> bool:
            """A very large screen is covered as well as it can be by half a full window."""
            return bool(prefix and (len(prefix.text) >= request.characters or 2 * len(prefix.tokens) > sizes.alone))

        plans = (self._try(window, anchored, None) for window in windows)
        if covering := [plan for plan in plans if plan and covers(plan.window.prefix)]:
            return min(covering, key=lambda plan: plan.cost)
        # The first line on the screen needs some text before it too.
        size = len(self._tokenizer.encode(anchored.prefix[-request.characters :])) + 2 * MIN_PREFIX_TOKENS
        plan = self._try(Window(anchored.path, sizes.alone, size), anchored, None)
        assert plan
        return plan

    def _try(self, window: Window, anchored: AnchoredPrompt, suffix_size: int | None) -> Plan | None:
        tried = self._prompts.prompt(window, anchored, suffix_size)
        return Plan(tried.window, suffix_size, tried.prompt, self._uncached(tried.prompt.tokens)) if tried else None
