"""Where shared hosts listen, and which processes they are."""

import contextlib
import hashlib
import os
import socket
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

import llm_ls

HOST_MODULE = "llm_ls.host"
LONGEST_PATH = 100  # bytes; a socket's address holds 104 on macOS
NAME_SIZE = 16
# These decide which file a model's name means, and which devices the host finds.
ENVIRONMENT = ("HOME", "XDG_CACHE_HOME", "HF_ENDPOINT", "CUDA_VISIBLE_DEVICES")


def folders() -> list[Path]:
    if sys.platform == "win32":
        return []
    runtime, own = os.environ.get("XDG_RUNTIME_DIR"), Path(tempfile.gettempdir(), f"llm-ls-{os.getuid()}")
    return [Path(runtime, "llm-ls"), own] if runtime else [own]


def is_ours_alone(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        is_ours = sys.platform != "win32" and found.st_uid == os.getuid()
        return is_ours and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077
    return False


def code_stamp() -> object:
    """A host of another version or installation has another name, so the two never meet."""
    package = Path(llm_ls.__file__).parent
    return (
        llm_ls.__version__,
        sys.prefix,
        str(package),
        max((file.stat().st_mtime_ns for file in package.rglob("*.py")), default=0),
    )


def socket_path(model: object) -> Path | None:
    """None where sharing is impossible."""
    identity = repr((code_stamp(), model, [os.environ.get(name) for name in ENVIRONMENT]))
    name = hashlib.sha256(identity.encode()).hexdigest()[:NAME_SIZE]
    paths = (folder / name for folder in folders() if folder.is_absolute())
    return next((path for path in paths if len(bytes(path)) <= LONGEST_PATH and is_ours_alone(path.parent)), None)


def unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError("Windows has no Unix sockets")
    return socket.socket(socket.AF_UNIX)


def connect(path: Path) -> socket.socket | None:
    """None if no host listens there."""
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


def find_hosts(path: Path | None = None) -> Iterator[psutil.Process]:
    """The one at this path. With none, all that belong to this login, of any version."""
    ours = set(folders())
    if sys.platform != "win32" and not os.environ.get("XDG_RUNTIME_DIR"):  # as under su or cron
        ours.add(Path(f"/run/user/{os.getuid()}/llm-ls"))
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            command = process.cmdline()
            if command[2:4] != ["-m", HOST_MODULE] or process.username() != psutil.Process().username():
                continue
            if command[4:]:
                is_meant = Path(command[4]) == path if path else Path(command[4]).parent in ours
            else:
                is_meant = not path and process.environ().get("XDG_RUNTIME_DIR") == os.environ.get("XDG_RUNTIME_DIR")
            if is_meant:
                yield process
