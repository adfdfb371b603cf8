"""Which words each of the project's files mentions. Only the few files that mention a name are then parsed."""

import os
import re
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length
from llm_ls.credentials.masks import mask_credentials
from llm_ls.project.bounds import project_folders
from llm_ls.project.disk import read
from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.listing import list_files
from llm_ls.project.pacing import Pacing
from llm_ls.project.secrets import PRIVATE_KEY
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.languages import language_id_of, language_with_id
from llm_ls.syntax.modules import MANIFESTS

MAX_FILES, MAX_CHARACTERS = 10_000, 40_000_000
# A larger file is generated.
MAX_FILE_BYTES = 800_000
WORD = re.compile(r"\b[^\W\d]\w{0,79}\b")
# How old the index may be before the disk is looked at again: while the user types, and for a question.
BACKGROUND_SECONDS, QUESTION_SECONDS = 30, 3
# A project of fewer files is looked at for every question.
SMALL_PROJECT = 1000
BUCKET_LETTERS = 2


class Entry(NamedTuple):
    stamp: tuple[int, ...]
    words: str  # each between two line breaks. A set of strings would take ten times the memory.


class Contents:
    """The index at one moment. It never changes, so any thread may read it."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        for path in entries:
            folder, name = os.path.split(path)
            self._by_name[name].append(path)
            self._by_folder[folder].append(path)

    def has(self, file: Path) -> bool:
        return str(file) in self.entries

    def named(self, name: str) -> list[Path]:
        return [Path(path) for path in self._by_name.get(name, ())]

    def in_folder(self, folder: Path) -> list[Path]:
        return [Path(path) for path in self._by_folder.get(str(folder), ())]

    def mentioning(self, word: str) -> list[Path]:
        needle = f"\n{word}\n"
        return [Path(path) for path, entry in self.entries.items() if needle in entry.words]


class Index:
    """It has the files as they are on the disk. `ProjectView` puts the open documents in their place."""

    def __init__(self, workspace: Workspace, gate: ContextGate, on_note: Callable[[str | None], object]) -> None:
        self._workspace = workspace
        self._gate = gate
        self._on_note = on_note  # called in a thread, with what was left out
        self.contents = Contents({})
        self._vocabulary: dict[str, str] = {}  # all the words, by their first letters
        self._vocabulary_of = self.contents
        self._edited: Path | None = None
        self._folders: Sequence[Path] = ()
        self._swept = self._noticed = -float("inf")
        self._sweeping = threading.Lock()
        self._pacing = Pacing()
        self._background: threading.Thread | None = None

    def note_key(self) -> None:
        self._pacing.note_key()

    def is_due(self, file: Path | None) -> bool:
        """Whether `work_on` has anything to do for this file."""
        return (bool(file) and file != self._edited) or time.monotonic() - self._noticed > BACKGROUND_SECONDS

    def work_on(self, file: Path | None, may_work_ahead: bool) -> None:
        """The user is in this file. If the index is old, it is brought up to date in the pauses between keys."""
        self._edited = file or self._edited
        self._noticed = time.monotonic()
        if may_work_ahead and not (self._background and self._background.is_alive()):
            self._background = threading.Thread(target=self._sweep_in_pauses, daemon=True)
            self._background.start()

    def up_to_date(self) -> Contents:
        """This blocks, and the first time for as long as it takes to read the project."""
        self._pacing.is_awaited.set()
        with self._sweeping:
            self._pacing.is_awaited.clear()
            if len(self.contents.entries) < SMALL_PROJECT or self._is_older_than(QUESTION_SECONDS):
                self._sweep(lambda: None)
            return self.contents

    def words_starting(self, prefix: str) -> list[str]:
        """The project's words that begin so, for a prefix of two letters or more. A key can afford this."""
        bucket = self._vocabulary.get(prefix[:BUCKET_LETTERS], "")
        return [found[1:] for found in re.findall(rf"\n{re.escape(prefix)}\w*", bucket)]

    def _is_older_than(self, seconds: float) -> bool:
        has_moved = self._folders != project_folders(self._workspace.roots, self._edited)
        return has_moved or time.monotonic() - self._swept > seconds

    def _sweep_in_pauses(self) -> None:
        with self._sweeping:
            if self._is_older_than(QUESTION_SECONDS):
                self._sweep(self._pacing.give_way)
        contents = self.contents
        if contents is not self._vocabulary_of:
            self._vocabulary = vocabulary_of(contents.entries.values(), self._pacing.give_way)
            self._vocabulary_of = contents

    def _sweep(self, give_way: Callable[[], None]) -> None:
        give_way()
        edited = self._edited
        self._folders = project_folders(self._workspace.roots, edited)
        listed = {path for folder in self._folders for path in list_files(folder) if is_source(path)}
        near = str(edited or "")
        paths = sorted(listed, key=lambda path: (-common_prefix_length(path, near), path))
        entries: dict[str, Entry] = {}
        characters = seen = 0
        for path in paths:
            if len(entries) == MAX_FILES or characters > MAX_CHARACTERS:
                break
            give_way()
            seen += 1
            if entry := self._entry_for(path, edited):
                entries[path] = entry
                characters += len(entry.words)
        if entries != self.contents.entries:
            self.contents = Contents(entries)
        self._swept = time.monotonic()
        self._on_note(left_out(len(paths) - seen) if seen < len(paths) else None)

    def _entry_for(self, path: str, edited: Path | None) -> Entry | None:
        stamp = stamp_of(path)
        known = self.contents.entries.get(path)
        if not stamp:
            return None
        if known and known.stamp == stamp and not self._is_switched_off(path):
            return known
        file = Path(path)
        if self._gate.why_kept_out_by_us(SourceFile(file.name, file, wanted_for=edited)):
            return None
        text = "" if file.name in MANIFESTS else read(file, MAX_FILE_BYTES)
        if PRIVATE_KEY.search(text):  # such as a test's, whose code a rename must still reach
            text = mask_credentials(text)
        return Entry(stamp, "\n".join(["", *set(WORD.findall(text)), ""]))

    def _is_switched_off(self, path: str) -> bool:
        return bool(self._workspace.switched_off) and Path(path) in self._workspace.switched_off


def is_source(path: str) -> bool:
    name = path.rpartition(os.sep)[2]
    return name in MANIFESTS or bool(language_with_id(language_id_of(name)).grammar)


def stamp_of(path: str) -> tuple[int, ...] | None:
    """What changes when a file does. None if it is gone, too large, or no plain file, as a link is not."""
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return None
    is_fit = stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES
    return (found.st_size, found.st_mtime_ns, found.st_ctime_ns) if is_fit else None


def vocabulary_of(entries: Iterable[Entry], give_way: Callable[[], None]) -> dict[str, str]:
    words: set[str] = set()
    buckets: dict[str, list[str]] = defaultdict(lambda: [""])
    for entry in entries:
        give_way()
        new = set(entry.words.split()) - words
        words |= new
        for word in new:
            buckets[word[:BUCKET_LETTERS]].append(word)
    return {letters: "\n".join(bucket) for letters, bucket in buckets.items()}


def left_out(count: int) -> str:
    return (
        f"This project is too large for llm-ls to index whole. Next edits do not reach the {count:,} source files"
        " that are furthest from the one that you are editing. To make room, name other files in `exclude`."
    )
