"""Where the prefix ends. While the anchor stays, a key changes only the end of the prompt."""

from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from llm_ls.assist.context.imports import imports_above
from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import START, Document, Point
from llm_ls.core.languages import comment_of
from llm_ls.core.requests import AnchoredPrompt

# In characters: the most text that follows a new anchor, and an old one.
MAX_RUN_UP, MAX_TYPED = 400, 2000
MAX_BLANK_LINES = RECENT_ANCHORS = 8


@dataclass(frozen=True)
class Anchor:
    point: Point
    gap: AnchoredPrompt


class Anchors:
    """The recent ones, so that coming back to a place gives the prompt that the model has seen there."""

    def __init__(self) -> None:
        self._recent: deque[Anchor] = deque(maxlen=RECENT_ANCHORS)

    def keep(self, anchor: Anchor) -> None:
        self._recent.appendleft(anchor)

    def gap(self, document: Document, place: CursorContext) -> AnchoredPrompt:
        """From an old anchor, if nothing has changed but the text between it and the cursor. Otherwise a new one."""
        for old in self._recent:
            if (old.gap.suffix, old.gap.path) == (place.suffix, place.path):
                typed = document.between(old.point, place.cursor, MAX_TYPED)
                # With nothing typed there is nothing to heal, so a cursor on the anchor moves it.
                if typed and document.before(old.point, place.limit) == old.gap.prefix:
                    self._recent.remove(old)
                    self.keep(old)
                    return replace(old.gap, typed=typed)
        self.keep(new_anchor(document, place))
        return self._recent[0].gap


def new_anchor(document: Document, place: CursorContext) -> Anchor:
    # Some tokenizers join a newline to the indent after it, and a line of run-up helps the model.
    cursor = place.cursor
    in_long_line = Point(cursor.line, max(0, cursor.column - MAX_RUN_UP // 4))
    for point in (end_of_text(document, cursor.line - 2), end_of_text(document, cursor.line - 1), in_long_line):
        if (typed := document.between(point, cursor, MAX_RUN_UP)) is not None:
            return Anchor(point, gap_at(document, point, document.before(point, place.limit), place, typed))
    raise AssertionError("the last point is always in reach")


def cursor_gap(document: Document, place: CursorContext) -> AnchoredPrompt:
    """The prefix ends at the cursor. Only whitespace just before it is healed, or the model would repeat it."""
    prefix = place.before.rstrip() if place.before.endswith((" ", "\t")) else place.before
    return gap_at(document, Point(place.cursor.line, 0), prefix, place, place.before[len(prefix) :])


def gap_at(document: Document, point: Point, prefix: str, place: CursorContext, typed: str) -> AnchoredPrompt:
    comment = comment_of(place.language)
    return AnchoredPrompt(
        prefix, place.suffix, typed, place.path, comment, imports_above(document, point) if comment else ()
    )


def end_of_text(document: Document, line: int) -> Point:
    """The end of this line, or of the nearest one above it that is not empty."""
    if line < 0:
        return START
    ends = [document.line_end(above) for above in range(line, max(-1, line - MAX_BLANK_LINES), -1)]
    return next((end for end in ends if end.column), ends[0])
