"""A run is a stretch of a document that the model wrote. Its takes are the texts that could stand there."""

from collections.abc import Sequence

from llm_ls.assist.notebook.diff import Replacement
from llm_ls.core.results import Span

Take = list[Span]


def text_of(spans: Sequence[Span]) -> str:
    return "".join(span.text for span in spans)


def cut(spans: Sequence[Span], start: int, end: int) -> Take:
    """The spans between two offsets. A span that is cut in two keeps its text, but loses its tokens."""
    kept, at = [], 0
    for span in spans:
        if text := span.text[max(0, start - at) : max(0, end - at)]:
            kept.append(span if text == span.text else Span(text))
        at += len(span.text)
    return kept


class Run:
    """Its first take is the text that stood there before. A run never holds text that the user typed later."""

    def __init__(self, start: int, placed: Take, is_one_token: bool = False, is_the_users: bool = True) -> None:
        self.start, self.is_one_token = start, is_one_token
        self.placed = placed  # what the document holds
        self.take = placed.copy()  # what it is to hold
        self.takes = [self.take]
        self.is_writing = False
        self._original = text_of(placed) if is_the_users else None

    @property
    def holds_original(self) -> bool:
        return bool(self._original) and text_of(self.placed) == self._original

    @property
    def end(self) -> int:
        return self.start + len(text_of(self.placed))

    def begin_take(self, kept: Take) -> None:
        self.take, self.is_writing = kept, True
        self.takes.append(kept)

    def end_take(self, has_grown: bool) -> None:
        """Ends the writing. A take that failed, or was stopped before its first token, is dropped."""
        self.is_writing = False
        if not has_grown and self.take != self.placed:
            self.takes = [take for take in self.takes if take is not self.take]
            self._fall_back()

    def cycle(self, step: int) -> tuple[int, int]:
        """Goes to the next or previous take. Returns its number, and how many takes there are."""
        self.is_writing = False
        takes = [take for take in self.takes if take] or [self.take]
        now = next((index for index, take in enumerate(takes) if take is self.take), -1 if step > 0 else 0)
        index = (now + step) % len(takes)
        self.take = takes[index]
        return index + 1, len(takes)

    def settle(self) -> None:
        """Stops writing, and makes the text that the document holds now the current take."""
        self.is_writing = False
        if self._is_growing():
            del self.take[len(self.placed) :]
        else:
            self._fall_back()

    def _fall_back(self) -> None:
        if self.placed not in self.takes:
            self.takes.append(self.placed.copy())
        self.take = self.takes[self.takes.index(self.placed)]

    def _is_growing(self) -> bool:
        return self.take[: len(self.placed)] == self.placed

    def follow(self, edit: Replacement) -> list["Run"]:
        """Follows an edit that the user made. Returns what is left of this run: nothing, itself, or two runs."""
        start, end = self.start, self.end
        if edit.end <= start and edit.start < end:
            self.start += edit.growth
            return [self]
        if edit.start >= end:
            if edit.start == end and edit.size:
                self.settle()  # the user has taken over
            return [self]
        if self.holds_original:
            self.settle()
            return []
        left, right = cut(self.placed, 0, edit.start - start), cut(self.placed, edit.end - start, end - start)
        if not (right and self._is_growing()):
            self.settle()
        self.take[: len(self.placed)] = right or left
        self.placed = right or left
        if not right:
            return [self] if left else []
        self.start, self.takes = edit.start + edit.size, [self.take]
        return [Run(start, left, is_the_users=False), self] if left else [self]
