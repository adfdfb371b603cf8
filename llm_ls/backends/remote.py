"""A model on a team's server, behind an OpenAI-style completions endpoint."""

import asyncio
import contextlib
import math
import threading
from collections.abc import Callable
from typing import Any

from llm_ls.backends.backend import OnPiece
from llm_ls.backends.backoff import Backoff
from llm_ls.backends.endpoint import Endpoint, RemoteError
from llm_ls.backends.remote_prompts import RemotePrompts
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import DEFAULT_CONTEXT_TOKENS, Priority, Request, Text
from llm_ls.core.results import Alternative, Generation, ModelStatus, Span, Token, Usage
from llm_ls.core.settings import Settings
from llm_ls.tokens.output import Output
from llm_ls.tokens.prompts import Prompt

UNKNOWN_ID = -1


class RemoteBackend:
    def __init__(self, settings: Settings, on_status: Callable[[ModelStatus], None]) -> None:
        self.status = ModelStatus()
        self._settings, self._on_status = settings, on_status
        self._backoff, self._lock = Backoff(), threading.Lock()
        self._opened: tuple[Endpoint, RemotePrompts] | None = None

    @property
    def cannot_load(self) -> bool:
        return self._backoff.is_waiting

    def start(self) -> None:
        """Nothing is sent before the first request."""

    async def close(self) -> None:
        if self._opened:
            await self._opened[0].close()

    async def generate(self, request: Request, on_piece: OnPiece | None = None) -> Generation:
        if request.options.banned_words or request.options.dry:
            raise BadRequestError("bannedWords and dry need a local model")
        if self._backoff.is_waiting:
            raise LlmLsError(self.status.error or "")
        if request.priority == Priority.AHEAD:  # the server would keep no logits
            return Generation("", "length", Usage(), False)
        try:
            endpoint, prompts, prompt = await asyncio.to_thread(self._prepare, request)
            if request.wants == "ids":
                return Generation("", "length", Usage(len(prompt.tokens)), prompt.truncated, ids=tuple(prompt.tokens))
            generation = await write(endpoint, request, prompt, prompts.tokenizer.markers, on_piece)
        except RemoteError as error:
            self._backoff.fail(error.retry_after)
            self._opened = None  # the key, or the server's model, may be another by the next try
            self._set_status(ModelStatus("failed", self.status.model, error=str(error)))
            raise
        self._backoff.reset()
        window, files = prompts.sizes.alone, prompts.sizes.files
        self._set_status(ModelStatus("ready", endpoint.model, endpoint.name, window_tokens=window, file_tokens=files))
        return generation

    def _prepare(self, request: Request) -> tuple[Endpoint, RemotePrompts, Prompt]:
        settings = self._settings
        with self._lock:
            if not (opened := self._opened):
                endpoint = Endpoint(settings.remote_url or "", settings.remote_model)
                size = settings.context_tokens or DEFAULT_CONTEXT_TOKENS
                opened = self._opened = endpoint, RemotePrompts(endpoint, settings.remote_family, size)
            return *opened, opened[1].prompt(request)

    def _set_status(self, status: ModelStatus) -> None:
        if status != self.status:
            self.status = status
            self._on_status(status)


def body_of(request: Request, prompt: Prompt, markers: frozenset[int]) -> dict[str, object]:
    options = request.options
    only_reads = request.priority >= Priority.PLACE or not options.max_tokens
    return {
        "prompt": prompt.tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 1 if only_reads else options.max_tokens + len(prompt.owed),
        "logprobs": options.top_probs or (1 if request.rules and request.rules.min_confidence else None),
        "ignore_eos": options.on_eos == "ignore",
        "stop_token_ids": [] if options.on_eos == "ignore" else sorted(markers),
        **dict.fromkeys(("repeat_penalty", "repetition_penalty"), options.repeat_penalty),
        **{name: getattr(options, name) for name in ("temperature", "top_k", "top_p", "min_p", "seed")},
    }


def token_in(choice: Any) -> Token:
    """vLLM may put several tokens in a chunk, and gives no ids. They count as one."""
    data, probabilities = (choice.get("text") or "").encode(), choice.get("logprobs") or {}
    token_id, others = UNKNOWN_ID, []
    logprobs = probabilities.get("token_logprobs") or []
    for first in (probabilities.get("top_logprobs") or [])[:1]:
        others = [(UNKNOWN_ID, text, logprob) for text, logprob in (first or {}).items()]
    for entry in probabilities.get("content") or []:
        token_id, logprobs = entry["id"], [entry["logprob"]]
        others = [(each["id"], each["token"], each["logprob"]) for each in entry["top_logprobs"]]
    alternatives = (
        Alternative(id, tuple(text.encode()), math.exp(logprob), text or None) for id, text, logprob in others
    )
    return Token(token_id, tuple(data), math.exp(sum(filter(None, logprobs))), tuple(alternatives))


async def write(
    endpoint: Endpoint, request: Request, prompt: Prompt, markers: frozenset[int], on_piece: OnPiece | None
) -> Generation:
    options, owed = request.options, prompt.owed
    output = Output(options.stop or (), options.reverse_prompts, request.rules, options.top_probs > 0)
    generated = cached = 0
    async with contextlib.aclosing(endpoint.complete(body_of(request, prompt, markers))) as chunks:
        async for chunk in chunks:
            cached = ((chunk.get("usage") or {}).get("prompt_tokens_details") or {}).get("cached_tokens") or cached
            for choice in chunk.get("choices", ()):
                data = bytes((token := token_in(choice)).bytes)
                if not (data.startswith(owed) or owed.startswith(data)):
                    owed = b""
                    if not isinstance(request.source, Text):
                        output.finish("unsure")
                        break
                # The probability of a word that is partly typed says little of its ending.
                new, probability, owed = data[len(owed) :], 1 if owed else token.probability, owed[len(data) :]
                if new and generated < options.max_tokens:
                    generated += 1
                    output.add(new, probability, token)
                has_ended = choice.get("finish_reason") == "stop" or token.id in markers
                if not output.finish_reason and (
                    choice.get("finish_reason") or has_ended or generated >= options.max_tokens
                ):
                    turn = ["\n"] * (not output.text.endswith("\n")) + [*options.reverse_prompts[:1]]
                    wants_turn = has_ended and options.on_eos == "newline"
                    output.finish("eos" if has_ended else "length", [Span(text) for text in turn if wants_turn])
            if request.stream and on_piece and (piece := output.take()):
                on_piece(piece)
            if output.finish_reason:
                usage = Usage(len(prompt.tokens), len(prompt.tokens) - cached, generated)
                return Generation(output.text, output.finish_reason, usage, prompt.truncated, output.spans)
    raise RemoteError(f"{endpoint.name} ended its answer early. See its log.")
