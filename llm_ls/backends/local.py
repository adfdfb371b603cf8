"""The client of a host process that this process starts and owns."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from llm_ls.backends.backend import OnPiece
from llm_ls.core import wire
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.requests import Request
from llm_ls.core.results import Generation, ModelStatus


@dataclass
class Pending:
    result: asyncio.Future[Generation]
    on_piece: OnPiece | None


class Host:
    """One run of the host process. When it ends, for whatever reason, so do its requests."""

    def __init__(self, load: wire.Load, on_status: Callable[[ModelStatus], None]) -> None:
        self._load, self._on_status = load, on_status
        self._ids = itertools.count()
        self._pending: dict[int, Pending] = {}
        self._outbox: asyncio.Queue[wire.Command] = asyncio.Queue()
        self._outbox.put_nowait(load)
        self.has_ended = self.was_ready = False
        self.task = asyncio.create_task(self._run())

    async def generate(self, request: Request, on_piece: OnPiece | None) -> Generation:
        request_id = next(self._ids)
        pending = self._pending[request_id] = Pending(asyncio.get_running_loop().create_future(), on_piece)
        self._outbox.put_nowait(wire.Submit(request_id, request))
        try:
            return await pending.result
        except asyncio.CancelledError:
            self._outbox.put_nowait(wire.Cancel(request_id))
            raise
        finally:
            del self._pending[request_id]

    def stop(self, reason: str) -> None:
        self._end(reason)
        self.task.cancel()

    def _end(self, reason: str) -> None:
        self.has_ended = True
        for pending in self._pending.values():
            if not pending.result.done():
                pending.result.set_exception(LlmLsError(reason))

    def _fail(self, status: ModelStatus) -> None:
        if not self.has_ended:
            self._end(status.error or "")
            self._on_status(status)

    async def _run(self) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(*wire.module_command("llm_ls.host"), stdin=pipe, stdout=pipe)
        except OSError as error:
            message = f"Cannot start the model's process: {error}. Restart llm-ls, or install it again."
            self._fail(ModelStatus("failed", self._load.model, error=message))
            return
        assert process.stdin and process.stdout
        writing = asyncio.create_task(self._write(process.stdin))
        try:
            with contextlib.suppress(asyncio.IncompleteReadError):
                while True:
                    size = int.from_bytes(await process.stdout.readexactly(wire.HEADER_SIZE))
                    self._dispatch(wire.EVENTS.decode(await process.stdout.readexactly(size)))
            message = (
                f"The model's process ended unexpectedly (status {await process.wait()}); see the server's log. "
                "If memory is short, choose a smaller model or lower contextTokens."
            )
            self._fail(ModelStatus("failed", self._load.model, error=message))
        finally:
            writing.cancel()
            process.stdin.close()
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
            await process.wait()

    async def _write(self, stream: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ConnectionError):  # the reading side reports a dead host
            while True:
                stream.write(wire.frame(await self._outbox.get()))
                await stream.drain()

    def _dispatch(self, event: wire.Event) -> None:
        if isinstance(event, wire.StatusChanged):
            self.was_ready |= event.status.state == "ready"
            (self._fail if event.status.state == "failed" else self._on_status)(event.status)
        elif (pending := self._pending.get(event.id)) and not pending.result.done():
            if isinstance(event, wire.Done):
                pending.result.set_result(event.generation)
            elif isinstance(event, wire.Failed):
                pending.result.set_exception((BadRequestError if event.is_bad_request else LlmLsError)(event.message))
            elif pending.on_piece:
                try:
                    pending.on_piece(event.piece)
                except OSError as error:  # whoever reads the stream has gone
                    pending.result.set_exception(error)


class LocalBackend:
    """Keeps a host running for the current settings. A request starts a new one if the last has ended."""

    def __init__(self, on_status: Callable[[ModelStatus], None]) -> None:
        self.status = ModelStatus()
        self._on_status = on_status
        self._load = wire.Load(None)
        self._host: Host | None = None

    def configure(self, load: wire.Load) -> None:
        if load != self._load and self._host:
            self._host.stop("The model's settings changed during the request. Ask again.")
            self._host = None
            self._set_status(ModelStatus())
        self._load = load

    def start(self) -> None:
        if not self._host:
            self._start()

    @property
    def cannot_load(self) -> bool:
        return bool(self._host and self._host.has_ended and not self._host.was_ready)

    async def generate(self, request: Request, on_piece: OnPiece | None = None) -> Generation:
        host = self._host if self._host and not self._host.has_ended else self._start()
        return await host.generate(request, on_piece)

    async def close(self) -> None:
        if self._host:
            self._host.stop("The server is shutting down.")
            await asyncio.wait([self._host.task])

    def _start(self) -> Host:
        if self._host:
            self._host.task.cancel()
        self._host = Host(self._load, self._set_status)
        self._set_status(ModelStatus("loading", self._load.model))
        return self._host

    def _set_status(self, status: ModelStatus) -> None:
        self.status = status
        self._on_status(status)
