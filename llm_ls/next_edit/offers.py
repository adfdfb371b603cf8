"""Follows what the user does with each offer: takes it, turns it down, or goes on typing."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from llm_ls.next_edit.evidence import MARK_OR_WORD
from llm_ls.next_edit.lesson import Lesson
from llm_ls.project.document import Document, LineChange
from llm_ls.project.history import Edit

MAX_SPENT = 64
# After passing over an offer, the user is shown only clear ones for so many edits.
WARY_EDITS = 4


@dataclass
class Series:
    """One edit by the user, and the offers that follow from it."""

    document: Document
    learn: Callable[[], Lesson]
    taken: int = 0
    standing: Edit | None = None  # the last offer, until the user takes it or turns it down

    @functools.cached_property
    def lesson(self) -> Lesson:
        """This parses, so ask for it first in a thread."""
        return self.learn()


class Offers:
    """All that is known about offers, between one request and the next."""

    def __init__(self, begin_series: Callable[[Edit], Series | None]) -> None:
        self._begin_series = begin_series
        self.series: Series | None = None
        self._seen: tuple[Edit, LineChange] | None = None  # the latest edit, as it was at the last request
        # The offers that were made, taken or not. None of them is made again. Their lines follow later edits.
        self._spent: WeakKeyDictionary[Document, list[LineChange]] = WeakKeyDictionary()
        self._wary_edits: WeakKeyDictionary[Document, int] = WeakKeyDictionary()

    def is_wary(self, document: Document) -> bool:
        """Whether the user has lately passed over an offer here. The next doubtful one is then rarely right either."""
        return self._wary_edits.get(document, 0) > 0

    def catch_up(self, latest: Edit | None) -> None:
        """Works out what the user has done since the last request."""
        previous, self._seen = self._seen, (latest, latest.change) if latest else None
        if self._seen == previous:
            return
        series = self.series
        offer = series.standing if series else None
        if series and offer and latest and was_taken(offer, latest):
            series.taken += 1
            series.standing = None
            self._wary_edits.pop(offer.document, None)
            return
        is_still_typing = previous and previous[0] is latest
        if offer and is_still_typing:
            self._withdraw(offer)
        elif offer:
            self._wary_edits[offer.document] = WARY_EDITS
        elif latest and not is_still_typing and self.is_wary(latest.document):
            self._wary_edits[latest.document] -= 1
        self.series = self._begin_series(latest) if latest else None

    def make(self, series: Series, offer: Edit) -> None:
        self._withdraw(offer)
        series.standing = offer
        self._spent[offer.document] = [*self._spent[offer.document], as_change(offer)][-MAX_SPENT:]

    def dismiss(self) -> None:
        self.series = None

    def is_spent(self, edit: Edit) -> bool:
        standing = self.series.standing if self.series else None
        if standing and standing.document is edit.document and as_change(standing) == as_change(edit):
            return False
        return as_change(edit) in self._spent.get(edit.document, ())

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        """Moves the offers that lie below these changes."""
        standing = self.series.standing if self.series else None
        for change in map(LineChange.trimmed, changes) if document in self._spent else ():
            self._spent[document] = [moved(offer, change) for offer in self._spent[document]]
            if standing and standing.document is document:
                standing.line = moved(as_change(standing), change).line

    def _withdraw(self, offer: Edit) -> None:
        spent = self._spent.get(offer.document, [])
        self._spent[offer.document] = [each for each in spent if each != as_change(offer)]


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
    return is_there and offer.document.lines(offer.line, offer.end) == offer.new and is_within(offer, latest)


def undoes(edit: Edit, earlier: Edit) -> bool:
    return is_within(Edit(edit.document, edit.line, edit.new, edit.old), earlier)


def is_within(part: Edit, whole: Edit) -> bool:
    """Whether one edit removes and adds nothing that the other does not."""
    return all(ours <= theirs for ours, theirs in zip(difference(part), difference(whole), strict=True))


def difference(edit: Edit) -> tuple[Counter[str], Counter[str]]:
    """The words and marks that an edit removes, and those that it adds."""
    old = Counter(MARK_OR_WORD.findall("".join(edit.old)))
    new = Counter(MARK_OR_WORD.findall("".join(edit.new)))
    return old - new, new - old
