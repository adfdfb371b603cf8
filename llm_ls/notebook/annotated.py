"""A notebook's text with its runs and marks, which move as it is edited. Offsets count characters, with LF endings."""

from collections.abc import Iterable
from dataclasses import dataclass

from llm_ls.core.text import common_prefix_length, leading_space
from llm_ls.notebook.diff import FARTHEST_SLIDE, Replacement, find_edits
from llm_ls.notebook.lines import LineFinder
from llm_ls.notebook.marks import Marks, Passage
from llm_ls.notebook.missing import TELLING_CHARACTERS, MissingRun, worth_keeping
from llm_ls.notebook.runs import Run, Take
from llm_ls.notebook.swaps import likelier_takes
from llm_ls.project.document import LineChange, Point, with_lf

# No key adds this much, so typing never looks for missing runs.
MIN_RETURNING_CHARACTERS = 4
# Cutting a run's range wrongly is worse than dropping any number of marks.
MISFIT_DAMAGE = 10
# Each swap costs one more comparison of the texts.
MAX_SWAPS = 16


@dataclass
class Region:
    start: int = 0
    end: int = 0

    def follow(self, edit: Replacement) -> None:
        self.start = edit.new_offset(self.start)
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

    @property
    def is_about_to_replace(self) -> bool:
        """Whether the editor's next edit is to a run that has words of the user's among its takes."""
        return any(run.take is not run.shown and run.has_users_text for run in self.runs)

    def offset_of(self, point: Point) -> int:
        return self._lines.offset_of(self.text, point)

    def point_of(self, offset: int) -> Point:
        return self._lines.point_of(self.text, offset)

    def run_for(self, start: int, end: int, is_one_token: bool = False) -> Run:
        """The run that is to write over this range. If one has exactly that range, its takes are kept."""
        same = (run for run in self.runs if start < end and (run.start, run.end) == (start, end))
        if run := next(same, None):
            self.runs.remove(run)
            run.renew_original()
        run = run or Run(start, Take(self.marks.passage(self.text, start, end), is_the_users=True))
        run.is_one_token, run.rewrite = is_one_token, None
        run.settle()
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

    def swap_takes(self, text: str, head: int = 0, tail: int = 0) -> list[Replacement]:
        """Puts in the takes that a new text holds in place of the present ones. Returns the edits that are left."""

        edits = self._edits_to(text, head, tail)
        for _ in range(MAX_SWAPS):
            swap = next(likelier_takes(self.runs, self.text, text, edits), None)
            if not swap:
                break
            run, take = swap
            head = min(head, run.start)
            tail = min(tail, len(self.text) - run.end)
            self._old_text = self.text
            self.text = self.text[: run.start] + take.text + self.text[run.end :]
            self._lines.forget_from(run.start)
            self._place_whole(run, take)
            self.find_missing(run.start, run.end)
            edits = self._edits_to(text, head, tail)
        return edits

    def follow_edits(self, edits: list[Replacement], text: str) -> None:
        """Follows the edits, last first, that lead to this text."""
        moved = self._lift_moved(edits, text)
        self._old_text, self.text = self.text, text
        self._lines.forget_from(edits[-1].start if edits else len(text))
        shift = sum(edit.growth for edit in edits)
        cut: list[Run] = []
        for edit in edits:
            shift -= edit.growth
            cut += self._move(edit, text[edit.start + shift : edit.start + shift + edit.size])
        for run in dict.fromkeys(cut):
            run.drop_twin()
        for run in moved:
            run.start = text.index(run.placed.text)
            self.add(run)

    def give_up(self, run: Run) -> None:
        """Counts a run as missing."""
        run.settle()
        self.runs.remove(run)
        self.missing.append(MissingRun.from_text(run, self.text, run.start))

    def place(self, run: Run, take: Take, passage: Passage) -> None:
        """Records that the document now holds this much of a take."""
        if passage.text != run.placed.text:
            same = common_prefix_length(run.placed.text, passage.text)
            edit = Replacement(run.start + same, run.end, len(passage.text) - same)
            for other in self._move(edit, passage.text[same:], but=run):
                self._make_whole(other, edit)
        self.marks.put(run.start, passage)
        if take not in run.takes:  # it was dropped while the editor made the edit
            run.takes.append(take)
        run.shown, run.placed = take, passage

    def add(self, run: Run) -> None:
        """Adds a run that has been found again. If another stands at the same place, that gets its takes."""
        same = next((each for each in self.runs if each.start == run.start and each.end == run.end), None)
        if same and (same.has_original or not run.has_original):
            same.add_takes_of(run)
            return
        if same:
            self.runs.remove(same)
            run.add_takes_of(same)
        self.runs.append(run)
        if run.placed.has_tokens:
            self.marks.put(run.start, run.placed)

    def find_missing(self, start: int, end: int) -> None:
        missing, self.missing = worth_keeping(self.missing), []
        for each in missing:
            if each.find(self.text, start, end):
                self.add(each.run)
            else:
                self.missing.append(each)
        # A run that was cut out keeps its place, in case the user types there, until its text is pasted elsewhere.
        for run in [run for run in self.runs if run.has_original and not run.placed.text]:
            if MissingRun(run, "", 0).find(self.text, start, end):
                self.runs.remove(run)
                self.add(run)

    def bring_back(self, missing: MissingRun) -> None:
        """Has the editor write a missing run's original on lines of its own, where the run is then found again."""
        start = self.text.rfind("\n", 0, min(missing.run.start, len(self.text))) + 1
        indent = leading_space(missing.lead.rpartition("\n")[2])
        carrier = Run(start, Take(Passage()))
        carrier.go_to(Take(Passage(f"{indent}{missing.run.takes[0].text}\n"), is_the_users=True))
        self.runs.append(carrier)
        lead = (self.text[:start] + indent)[-TELLING_CHARACTERS:]
        self.missing[self.missing.index(missing)] = missing._replace(lead=lead)

    def _lift_moved(self, edits: list[Replacement], text: str) -> list[Run]:
        """Takes out the runs that the edits seem to cut into, but that stand whole in the new text.

        Two functions that have changed places look like a few edits to each.
        """

        def has_moved(run: Run) -> bool:
            own = run.placed.text
            is_cut = any(edit.start < run.end and run.start < edit.end for edit in edits)
            return is_cut and len(own) >= MIN_RETURNING_CHARACTERS and text.count(own) == self.text.count(own) == 1

        moved = [run for run in self.runs if run.has_original and has_moved(run)]
        for run in moved:
            run.settle()
            run.end_editing()
            self.runs.remove(run)
        return moved

    def _step_of(self, take: Take) -> object:
        return self.undo_step or take

    def _place_whole(self, run: Run, take: Take) -> None:
        passage = take.passage
        run.settle()
        run.go_to(take)
        take.passage = passage
        self.place(run, take, passage)

    def _make_whole(self, run: Run, edit: Replacement) -> None:
        """Two runs may overlap. When one goes back to its original, the other gets back the part that it had lost."""
        if run.shown is not run.last_edited:
            return
        for take in sorted(run.takes, key=lambda take: -len(take.text)):
            start = run.start if run.start < edit.start else run.end - len(take.text)
            if len(take.text) > len(run.placed.text) and start >= 0 and self.text.startswith(take.text, start):
                run.start = start
                run.show(take)
                return
        run.drop_twin()

    def _change(self, text: str, head: int, tail: int) -> bool:
        """`head` and `tail` characters are unchanged. Our edits, and their undoing, are known by what they leave."""
        old, growth = self.text, len(text) - len(self.text)
        head = max(0, min(head, len(old) - tail) - FARTHEST_SLIDE)
        tail = max(0, tail - FARTHEST_SLIDE)
        old_end = len(old) - tail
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
        if pending and pending.run in self.runs and now_holds(pending.run, pending.passage.text):
            self._old_text, self.text = old, text
            self.place(pending.run, pending.take, pending.passage)
            self._last_step = self._step_of(pending.take)
            if not pending.run.is_writing:
                self.find_missing(pending.run.start, pending.run.end)
            return True
        near = [run for run in self.runs if run.start <= old_end and head - len(run.placed.text) <= run.start]
        for run, take in ((each, take) for each in reversed(near) for take in each.takes if now_holds(each, take.text)):
            # An emptied run may be typed in again, which needs the removal to be followed as an edit.
            if take.text or not run.has_original:
                self._old_text, self.text = old, text
                self._place_whole(run, take)
                self.find_missing(run.start, run.end)
                return False
        edits = self.swap_takes(text, head, tail)
        self.follow_edits(edits, text)
        if any(edit.size >= MIN_RETURNING_CHARACTERS for edit in edits):
            self.find_missing(edits[-1].start, edits[0].end + sum(edit.growth for edit in edits))
        return False

    def _edits_to(self, text: str, head: int, tail: int) -> list[Replacement]:
        old_end = len(self.text) - tail
        near = [run for run in self.runs if run.start <= old_end and head <= run.end]
        near = [run for run in near if run.has_other_takes or run.has_original]

        def damage(relative: Replacement) -> int:
            edit = relative.moved(head)
            marks_cut = sum(len(self.marks.within(edge, edge)) for edge in (edit.start, edit.end))
            misfit = sum(run.misfit(edit) for run in near)
            return MISFIT_DAMAGE * misfit + marks_cut + self.marks.has_any(edit.start, edit.end)

        edits = find_edits(self.text[head:old_end], text[head : len(text) - tail], damage)
        return [edit.moved(head) for edit in edits]

    def _move(self, edit: Replacement, new_text: str, but: Run | None = None) -> list[Run]:
        """Moves everything with an edit, which `but` made if it is given. Returns the runs that it has cut into."""
        touched, cut = [], []
        for each in self.missing:
            each.run.start = edit.new_offset(each.run.start)
        for run in self.runs:
            if run.start > edit.end:
                run.start += edit.growth
            elif run.start + len(run.placed.text) >= edit.start and run is not but:
                touched.append(run)
        for run in touched:
            if run.is_removed_by(edit):
                run.settle()
                self.runs.remove(run)
                self.missing.append(MissingRun.from_text(run, self._old_text, run.start))
                run.start = min(run.start, edit.start)
            elif (left := run.follow(edit, new_text, is_by_hand=not but)) != [run]:
                index = self.runs.index(run)
                self.runs[index : index + 1] = left
            else:
                cut.append(run)
        self.marks.follow(edit)
        self.pinned.follow(edit)
        self.unscored.follow(edit)
        return cut
