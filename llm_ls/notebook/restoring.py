"""Finds a document's stored notebook, under its own name or an earlier one."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from llm_ls.notebook import store
from llm_ls.notebook.annotated import AnnotatedText
from llm_ls.notebook.snapshot import Snapshot, belongs_to, merge, restore

# A file that was both renamed and edited is looked for by reading the store, which a user is waiting for.
MAX_SEARCHED_BYTES = 64 * 10**6


@dataclass
class Restored:
    annotated: AnnotatedText
    options: dict[str, Any] = field(default_factory=dict)
    replaced: list[Path] = field(default_factory=list)  # the store's files that the next save makes needless
    has_new_name: bool = False


class Restorer:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn

    def restore(self, text: str, file: Path | None, twin: Snapshot | Path | None) -> Restored:
        """`twin` is the notebook that had this very text when the document was opened, under whatever name."""
        named = self._read_all(store.saved_for(file) if file else [])
        own = {path: snapshot for path, snapshot in named.items() if belongs_to(snapshot, text)}
        if own:
            restored = joined([*own.values()], text, [*own])
        else:
            restored = self._under_another_name(text, file, twin) or Restored(AnnotatedText(text))
        # The others are of a text that had this name before. It may have moved to another, so their files stay.
        for snapshot in (snapshot for path, snapshot in named.items() if path not in own):
            other = restore(snapshot, text)
            taken = [(run.start, run.end) for run in restored.annotated.runs]
            other.runs = [run for run in other.runs if not any(a < run.end and run.start < b for a, b in taken)]
            other.missing = [each._replace(is_borrowed=True) for each in other.missing]
            merge(restored.annotated, other)
            if not (own or restored.has_new_name or restored.options):
                restored.options = snapshot.options.copy()
        return restored

    def _under_another_name(self, text: str, file: Path | None, twin: Snapshot | Path | None) -> Restored | None:
        snapshot = self._read(twin) if isinstance(twin, Path) else twin
        if file and not snapshot:
            moved = (snapshot for _, snapshot in store.moved_to(file, text, MAX_SEARCHED_BYTES))
            snapshot = next((each for each in moved if restore(each, text).runs), None)
        if not snapshot:
            return None
        older = {}
        if snapshot.file and store.has_left_its_file(snapshot):  # it was renamed, and not copied
            stored = self._read_all(store.saved_for(Path(snapshot.file)))
            older = {path: each for path, each in stored.items() if belongs_to(each, text)}
        restored = joined([snapshot, *older.values()], text, [*older])
        restored.has_new_name = True
        return restored

    def _read_all(self, paths: Iterable[Path]) -> dict[Path, Snapshot]:
        return {path: snapshot for path in paths if (snapshot := self._read(path))}

    def _read(self, path: Path) -> Snapshot | None:
        try:
            return store.read(path)
        except FileNotFoundError:  # another editor has just replaced it
            return None
        except OSError as error:
            self._warn(f"Cannot read this file's takes from {path}: {error.strerror}.")
        except ValueError as error:
            self._warn(f"Some of this file's takes are lost. {path} was damaged: {error}.")
            with contextlib.suppress(OSError):
                store.remove([path])
        return None


def joined(snapshots: list[Snapshot], text: str, replaced: list[Path]) -> Restored:
    """One notebook from the snapshots of several editors, the newest first."""
    annotated = restore(snapshots[0], text)
    for older in snapshots[1:]:
        merge(annotated, restore(older, text))
    return Restored(annotated, snapshots[0].options.copy(), replaced)
