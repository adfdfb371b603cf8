"""A run is a stretch of a document that the model wrote. Its takes are the texts that could stand there.

Takes are only ever added. Two can still change: the one that the model is writing, and the one that the user is
typing in. The original is never either of them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from llm_ls.notebook.diff import Replacement, find_edits, size_of
from llm_ls.notebook.edges import Edge, rest_of_brackets, rest_of_word
from llm_ls.notebook.marks import Passage

# A run is gone once less than this share of its text is left.
MIN_SHARE_LEFT = 0.3
# An edit that removes this much at once may be a reload, so what the user had typed before it stays a take.
BULK_CHARACTERS = 80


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


@dataclass
class Editing:
    """The user's typing in a run, until a command ends it."""

    take: Take | None = None
    start: Edge = field(default_factory=Edge)
    end: Edge = field(default_factory=Edge)


class Run:
    def __init__(self, start: int, first: Take, is_one_token: bool = False) -> None:
        self.start, self.is_one_token = start, is_one_token
        self.takes = [first]  # the first is the text that stood there before, which may be empty
        self.take = first  # the one that the document is to hold
        self.shown, self.placed = first, first.passage  # the one that it holds, and as much of it as it holds
        self.is_writing = False  # whether the current take is streaming into the document
        self.rewrite: Rewrite | None = None
        self._editing = Editing()

    @property
    def end(self) -> int:
        return self.start + len(self.placed.text)

    @property
    def has_original(self) -> bool:
        """Whether the run took the place of some text."""
        return self.takes[0].is_the_users and bool(self.takes[0].text)

    @property
    def holds_original(self) -> bool:
        return self.has_original and self.shown is self.takes[0]

    @property
    def hides_original(self) -> bool:
        """Whether this run may have the only copy of the user's words."""
        return self.has_original and not self.holds_original

    @property
    def choices(self) -> list[Take]:
        """The takes that the user can go to."""
        return [take for take in self.takes if take.text] or [self.take]

    @property
    def number(self) -> int:
        """The current take's place among the choices, counted from 1. It is 0 if the run has been undone."""
        return self.choices.index(self.take) + 1 if self.take in self.choices else 0

    @property
    def last_edited(self) -> Take | None:
        return next((take for take in self.takes[:0:-1] if take.is_the_users and take.text), None)

    @property
    def has_users_text(self) -> bool:
        return any(take.text and take.is_the_users for take in self.takes)

    @property
    def has_models_text(self) -> bool:
        return any(take.text and not take.is_the_users for take in self.takes)

    @property
    def has_other_takes(self) -> bool:
        return any(take.text and take is not self.shown for take in self.takes)

    def contains(self, edit: Replacement) -> bool:
        return self.start <= edit.start and edit.end <= self.end

    def is_removed_by(self, edit: Replacement) -> bool:
        """Whether an edit leaves nothing of the run, or only a scrap that would stand for all its takes."""
        size = len(self.placed.text)
        removed = min(self.end, edit.end) - max(self.start, edit.start)
        if self.has_other_takes and self.contains(edit):
            return 0 < size == removed and not edit.size and not self.has_original
        if not size and self.has_original:
            return edit.start < self.start < edit.end
        share_left = MIN_SHARE_LEFT if self.has_other_takes else 0
        return removed > 0 and removed >= size * (1 - share_left)

    def misfit(self, edit: Replacement) -> int:
        """How unlikely it is that the user made this edit, and not one beside it that gives the same text."""
        if edit.start == edit.end == self.end and self._editing.end.is_open:
            return -1
        if edit.end <= self.start or edit.start >= self.end:
            return 0
        return 1 if self.contains(edit) else 2

    def add_take(self, take: Take) -> Take:
        """Adds a finished take. If the run has one with that text, it returns that one instead."""
        known = next((each for each in self.takes if each.text == take.text), None)
        if not known:
            self.takes.append(take)
        return known or take

    def add_takes_of(self, other: "Run") -> None:
        for take in other.takes:
            self.add_take(take)

    def renew_original(self) -> None:
        """If the user has gone back to their own text and edited that, a new command replaces the edited text."""
        if not (self.has_original and self.shown is self.last_edited):
            return
        sources = [self.takes[0], *(take for take in self.takes if not take.is_the_users)]
        nearest = min(sources, key=lambda take: size_of(find_edits(take.text, self.shown.text, lambda _: 0)))
        if nearest is self.takes[0]:
            self.takes.remove(self.shown)
            self.takes.insert(0, self.shown)
            self.end_editing()

    def begin_take(self, kept: Passage) -> Take:
        self.go_to(Take(kept))
        self.takes.append(self.take)
        self.is_writing = True
        return self.take

    def end_take(self, has_grown: bool) -> None:
        """Ends the writing. A take that failed, or was stopped before its first token, is dropped."""
        if self.is_writing and not has_grown and self.take is not self.shown:
            self.takes.remove(self.take)
            self.take = self.shown
        self.is_writing = False

    def end_editing(self) -> None:
        self._editing = Editing()

    def go_to(self, take: Take) -> None:
        self.take, self.is_writing = take, False
        self.end_editing()

    def show(self, take: Take) -> None:
        """Records that the document holds the whole of this take."""
        self.go_to(take)
        self.shown, self.placed = take, take.passage

    def drop_twin(self) -> None:
        """If edits have led back to the very text of an earlier take, the run is at that take again."""
        edited = self._editing.take
        twin = next((take for take in self.takes if edited and take.text == edited.text), edited)
        if edited and twin and twin is not edited and edited is self.shown and edited.text:
            self.takes.remove(edited)
            self.show(twin)

    def cycle(self, step: int) -> None:
        now = self.number - 1 if self.number or step > 0 else 0
        self.go_to(self.choices[(now + step) % len(self.choices)])

    def settle(self) -> None:
        """Stops writing, and makes the text that the document holds now the current take."""
        self.take, self.is_writing = self.shown, False
        self.take.passage = self.placed

    def follow(self, edit: Replacement, new_text: str, is_by_hand: bool) -> list["Run"]:
        """Follows an edit that this run did not make. Returns what is left of it: nothing, itself, or two runs."""
        is_before = edit.end <= self.start and edit.start < self.end
        is_after = edit.start >= self.end
        if self.has_other_takes and (self.placed.text or not is_before):
            own = self._own_part(edit, new_text, is_by_hand)
            if own.start < own.stop or not (is_before or is_after):
                self._keep_as_take(edit, new_text, own)
                return [self] if self.placed.text or self.has_original else []
        if is_before:
            self.start += edit.growth
            return [self]
        if is_after:
            if edit.start == self.end and edit.size and not self.has_original:
                self.settle()  # the user has taken over
            return [self]
        if self.holds_original:
            self.settle()
            return []
        return self._split(edit)

    def _parts_around(self, edit: Replacement) -> tuple[Passage, Passage]:
        return self.placed.cut(0, max(0, edit.start - self.start)), self.placed.cut(edit.end - self.start)

    def _own_part(self, edit: Replacement, new_text: str, is_by_hand: bool) -> slice:
        """The part of an edit's new text that belongs to this run."""
        text = self.placed.text
        first = max(0, edit.start - self.start)
        last = min(len(text), edit.end - self.start)
        is_inside = self.contains(edit) and (first < last or 0 < first < len(text))
        own = slice(0, 0)
        if is_by_hand:
            start, end = self._editing.start, self._editing.end
            if first == 0:
                start.note_removal(text[:last], "")
            if last == len(text):
                end.note_removal(text[first:], text[:first])
            if last < len(text):
                own = start.claim_ending(new_text) if first == 0 else own
            elif end.is_open:
                own = end.claim_beginning(new_text, text[:first])
            elif self.has_original:
                own = rest_of_word(new_text, text)
                if self.shown.is_the_users:
                    closing = rest_of_brackets(new_text, text[:first], self.takes[0].text)
                    own = slice(0, max(own.stop, closing.stop))
        return slice(0, len(new_text)) if is_inside else own

    def _keep_as_take(self, edit: Replacement, new_text: str, own: slice) -> None:
        left, right = self._parts_around(edit)
        edited = left + Passage(new_text[own]) + right
        is_bulk = len(self.placed.text) - len(left.text) - len(right.text) >= BULK_CHARACTERS
        if edit.start < self.start or not left.text:
            self.start = edit.start + (own.start if own.start < own.stop else edit.size)
        self.settle()
        if is_bulk or self.take is not self._editing.take:
            self._editing.take = self.take = self.shown = Take(edited, is_the_users=True)
            self.takes.append(self.take)
        self.take.passage = self.placed = edited

    def _split(self, edit: Replacement) -> list["Run"]:
        """With no other take to lose, a run parts around the user's words, so that a retry leaves them alone."""
        left, right = self._parts_around(edit)
        if not (right.text and self.take is self.shown):
            self.settle()
        unplaced, start = self.take.passage.cut(len(self.placed.text)), self.start
        self.placed = right if right.text else left
        self.take.passage = self.placed + unplaced
        if not right.text:
            return [self] if left.text else []
        self.start, self.takes = edit.start + edit.size, [self.take]
        return [Run(start, Take(left)), self] if left.text else [self]
