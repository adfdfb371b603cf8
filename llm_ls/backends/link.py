"""A byte stream to a host: the shared one, started if need be, or else a private one."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from llm_ls.backends.sockets import HOST_MODULE, connect, find_hosts, socket_path, unix_socket
from llm_ls.core.wire import module_command

LOCK_SECONDS, LOG_BYTES = 5, 4000


@dataclass(frozen=True)
class Link:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    is_new: bool  # we started its host
    path: Path | None = None
    private: asyncio.subprocess.Process | None = None

    def kill_host(self) -> None:
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            for process in [self.private] if self.private else find_hosts(self.path):
                process.kill()

    def copy_log(self) -> None:
        """A shared host outlives us, so it cannot have our standard error."""
        if self.path:
            with contextlib.suppress(OSError):
                sys.stderr.write(self.path.with_suffix(".log").read_text(errors="replace")[-LOG_BYTES:])


def join_or_start(path: Path) -> tuple[socket.socket, bool]:
    """The socket is bound here and handed over, so that others can connect while the host is still starting."""
    from filelock import FileLock  # slow to import

    with FileLock(path.with_suffix(".lock"), LOCK_SECONDS):
        if client := connect(path):
            return client, False
        path.unlink(missing_ok=True)
        with unix_socket() as listener, path.with_suffix(".log").open("wb") as log:
            listener.bind(str(path))
            path.chmod(0o600)
            listener.listen()
            command = [*module_command(HOST_MODULE), str(path), str(listener.fileno())]
            host = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
            threading.Thread(target=host.wait, daemon=True).start()  # or it would stay as a zombie
            if client := connect(path):
                return client, True
    raise ConnectionRefusedError


@contextlib.asynccontextmanager
async def open_link(model: object) -> AsyncIterator[Link]:
    """Those who give an equal `model` share a host."""
    client = None
    with contextlib.suppress(OSError):  # as on a full disk
        if path := socket_path(model):
            client, is_new = await asyncio.to_thread(join_or_start, path)
    if client:
        link = Link(*await asyncio.open_connection(sock=client), is_new, path)
    else:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*module_command(HOST_MODULE), stdin=pipe, stdout=pipe)
        assert process.stdin and process.stdout
        link = Link(process.stdout, process.stdin, True, private=process)
    try:
        yield link
    finally:
        link.writer.close()
        if link.private:
            if link.private.returncode is None:
                link.kill_host()
            await link.private.wait()
