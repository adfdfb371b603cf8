"""Follows what the user does with each offer: takes it, turns it down, or goes on typing."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from llm_ls.next_edit.evidence import MARK_OR_WORD
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.refusals import Refusals
from llm_ls.next_edit.rules import FollowUp
from llm_ls.project.document import Document, LineChange
from llm_ls.project.history import Edit

MAX_SPENT = 64
# After passing over an offer, the user is shown only clear ones for so many edits.
WARY_EDITS = 4


@dataclass(frozen=True)
class Offer:
    edit: Edit
    kind: str
    is_sure: bool = False  # the code stays broken without it
    repair: str = ""  # its summary, if it repairs what the user wrote and is no part of a series
    guesses: Mapping[str, str] = field(default_factory=dict)  # the values that it passes, by parameter
    teaches: bool = False  # once it is taken, more follows from it, as if the user had typed it
    is_open: bool = True  # otherwise its document was read from the disk


@dataclass
class Progress:
    """How far a change has come. It outlasts a series if the user's next edit goes on with that change."""

    done: list[Edit] = field(default_factory=list)  # their lines follow later edits
    values: dict[str, str] = field(default_factory=dict)  # the guesses that were taken

    def lines_in(self, document: Document) -> frozenset[int]:
        own = (edit for edit in self.done if is_same_file(edit.document, document))
        return frozenset(line for edit in own for line in range(edit.line, max(edit.line + 1, edit.end)))


@dataclass
class Series:
    """One edit by the user, and the offers that follow from it."""

    document: Document
    learn: Callable[[], Lesson]
    own: Edit
    earlier_progress: Progress
    taken: int = 0
    finished: dict[Path, object] = field(default_factory=dict)  # the versions of other files with nothing to offer

    @functools.cached_property
    def lesson(self) -> Lesson:
        """This parses, so ask for it first in a thread."""
        return self.learn()

    @functools.cached_property
    def progress(self) -> Progress:
        earlier = self.earlier_progress if self.lesson.is_follow_up else Progress()
        return Progress([*earlier.done, self.own], dict(earlier.values))

    @property
    def is_learnt(self) -> bool:
        return "progress" in vars(self)


class Offers:
    """All that is known about offers, between one request and the next."""

    def __init__(self, learner: Callable[[Edit, FollowUp | None], Callable[[], Lesson] | None]) -> None:
        self._learner = learner
        self.series: Series | None = None
        self.standing: Offer | None = None  # the last offer, until the user takes it or turns it down
        self.refusals = Refusals()
        self._seen: tuple[Edit, LineChange] | None = None  # the latest edit, as it was at the last request
        self._unfinished: Series | None = None  # the last one that a later edit may go on with
        # The offers that were made, taken or not. None of them is made again. Their lines follow later edits.
        self._spent: WeakKeyDictionary[Document, list[LineChange]] = WeakKeyDictionary()
        self._spent_repairs: WeakKeyDictionary[Document, set[str]] = WeakKeyDictionary()
        self._wary_edits: WeakKeyDictionary[Document, int] = WeakKeyDictionary()

    def is_wary(self, document: Document) -> bool:
        """Whether the user has lately passed over an offer here. The next doubtful one is then rarely right either."""
        return self._wary_edits.get(document, 0) > 0

    def catch_up(self, latest: Edit | None) -> None:
        """Works out what the user has done since the last request."""
        previous, self._seen = self._seen, (latest, latest.change) if latest else None
        if self._seen == previous:
            return
        offer, self.standing = self.standing, None
        if offer and latest and was_taken(offer.edit, latest):
            self._note_taken(offer, latest)
            if not offer.teaches:
                return
        elif previous and previous[0] is latest:  # the user is still typing
            if offer:
                self._withdraw(offer.edit)
        else:
            self._note_new_edit(offer, latest)
        self._begin_series(latest)

    def make(self, offer: Offer) -> None:
        self.standing = offer
        if not offer.repair:  # one that is only passed over is still needed
            self._withdraw(offer.edit)
            spent = self._spent[offer.edit.document]
            self._spent[offer.edit.document] = [*spent, as_change(offer.edit)][-MAX_SPENT:]

    def dismiss(self) -> None:
        offer, self.standing = self.standing, None
        if offer:
            self.refusals.note_dismissed(offer.kind)
        if offer and offer.repair:
            self._spent_repairs.setdefault(offer.edit.document, set()).add(offer.repair)
        else:
            self._end_series()

    def is_spent(self, offer: Offer) -> bool:
        edit = offer.edit
        if offer.repair:
            return offer.repair in self._spent_repairs.get(edit.document, ())
        standing = self.standing.edit if self.standing else None
        if standing and is_same_file(standing.document, edit.document) and as_change(standing) == as_change(edit):
            return False
        return as_change(edit) in self._spent.get(edit.document, ())

    def adopt(self, opened: Document) -> None:
        """The standing offer may lie in this file, which had been read from the disk."""
        offer = self.standing
        if offer and not offer.is_open and is_same_file(offer.edit.document, opened):
            self._spent[opened] = self._spent.pop(offer.edit.document, [])
            self.standing = replace(offer, edit=replace(offer.edit, document=opened), is_open=True)

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        """Moves the offers that lie below these changes."""
        for change in map(LineChange.trimmed, changes):
            if document in self._spent:
                self._spent[document] = [moved(offer, change) for offer in self._spent[document]]
            for edit in self._followed():
                if edit.document is document:
                    edit.line = moved(as_change(edit), change).line

    def _followed(self) -> Iterable[Edit]:
        all_series = [each for each in (self.series, self._unfinished) if each]
        edits = [edit for each in all_series for edit in (each.progress.done if each.is_learnt else [each.own])]
        return {*edits, *([self.standing.edit] if self.standing else [])}

    def _note_taken(self, offer: Offer, latest: Edit) -> None:
        latest.is_finished = True  # what the user types there next is an edit of their own
        self.refusals.note_taken(offer.kind)
        self._wary_edits.pop(offer.edit.document, None)
        if offer.repair:  # if it is undone, it must not come back
            self._spent_repairs.setdefault(offer.edit.document, set()).add(offer.repair)
        elif self.series:
            self.series.taken += 1
            self.series.progress.done.append(offer.edit)
            self.series.progress.values.update(offer.guesses)
            if offer.edit.document is self.series.document:  # it may have been the definition, which others depend on
                self.series.finished.clear()

    def _note_new_edit(self, passed_over: Offer | None, latest: Edit | None) -> None:
        self.refusals.note_edit()
        if passed_over and not passed_over.repair:
            self._wary_edits[passed_over.edit.document] = WARY_EDITS
            if not passed_over.is_sure:
                self.refusals.note_passed_over(passed_over.kind)
        elif latest and self.is_wary(latest.document):
            self._wary_edits[latest.document] -= 1

    def _begin_series(self, edit: Edit | None) -> None:
        self._end_series()
        earlier = self._unfinished
        if edit and (learn := self._learner(edit, earlier.lesson.follow_up if earlier else None)):
            own = replace(edit, **edit.change._asdict())
            self.series = Series(edit.document, learn, own, earlier.progress if earlier else Progress())

    def _end_series(self) -> None:
        series, self.series = self.series, None
        if series and series.is_learnt and not series.lesson.is_half_typed:
            self._unfinished = series if series.lesson.follow_up else None

    def _withdraw(self, edit: Edit) -> None:
        spent = self._spent.get(edit.document, [])
        self._spent[edit.document] = [each for each in spent if each != as_change(edit)]


def is_same_file(one: Document, other: Document) -> bool:
    """The cells of a notebook share a file, and are still not the same."""
    return one is other or (one.file is not None and one.file == other.file and not (one.cells or other.cells))


def as_change(edit: Edit) -> LineChange:
    return LineChange(edit.line, edit.old, edit.new)


def moved(offer: LineChange, change: LineChange) -> LineChange:
    is_own = (offer.line, offer.new) == (change.line, change.new)
    if is_own or offer.line < change.line + len(change.old):
        return offer
    return offer._replace(line=offer.line + len(change.new) - len(change.old))


def was_taken(offer: Edit, latest: Edit) -> bool:
    reach = max(len(offer.old), len(latest.new))
    is_there = latest.document is offer.document and abs(latest.line - offer.line) <= reach
    # The editor may have read a file's other bytes, or its line endings, in another way than we did.
    lines = offer.document.lines(offer.line, offer.end)
    return is_there and list(map(plain, lines)) == list(map(plain, offer.new)) and is_within(offer, latest)


def plain(line: str) -> bytes:
    return line.rstrip("\r\n").encode("ascii", errors="ignore")


def undoes(edit: Edit, earlier: Edit) -> bool:
    is_reverse = (edit.old, edit.new) == (earlier.change.new, earlier.change.old)
    changes_words = any(difference(edit))
    return is_within(Edit(edit.document, edit.line, edit.new, edit.old), earlier) if changes_words else is_reverse


def is_within(part: Edit, whole: Edit) -> bool:
    """Whether one edit removes and adds nothing that the other does not."""
    return all(ours <= theirs for ours, theirs in zip(difference(part), difference(whole), strict=True))


def difference(edit: Edit) -> tuple[Counter[str], Counter[str]]:
    """The words and marks that an edit removes, and those that it adds."""
    old = Counter(MARK_OR_WORD.findall("".join(edit.old)))
    new = Counter(MARK_OR_WORD.findall("".join(edit.new)))
    return old - new, new - old
