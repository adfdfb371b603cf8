"""The host's clients. Each has threads of its own, so one that stops reading holds up no other."""

import contextlib
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import BinaryIO

import msgspec

from llm_ls.core.wire import COMMANDS, Command, Event, frame, read_frames

MOST_UNREAD_BYTES = 64 * 2**20


class Connection:
    def __init__(self, reader: BinaryIO, writer: BinaryIO, hang_up: Callable[[], None]) -> None:
        self._reader, self._writer, self._hang_up = reader, writer, hang_up
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = self._written = 0  # bytes; the writing thread alone changes the second
        self._has_gone = threading.Event()
        threading.Thread(target=self._write, daemon=True).start()

    def listen(self, on_command: Callable[[Command], None]) -> None:
        """Until the client goes, or sends nonsense."""
        with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError), self._reader:
            for body in read_frames(self._reader):
                on_command(COMMANDS.decode(body))
        self._hang_up()
        self._outbox.put(None)
        self._has_gone.set()

    def send(self, event: Event) -> None:
        if self._queued - self._written > MOST_UNREAD_BYTES:
            self._hang_up()
        else:
            self._queued += len(data := frame(event))
            self._outbox.put(data)

    def see_off(self) -> None:
        """A client hangs up on a host's last words. It would lose them if it first wrote to a host that had gone."""
        self._has_gone.wait(1)

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._writer:
            while (data := self._outbox.get()) is not None:
                self._writer.write(data)
                self._writer.flush()
                self._written += len(data)
