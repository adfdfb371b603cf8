"""A notebook as it is stored, and finding its runs again in a text that may have been edited meanwhile."""

from typing import Any

from msgspec import Struct

from llm_ls.credentials.masks import find_credentials, find_with_copies
from llm_ls.notebook.annotated import AnnotatedText, Region
from llm_ls.notebook.diff import Replacement
from llm_ls.notebook.marks import Marks, Passage, Strip
from llm_ls.notebook.missing import TELLING_CHARACTERS, MissingRun, worth_keeping
from llm_ls.notebook.runs import MIN_SHARE_LEFT, Rewrite, Run, Take

SAMPLES = 32  # places at which two texts are compared, to see whether they are versions of one
MIN_SAMPLE_CHARACTERS = 8
BLANK = "*"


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
    own = (each for each in worth_keeping(annotated.missing) if not each.is_borrowed)
    missing = [(stored(each.run), each.lead, each.since) for each in own]
    strips = [(strip.start, index(strip.passage)) for strip in annotated.marks.strips]
    pinned = annotated.pinned.start, annotated.pinned.end
    return Snapshot(annotated.text, [*indexes], runs, strips, pinned, options.copy(), missing)


def annotated_from(snapshot: Snapshot) -> AnnotatedText:
    annotated, passages = AnnotatedText(snapshot.text), snapshot.passages
    annotated.runs = [run_from(stored, passages) for stored in snapshot.runs]
    annotated.marks = Marks(Strip(start, passages[index]) for start, index in snapshot.strips)
    annotated.pinned = Region(*snapshot.pinned)
    annotated.missing = [
        MissingRun(run_from(stored, passages), lead, since) for stored, lead, since in snapshot.missing
    ]
    return annotated


def restore(snapshot: Snapshot, text: str) -> AnnotatedText:
    """The snapshot's runs, marks and pin in this text."""
    annotated = annotated_from(snapshot)
    edits = annotated.swap_takes(text) if text != snapshot.text else []
    pinned = annotated.text[annotated.pinned.start : annotated.pinned.end]
    is_pin_kept = is_mostly_kept(annotated.pinned.start, annotated.pinned.end, edits)
    is_same_text = is_mostly_kept(0, len(annotated.text), edits)
    for run in annotated.runs.copy():
        # What stands in the place of a rewrite may be the user's own version of it, however little they kept.
        keeps_its_place = run.has_original and is_same_text
        if not (keeps_its_place or is_mostly_kept(run.start, run.end, edits)):
            annotated.give_up(run)
    annotated.follow_edits(edits, text)
    if not is_pin_kept:
        start = text.find(pinned) if len(pinned) >= TELLING_CHARACTERS else -1
        annotated.pinned = Region(start, start + len(pinned)) if start >= 0 else Region()
    for run in annotated.runs:
        run.settle()
        run.end_editing()
    annotated.runs = [run for run in annotated.runs if run.placed.text.strip() or run.has_original]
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
    runs = [*annotated.runs, *(each.run for each in annotated.missing)]
    known = {take.text for run in runs for take in run.takes}
    annotated.missing += [each for each in older.missing if any(take.text not in known for take in each.run.takes)]


def belongs_to(snapshot: Snapshot, text: str) -> bool:
    """Whether this text is the snapshot's, perhaps edited, and not another that has taken its file's name."""
    old = snapshot.text.rstrip()
    size = min(TELLING_CHARACTERS, max(MIN_SAMPLE_CHARACTERS, len(old) // 4))

    def is_found(offset: int) -> bool:
        if old[offset : offset + size] in text:
            return True
        around = (run for run in snapshot.runs if 0 <= offset - run.start < len(snapshot.passages[run.placed].text))
        takes = (snapshot.passages[index].text for run in around for index, _ in run.takes)
        return any(take.strip() and take in text for take in takes)

    offsets = range(0, max(1, len(old) - size), max(1, len(old) // SAMPLES))
    return 2 * sum(map(is_found, offsets)) >= len(offsets)


def without_credentials(snapshot: Snapshot) -> Snapshot:
    """The snapshot with the credentials in its copy of the text blanked out.

    Takes stay whole, since one may be the only copy of the user's words.
    """
    annotated = annotated_from(snapshot)
    characters = [*snapshot.text] if (credentials := find_with_copies(snapshot.text)) else []
    for start, end in credentials:
        if not any(run.start < end and start < run.end for run in annotated.runs):
            characters[start:end] = BLANK * (end - start)
            annotated.marks.follow(Replacement(start, end, end - start))
    annotated.text = "".join(characters) or snapshot.text
    annotated.missing = [
        each
        for each in annotated.missing
        if each.run.hides_original or not any(find_credentials(take.text) for take in each.run.takes)
    ]
    return snapshot_of(annotated, snapshot.options)
