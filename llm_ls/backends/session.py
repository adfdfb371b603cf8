"""One connection to a host. When it ends, for whatever reason, so do its requests."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from llm_ls.backends.backend import OnPiece
from llm_ls.backends.link import Link, open_link
from llm_ls.core import wire
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.limits import MOST_WAITING_REQUESTS
from llm_ls.core.requests import Request
from llm_ls.core.results import Generation, ModelStatus

# Counted in pings and not by the clock, so that a laptop's sleep is not taken for a hang.
PING_SECONDS, MOST_UNANSWERED = 1, 15
JOINS = 3

CRASHED = (
    "The model's process ended unexpectedly; see the server's log. "
    "If memory is short, choose a smaller model or lower contextTokens."
)
HUNG = "The model's process stopped answering, and was ended. Ask again."
UNLOADED = "The model was unloaded during the request. Ask again."


@dataclass
class Pending:
    submit: bytes
    result: asyncio.Future[Generation]
    on_piece: OnPiece | None


class Session:
    def __init__(
        self,
        hello: wire.Hello,
        stamp: object,
        on_status: Callable[[ModelStatus], None],
        on_crash: Callable[[str], None],
    ) -> None:
        self._hello, self._on_status, self._on_crash = hello, on_status, on_crash
        self._model = hello.load, stamp
        self._ids = itertools.count()
        self._pending: dict[int, Pending] = {}
        self._link: Link | None = None
        self._unanswered, self._has_work = 0, asyncio.Event()
        self.has_ended = False
        self.task = asyncio.create_task(self._run())

    async def generate(self, request: Request, on_piece: OnPiece | None) -> Generation:
        if len(self._pending) >= MOST_WAITING_REQUESTS:
            raise LlmLsError(f"Too many requests are waiting for the model: the limit is {MOST_WAITING_REQUESTS:,}.")
        request_id = next(self._ids)
        pending = Pending(
            wire.frame(wire.Submit(request_id, request)), asyncio.get_running_loop().create_future(), on_piece
        )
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

    def greet(self, hello: wire.Hello) -> None:
        self._hello = hello
        self._write(wire.frame(hello))

    def stop(self, reason: str) -> None:
        self._end(reason)
        self.task.cancel()

    def _write(self, data: bytes) -> None:
        if self._link and not self._link.writer.is_closing():
            self._link.writer.write(data)

    def _end(self, reason: str) -> None:
        self.has_ended = True
        for pending in self._pending.values():
            if not pending.result.done():
                pending.result.set_exception(LlmLsError(reason))

    def _crash(self, reason: str) -> None:
        if not self.has_ended:
            self._end(reason)
            self._on_crash(reason)

    async def _run(self) -> None:
        try:
            for _ in range(JOINS):
                async with open_link(self._model) as link:
                    # A host that says nothing was ending as we came.
                    if await self._converse(link) or link.is_new:
                        break
            if not self.has_ended:
                link.copy_log()
            self._crash(CRASHED)
        except Exception as error:  # whatever it is, requests must not wait for ever
            cause = error if isinstance(error, OSError) else type(error).__name__
            self._crash(f"Cannot start the model's process: {cause}. Restart llm-ls, or install it again.")

    async def _converse(self, link: Link) -> bool:
        self._link, has_heard = link, False
        self._write(b"".join((wire.frame(self._hello), *(pending.submit for pending in self._pending.values()))))
        watching = asyncio.create_task(self._watch(link))
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, msgspec.DecodeError):
                while not self.has_ended:
                    size = int.from_bytes(await link.reader.readexactly(wire.HEADER_SIZE))
                    self._dispatch(wire.EVENTS.decode(await link.reader.readexactly(size)))
                    self._unanswered, has_heard = 0, True
        finally:
            self._link = None
            watching.cancel()
        return has_heard or self.has_ended

    async def _watch(self, link: Link) -> None:
        """Pings only while a request waits, so that an idle editor wakes nothing."""
        while self._unanswered < MOST_UNANSWERED:
            await self._has_work.wait()
            await asyncio.sleep(PING_SECONDS)
            if self._pending:
                self._unanswered += 1
                self._write(wire.frame(wire.Ping()))
            else:
                self._has_work.clear()
        link.kill_host()
        self._crash(HUNG)
        self.task.cancel()

    def _dispatch(self, event: wire.Event) -> None:
        if isinstance(event, wire.StatusChanged):
            if event.status.state in ("failed", "idle"):
                self._end(event.status.error or UNLOADED)
            self._on_status(event.status)
        elif (
            not isinstance(event, wire.Pong) and (pending := self._pending.get(event.id)) and not pending.result.done()
        ):
            if isinstance(event, wire.Done):
                pending.result.set_result(event.generation)
            elif isinstance(event, wire.Failed):
                pending.result.set_exception((BadRequestError if event.is_bad_request else LlmLsError)(event.message))
            elif pending.on_piece:
                try:
                    pending.on_piece(event.piece)
                except OSError as error:  # whoever reads the stream has gone
                    pending.result.set_exception(error)
