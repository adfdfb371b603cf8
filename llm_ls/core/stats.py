"""How many suggestions were shown and accepted, by language. The file holds only numbers, and all editors share it."""

import contextlib
import datetime
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import platformdirs

from llm_ls.core.errors import LlmLsError
from llm_ls.core.files import remove_file, replace_file

VERSION = 1
LOCK_SECONDS = 5
START_AGAIN = "Run `llm-ls stats --reset` to start again."
# A client may send anything as a language's id, and only a plain name is stored.
LANGUAGE_ID = re.compile(r"[A-Za-z][A-Za-z0-9_+#-]{0,31}")
Count = Annotated[int, msgspec.Meta(ge=0)]


class Counts(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    shown: Count = 0
    accepted: Count = 0  # whole or in part
    keystrokes_saved: Count = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.shown + other.shown, self.accepted + other.accepted, self.keystrokes_saved + other.keystrokes_saved
        )


class Versioned(msgspec.Struct, frozen=True):
    version: int


class Stats(Versioned, frozen=True, forbid_unknown_fields=True):
    since: datetime.date
    languages: dict[str, Counts]


def stats_path() -> Path:
    return platformdirs.user_state_path("llm-ls", appauthor=False) / "stats.json"


def read_stats() -> Stats | None:
    """None if nothing has been counted yet. It needs no lock, since the file is only ever replaced whole."""
    path = stats_path()
    try:
        data = path.read_bytes()
        if (version := msgspec.json.decode(data, type=Versioned).version) != VERSION:
            raise LlmLsError(f"{path} is in format {version}, and this llm-ls knows only {VERSION}. Update llm-ls.")
        return msgspec.json.decode(data, type=Stats)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise LlmLsError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise LlmLsError(f"{path} is damaged, so nothing is being counted. {START_AGAIN}") from None


def add_stats(counts: Mapping[str, Counts]) -> None:
    """Adds to the stored counts. A file that cannot be read is left as it is."""
    with locked() as path:
        stats = read_stats() or Stats(VERSION, datetime.date.today(), {})
        for language, each in counts.items():
            name = language if LANGUAGE_ID.fullmatch(language) else "other"
            stats.languages[name] = stats.languages.get(name, Counts()) + each
        new = path.with_suffix(".new")
        with new.open("wb") as file:
            file.write(msgspec.json.encode(stats))
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file in place of the old one
        replace_file(new, path)


def reset_stats() -> None:
    with locked() as path:
        remove_file(path)


@contextlib.contextmanager
def locked() -> Iterator[Path]:
    from filelock import FileLock  # slow to import

    path = stats_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), LOCK_SECONDS):
            yield path
    except OSError as error:
        raise LlmLsError(f"Cannot write {path}: {error.strerror or 'another program holds its lock'}.") from None
