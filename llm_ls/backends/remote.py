"""A model on a team's server, behind an OpenAI-style completions endpoint."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from llm_ls.backends.backend import Backoff, OnChunk
from llm_ls.backends.endpoint import Endpoint, RemoteError
from llm_ls.backends.remote_prompts import RemotePrompts
from llm_ls.backends.remote_writing import write
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import DEFAULT_CONTEXT_TOKENS, AnchoredPrompt, Priority, Request
from llm_ls.core.results import Generation, ModelStatus, Usage
from llm_ls.core.settings import Settings

T = TypeVar("T")


class RemoteBackend:
    def __init__(self, settings: Settings, on_status: Callable[[ModelStatus], None]) -> None:
        self.status = ModelStatus()
        self._settings, self._on_status = settings, on_status
        self._backoff = Backoff()
        self._is_free = asyncio.Semaphore()  # the tokenizer blocks, and has one caller at a time
        self._opened: tuple[Endpoint, RemotePrompts] | None = None
        self._starting: asyncio.Task[None] | None = None
        self._last_prompt: tuple[AnchoredPrompt, list[int]] | None = None

    @property
    def cannot_load(self) -> bool:
        return self._backoff.is_waiting

    def start(self) -> None:
        """Asks for the model and its markers, and sends none of the user's text."""

        async def open_quietly() -> None:
            with contextlib.suppress(LlmLsError):  # the status reports it
                self._succeeded(*await self._in_thread(self._open))

        if self.status.state == "idle":
            self._set_status(ModelStatus("loading", self._settings.remote_model))
            self._starting = asyncio.create_task(open_quietly())

    def resume(self) -> None:
        """`llm-ls stop` does not reach a remote model."""

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        if not (last := self._last_prompt):
            return None
        return last[0], (await self._in_thread(lambda: self._open()[1].tokenizer.decode(last[1]))).decode()

    async def close(self) -> None:
        if self._opened:
            await self._opened[0].close()

    async def generate(self, request: Request, on_chunk: OnChunk | None = None) -> Generation:
        if request.options.banned_words or request.options.dry:
            raise BadRequestError("bannedWords and dry need a local model")
        if request.priority == Priority.PREFETCH:  # the server would keep no logits
            return Generation("", "length", Usage(), False)
        endpoint, prompts, prompt = await self._in_thread(lambda: (*(both := self._open()), both[1].prompt(request)))
        if request.wants == "ids":
            return Generation("", "length", Usage(len(prompt.tokens)), prompt.truncated, ids=tuple(prompt.tokens))
        if isinstance(request.source, AnchoredPrompt):
            self._last_prompt = request.source, prompt.tokens
        try:
            generation = await write(endpoint, request, prompt, prompts.tokenizer.markers, on_chunk)
        except RemoteError as error:
            self._failed(error)
            raise
        self._succeeded(endpoint, prompts)
        return generation

    async def _in_thread(self, work: Callable[[], T]) -> T:
        """A failure counts even if the next key has cancelled the caller."""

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

    def _open(self) -> tuple[Endpoint, RemotePrompts]:
        settings = self._settings
        if not (opened := self._opened):
            endpoint = Endpoint(settings.remote_url or "", settings.remote_model)
            size = settings.context_tokens or DEFAULT_CONTEXT_TOKENS
            opened = self._opened = endpoint, RemotePrompts(endpoint, settings.remote_family, size)
        return opened

    def _succeeded(self, endpoint: Endpoint, prompts: RemotePrompts) -> None:
        self._backoff.reset()
        window, files = prompts.sizes.alone, prompts.sizes.files
        status = ModelStatus("ready", endpoint.model, endpoint.name, family=prompts.tokenizer.family.name)
        self._set_status(replace(status, window_tokens=window, file_tokens=files))

    def _failed(self, error: RemoteError) -> None:
        if not self._backoff.is_waiting:  # one outage counts once, however many requests it ends
            self._backoff.fail(error.retry_after)
        self._opened = None  # the key, or the server's model, may be another by the next try
        self._set_status(ModelStatus("failed", self.status.model, error=str(error)))

    def _set_status(self, status: ModelStatus) -> None:
        if status != self.status:
            self.status = status
            self._on_status(status)
