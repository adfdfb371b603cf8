"""Finds, starts and connects to hosts, the processes that run local models."""

import asyncio
import contextlib
import hashlib
import os
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

import llm_ls
from llm_ls.core.wire import module_command
from llm_ls.models import stores

HOST_MODULE = "llm_ls.host"
MAX_PATH_BYTES = 100  # bytes; a socket's address holds 104 on macOS
NAME_SIZE = 16
# These decide which file a model's name means, and which devices the host finds.
DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "GGML_VK_VISIBLE_DEVICES")
ENVIRONMENT = ("HOME", "HF_ENDPOINT", *stores.VARIABLES, *DEVICE_VARIABLES)
LOCK_SECONDS, LOG_BYTES = 5, 4000


def socket_folders() -> list[Path]:
    if sys.platform == "win32":
        return []
    runtime, own = os.environ.get("XDG_RUNTIME_DIR"), Path(tempfile.gettempdir(), f"llm-ls-{os.getuid()}")
    return [Path(runtime, "llm-ls"), own] if runtime else [own]


def is_private(folder: Path) -> bool:
    """Makes the folder if need be, and says whether only this user can enter it."""
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        is_ours = sys.platform != "win32" and found.st_uid == os.getuid()
        return is_ours and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077
    return False


def code_version() -> object:
    """Identifies this installation and its source, so that a server never joins a host that runs other code."""
    package = Path(llm_ls.__file__).parent
    return (
        llm_ls.__version__,
        sys.prefix,
        str(package),
        max((file.stat().st_mtime_ns for file in package.rglob("*.py")), default=0),
    )


def socket_path(model: object) -> Path | None:
    """Where this model's shared host listens, or None if there is no private folder for a socket."""
    identity = repr((code_version(), model, [os.environ.get(name) for name in ENVIRONMENT]))
    name = hashlib.sha256(identity.encode()).hexdigest()[:NAME_SIZE]
    paths = (folder / name for folder in socket_folders() if folder.is_absolute())
    return next((path for path in paths if len(bytes(path)) <= MAX_PATH_BYTES and is_private(path.parent)), None)


def unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError("Windows has no Unix sockets")
    return socket.socket(socket.AF_UNIX)


def connect(path: Path) -> socket.socket | None:
    """Connects to the host at this path, or returns None if none listens there."""
    client = unix_socket()
    client.setblocking(False)
    try:
        client.connect(str(path))
    except OSError as error:
        client.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return client


def is_host(command: list[str]) -> bool:
    return command[2:4] == ["-m", HOST_MODULE]


def is_launcher(process: psutil.Process) -> bool:
    """On Windows, a virtual environment's python.exe starts the real one with the same arguments, and ends with it."""
    return sys.platform == "win32" and any(is_host(child.cmdline()) for child in process.children())


def find_hosts(path: Path | None = None) -> Iterator[psutil.Process]:
    """The host process that listens at this path. With no path, all of this login's hosts, of any version."""
    ours = set(socket_folders())
    if sys.platform != "win32" and not os.environ.get("XDG_RUNTIME_DIR"):  # as under su or cron
        ours.add(Path(f"/run/user/{os.getuid()}/llm-ls"))
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            command = process.cmdline()
            if not is_host(command) or process.username() != psutil.Process().username() or is_launcher(process):
                continue
            if command[4:]:
                is_meant = Path(command[4]) == path if path else Path(command[4]).parent in ours
            else:
                is_meant = not path and process.environ().get("XDG_RUNTIME_DIR") == os.environ.get("XDG_RUNTIME_DIR")
            if is_meant:
                yield process


@dataclass(frozen=True)
class HostStream:
    """A byte stream to a shared host at `path`, or else to a `private` child process."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    is_new: bool  # we started its host
    path: Path | None = None
    private: asyncio.subprocess.Process | None = None

    @property
    def was_stopped(self) -> bool:
        """Whether `llm-ls stop` has ended the host. On Windows it cannot say so, but psutil sets its status."""
        return sys.platform == "win32" and self.private is not None and self.private.returncode == signal.SIGTERM

    def kill_host(self) -> None:
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            for process in [self.private] if self.private else find_hosts(self.path):
                process.kill()

    def copy_log(self) -> None:
        """Copies the end of a shared host's log to our standard error, which that host cannot write to."""
        if self.path:
            with contextlib.suppress(OSError):
                sys.stderr.write(self.path.with_suffix(".log").read_text(errors="replace")[-LOG_BYTES:])


def join_or_start(path: Path) -> tuple[socket.socket, bool]:
    """Connects to the host at this path, and says whether we had to start it.

    The socket is bound here and handed to the host, so that other editors can connect while it is still starting.
    """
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
async def open_host_stream(model: object) -> AsyncIterator[HostStream]:
    """Connects to the host that all callers with an equal `model` share, or else starts a private one."""
    client = None
    with contextlib.suppress(OSError):  # as on a full disk
        if path := socket_path(model):
            client, is_new = await asyncio.to_thread(join_or_start, path)
    if client:
        stream = HostStream(*await asyncio.open_connection(sock=client), is_new, path)
    else:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*module_command(HOST_MODULE), stdin=pipe, stdout=pipe)
        assert process.stdin and process.stdout
        stream = HostStream(process.stdout, process.stdin, True, private=process)
    try:
        yield stream
    finally:
        stream.writer.close()
        if stream.private:
            if stream.private.returncode is None:
                stream.kill_host()
            await stream.private.wait()
