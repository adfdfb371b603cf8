"""The host's clients, the status that they are told, and when the host exits."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, NoReturn

import msgspec

from llm_ls.core import wire
from llm_ls.core.results import ModelStatus

MAX_UNREAD_BYTES = 64 * 2**20
# No batch takes this long. After it, pings go unanswered, and a client ends this process.
MAX_STEP_SECONDS = 180
# A new host waits this long for the client that started it to connect.
GRACE_SECONDS = 10


class ClientConnection:
    """One client's socket. It has threads of its own, so a client that stops reading holds up no other."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO, hang_up: Callable[[], None]) -> None:
        self._reader, self._writer, self._hang_up = reader, writer, hang_up
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = self._written = 0  # bytes; the writing thread alone changes the second
        self._has_gone = threading.Event()
        threading.Thread(target=self._write, daemon=True).start()

    def listen(self, on_command: Callable[[wire.Command], None]) -> None:
        """Passes on the client's commands until it disconnects, or sends something that cannot be decoded."""
        with contextlib.suppress(OSError, ValueError, msgspec.MsgspecError), self._reader:
            for body in wire.read_frames(self._reader):
                on_command(wire.COMMANDS.decode(body))
        self._hang_up()
        self._outbox.put(None)
        self._has_gone.set()

    def send(self, event: wire.Event) -> None:
        if self._queued - self._written > MAX_UNREAD_BYTES:
            self._hang_up()
        else:
            self._queued += len(data := wire.frame(event))
            self._outbox.put(data)

    def close(self) -> None:
        """Gives the client a second to read our last status and disconnect, so that it does not lose that status."""
        self._has_gone.wait(1)

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._writer:
            while (data := self._outbox.get()) is not None:
                self._writer.write(data)
                self._writer.flush()
                self._written += len(data)


# A command, or None when that client has gone.
ClientMessage = tuple[ClientConnection, wire.Submit | wire.Cancel | None]


class HostLifecycle:
    def __init__(self, socket_path: Path | None) -> None:
        self.inbox: SimpleQueue[ClientMessage] = SimpleQueue()
        self.first_hello: SimpleQueue[wire.Hello] = SimpleQueue()
        self.step_began: float | None = None
        self._socket_path = socket_path
        self._own_socket = self._socket_identity()
        self._status = ModelStatus("loading", host_pid=os.getpid())
        self._clients: dict[ClientConnection, wire.Hello] = {}
        self._last_request = time.monotonic()
        self._linger_until = self._last_request + GRACE_SECONDS
        self._changed = threading.Condition()

    def _socket_identity(self) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            if self._socket_path:
                return (found := self._socket_path.stat()).st_ino, found.st_mtime_ns
        return None

    def serve_client(self, connection: ClientConnection) -> None:
        connection.listen(lambda command: self._on_command(connection, command))
        self.inbox.put((connection, None))
        with self._changed:
            if hello := self._clients.pop(connection, None):
                # A download or a load that nobody waits for any more ends at once.
                lingers = self._socket_path and self._status.state == "ready"
                self._linger_until = time.monotonic() + (hello.keep_alive if lingers else 0)
            self._changed.notify()

    def _on_command(self, connection: ClientConnection, command: wire.Command) -> None:
        if isinstance(command, wire.Ping):
            began = self.step_began
            if began is None or time.monotonic() - began < MAX_STEP_SECONDS:
                connection.send(wire.Pong())
            self.note_activity()
        elif isinstance(command, wire.Hello):
            with self._changed:
                if connection not in self._clients:
                    connection.send(wire.StatusChanged(self._status))
                if self.first_hello.empty():
                    self.first_hello.put(command)
                self._clients[connection] = command
                self.note_activity()
                self._changed.notify()
        else:
            self.note_activity()
            self.inbox.put((connection, command))

    def note_activity(self) -> None:
        self._last_request = time.monotonic()

    def announce(self, status: ModelStatus) -> None:
        with self._changed:
            self._status = status
            self.note_activity()
            for client in self._clients:
                client.send(wire.StatusChanged(status))

    def exit_when_unused(self) -> NoReturn:
        with self._changed:
            while (left := self._deadline() - time.monotonic()) > 0:
                self._changed.wait(left)
            self.exit(ModelStatus())

    def _deadline(self) -> float:
        if not self._clients:
            return self._linger_until
        is_busy = self.step_began is not None or self._status.state != "ready"
        since = time.monotonic() if is_busy else self._last_request
        return since + max(hello.idle_unload for hello in self._clients.values())

    def exit(self, status: ModelStatus) -> NoReturn:
        """Tells the clients this last status and ends the process, even in the middle of a load or a pass."""
        with self._changed:
            # If something has deleted our socket, another host may have taken its name since.
            if self._socket_path and self._socket_identity() == self._own_socket:
                self._socket_path.unlink(missing_ok=True)
            self.announce(status)
            for client in self._clients:
                client.close()
            os._exit(0)
