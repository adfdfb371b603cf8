"""The files that keep notebooks between sittings, in the user's state folder.

Each save writes a whole new file and then removes the ones that it replaces. So a kill leaves the old file, two
editors never write to the same one, and a damaged file costs only its own contents.

A file is named PATH-TEXT-RANDOM.VERSION, after hashes of the document's path and text. It holds a CRC-32 and then a
Snapshot in MessagePack. The Vim plugin looks for PATH too.

Editors hold their notebooks in memory as well. So forgetting also dates an empty folder, named PATH or "all", in
`forgotten` beside the store, and an editor drops a notebook whose dates have changed.
"""

import contextlib
import hashlib
import math
import os
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import platformdirs

from llm_ls.core.files import remove_file, replace_file
from llm_ls.notebook.marks import Passage
from llm_ls.notebook.snapshot import Snapshot, annotated_from, belongs_to, without_credentials

VERSION = "1"
MAX_BYTES = 256 * 10**6
MAX_FILES_READ = 8
STALE_SECONDS = 3600
ALL = "all"

# When all notebooks, and when one file's, were last forgotten.
ForgetDates = tuple[int, ...]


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


def is_blank(path: Path) -> bool:
    """Whether this is the empty notebook that `forget` leaves for a copy."""
    return f"-{key_of('')}-" in path.name


def moved_to(file: Path, text: str, most_bytes: float = math.inf) -> Iterator[tuple[Path, Snapshot]]:
    """The notebooks of this file's text whose own file no longer holds it, the newest first. Those were renamed."""
    if not (text and os.path.isfile(file)):  # noqa: PTH113 - never raises
        return  # where the files are on another machine, every notebook would seem to have left its own
    for path, stat in listed(f"*.{VERSION}").items():
        most_bytes -= stat.st_size
        if most_bytes < 0:
            return
        with contextlib.suppress(OSError, ValueError):
            snapshot = read(path)
            if snapshot.text.strip() and belongs_to(snapshot, text) and has_left_its_file(snapshot):
                yield path, snapshot


def has_left_its_file(snapshot: Snapshot) -> bool:
    text = text_on_disk(Path(snapshot.file))
    return text is None or not belongs_to(snapshot, text)


def text_on_disk(file: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= MAX_BYTES:
            return file.read_text("utf-8", errors="replace")
    return None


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
    path = folder() / f"{path_key(file)}-{key_of(snapshot.text.strip())}-{uuid.uuid4().hex[:12]}.{VERSION}"
    snapshot = without_credentials(snapshot)
    snapshot.file = str(file)
    data = msgspec.msgpack.encode(snapshot, enc_hook=lambda passage: (passage.text, passage.pack()))
    write_whole(path, data if len(data) <= MAX_BYTES // 2 else without_colours(snapshot))
    # The takes are safe by now. An old file that another program holds open is merged and removed at a later sitting.
    with contextlib.suppress(PermissionError):
        remove(replaced)
    with contextlib.suppress(PermissionError):
        trim(path)
    return path


def without_colours(snapshot: Snapshot) -> bytes:
    """Probabilities are nearly all of a notebook's size, and can be had again by scoring."""
    return msgspec.msgpack.encode(snapshot, enc_hook=lambda passage: (passage.text, b""))


def write_whole(path: Path, data: bytes) -> None:
    folder().mkdir(0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(".partial", path.name, folder())
    try:
        with os.fdopen(descriptor, "wb") as output:
            output.writelines((zlib.crc32(data).to_bytes(4), data))
            output.flush()
            os.fsync(descriptor)
        replace_file(Path(partial), path)
    finally:
        Path(partial).unlink(missing_ok=True)


def trim(keep: Path) -> None:
    """Removes what a kill has left, and then the oldest files that are beyond the size limit."""
    remove(path for path, stat in listed("*.partial").items() if stat.st_mtime < time.time() - STALE_SECONDS)
    total = 0
    for path, stat in listed(f"*.{VERSION}").items():
        total += stat.st_size
        if total > MAX_BYTES and path != keep:
            with contextlib.suppress(FileNotFoundError):
                shrink_or_remove(path, stat)


def shrink_or_remove(path: Path, stat: os.stat_result) -> None:
    """A file that may have the only copy of the user's words loses only its colours."""
    try:
        snapshot = read(path)
    except ValueError:
        remove([path])
        return
    annotated = annotated_from(snapshot)
    if not any(run.hides_original for run in (*annotated.runs, *(each.run for each in annotated.missing))):
        remove([path])
    elif any(passage.packed for passage in snapshot.passages):
        write_whole(path, without_colours(snapshot))
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def remove(paths: Iterable[Path]) -> None:
    """A file that cannot be removed raises its error only after the others have gone."""
    failure = None
    for path in paths:
        try:
            remove_file(path)
        except OSError as error:
            failure = error
    if failure:
        raise failure


def forget_dates(file: Path | None) -> ForgetDates:
    def date_of(key: str) -> int:
        try:
            return forget_marker(key).stat().st_mtime_ns
        except OSError:
            return 0

    return (date_of(ALL), date_of(path_key(file)) if file else 0)


def forget_marker(key: str) -> Path:
    return folder().with_name("forgotten") / key


def mark_forgotten(key: str) -> None:
    marker, now = forget_marker(key), time.time_ns()
    marker.parent.mkdir(0o700, parents=True, exist_ok=True)
    marker.mkdir(exist_ok=True)
    os.utime(marker, ns=(now, now))


def forget_all() -> int:
    """Removes every file, of any version. Returns how many documents they were of."""
    mark_forgotten(ALL)
    remove(paths := listed("*"))
    for marker in forget_marker(ALL).parent.iterdir():
        if marker.name != ALL:
            marker.rmdir()
    return len({path.name.partition("-")[0] for path in paths})


def forget(file: Path, text: str) -> int:
    """Removes the files of the document with this name and text, also those under its earlier names.

    Returns the number of names that had any.
    """
    moved = [path for path, _ in moved_to(file, text)]
    for key in {path_key(file), *(path.name.partition("-")[0] for path in moved)}:
        mark_forgotten(key)
    remove(paths := [*listed(f"{path_key(file)}-*"), *moved])
    if saved_with(text):
        # An empty notebook keeps a copy from taking its original's takes again.
        write(file, Snapshot("", [], [], [], (0, 0), {}), [])
    return len({path.name.partition("-")[0] for path in paths})
