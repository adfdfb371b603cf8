"""A notebook's text with its runs and marks, which move as it is edited. Offsets count characters, with LF endings."""

import bisect
from collections.abc import Iterable
from dataclasses import dataclass

from llm_ls.assist.notebook.diff import Replacement, find_edits
from llm_ls.assist.notebook.runs import Run, Take, text_of
from llm_ls.core.results import Span
from llm_ls.core.text import common_prefix_length


@dataclass(slots=True)
class Mark:
    """A span of the model's tokens, with their probabilities, at an offset in the text."""

    start: int
    span: Span

    @property
    def end(self) -> int:
        return self.start + len(self.span.text)


class Marks:
    """The marks of one text, in order and never overlapping."""

    def __init__(self) -> None:
        self._marks: list[Mark] = []

    def _touching(self, start: int, end: int) -> slice:
        first = bisect.bisect_right(self._marks, start, key=lambda mark: mark.end)
        return slice(first, bisect.bisect_left(self._marks, end, first, key=lambda mark: mark.start))

    def within(self, start: int, end: int) -> list[Mark]:
        """The marks that lie even partly in the range. For an empty range, the mark that it would cut in two."""
        return self._marks[self._touching(start, end)]

    def copy(self, start: int, end: int) -> "Marks":
        part = Marks()
        part._marks = [Mark(mark.start, mark.span) for mark in self.within(start, end)]
        return part

    def follow(self, edits: list[Replacement]) -> None:
        """Moves the marks with these replacements, which come last first, and drops those that they touch."""
        kept, shift, edits = [], 0, edits.copy()
        for mark in self._marks:
            while edits and edits[-1].end <= mark.start:
                shift += edits.pop().growth
            if not edits or edits[-1].start >= mark.end:
                mark.start += shift
                kept.append(mark)
        self._marks = kept

    def put(self, start: int, spans: Iterable[Span]) -> None:
        new, end = [], start
        for span in spans:
            if span.tokens:
                new.append(Mark(end, span))
            end += len(span.text)
        if end > start:
            self._marks[self._touching(start, end)] = new

    def spans(self, text: str, start: int, end: int) -> list[Span]:
        """A part of the text, with the marks that it wholly holds."""
        spans = []
        for mark in self.within(start, end):
            if start <= mark.start and mark.end <= end:
                spans += [Span(text[start : mark.start]), mark.span]
                start = mark.end
        return [span for span in (*spans, Span(text[start:end])) if span.text]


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

    start: int
    end: int
    spans: Take
    joins_undo: bool

    @property
    def text(self) -> str:
        return text_of(self.spans)


class AnnotatedText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.marks = Marks()
        self.runs: list[Run] = []  # the newest last
        self.pinned, self.unscored = Region(), Region()
        self._pending: tuple[Run, Take, Take] | None = None  # the take, and as much of it as there was
        self._last_written: Take | None = None

    def new_run(self, start: int, end: int, is_one_token: bool = False) -> Run:
        self._move_runs(Replacement(start, end, end - start))
        self.runs.append(run := Run(start, self.marks.spans(self.text, start, end), is_one_token))
        return run

    def run_at(self, start: int, end: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.start <= start and end <= run.end), None)

    def pending_edit(self) -> PendingEdit | None:
        """The next change for the editor to make, if any. A run's old text stays until its first new text arrives."""
        for run in self.runs:
            same = common_prefix_length(run.placed, run.take)
            if run.take != run.placed and not (run.is_writing and same == len(run.take)):
                self._pending = run, run.take, run.take.copy()
                start = run.start + len(text_of(run.placed[:same]))
                pending_edit = PendingEdit(start, run.end, run.take[same:], run.take is self._last_written)
                if pending_edit.text != self.text[start : run.end]:
                    return pending_edit
                self._place(run, run.take.copy())  # the editor would report no change
        return None

    def update(self, text: str) -> None:
        """Takes the document's new text. We recognise our own edits, and their undoing, by the text that they leave."""
        if text == self.text:
            return
        pending, self._pending, self._last_written = self._pending, None, None
        if pending and pending[0] in self.runs and self._new_text_of(pending[0], text) == text_of(pending[2]):
            self._place(pending[0], pending[2])
            self._last_written = pending[1]
        elif not any(self._has_gone_to_a_take(run, text) for run in reversed(self.runs)):
            for edit in (edits := find_edits(self.text, text, self._damage)):
                self._move_runs(edit)
            self._move_marks(edits)
        self.text = text

    def _new_text_of(self, run: Run, text: str) -> str | None:
        """What stands in the run's place in the new text, or None if the text has also changed elsewhere."""
        head, tail = self.text[: run.start], self.text[run.end :]
        is_only_change = len(text) >= len(head) + len(tail) and text.startswith(head) and text.endswith(tail)
        return text[len(head) : len(text) - len(tail)] if is_only_change else None

    def _has_gone_to_a_take(self, run: Run, text: str) -> bool:
        new = self._new_text_of(run, text)
        take = next((take for take in run.takes if new is not None and text_of(take) == new), None)
        if take is not None:
            placed = take.copy()
            run.settle()
            run.take, take[:] = take, placed
            self._place(run, placed)
        return take is not None

    def _place(self, run: Run, spans: Take) -> None:
        same = common_prefix_length(run.placed, spans)
        edit = Replacement(run.start + len(text_of(spans[:same])), run.end, len(text_of(spans[same:])))
        self._move_runs(edit, but=run)
        self._move_marks([edit])
        self.marks.put(edit.start, spans[same:])
        run.placed = spans

    def _move_runs(self, edit: Replacement, but: Run | None = None) -> None:
        self.runs = [left for run in self.runs for left in ([run] if run is but else run.follow(edit))]

    def _move_marks(self, edits: list[Replacement]) -> None:
        self.marks.follow(edits)
        for edit in edits:
            self.pinned.follow(edit)
            self.unscored.follow(edit)

    def _damage(self, edit: Replacement) -> int:
        cut_marks = sum(len(self.marks.within(edge, edge)) for edge in (edit.start, edit.end))
        return cut_marks + sum(run.start < edit.end and edit.start < run.end for run in self.runs)
