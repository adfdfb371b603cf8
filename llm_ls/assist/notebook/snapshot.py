"""A notebook as it is stored, and finding its runs again in a text that may have been edited meanwhile."""

from typing import Any

from msgspec import Struct

from llm_ls.assist.notebook.annotated import AnnotatedText, Region
from llm_ls.assist.notebook.diff import Replacement
from llm_ls.assist.notebook.marks import Marks, Passage, Strip
from llm_ls.assist.notebook.missing import TELLING_CHARACTERS, MissingRun
from llm_ls.assist.notebook.runs import MIN_SHARE_LEFT, Rewrite, Run, Take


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
    missing: list[tuple[StoredRun, str, float]] = []  # each with the fields of MissingRun
    file: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.missing or self.strips or self.options or self.pinned[0] < self.pinned[1])


def snapshot_of(annotated: AnnotatedText, options: dict[str, Any]) -> Snapshot:
    indexes: dict[Passage, int] = {}

    def index(passage: Passage) -> int:
        return indexes.setdefault(passage, len(indexes))

    def stored(run: Run) -> StoredRun:
        takes, shown = [(index(take.passage), take.is_the_users) for take in run.takes], run.takes.index(run.shown)
        return StoredRun(run.start, index(run.placed), takes, shown, run.is_one_token, run.rewrite)

    runs = [stored(run) for run in annotated.runs if run.has_models_text]
    missing = [(stored(each.run), each.lead, each.since) for each in annotated.missing if each.is_worth_keeping]
    strips = [(strip.start, index(strip.passage)) for strip in annotated.marks.strips]
    pinned = annotated.pinned.start, annotated.pinned.end
    return Snapshot(annotated.text, [*indexes], runs, strips, pinned, options.copy(), missing)


def restore(snapshot: Snapshot, text: str) -> AnnotatedText:
    """The snapshot's runs, marks and pin in this text."""
    annotated, passages = AnnotatedText(snapshot.text), snapshot.passages
    annotated.runs = [run_from(stored, passages) for stored in snapshot.runs]
    annotated.marks = Marks(Strip(start, passages[index]) for start, index in snapshot.strips)
    annotated.pinned = Region(*snapshot.pinned)
    originals = dict(zip(annotated.runs, snapshot.runs, strict=True))
    edits = annotated.update(text) if text != snapshot.text else []
    if not is_mostly_kept(*snapshot.pinned, edits):
        start = text.find(pinned := snapshot.text[slice(*snapshot.pinned)])
        annotated.pinned = (
            Region(start, start + len(pinned)) if start >= 0 and len(pinned) >= TELLING_CHARACTERS else Region()
        )

    annotated.missing = [
        MissingRun(run_from(stored, passages), lead, since) for stored, lead, since in snapshot.missing
    ]
    followed = set(annotated.runs)
    for run, stored in originals.items():
        old = passages[stored.placed].text
        is_kept = run in followed and is_mostly_kept(stored.start, stored.start + len(old), edits)
        if run in followed and (take := take_standing(run, text, old, is_kept)):
            del run.takes[len(stored.takes) :]  # comparing the texts took the other take for an edit
            run.take, run.shown, run.placed = take, take, take.passage
            annotated.marks.put(run.start, run.placed)
        elif is_kept:
            run.settle()
        else:
            annotated.runs = [each for each in annotated.runs if each is not run] if run in followed else annotated.runs
            annotated.missing.append(MissingRun.from_text(run_from(stored, passages), snapshot.text, stored.start))
    annotated.runs = [run for run in annotated.runs if run.placed.text.strip()]
    annotated.find_missing(0, len(text))
    return annotated


def run_from(stored: StoredRun, passages: list[Passage]) -> Run:
    takes = [Take(passages[index], is_the_users) for index, is_the_users in stored.takes]
    run = Run(stored.start, takes[stored.shown], stored.is_one_token)
    run.takes, run.placed, run.rewrite = takes, passages[stored.placed], stored.rewrite and Rewrite(*stored.rewrite)
    return run


def is_mostly_kept(start: int, end: int, edits: list[Replacement]) -> bool:
    removed = sum(min(end, last) - max(start, first) for first, last, _ in edits if first < end and start < last)
    return start < end and removed <= (1 - MIN_SHARE_LEFT) * (end - start)


def take_standing(run: Run, text: str, old: str, is_kept: bool) -> Take | None:
    """A take that stands whole at the run's start, if it matches better than what comparing the texts has left.

    The file may have been saved with another take, or before the editor had all of the last one.
    """
    shortest = 1 if not is_kept else len(old) + (run.placed.text == old)
    takes = (take for take in run.takes if len(take.text) >= shortest and text.startswith(take.text, run.start))
    return max(
        (take for take in takes if take.passage is not run.placed), key=lambda take: len(take.text), default=None
    )


def merge(annotated: AnnotatedText, older: AnnotatedText) -> None:
    """Adds what only an older snapshot of the same text has, such as the runs of a second editor."""
    by_range = {(run.start, run.end): run for run in annotated.runs}
    for run in older.runs:
        if same := by_range.get((run.start, run.end)):
            same.add_takes_of(run)
        elif run.has_other_takes or not any(start < run.end and run.start < end for start, end in by_range):
            annotated.runs.insert(0, run)
    for strip in older.marks.strips:
        if not annotated.marks.has_any(strip.start, strip.end):
            annotated.marks.put(strip.start, strip.passage)
    known = {take.text for each in annotated.missing for take in each.run.takes}
    annotated.missing += [each for each in older.missing if any(take.text not in known for take in each.run.takes)]
