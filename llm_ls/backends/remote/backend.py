"""The backend for `remote.url`. It opens the model, and reports its failures and tries again."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TypeVar, cast

from msgspec.structs import replace

from llm_ls.backends.backend import Backoff, OnChunk
from llm_ls.backends.remote.connection import Connection, RefusedError, RemoteError
from llm_ls.backends.remote.masking import Masker
from llm_ls.backends.remote.model import RemoteModel
from llm_ls.backends.remote.servers import ModelChangedError
from llm_ls.core import requests
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.options import DEFAULT_CONTEXT_TOKENS
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, GenerationRequest, Priority, R, Request
from llm_ls.core.results import Generation, ModelStatus, Result, SuggestResult, TokenCount, TokenIds, Usage
from llm_ls.core.settings import Settings
from llm_ls.tokens.fim import TokenPrompt

T = TypeVar("T")


class RemoteBackend:
    def __init__(self, settings: Settings, on_status: Callable[[ModelStatus], None]) -> None:
        self.status = ModelStatus()
        self._settings, self._on_status = settings, on_status
        self._backoff = Backoff()
        self._masker = Masker(settings.context_tokens or DEFAULT_CONTEXT_TOKENS)
        self._last_failure: RemoteError | None = None
        self._was_refused = False  # whether the server refused the last generation
        self._is_free = asyncio.Semaphore()  # the tokenizer blocks, and has one caller at a time
        self._connection: Connection | None = None
        self._model: RemoteModel | None = None
        self._starting: asyncio.Task[None] | None = None
        self._catching_up: asyncio.Task[Generation] | None = None
        self._running: set[asyncio.Future[None]] = set()
        self._last_prompt: tuple[AnchoredPrompt, list[int]] | None = None

    @property
    def is_backing_off(self) -> bool:
        return self._backoff.is_waiting

    def start(self) -> None:
        async def open_quietly() -> None:
            with contextlib.suppress(LlmLsError):  # the status reports it
                self._succeeded(await self._in_thread(lambda model: model))

        if self.status.state == "idle":
            self._set_status(ModelStatus("loading", self._settings.remote_model))
            self._starting = asyncio.create_task(open_quietly())

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        if not (last := self._last_prompt):
            return None
        return last[0], await self._in_thread(lambda model: model.tokenizer.as_text(last[1]))

    async def close(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
        if self._connection:
            await self._connection.close()

    async def close_when_idle(self) -> None:
        await asyncio.gather(*self._running, *filter(None, [self._starting]), return_exceptions=True)
        await self.close()

    async def run(self, request: Request[R], on_chunk: OnChunk | None = None) -> R:
        self._running.add(ended := asyncio.get_running_loop().create_future())
        try:
            return cast(R, await self._run(cast(AnyRequest, request), on_chunk))
        finally:
            self._running.remove(ended)
            ended.cancel()

    async def _run(self, request: AnyRequest, on_chunk: OnChunk | None) -> Result:
        if isinstance(request, GenerationRequest) and (request.options.banned_words or request.options.dry):
            raise BadRequestError("bannedWords and dry need a local model")
        if isinstance(request, requests.Prefill):
            return TokenCount(0)
        if request.priority == Priority.PREFETCH:  # the server would keep no logits
            return SuggestResult((Generation("", "length", Usage(), False),))
        request = self._masker.mask(request)
        model, prompt = await self._in_thread(lambda model: (model, model.plan(request)))
        if not isinstance(request, GenerationRequest):
            if self.status.state != "ready":
                self._succeeded(model)
            return TokenIds(() if prompt.is_stand_in else tuple(prompt.tokens), prompt.truncated)
        if isinstance(request, requests.Suggest):
            self._last_prompt = request.prompt, prompt.tokens
        try:
            await self._let_server_catch_up(model, request, prompt)
            generation = await self._generate(model, request, prompt, on_chunk)
        except ModelChangedError:
            return await self._run(request, on_chunk)
        except RefusedError as error:
            if error.cause == "length" and model.shrink(request):
                return await self._run(request, on_chunk)
            # It may have been started again, with a smaller context or another model.
            if error.cause == "length" or not (error.cause or self._was_refused):
                self._model = None
            self._was_refused = True
            self._set_status(replace(model.status, warnings=(str(error),)))
            raise
        return SuggestResult((generation,)) if isinstance(request, requests.Suggest) else generation

    async def _let_server_catch_up(self, model: RemoteModel, request: GenerationRequest, prompt: TokenPrompt) -> None:
        """If keys keep cancelling requests before their first token, this sends one that no key can cancel.

        Ollama gives up loading a model for a client that has left, and only such a request tells slow from stuck.
        """

        def forget(task: asyncio.Task[Generation]) -> None:
            self._catching_up = None
            _ = task.cancelled() or task.exception()  # the status reports it

        if model.pace.is_overdue and not self._catching_up:
            one_token = replace(request, options=replace(request.options, max_tokens=1))
            self._catching_up = asyncio.create_task(self._generate(model, one_token, prompt, None))
            self._catching_up.add_done_callback(forget)
        if self._catching_up:
            with contextlib.suppress(RefusedError):  # the prompt may have been another request's
                await asyncio.shield(self._catching_up)

    async def _generate(
        self, model: RemoteModel, request: GenerationRequest, prompt: TokenPrompt, on_chunk: OnChunk | None
    ) -> Generation:
        try:
            generation = await model.generate(request, prompt, on_chunk)
        except ModelChangedError:
            self._model = None
            raise
        except RemoteError as error:
            self._failed(error)
            raise
        self._was_refused = False
        self._succeeded(model)
        return generation

    async def _in_thread(self, work: Callable[[RemoteModel], T]) -> T:
        """Runs blocking work, one call at a time. A failure reaches the status even if the caller was cancelled."""

        loop = asyncio.get_running_loop()

        def open_and_work() -> T:
            connection = self._connection = self._connection or Connection(self._settings.remote_url or "", loop)
            with connection.explained():
                model = self._model = self._model or RemoteModel(connection, self._settings)
                return work(model)

        def finish(done: asyncio.Future[T]) -> None:
            if not done.cancelled() and isinstance(error := done.exception(), RemoteError):
                self._failed(error)
            self._is_free.release()

        earlier = self._last_failure
        await self._is_free.acquire()
        # Typing sends nothing during the back-off, so this was asked for by hand, or was in line behind the failure.
        if self._backoff.is_waiting and (last := self._last_failure) and (last is not earlier or last.retry_after > 0):
            self._is_free.release()
            raise LlmLsError(self.status.error or "")
        running = loop.run_in_executor(None, open_and_work)
        running.add_done_callback(finish)
        return await asyncio.shield(running)

    def _succeeded(self, model: RemoteModel) -> None:
        self._backoff.reset()
        self._set_status(model.status)

    def _failed(self, error: RemoteError) -> None:
        # An outage counts once, however many requests it ends.
        if error.retry_after > 0 or not self._backoff.is_waiting:
            self._backoff.fail(error.retry_after)
        self._last_failure = error
        self._model = None  # the key, or the server's model, may be another by the next try
        self._set_status(ModelStatus("failed", self.status.model, error=str(error)))

    def _set_status(self, status: ModelStatus) -> None:
        if status != self.status:
            self.status = status
            self._on_status(status)
