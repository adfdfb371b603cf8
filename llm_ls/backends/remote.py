"""A model on a team's server, behind an OpenAI-style completions endpoint."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

from msgspec.structs import replace

from llm_ls.backends.backend import Backoff, OnChunk
from llm_ls.backends.endpoint import Endpoint, RemoteError, completion_body, family_named, open_tokenizer
from llm_ls.core import requests
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, GenerationRequest, Priority, R, Request, TextPrompt
from llm_ls.core.results import Generation, ModelStatus, Result, SuggestResult, TokenCount, TokenIds, Usage
from llm_ls.core.settings import Settings
from llm_ls.core.speed import REMOTE_SPEED
from llm_ls.tokens.decoder import Decoder
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.planner import PromptPlanner, WindowSizes, window_sizes
from llm_ls.tokens.tokenizer import Tokenizer

T = TypeVar("T")


LAST_WORD = re.compile(r" ?\w{0,64}\Z")


class RemoteModel(NamedTuple):
    endpoint: Endpoint
    tokenizer: Tokenizer
    planner: PromptPlanner
    sizes: WindowSizes


class RemoteBackend:
    def __init__(self, settings: Settings, on_status: Callable[[ModelStatus], None]) -> None:
        self.status = ModelStatus()
        self._settings, self._on_status = settings, on_status
        self._backoff = Backoff()
        self._is_free = asyncio.Semaphore()  # the tokenizer blocks, and has one caller at a time
        self._model: RemoteModel | None = None
        self._starting: asyncio.Task[None] | None = None
        self._last_prompt: tuple[AnchoredPrompt, list[int]] | None = None

    @property
    def is_backing_off(self) -> bool:
        return self._backoff.is_waiting

    def start(self) -> None:
        """Asks the server for its model and markers. This sends none of the user's text."""

        async def open_quietly() -> None:
            with contextlib.suppress(LlmLsError):  # the status reports it
                self._succeeded(await self._in_thread(self._open))

        if self.status.state == "idle":
            self._set_status(ModelStatus("loading", self._settings.remote_model))
            self._starting = asyncio.create_task(open_quietly())

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        if not (last := self._last_prompt):
            return None
        return last[0], (await self._in_thread(lambda: self._open().tokenizer.decode(last[1]))).decode()

    async def close(self) -> None:
        if self._model:
            await self._model.endpoint.close()

    async def run(self, request: Request[R], on_chunk: OnChunk | None = None) -> R:
        return cast(R, await self._run(cast(AnyRequest, request), on_chunk))

    async def _run(self, request: AnyRequest, on_chunk: OnChunk | None) -> Result:
        if isinstance(request, GenerationRequest) and (request.options.banned_words or request.options.dry):
            raise BadRequestError("bannedWords and dry need a local model")
        if isinstance(request, requests.Prefill):
            return TokenCount(0)
        if request.priority == Priority.PREFETCH:  # the server would keep no logits
            return SuggestResult((Generation("", "length", Usage(), False),))
        model, prompt = await self._in_thread(lambda: (model := self._open(), plan(model, request)))
        if not isinstance(request, GenerationRequest):
            return TokenIds(tuple(prompt.tokens), prompt.truncated)
        if isinstance(request, requests.Suggest):
            self._last_prompt = request.prompt, prompt.tokens
        try:
            generation = await generate(model, request, prompt, on_chunk)
        except RemoteError as error:
            self._failed(error)
            raise
        self._succeeded(model)
        return SuggestResult((generation,)) if isinstance(request, requests.Suggest) else generation

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """Runs blocking work, one call at a time. A failure reaches the status even if the caller was cancelled."""

        def finish(done: asyncio.Future[T]) -> None:
            if not done.cancelled() and isinstance(error := done.exception(), RemoteError):
                self._failed(error)
            self._is_free.release()

        await self._is_free.acquire()
        if self._backoff.is_waiting:
            self._is_free.release()
            raise LlmLsError(self.status.error or "")
        running = asyncio.get_running_loop().run_in_executor(None, work)
        running.add_done_callback(finish)
        return await asyncio.shield(running)

    def _open(self) -> RemoteModel:
        if not (model := self._model):
            settings = self._settings
            (endpoint := Endpoint(settings.remote_url or "", settings.remote_model)).find_model()
            tokenizer = open_tokenizer(endpoint, family_named(settings.remote_family))
            sizes = window_sizes(size := settings.context_tokens or DEFAULT_CONTEXT_TOKENS, REMOTE_SPEED, uses_all=True)
            model = self._model = RemoteModel(endpoint, tokenizer, PromptPlanner(tokenizer, size, lambda _: 0), sizes)
        return model

    def _succeeded(self, model: RemoteModel) -> None:
        self._backoff.reset()
        status = ModelStatus("ready", model.endpoint.model, model.endpoint.name, family=model.tokenizer.family.name)
        self._set_status(replace(status, window_tokens=model.sizes.alone, file_tokens=model.sizes.files))

    def _failed(self, error: RemoteError) -> None:
        if not self._backoff.is_waiting:  # one outage counts once, however many requests it ends
            self._backoff.fail(error.retry_after)
        self._model = None  # the key, or the server's model, may be another by the next try
        self._set_status(ModelStatus("failed", self.status.model, error=str(error)))

    def _set_status(self, status: ModelStatus) -> None:
        if status != self.status:
            self.status = status
            self._on_status(status)


def plan(model: RemoteModel, request: AnyRequest) -> TokenPrompt:
    """A server cannot be held to the typed bytes, so healing only leaves the last word out for the model to retype."""
    match request:
        case requests.Suggest(AnchoredPrompt(typed=typed) as prompt):
            held = match[0] if (match := LAST_WORD.search(typed[-65:])) else ""
            request = replace(request, prompt=replace(prompt, typed=typed.removesuffix(held)))
        case requests.Continue(TextPrompt([str(text)]) as prompt, forced=None):
            held = " " * text.endswith(" ")  # sampled text would seldom agree with a whole word
            request = replace(request, prompt=replace(prompt, parts=(text.removesuffix(held),)))
        case requests.Infill() | requests.Tokenize(TextPrompt([str()])):
            held = ""
        case _:
            raise BadRequestError("with remote.url, the model can only suggest, fill a gap or continue a string")
    return dataclasses.replace(model.planner.plan(request, REMOTE_SPEED, model.sizes), healing_bytes=held.encode())


async def generate(
    model: RemoteModel, request: GenerationRequest, prompt: TokenPrompt, on_chunk: OnChunk | None
) -> Generation:
    """Feeds the server's tokens to the same decoder that ends a local generation."""
    markers = model.tokenizer.vocabulary.named
    last_piece = str(request.prompt.parts[0])[-1:].encode() if isinstance(request, requests.Continue) else b""
    decoder = Decoder(request, prompt, model.tokenizer, last_piece, [name.lstrip("▁") for name in markers])
    async with contextlib.aclosing(model.endpoint.complete(completion_body(request, prompt, markers))) as steps:
        async for token, has_ended, is_cut, cached_tokens in steps:
            is_marker = token.id in model.tokenizer.markers
            if (piece := bytes(token.bytes)) and not is_marker:
                others = (
                    (bytes(each.bytes), each.probability) for each in token.alternatives if each.bytes != token.bytes
                )
                # The probability of a word that is partly typed says little about its ending.
                decoder.add(piece, [] if decoder.healing_bytes else [(piece, token.probability), *others], token)
            if not decoder.check_finished() and (has_ended or is_marker):
                decoder.add_end()
            elif is_cut and not decoder.output.finish_reason:
                decoder.output.finish("length")
            if on_chunk and (chunk := decoder.output.take_chunk()):
                on_chunk(chunk)
            if generation := decoder.generation(len(prompt.tokens) - cached_tokens):
                return generation
    raise RemoteError(f"{model.endpoint.name} ended its answer early. See its log.")
