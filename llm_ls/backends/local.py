"""A model on this machine: the connection to its host, and starting a new host when the old one has gone."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import msgspec
from msgspec.structs import replace

from llm_ls.backends.backend import Backoff, OnChunk
from llm_ls.backends.hosts import HostStream, open_host_stream
from llm_ls.core import wire
from llm_ls.core.errors import BadRequestError, Fix, LlmLsError, SettingNames, failure_message
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, Priority, R, Request, Suggest
from llm_ls.core.results import ModelStatus, Result, SuggestResult
from llm_ls.core.wire import Hello, ModelSpec
from llm_ls.models.sources import weights_version

# A failed load may mean asking the hub again, so typing does not retry it soon.
LOAD_RETRY_SECONDS = 30
# A hang is counted in pings and not by the clock, so that a laptop's sleep is not taken for a hang.
PING_SECONDS, MAX_UNANSWERED = 1, 15
# A new host has this many more for its first answer, since a busy machine or a virus scanner slows Python's start.
STARTING_PINGS = 105
CONNECT_ATTEMPTS = 3
MAX_WAITING_REQUESTS = 4096

CRASHED = "The model's process ended unexpectedly; see the server's log."
SHORT_MEMORY = Fix("If memory is short, choose a smaller model or lower", "context_tokens")
HUNG = "The model's process stopped answering, and was ended. Ask again."
UNLOADED = "The model was unloaded during the request. Ask again."


@dataclass
class PendingRequest:
    submit: bytes
    result: asyncio.Future[Result]
    on_chunk: OnChunk | None


class HostConnection:
    """One connection to a host. When it ends, for whatever reason, its waiting requests fail."""

    def __init__(
        self,
        hello: wire.Hello,
        names: SettingNames,
        on_status: Callable[[ModelStatus], None],
        on_crash: Callable[[str, Fix | None], None],
    ) -> None:
        self._names = names
        self._hello, self._on_status, self._on_crash = hello, on_status, on_crash
        self._model = hello.spec, weights_version(hello.spec.model)
        self._ids = itertools.count()
        self._pending: dict[int, PendingRequest] = {}
        self._stream: HostStream | None = None
        self._unanswered, self._has_work = 0, asyncio.Event()
        self.has_ended = False
        self.task = asyncio.create_task(self._run())

    async def run(self, request: AnyRequest, on_chunk: OnChunk | None) -> Result:
        if len(self._pending) >= MAX_WAITING_REQUESTS:
            raise LlmLsError(f"Too many requests are waiting for the model: the limit is {MAX_WAITING_REQUESTS:,}.")
        request_id = next(self._ids)
        submit = wire.frame(wire.Submit(request_id, request, stream=on_chunk is not None))
        pending = PendingRequest(submit, asyncio.get_running_loop().create_future(), on_chunk)
        self._pending[request_id] = pending
        self._write(pending.submit)
        self._has_work.set()
        try:
            return await pending.result
        except (asyncio.CancelledError, OSError):
            self._write(wire.frame(wire.Cancel(request_id)))
            raise
        finally:
            del self._pending[request_id]

    def send_hello(self, hello: wire.Hello) -> None:
        self._hello = hello
        self._write(wire.frame(hello))

    def stop(self, reason: str) -> None:
        self._end(reason)
        self.task.cancel()

    def _write(self, data: bytes) -> None:
        if self._stream and not self._stream.writer.is_closing():
            self._stream.writer.write(data)

    def _end(self, reason: str, fix: Fix | None = None) -> None:
        self.has_ended = True
        for pending in self._pending.values():
            if not pending.result.done():
                pending.result.set_exception(LlmLsError(failure_message(reason, fix, self._names)))

    def _crash(self, reason: str, fix: Fix | None = None) -> None:
        if not self.has_ended:
            self._end(reason, fix)
            self._on_crash(reason, fix)

    async def _run(self) -> None:
        try:
            for _ in range(CONNECT_ATTEMPTS):
                async with open_host_stream(self._model) as stream:
                    # An old host that says nothing was exiting just as we connected, so we try again.
                    if await self._exchange(stream) or stream.is_new:
                        break
            if stream.was_stopped and not self.has_ended:
                self._dispatch(wire.StatusChanged(ModelStatus(was_stopped=True)))
            if not self.has_ended:
                stream.copy_log()
            self._crash(CRASHED, SHORT_MEMORY)
        except Exception as error:  # whatever it is, requests must not wait for ever
            cause = error if isinstance(error, OSError) else type(error).__name__
            self._crash(f"Cannot start the model's process: {cause}. Restart llm-ls, or install it again.")

    async def _exchange(self, stream: HostStream) -> bool:
        """Sends our messages and reads the host's until the stream ends. Returns whether the host ever answered."""
        self._stream, has_heard = stream, False
        self._write(b"".join((wire.frame(self._hello), *(pending.submit for pending in self._pending.values()))))
        self._unanswered = -STARTING_PINGS if stream.is_new else 0
        watching = asyncio.create_task(self._ping(stream))
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, msgspec.DecodeError):
                while not self.has_ended:
                    size = int.from_bytes(await stream.reader.readexactly(wire.HEADER_SIZE))
                    self._dispatch(wire.EVENTS.decode(await stream.reader.readexactly(size)))
                    self._unanswered, has_heard = 0, True
        finally:
            self._stream = None
            watching.cancel()
        return has_heard or self.has_ended

    async def _ping(self, stream: HostStream) -> None:
        """Kills a host that stops answering. We ping only while a request waits, so an idle editor wakes nothing."""
        while self._unanswered < MAX_UNANSWERED:
            await self._has_work.wait()
            await asyncio.sleep(PING_SECONDS)
            if self._pending:
                self._unanswered += 1
                self._write(wire.frame(wire.Ping()))
            else:
                self._has_work.clear()
        stream.kill_host()
        self._crash(HUNG)
        self.task.cancel()

    def _dispatch(self, event: wire.Event) -> None:
        if isinstance(event, wire.StatusChanged):
            if event.status.state in ("failed", "idle"):
                self._end(event.status.error or UNLOADED, event.status.fix)
            self._on_status(event.status)
        elif (
            not isinstance(event, wire.Pong) and (pending := self._pending.get(event.id)) and not pending.result.done()
        ):
            if isinstance(event, wire.Done):
                pending.result.set_result(event.result)
            elif isinstance(event, wire.Failed):
                pending.result.set_exception((BadRequestError if event.is_bad_request else LlmLsError)(event.message))
            elif pending.on_chunk:
                try:
                    pending.on_chunk(event.chunk)
                except OSError as error:  # whoever reads the stream has gone
                    pending.result.set_exception(error)


class LocalBackend:
    def __init__(self, on_status: Callable[[ModelStatus], None], names: SettingNames) -> None:
        self.status, self._on_status, self._names = ModelStatus(), on_status, names
        self._last_prompt: tuple[AnchoredPrompt, str] | None = None
        self._hello = Hello(ModelSpec(None), 0, 1)
        self._connection: HostConnection | None = None
        self._crashes, self._loads = Backoff(), Backoff()

    def configure(self, hello: Hello) -> None:
        if hello.spec != self._hello.spec:
            self.release()
        elif hello != self._hello and self._connection:
            self._connection.send_hello(hello)
        self._hello = hello

    def release(self) -> None:
        """Disconnects from a model that is no longer wanted. It unloads at once, unless another editor uses it."""
        if self._connection:
            self._connection.send_hello(replace(self._hello, keep_alive=0))
            self._connection.stop("The model's settings changed during the request. Ask again.")
            self._connection, self._crashes, self._loads = None, Backoff(), Backoff()
            self._set_status(ModelStatus())

    def start(self) -> None:
        if self.status.state == "idle":
            self._start()

    @property
    def is_backing_off(self) -> bool:
        return self._loads.is_waiting or self._keeps_crashing

    @property
    def _keeps_crashing(self) -> bool:
        return self._crashes.failures > 1 and self._crashes.is_waiting

    async def run(self, request: Request[R], on_chunk: OnChunk | None = None) -> R:
        if not (connection := self._connection) or connection.has_ended:
            # Work that nobody waits for does not bring back a model that has gone.
            if self._keeps_crashing or request.priority >= Priority.PREFETCH:
                raise LlmLsError(self.status.error or "The model is not loaded.")
            connection = self._start()
        result = await connection.run(cast(AnyRequest, request), on_chunk)
        # A prefetched prompt holds text that the user has not typed, and would only confuse them.
        if isinstance(request, Suggest) and isinstance(result, SuggestResult) and request.priority != Priority.PREFETCH:
            self._last_prompt = request.prompt, result.prompt
        self._crashes.reset()
        return cast(R, result)

    def resume(self) -> None:
        """Lets a model that `llm-ls stop` has unloaded load again. It is called when the user types."""
        if self.status.was_stopped:
            self._set_status(ModelStatus())

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        return self._last_prompt

    async def close(self) -> None:
        if self._connection:
            self._connection.stop("The server is shutting down.")
            await asyncio.wait([self._connection.task])

    def _start(self) -> HostConnection:
        self._connection = HostConnection(self._hello, self._names, self._on_host_status, self._on_crash)
        self._set_status(ModelStatus("loading", self._hello.spec.model))
        return self._connection

    def _on_host_status(self, status: ModelStatus) -> None:
        if status.state == "failed":
            self._loads.fail(LOAD_RETRY_SECONDS)
        elif status.state == "ready":
            self._loads.reset()
        self._set_status(
            replace(status, model=status.model or self._hello.spec.model) if status.state != "idle" else status
        )

    def _on_crash(self, reason: str, fix: Fix | None) -> None:
        self._crashes.fail()
        if self._crashes.failures > 1:
            reason = f"The model keeps failing, so each new try waits longer. {reason}"
        self._set_status(ModelStatus("failed", self._hello.spec.model, error=reason, fix=fix))

    def _set_status(self, status: ModelStatus) -> None:
        if status.error:
            status = replace(status, error=failure_message(status.error, status.fix, self._names), fix=None)
        if status != self.status:
            self.status = status
            self._on_status(status)
