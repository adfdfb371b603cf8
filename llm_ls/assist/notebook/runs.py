"""A run is a stretch of a document that the model wrote. Its takes are the texts that could stand there."""

from dataclasses import dataclass
from typing import NamedTuple

from llm_ls.assist.notebook.diff import Replacement
from llm_ls.assist.notebook.marks import Passage

# A run is gone once less than this share of its text is left.
MIN_SHARE_LEFT = 0.3


@dataclass(eq=False)
class Take:
    passage: Passage
    is_the_users: bool = False  # it is the text that stood there before, or a take that the user has edited

    @property
    def text(self) -> str:
        return self.passage.text


class Rewrite(NamedTuple):
    """What the user asked for, which a retry asks for again."""

    instruction: str
    source: str


class Run:
    def __init__(self, start: int, first: Take, is_one_token: bool = False) -> None:
        self.start, self.is_one_token = start, is_one_token
        self.takes = [first]  # the first is the text that stood there before, which may be empty
        self.take = first  # the one that the document is to hold
        self.shown, self.placed = first, first.passage  # the one that it holds, and as much of it as it holds
        self.is_writing = False
        self.rewrite: Rewrite | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.placed.text)

    @property
    def holds_original(self) -> bool:
        return self.shown is self.takes[0] and self.shown.is_the_users and bool(self.placed.text)

    @property
    def choices(self) -> list[Take]:
        """The takes that the user can go to."""
        return [take for take in self.takes if take.text] or [self.take]

    @property
    def number(self) -> int:
        """The current take's place among the choices, counted from 1. It is 0 if the run has been undone."""
        return self.choices.index(self.take) + 1 if self.take in self.choices else 0

    @property
    def has_models_text(self) -> bool:
        return any(take.text and not take.is_the_users for take in self.takes)

    @property
    def has_other_takes(self) -> bool:
        return any(take.text and take is not self.shown for take in self.takes)

    def is_removed_by(self, edit: Replacement) -> bool:
        """Whether an edit leaves nothing of the run, or only a scrap that would stand for all its takes."""
        size, removed = len(self.placed.text), min(self.end, edit.end) - max(self.start, edit.start)
        if self.has_other_takes and self.start <= edit.start and edit.end <= self.end:
            return 0 < size == removed and not edit.size
        return removed > 0 and removed >= size * (1 - MIN_SHARE_LEFT * self.has_other_takes)

    def add_takes_of(self, other: "Run") -> None:
        known = {take.text for take in self.takes}
        self.takes += [take for take in other.takes if take.text not in known]

    def begin_take(self, kept: Passage) -> Take:
        self.take, self.is_writing = Take(kept), True
        self.takes.append(self.take)
        return self.take

    def end_take(self, has_grown: bool) -> None:
        """Ends the writing. A take that failed, or was stopped before its first token, is dropped."""
        self.is_writing = False
        if not has_grown and self.take is not self.shown:
            self.takes.remove(self.take)
            self.take = self.shown

    def go_to(self, take: Take) -> None:
        self.take, self.is_writing = take, False

    def cycle(self, step: int) -> None:
        now = self.number - 1 if self.number or step > 0 else 0
        self.go_to(self.choices[(now + step) % len(self.choices)])

    def settle(self) -> None:
        """Stops writing, and makes the text that the document holds now the current take."""
        self.go_to(self.shown)
        self.take.passage = self.placed

    def follow(self, edit: Replacement, new_text: str) -> list["Run"]:
        """Follows an edit that this run did not make. Returns what is left of it: nothing, itself, or two runs."""
        start, end = self.start, self.end
        if edit.end <= start and edit.start < end:
            self.start += edit.growth
            return [self]
        if edit.start >= end:
            if edit.start == end and edit.size:
                self.settle()  # the user has taken over
            return [self]
        left, right = self.placed.cut(0, max(0, edit.start - start)), self.placed.cut(edit.end - start)
        if self.has_other_takes:
            is_inside = start <= edit.start and edit.end <= end
            self.start = start if edit.start >= start else edit.start + edit.size
            return self._keep_as_take(left + Passage(new_text * is_inside) + right)
        if self.holds_original:
            self.settle()
            return []
        return self._split(left, right, edit.start + edit.size)

    def _keep_as_take(self, edited: Passage) -> list["Run"]:
        self.settle()
        if not self.take.is_the_users:
            self.takes.append(Take(edited, is_the_users=True))
            self.take = self.shown = self.takes[-1]
        self.take.passage = self.placed = edited
        return [self] if edited.text else []

    def _split(self, left: Passage, right: Passage, right_start: int) -> list["Run"]:
        """With no other take to lose, a run parts around the user's words, so that a retry leaves them alone."""
        if not (right.text and self.take is self.shown):
            self.settle()
        unplaced, start = self.take.passage.cut(len(self.placed.text)), self.start
        self.placed = right if right.text else left
        self.take.passage = self.placed + unplaced
        if not right.text:
            return [self] if left.text else []
        self.start, self.takes = right_start, [self.take]
        return [Run(start, Take(left)), self] if left.text else [self]
