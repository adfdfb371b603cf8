"""A notebook as it is stored, and finding its runs again in a text that may have been edited meanwhile."""

import itertools
from typing import Any

from msgspec import Struct

from llm_ls.assist.notebook.annotated import AnnotatedText, Region
from llm_ls.assist.notebook.diff import Replacement
from llm_ls.assist.notebook.marks import Marks, Passage, Strip
from llm_ls.assist.notebook.runs import Rewrite, Run, Take

# A run is gone once less than this share of its text is left.
MIN_SHARE_LEFT = 0.3
# A shorter text that is found at another place is likely to be there by chance.
MIN_MOVED_CHARACTERS = 24


class StoredRun(Struct):
    """Passages are named by their index in the snapshot, and takes by theirs in the run."""

    start: int
    placed: int
    takes: list[tuple[int, bool]]
    shown: int
    is_one_token: bool
    rewrite: tuple[str, str] | None


class Snapshot(Struct):
    """This, with Span inside each passage, is version 1 of the store. Renaming a field needs a migration."""

    text: str
    passages: list[Passage]
    runs: list[StoredRun]
    strips: list[tuple[int, int]]
    pinned: tuple[int, int]
    options: dict[str, Any]
    file: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.strips or self.options or self.pinned[0] < self.pinned[1])


def snapshot_of(annotated: AnnotatedText, options: dict[str, Any]) -> Snapshot:
    indexes: dict[Passage, int] = {}

    def index(passage: Passage) -> int:
        return indexes.setdefault(passage, len(indexes))

    runs = [
        StoredRun(
            run.start,
            index(run.placed),
            [(index(take.passage), take.is_the_users) for take in run.takes],
            run.takes.index(run.shown),
            run.is_one_token,
            run.rewrite,
        )
        for run in annotated.runs
        if any(take.text and not take.is_the_users for take in run.takes)
    ]
    strips = [(strip.start, index(strip.passage)) for strip in annotated.marks.strips]
    pinned = annotated.pinned.start, annotated.pinned.end
    return Snapshot(annotated.text, [*indexes], runs, strips, pinned, options.copy())


def restore(snapshot: Snapshot, text: str) -> tuple[AnnotatedText, bool]:
    """The snapshot's runs, marks and pin in this text, and whether all the runs were found."""
    annotated, passages = AnnotatedText(snapshot.text), snapshot.passages
    annotated.runs = [run_from(stored, passages) for stored in snapshot.runs]
    annotated.marks = Marks(Strip(start, passages[index]) for start, index in snapshot.strips)
    annotated.pinned = Region(*snapshot.pinned)
    pinned = snapshot.text[slice(*snapshot.pinned)]
    originals = dict(zip(annotated.runs, snapshot.runs, strict=True))
    edits = annotated.update(text) if text != snapshot.text else []
    if not is_mostly_kept(*snapshot.pinned, edits):
        start = only_place_of(pinned, text)
        annotated.pinned = Region() if start is None else Region(start, start + len(pinned))

    is_whole, followed = True, set(annotated.runs)
    for run, stored in originals.items():
        end = stored.start + len(passages[stored.placed].text)
        is_kept = run in followed and is_mostly_kept(stored.start, end, edits)
        if is_kept and run.placed is run.take.passage is passages[stored.placed] and not edits:
            continue
        fresh, start = run_from(stored, passages), run.start if run in followed else None
        size_left = len(run.placed.text) * is_kept
        if run.placed.text != fresh.placed.text and start is not None and text.startswith(fresh.placed.text, start):
            size_left = len(fresh.placed.text) - 1  # the comparison took some of the run for a change beside it
        found = find_take(fresh, text, start, size_left)
        if is_kept and not found:
            run.settle()
            continue
        if run in followed:
            annotated.runs.remove(run)
        if found:
            annotated.runs.append(fresh)
            annotated.marks.put(fresh.start, fresh.placed)
        is_whole &= found or end == stored.start
    annotated.runs = [run for run in annotated.runs if run.placed.text.strip()]
    return annotated, is_whole


def run_from(stored: StoredRun, passages: list[Passage]) -> Run:
    takes = [Take(passages[index], is_the_users) for index, is_the_users in stored.takes]
    run = Run(stored.start, takes[stored.shown], stored.is_one_token)
    run.takes, run.placed, run.rewrite = takes, passages[stored.placed], stored.rewrite and Rewrite(*stored.rewrite)
    return run


def is_mostly_kept(start: int, end: int, edits: list[Replacement]) -> bool:
    removed = sum(min(end, last) - max(start, first) for first, last, _ in edits if first < end and start < last)
    return start < end and removed <= (1 - MIN_SHARE_LEFT) * (end - start)


def only_place_of(part: str, text: str) -> int | None:
    start = text.find(part) if len(part) >= MIN_MOVED_CHARACTERS else -1
    return start if start >= 0 and text.find(part, start + 1) < 0 else None


def find_take(run: Run, text: str, start: int | None, size_left: int) -> bool:
    """Moves the run to where one of its takes stands whole: the file may have been saved with another, or reordered.

    `size_left` characters of the run are still at `start`, so only a longer take there is a better match.
    """
    takes = sorted(run.choices, key=lambda take: -len(take.text))
    here = ((take, start) for take in takes if len(take.text) > size_left and text.startswith(take.text, start or 0))
    elsewhere = ((take, only_place_of(take.text, text)) for take in takes if not size_left)
    for take, place in itertools.chain(here, elsewhere):
        if place is not None:
            run.start, run.take, run.shown, run.placed = place, take, take, take.passage
            return True
    return False


def merge(annotated: AnnotatedText, older: AnnotatedText) -> None:
    """Adds what only an older snapshot of the same text has, such as the runs of a second editor."""
    by_range = {(run.start, run.end): run for run in annotated.runs}
    for run in older.runs:
        if same := by_range.get((run.start, run.end)):
            known = {take.text for take in same.takes}
            same.takes += [take for take in run.takes if take.text not in known]
        elif len(run.choices) > 1 or not any(start < run.end and run.start < end for start, end in by_range):
            annotated.runs.insert(0, run)
    for strip in older.marks.strips:
        if not annotated.marks.has_any(strip.start, strip.end):
            annotated.marks.put(strip.start, strip.passage)
