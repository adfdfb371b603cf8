"""The anchor: the point, a little above the cursor, where a suggestion's prefix ends.

What follows it is sent as text that the model has already written. While the anchor stays, a keystroke changes only
the end of the prompt, and the model evaluates only that.
"""

from typing import NamedTuple

from llm_ls.project.document import START, Document, Point
from llm_ls.project.imports import imports_above
from llm_ls.project.secrets import is_secret
from llm_ls.suggest.cursor import CursorContext
from llm_ls.syntax.languages import language_with_id

# The most characters between the anchor and the cursor, when the anchor is set and while it is kept.
MAX_RUN_UP = 400
MAX_TYPED = 2000
MAX_BLANK_LINES = 8
RECENT_ANCHORS = 8
# A line with fewer characters than this before the cursor does not show the model what it is in the middle of.
MIN_RUN_UP = 12


class Anchor(NamedTuple):
    """An anchor with copies of the text around it, so that later edits do not change it."""

    path: str | None
    point: Point
    prefix: str
    typed: str  # from the anchor to the cursor
    suffix: str
    imports: tuple[str, ...]
    is_secret: bool


class Place(NamedTuple):
    """Where an anchor was set. Hashes stand for the text around it, so that a closed document leaves none here."""

    path: str | None
    point: Point
    prefix_hash: int
    suffix_hash: int


class Anchors:
    """The recent anchors. Coming back to a place gives the prompt that the model has already read there."""

    def __init__(self, is_at_cursor: bool = False) -> None:
        self._is_at_cursor = is_at_cursor  # the user's choice, which gives up all that an anchor saves
        self._recent: dict[Place, Anchor | None] = {}  # the last used last

    def find(self, document: Document, context: CursorContext) -> Anchor:
        """An old anchor if only the text between it and the cursor has changed, and otherwise a new one."""
        if self._is_at_cursor:
            return anchor_at_cursor(document, context)
        for place, old in reversed(self._recent.items()):
            if (place.path, place.suffix_hash) != (context.path, hash(context.suffix)):
                continue
            # With nothing typed there is nothing to heal, so a cursor on the anchor moves it.
            if typed := document.between(place.point, context.cursor, MAX_TYPED):
                prefix = document.before(place.point, context.limit)
                if hash(prefix) == place.prefix_hash:
                    return (
                        old._replace(typed=typed) if old else anchor_at(place.point, prefix, typed, document, context)
                    )
        return new_anchor(document, context)

    def keep(self, anchor: Anchor) -> None:
        place = Place(anchor.path, anchor.point, hash(anchor.prefix), hash(anchor.suffix))
        self._recent.pop(place, None)
        self._recent = dict([*self._recent.items(), (place, anchor)][-RECENT_ANCHORS:])

    def forget(self, path: str | None) -> None:
        self._recent |= {place: None for place in self._recent if place.path == path}


def new_anchor(document: Document, context: CursorContext) -> Anchor:
    # The anchor is at a line's end, since some tokenizers join a line break to the indent after it.
    cursor = context.cursor
    in_long_line = Point(cursor.line, max(0, cursor.column - MAX_RUN_UP // 4))
    lines_up = (1,) if len(context.line_start.strip()) >= MIN_RUN_UP else (2, 1)
    for point in (*(end_of_text(document, cursor.line - lines) for lines in lines_up), in_long_line):
        typed = document.between(point, cursor, MAX_RUN_UP)
        if typed is not None:
            return anchor_at(point, document.before(point, context.limit), typed, document, context)
    raise AssertionError("the last point is always in reach")


def anchor_at_cursor(document: Document, context: CursorContext) -> Anchor:
    """Spaces just before the cursor still count as typed, or the model would repeat them."""
    prefix = context.before.rstrip() if context.before.endswith((" ", "\t")) else context.before
    return anchor_at(Point(context.cursor.line, 0), prefix, context.before[len(prefix) :], document, context)


def anchor_at(point: Point, prefix: str, typed: str, document: Document, context: CursorContext) -> Anchor:
    holds_secrets = is_secret(document)
    has_imports = language_with_id(context.language).comment and not holds_secrets
    imports = imports_above(document, point) if has_imports else ()
    return Anchor(context.path, point, prefix, typed, context.suffix, imports, holds_secrets)


def end_of_text(document: Document, line: int) -> Point:
    """The end of this line, or of the nearest one above it that is not empty."""
    if line < 0:
        return START
    ends = [document.line_end(above) for above in range(line, max(-1, line - MAX_BLANK_LINES), -1)]
    return next((end for end in ends if end.column), ends[0])
