"""A model on this machine: keeps a session with its host, and starts another when that ends."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from llm_ls.backends.backend import OnPiece
from llm_ls.backends.backoff import Backoff
from llm_ls.backends.session import Session
from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import AnchoredGap, Priority, Request
from llm_ls.core.results import Generation, ModelStatus
from llm_ls.core.wire import Hello, Load

# A failed load may mean asking the hub again, so typing does not retry it soon.
LOAD_RETRY_SECONDS = 30


class LocalBackend:
    def __init__(
        self, on_status: Callable[[ModelStatus], None], stamp_of: Callable[[Load], object], blame: Callable[[str], str]
    ) -> None:
        """`blame` makes a failure's message name the settings that this model comes from."""
        self._blame = blame
        self._last_prompt: tuple[AnchoredGap, str] | None = None
        self.status, self._stamp_of = ModelStatus(), stamp_of
        self._on_status = on_status
        self._hello = Hello(Load(None), 0, 1)
        self._session: Session | None = None
        self._crashes, self._loads = Backoff(), Backoff()

    def configure(self, hello: Hello) -> None:
        if hello.load != self._hello.load:
            self.release()
        elif hello != self._hello and self._session:
            self._session.greet(hello)
        self._hello = hello

    def release(self) -> None:
        """A model that is no longer wanted does not linger."""
        if self._session:
            self._session.greet(replace(self._hello, keep_alive=0))
            self._session.stop("The model's settings changed during the request. Ask again.")
            self._session, self._crashes, self._loads = None, Backoff(), Backoff()
            self._set_status(ModelStatus())

    def start(self) -> None:
        if self.status.state == "idle":
            self._start()

    @property
    def cannot_load(self) -> bool:
        return self._loads.is_waiting or self._keeps_crashing

    @property
    def _keeps_crashing(self) -> bool:
        return self._crashes.failures > 1 and self._crashes.is_waiting

    async def generate(self, request: Request, on_piece: OnPiece | None = None) -> Generation:
        if not (session := self._session) or session.has_ended:
            # Work that nobody waits for does not bring back a model that has gone.
            if self._keeps_crashing or request.priority >= Priority.AHEAD:
                raise LlmLsError(self.status.error or "The model is not loaded.")
            session = self._start()
        try:
            generation = await session.generate(request, on_piece)
        except LlmLsError as error:
            raise type(error)(self._blame(str(error)) if session.has_ended else str(error)) from None
        # What is asked ahead holds text that the user has not typed, and would only confuse.
        if isinstance(request.source, AnchoredGap) and request.priority != Priority.AHEAD:
            self._last_prompt = request.source, generation.prompt
        self._crashes.reset()
        return generation

    def resume(self) -> None:
        if self.status.was_stopped:
            self._set_status(ModelStatus())

    async def last_prompt(self) -> tuple[AnchoredGap, str] | None:
        return self._last_prompt

    async def close(self) -> None:
        if self._session:
            self._session.stop("The server is shutting down.")
            await asyncio.wait([self._session.task])

    def _start(self) -> Session:
        self._session = Session(self._hello, self._stamp_of(self._hello.load), self._hear, self._crashed)
        self._set_status(ModelStatus("loading", self._hello.load.model))
        return self._session

    def _hear(self, status: ModelStatus) -> None:
        if status.state == "failed":
            self._loads.fail(LOAD_RETRY_SECONDS)
        elif status.state == "ready":
            self._loads.reset()
        self._set_status(
            replace(status, model=status.model or self._hello.load.model) if status.state != "idle" else status
        )

    def _crashed(self, reason: str) -> None:
        self._crashes.fail()
        if self._crashes.failures > 1:
            reason = f"The model keeps failing, so each new try waits longer. {reason}"
        self._set_status(ModelStatus("failed", self._hello.load.model, error=reason))

    def _set_status(self, status: ModelStatus) -> None:
        status = replace(status, error=status.error and self._blame(status.error))
        if status != self.status:
            self.status = status
            self._on_status(status)
