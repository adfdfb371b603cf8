"""A suggestion that has been sent to the editor, and what is left of it as the user types along."""

from llm_ls.core.text import common_prefix_length
from llm_ls.project.document import Document, Point
from llm_ls.suggest.fitting import Closer, Suggestion

# So many characters before the cursor, after it and below it tell whether a suggestion still fits there.
REACH = 1000


class Shown:
    def __init__(self, document: Document, cursor: Point, suggestion: Suggestion) -> None:
        self.cursor = cursor
        self.suggestion = suggestion
        self._line_start = line_start_at(document, cursor)
        self._kept = rest_at(document, cursor)[suggestion.replaces :]
        self._below = document.after(document.line_end(cursor.line), REACH)

    def move_down(self, lines: int) -> None:
        self.cursor = Point(self.cursor.line + lines, self.cursor.column)

    def accounts_for(self, inserted: str, part: str) -> bool:
        """Whether an edit that inserted this text brought only that part of the suggestion, and what goes with it."""
        closers = "".join(closer.text for closer in self.suggestion.closers)
        # A change of indent shows as the whole line's being written again.
        moved = self._line_start if inserted.lstrip().startswith(self._line_start.lstrip()) else ""
        return letters_in(inserted) <= letters_in(part + closers + moved)

    def matched(self, document: Document) -> int:
        """How many of its characters the document now holds in its place, whatever the line's indent has become."""
        start = Point(self.cursor.line, self.cursor.column - len(self._line_start))
        wanted = (self._line_start + self.suggestion.text).lstrip(" \t")
        found = document.after(start, len(wanted) + REACH).lstrip(" \t")
        missing = len(wanted) - common_prefix_length(wanted, found)
        return max(0, len(self.suggestion.text) - missing)

    def typed(self, document: Document, cursor: Point) -> str | None:
        """The beginning of it that ends at the cursor. None if the user has written something else."""
        typed = document.between(self.cursor, cursor, len(self.suggestion.text))
        if typed is None or not self.suggestion.text.startswith(typed):
            return None
        return typed if line_start_at(document, self.cursor) == self._line_start else None

    def remainder(self, document: Document, cursor: Point) -> Suggestion | None:
        """The rest of it at this cursor. None if it is used up or no longer fits."""
        typed = self.typed(document, cursor)
        rest = rest_at(document, cursor)
        if typed is None or not rest.endswith(self._kept):
            return None
        if document.after(document.line_end(cursor.line), REACH) != self._below:
            return None
        covered = rest.removesuffix(self._kept)
        text = self.suggestion.text[len(typed) :]
        closers = closers_left(self.suggestion, len(typed), covered)
        if closers is None or text.strip() in ("", covered.strip()):
            return None
        if not typed:
            return self.suggestion._replace(replaces=len(covered), closers=closers)
        indent = None if "\n" in typed else self.suggestion.indent
        goes_on_at = (self.suggestion.cursor or 0) - len(typed)
        if self.suggestion.cursor is not None and goes_on_at <= 0:
            return None  # only the closers that we added are left
        return Suggestion(text, len(covered), indent, goes_on_at if goes_on_at > 0 else None, closers)


def closers_left(suggestion: Suggestion, typed: int, covered: str) -> tuple[Closer, ...] | None:
    """The closers after `typed` characters. None unless `covered`, which follows the cursor, is made of them.

    An editor's auto-pairs put closers after the cursor as the user types, and take them away again.
    """
    if not suggestion.closers:
        letters = iter(suggestion.text[typed:])
        is_retyped = all(each in letters for each in covered.replace(" ", ""))
        return () if is_retyped else None
    closers = []
    waiting = covered.replace(" ", "")
    for opens, closes, text in suggestion.closers:
        mark = text.strip()
        if not waiting.startswith(mark):
            mark = mark.rstrip(";,:") or mark  # a block's closer brings the separator after it
        if opens >= typed:
            closers.append(Closer(opens - typed, closes - typed, text))
        elif closes >= typed and waiting.startswith(mark):
            closers.append(Closer(-1, closes - typed, text))
            waiting = waiting.removeprefix(mark)
    return None if waiting else tuple(closers)


def letters_in(text: str) -> int:
    return sum(map(str.isalnum, text))


def line_start_at(document: Document, cursor: Point) -> str:
    return document.before(cursor, REACH).rpartition("\n")[2]


def rest_at(document: Document, cursor: Point) -> str:
    return document.after(cursor, REACH).partition("\n")[0]
