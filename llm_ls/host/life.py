"""Who is connected, what they have been told, and when the host ends."""

import contextlib
import os
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn

from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import Cancel, Command, Hello, Ping, Pong, StatusChanged, Submit
from llm_ls.host.connections import Connection

# No batch takes this long. After it, pings go unanswered, and a client ends this process.
LONGEST_STEP = 180
# For the client that started the host to connect.
GRACE_SECONDS = 10
# A command, or None when that client has gone.
Mail = tuple[Connection, Submit | Cancel | None]


class Life:
    def __init__(self, socket_path: Path | None) -> None:
        self.inbox: SimpleQueue[Mail] = SimpleQueue()
        self.first_hello: SimpleQueue[Hello] = SimpleQueue()
        self.step_began: float | None = None
        self._socket_path = socket_path
        self._own_socket = self._socket_there()
        self._status = ModelStatus("loading", host_pid=os.getpid())
        self._clients: dict[Connection, Hello] = {}
        self._last_request = time.monotonic()
        self._linger_until = self._last_request + GRACE_SECONDS
        self._changed = threading.Condition()

    def _socket_there(self) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            if self._socket_path:
                return (found := self._socket_path.stat()).st_ino, found.st_mtime_ns
        return None

    def attend(self, connection: Connection) -> None:
        connection.listen(lambda command: self._hear(connection, command))
        self.inbox.put((connection, None))
        with self._changed:
            if hello := self._clients.pop(connection, None):
                # A download or a load is not kept up for nobody.
                lingers = self._socket_path and self._status.state == "ready"
                self._linger_until = time.monotonic() + (hello.keep_alive if lingers else 0)
            self._changed.notify()

    def _hear(self, connection: Connection, command: Command) -> None:
        if isinstance(command, Ping):
            began = self.step_began
            if began is None or time.monotonic() - began < LONGEST_STEP:
                connection.send(Pong())
            self.note_work()
        elif isinstance(command, Hello):
            with self._changed:
                if connection not in self._clients:
                    connection.send(StatusChanged(self._status))
                if self.first_hello.empty():
                    self.first_hello.put(command)
                self._clients[connection] = command
                self.note_work()
                self._changed.notify()
        else:
            self.note_work()
            self.inbox.put((connection, command))

    def note_work(self) -> None:
        self._last_request = time.monotonic()

    def announce(self, status: ModelStatus) -> None:
        with self._changed:
            self._status = status
            self.note_work()
            for client in self._clients:
                client.send(StatusChanged(status))

    def wait_for_end(self) -> NoReturn:
        with self._changed:
            while (left := self._deadline() - time.monotonic()) > 0:
                self._changed.wait(left)
            self.end(ModelStatus())

    def _deadline(self) -> float:
        if not self._clients:
            return self._linger_until
        is_busy = self.step_began is not None or self._status.state != "ready"
        since = time.monotonic() if is_busy else self._last_request
        return since + max(hello.idle_unload for hello in self._clients.values())

    def end(self, status: ModelStatus) -> NoReturn:
        """At once, even in the middle of a load or a batch."""
        with self._changed:
            # Another host has this name only if a cleaner has removed our socket.
            if self._socket_path and self._socket_there() == self._own_socket:
                self._socket_path.unlink(missing_ok=True)
            self.announce(status)
            for client in self._clients:
                client.see_off()
            os._exit(0)
