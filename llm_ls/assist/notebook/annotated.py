"""A notebook's text with its runs and marks, which move as it is edited. Offsets count characters, with LF endings."""

from collections.abc import Iterable
from dataclasses import dataclass

from llm_ls.assist.document import LineChange, Point, with_lf
from llm_ls.assist.notebook.diff import FARTHEST_SLIDE, Replacement, find_edits
from llm_ls.assist.notebook.marks import Marks, Passage
from llm_ls.assist.notebook.missing import MAX_MISSING, MissingRun
from llm_ls.assist.notebook.runs import Run, Take
from llm_ls.core.text import common_prefix_length

# No key adds this much, so typing never looks for missing runs.
MIN_RETURNING_CHARACTERS = 4


class LineFinder:
    """Converts between lines and offsets. It walks from the line last asked about, which is nearly always close."""

    def __init__(self) -> None:
        self._line = self._start = 0

    def offset_of(self, text: str, point: Point) -> int:
        while self._line > point.line:
            self._line, self._start = self._line - 1, text.rfind("\n", 0, self._start - 1) + 1
        while self._line < point.line:
            if (end := text.find("\n", self._start)) < 0:
                return len(text)
            self._line, self._start = self._line + 1, end + 1
        return self._start + point.column

    def point_of(self, text: str, offset: int) -> Point:
        line = self._line + text.count("\n", self._start, offset) - text.count("\n", offset, self._start)
        self._line, self._start = line, text.rfind("\n", 0, offset) + 1
        return Point(line, offset - self._start)


@dataclass
class Region:
    start: int = 0
    end: int = 0

    def follow(self, edit: Replacement) -> None:
        self.start = self.start + edit.growth if edit.end <= self.start else min(self.start, edit.start)
        self.end = self.end if edit.start >= self.end else max(self.end, edit.end) + edit.growth
        self.end = max(self.start, self.end)


@dataclass(frozen=True)
class PendingEdit:
    """The change that the editor must make for the document to show a run's current take."""

    run: Run
    take: Take
    passage: Passage  # as much of the take as there was
    start: int
    end: int
    joins_undo: bool

    @property
    def text(self) -> str:
        return self.passage.text[self.start - self.run.start :]


class AnnotatedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.marks = Marks()
        self.runs: list[Run] = []  # the newest last. One may lie inside another that has several takes.
        self.missing: list[MissingRun] = []
        self.pinned, self.unscored = Region(), Region()
        self.undo_step: object = None  # edits with the same one are one undo step. None gives each take its own.
        self._lines = LineFinder()
        self._old_text = text  # before the change that is being followed
        self._pending: PendingEdit | None = None
        self._last_step: object = None

    def offset_of(self, point: Point) -> int:
        return self._lines.offset_of(self.text, point)

    def point_of(self, offset: int) -> Point:
        return self._lines.point_of(self.text, offset)

    def run_for(self, start: int, end: int, is_one_token: bool = False) -> Run:
        """The run that is to write over this range. If one has exactly that range, its takes are kept."""
        same = (run for run in self.runs if start < end and (run.start, run.end) == (start, end))
        if run := next(same, None):
            self.runs.remove(run)
        run = run or Run(start, Take(self.marks.passage(self.text, start, end), is_the_users=True))
        run.is_one_token, run.rewrite = is_one_token, None
        self.runs.append(run)
        return run

    def run_at(self, start: int, end: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.start <= start and end <= run.end), None)

    def pending_edit(self) -> PendingEdit | None:
        """The next change for the editor to make, if any. A run's old text stays until its first new text arrives."""
        for run in [run for run in self.runs if run.take.passage is not run.placed]:
            take, old = run.take, run.placed.text
            if run.is_writing and take is not run.shown and old.startswith(take.text):
                continue
            if take.text != old:
                start, joins = run.start + common_prefix_length(old, take.text), self._step_of(take) is self._last_step
                self._pending = PendingEdit(run, take, take.passage, start, run.end, joins)
                return self._pending
            self.place(run, take, take.passage)  # the editor would report no change
        return None

    def follow(self, changes: Iterable[LineChange]) -> bool:
        """Takes the document's changes. Returns whether they were the pending edit."""
        text, head, tail = self.text, len(self.text), len(self.text)
        for line, old, new in changes:
            start = self._lines.offset_of(text, Point(line, 0))
            end = start + len(with_lf("".join(old)))
            head, tail = min(head, start), min(tail, len(text) - end)
            text = "".join((text[:start], with_lf("".join(new)), text[end:]))
        return self._change(text, head, tail)

    def update(self, text: str) -> list[Replacement]:
        """Takes a whole new text that something else has written. Returns the edits that lead to it, last first."""
        edits = find_edits(self.text, text, self._damage)
        self._old_text, self.text, self._lines = self.text, text, LineFinder()
        self._follow_edits(edits, text)
        return edits

    def place(self, run: Run, take: Take, passage: Passage) -> None:
        """Records that the document now holds this much of a take."""
        if passage.text != run.placed.text:
            same = common_prefix_length(run.placed.text, passage.text)
            self._move(Replacement(run.start + same, run.end, len(passage.text) - same), passage.text[same:], but=run)
        self.marks.put(run.start, passage)
        run.takes += [take] * (take not in run.takes)  # it may have been dropped while the editor made the edit
        run.shown, run.placed = take, passage

    def add(self, run: Run) -> None:
        """Adds a run that has been found again. If another stands at the same place, that gets its takes."""
        if same := next((each for each in self.runs if each.start == run.start and each.end == run.end), None):
            same.add_takes_of(run)
        else:
            self.runs.append(run)
            if run.placed.has_tokens:
                self.marks.put(run.start, run.placed)

    def find_missing(self, start: int, end: int) -> None:
        missing, self.missing = self.missing[-MAX_MISSING:], []
        for each in missing:
            if each.find(self.text, start, end):
                self.add(each.run)
            elif each.is_worth_keeping:
                self.missing.append(each)

    def _step_of(self, take: Take) -> object:
        return self.undo_step or take

    def _change(self, text: str, head: int, tail: int) -> bool:
        """`head` and `tail` characters are unchanged. Our edits, and their undoing, are known by what they leave."""
        old, growth = self.text, len(text) - len(self.text)
        head, old_end = max(0, min(head, len(old) - tail) - FARTHEST_SLIDE), len(old) - max(0, tail - FARTHEST_SLIDE)
        if old[head:old_end] == text[head : old_end + growth]:
            return False

        def now_holds(run: Run, wanted: str) -> bool:
            return (
                len(wanted) == len(run.placed.text) + growth
                and head <= run.end
                and run.start <= old_end
                and text.startswith(wanted, run.start)
                and text.startswith(old[head : run.start], head)
                and text.endswith(old[run.end : old_end], 0, old_end + growth)
            )

        pending, self._pending, self._last_step = self._pending, None, None
        self._old_text, self.text = old, text
        if pending and pending.run in self.runs and now_holds(pending.run, pending.passage.text):
            self.place(pending.run, pending.take, pending.passage)
            self._last_step = self._step_of(pending.take)
            if not pending.run.is_writing:
                self.find_missing(pending.run.start, pending.run.end)
            return True
        near = [run for run in self.runs if run.start <= old_end and head - len(run.placed.text) <= run.start]
        for run, take in ((each, take) for each in reversed(near) for take in each.takes if now_holds(each, take.text)):
            passage = take.passage
            run.settle()
            run.go_to(take)
            take.passage = passage
            self.place(run, take, passage)
            self.find_missing(run.start, run.end)
            return False
        window = old[head:old_end], text[head : old_end + growth]
        edits = find_edits(*window, lambda edit: self._damage(edit.moved(head)))
        self._follow_edits([edit.moved(head) for edit in edits], text)
        if any(edit.size >= MIN_RETURNING_CHARACTERS for edit in edits):
            self.find_missing(head + edits[-1].start, head + edits[0].end + growth)
        return False

    def _follow_edits(self, edits: list[Replacement], text: str) -> None:
        shift = sum(edit.growth for edit in edits)
        for edit in edits:
            shift -= edit.growth
            self._move(edit, text[edit.start + shift : edit.start + shift + edit.size])

    def _move(self, edit: Replacement, new_text: str, but: Run | None = None) -> None:
        start, end, growth, touched = edit.start, edit.end, edit.growth, []
        for run in self.runs:
            if run.start > end:
                run.start += growth
            elif run.start + len(run.placed.text) >= start and run is not but:
                touched.append(run)
        for run in touched:
            if run.is_removed_by(edit):
                run.settle()
                self.runs.remove(run)
                self.missing.append(MissingRun.from_text(run, self._old_text, run.start))
            elif (left := run.follow(edit, new_text)) != [run]:
                index = self.runs.index(run)
                self.runs[index : index + 1] = left
        self.marks.follow(edit)
        self.pinned.follow(edit)
        self.unscored.follow(edit)

    def _damage(self, edit: Replacement) -> int:
        return sum(len(self.marks.within(edge, edge)) for edge in (edit.start, edit.end)) + self.marks.has_any(
            edit.start, edit.end
        )
