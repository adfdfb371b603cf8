"""A document's runs and marks, moved with its edits. Offsets count the characters of its text with LF endings."""

from dataclasses import dataclass

from llm_ls.assist.notebook.edits import Edit, find_edits
from llm_ls.assist.notebook.marks import Marks
from llm_ls.assist.notebook.runs import Run, Take, text_of
from llm_ls.core.sequences import common_start


@dataclass
class Stretch:
    start: int = 0
    end: int = 0

    def follow(self, edit: Edit) -> None:
        self.start = self.start + edit.growth if edit.end <= self.start else min(self.start, edit.start)
        self.end = self.end if edit.start >= self.end else max(self.end, edit.end) + edit.growth
        self.end = max(self.start, self.end)


@dataclass(frozen=True)
class Offer:
    """An edit for the editor to make."""

    start: int
    end: int
    spans: Take
    joins_undo: bool

    @property
    def text(self) -> str:
        return text_of(self.spans)


class Page:
    def __init__(self, text: str) -> None:
        self.text = text
        self.marks = Marks()
        self.runs: list[Run] = []  # the newest last
        self.pinned, self.unscored = Stretch(), Stretch()
        self._offered: tuple[Run, Take, Take] | None = None  # the take, and as much of it as there was
        self._last_written: Take | None = None

    def new_run(self, start: int, end: int, is_one_token: bool = False) -> Run:
        self._move_runs(Edit(start, end, end - start))
        self.runs.append(run := Run(start, self.marks.spans(self.text, start, end), is_one_token))
        return run

    def run_at(self, start: int, end: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.start <= start and end <= run.end), None)

    def offer(self) -> Offer | None:
        """Until the first new text arrives, the old text stays."""
        for run in self.runs:
            same = common_start(run.placed, run.take)
            if run.take != run.placed and not (run.is_writing and same == len(run.take)):
                self._offered = run, run.take, run.take.copy()
                start = run.start + len(text_of(run.placed[:same]))
                offer = Offer(start, run.end, run.take[same:], run.take is self._last_written)
                if offer.text != self.text[start : run.end]:
                    return offer
                self._place(run, run.take.copy())  # the editor would report no change
        return None

    def update(self, text: str) -> None:
        """Takes the document's new text. Our own edits, and their undoing, are known by the text that they leave."""
        if text == self.text:
            return
        offered, self._offered, self._last_written = self._offered, None, None
        if offered and offered[0] in self.runs and self._new_text_of(offered[0], text) == text_of(offered[2]):
            self._place(offered[0], offered[2])
            self._last_written = offered[1]
        elif not any(self._has_gone_to_a_take(run, text) for run in reversed(self.runs)):
            for edit in (edits := find_edits(self.text, text, self._damage)):
                self._move_runs(edit)
            self._move_marks(edits)
        self.text = text

    def _new_text_of(self, run: Run, text: str) -> str | None:
        """None if the text has changed anywhere else."""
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
        same = common_start(run.placed, spans)
        edit = Edit(run.start + len(text_of(spans[:same])), run.end, len(text_of(spans[same:])))
        self._move_runs(edit, but=run)
        self._move_marks([edit])
        self.marks.put(edit.start, spans[same:])
        run.placed = spans

    def _move_runs(self, edit: Edit, but: Run | None = None) -> None:
        self.runs = [left for run in self.runs for left in ([run] if run is but else run.follow(edit))]

    def _move_marks(self, edits: list[Edit]) -> None:
        self.marks.follow(edits)
        for edit in edits:
            self.pinned.follow(edit)
            self.unscored.follow(edit)

    def _damage(self, edit: Edit) -> int:
        cut_marks = sum(len(self.marks.within(edge, edge)) for edge in (edit.start, edit.end))
        return cut_marks + sum(run.start < edit.end and edit.start < run.end for run in self.runs)
