"""The files that keep notebooks between sittings, in the user's state folder.

Each save writes a whole new file and then removes the ones that it replaces. So a kill leaves the old file, two
editors never write to the same one, and a damaged file costs only its own contents.

A file is named PATH-TEXT-RANDOM.VERSION, after hashes of the document's path and text. It holds a CRC-32 and then a
Snapshot in MessagePack. The Vim plugin looks for PATH too.
"""

import contextlib
import hashlib
import os
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import platformdirs

from llm_ls.assist.notebook.marks import Passage
from llm_ls.assist.notebook.snapshot import Snapshot

VERSION = "1"
MAX_BYTES = 256 * 10**6
MAX_FILES_READ = 8
STALE_SECONDS = 3600


def folder() -> Path:
    return platformdirs.user_state_path("llm-ls", appauthor=False) / "notebooks"


def key_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


def path_key(file: Path) -> str:
    with contextlib.suppress(ValueError):  # a NUL in the name
        file = Path(os.path.realpath(file))
    return key_of(str(file))


def listed(pattern: str) -> dict[Path, os.stat_result]:
    """The files that match, the newest first. Another editor may remove any of them at any time."""
    found = {}
    with contextlib.suppress(OSError):
        for path in folder().glob(pattern):
            with contextlib.suppress(OSError):
                found[path] = path.stat()
    return dict(sorted(found.items(), key=lambda each: -each[1].st_mtime_ns))


def saved_for(file: Path) -> list[Path]:
    return [*listed(f"{path_key(file)}-*.{VERSION}")][:MAX_FILES_READ]


def saved_with(text: str) -> list[Path]:
    """The newest file of a document with this very text. That is how a renamed document finds its own."""
    return [*listed(f"*-{key_of(text.strip())}-*.{VERSION}")][:1] if text.strip() else []


def read(path: Path) -> Snapshot:
    """Raises OSError, or ValueError if the file is damaged."""
    data = memoryview(path.read_bytes())
    if zlib.crc32(data[4:]).to_bytes(4) != data[:4]:
        raise ValueError("its checksum is wrong")
    try:
        return msgspec.msgpack.decode(data[4:], type=Snapshot, dec_hook=lambda _, fields: Passage(*fields))
    except msgspec.DecodeError:
        raise ValueError("it holds no notebook") from None


def write(file: Path, snapshot: Snapshot, replaced: Iterable[Path]) -> Path:
    snapshot.file = str(file)
    data = msgspec.msgpack.encode(snapshot, enc_hook=lambda passage: (passage.text, passage.pack()))
    if len(data) > MAX_BYTES // 2:  # probabilities are nearly all of it, and can be had again by scoring
        data = msgspec.msgpack.encode(snapshot, enc_hook=lambda passage: (passage.text, b""))
    folder().mkdir(0o700, parents=True, exist_ok=True)
    path = folder() / f"{path_key(file)}-{key_of(snapshot.text.strip())}-{uuid.uuid4().hex[:12]}.{VERSION}"
    descriptor, partial = tempfile.mkstemp(".partial", path.name, folder())
    try:
        with os.fdopen(descriptor, "wb") as output:
            output.writelines((zlib.crc32(data).to_bytes(4), data))
            output.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    remove(replaced)
    trim(path)
    return path


def trim(keep: Path) -> None:
    """Removes what a kill has left, and then the oldest files that are beyond the size limit."""
    remove(path for path, stat in listed("*.partial").items() if stat.st_mtime < time.time() - STALE_SECONDS)
    total = 0
    for path, stat in listed(f"*.{VERSION}").items():
        if (total := total + stat.st_size) > MAX_BYTES and path != keep:
            remove([path])


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def forget(file: Path | None = None) -> int:
    """Removes the files of one document, or of all, in any version. Returns how many documents they were of."""
    remove(paths := listed(f"{path_key(file)}-*" if file else "*"))
    return len({path.name.partition("-")[0] for path in paths})
