"""Where the prefix ends. While the anchor stays, a key changes only the end of the prompt."""

from dataclasses import dataclass

from llm_ls.assist.document import START, Document, Point
from llm_ls.core.requests import AnchoredGap

# In characters: the most text that follows a new anchor, and an old one.
MOST_RUN_UP, MOST_TYPED = 400, 2000
MOST_BLANK_LINES = 8


@dataclass(frozen=True)
class Anchor:
    point: Point
    gap: AnchoredGap


def line_anchor(document: Document, cursor: Point, suffix: str, limit: int, old: Anchor | None) -> Anchor:
    """The old anchor, if nothing has changed but the text between it and the cursor. Otherwise a new one."""
    if old and old.gap.suffix == suffix and old.gap.path == document.path:
        typed = document.between(old.point, cursor, MOST_TYPED)
        # With nothing typed there is nothing to heal, so a cursor on the anchor moves it.
        if typed and document.before(old.point, limit) == old.gap.prefix:
            return Anchor(old.point, AnchoredGap(old.gap.prefix, suffix, typed, document.path))
    # Some tokenizers join a newline to the indent after it, and a line of run-up helps the model.
    in_long_line = Point(cursor.line, max(0, cursor.column - MOST_RUN_UP // 4))
    for point in (end_of_text(document, cursor.line - 2), end_of_text(document, cursor.line - 1), in_long_line):
        if (typed := document.between(point, cursor, MOST_RUN_UP)) is not None:
            return Anchor(point, AnchoredGap(document.before(point, limit), suffix, typed, document.path))
    raise AssertionError("the last point is always in reach")


def cursor_gap(before: str, suffix: str, path: str | None) -> AnchoredGap:
    """The prefix ends at the cursor. Only whitespace just before it is healed, or the model would repeat it."""
    prefix = before.rstrip() if before.endswith((" ", "\t")) else before
    return AnchoredGap(prefix, suffix, before[len(prefix) :], path)


def end_of_text(document: Document, line: int) -> Point:
    """The end of this line, or of the nearest one above it that is not empty."""
    if line < 0:
        return START
    ends = [document.line_end(above) for above in range(line, max(-1, line - MOST_BLANK_LINES), -1)]
    return next((end for end in ends if end.column), ends[0])
