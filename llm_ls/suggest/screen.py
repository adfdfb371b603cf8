"""Knows which suggestion is on the screen, and tells from each edit whether it was accepted, typed along or missed."""

import re
from collections.abc import Callable, Sequence

from llm_ls.core.stats import Counts
from llm_ls.core.text import common_prefix_length
from llm_ls.project.document import Document, LineChange, Point, with_lf
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.misses import Misses
from llm_ls.suggest.shown import Shown

# With auto-pairs, one key inserts any of these.
AUTO_PAIRS = ("()", "[]", "{}", '""', "''", "``")
MAX_CHANGED_LINES = 200
# A suggestion of which the user has wanted so many characters shows that the model knows what the line is about.
USEFUL = 4


class Screen:
    """`count` is given a language, and what to add to its counts."""

    def __init__(self, count: Callable[[str, Counts], None]) -> None:
        self._count = count
        self.misses = Misses()
        self._document: Document | None = None
        self._shown: list[Shown] = []  # the alternatives that the user may be looking at
        self._taken = 0  # the characters of it that the document holds, typed or accepted
        self._was_accepted = False

    def show(self, document: Document, cursor: Point, suggestions: Sequence[Suggestion]) -> None:
        self.clear()
        if suggestions:
            self._document = document
            self._shown = [Shown(document, cursor, each) for each in suggestions]
            self._count(document.language, Counts(shown=1))

    def lengthen(self, document: Document, cursor: Point, suggestion: Suggestion) -> None:
        """One of the alternatives has got its later lines."""
        if document is self._document and not self._taken:
            self._shown.insert(0, Shown(document, cursor, suggestion))

    def clear(self) -> None:
        self._document = None
        self._shown = []
        self._taken = 0
        self._was_accepted = False

    def forget(self, document: Document) -> None:
        self.misses.forget(document)
        if document is self._document:
            self.clear()

    def remainder(self, document: Document, cursor: Point) -> Suggestion | None:
        """What is left of the suggestion, if the user has only typed along it."""
        if document is not self._document:
            return None
        return next(filter(None, (each.remainder(document, cursor) for each in self._shown)), None)

    def text_at(self, document: Document, cursor: Point) -> str:
        """The ghost text at this cursor. Unlike `remainder`, it holds after an accepted part has added lines below."""
        for each in self._shown if document is self._document else ():
            if (typed := each.typed(document, cursor)) is not None:
                return each.suggestion.text.removeprefix(typed)
        return ""

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        """The document has just been changed."""
        if document is not self._document:
            if not self._taken:
                self.clear()  # the model may have something better to say now
            return
        here = []
        for change in (each.trimmed() for each in changes):
            if change.line + len(change.old) > self._shown[0].cursor.line:
                here.append(change)
            elif self._taken:
                for each in self._shown:
                    each.move_down(len(change.new) - len(change.old))
            else:
                self.clear()
                return
        if sum(len(change.old) + len(change.new) for change in here) > MAX_CHANGED_LINES:
            self.clear()
        elif here := [change for change in here if change.old or change.new]:
            self._judge(document, here)

    def _judge(self, document: Document, changes: list[LineChange]) -> None:
        differences = [difference(change) for change in changes]
        inserted = "".join(new for _, new in differences)
        shown = max(self._shown, key=lambda each: each.matched(document))
        matched = shown.matched(document)
        gained = shown.suggestion.text[self._taken : matched][: len(inserted) + shown.suggestion.replaces]
        self._taken = max(self._taken, matched)
        if self._taken >= USEFUL:
            self.misses.clear()
        if gained and shown.accounts_for(inserted, gained):
            if len(inserted.strip()) > 1 and inserted not in AUTO_PAIRS:
                self._count_accept(document, gained)
            return
        is_on_its_line = changes[0].line == shown.cursor.line and len(changes[0].old) == len(changes[0].new)
        has_deleted = any(old for old, _ in differences)
        if is_on_its_line and not has_deleted and self._taken < len(shown.suggestion.text):
            self.misses.add(document, shown.cursor.line)
        self.clear()

    def _count_accept(self, document: Document, text: str) -> None:
        keys = len(re.sub(r"\n[ \t]+", "\n", text))  # an editor indents by itself
        if keys > 1:
            self._count(document.language, Counts(accepted=int(not self._was_accepted), keystrokes_saved=keys - 1))
            self._was_accepted = True


def difference(change: LineChange) -> tuple[str, str]:
    """The characters that a change removed, and those that it put in their place."""
    old = with_lf("".join(change.old))
    new = with_lf("".join(change.new))
    head = common_prefix_length(old, new)
    tail = common_prefix_length(old[head:][::-1], new[head:][::-1])
    return old[head : len(old) - tail], new[head : len(new) - tail]
