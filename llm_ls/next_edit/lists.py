"""Adds and removes the items of a list with commas, such as a call's arguments, and keeps its layout and comments."""

from collections.abc import Sequence

from llm_ls.core.text import Span, line_end, line_start
from llm_ls.next_edit.rules import Splice
from llm_ls.syntax.code import Code


def without_item(code: Code, inside: Span, items: Sequence[Span], index: int) -> Splice | None:
    """None if that would also remove another item's comment."""
    text = code.text
    start, end = items[index]
    if len(items) == 1:
        return Splice(*inside, "") if inside.of(text).strip(", \t\n") == items[0].of(text) else None
    first = line_start(text, start)
    if not text[first:start].strip() and code_after(code, end) == ",":
        return Splice(first, line_end(text, end) + 1, "")
    gap = Span(items[index - 1].end, start) if index else Span(end, items[1].start)
    return Splice(min(start, gap.start), max(end, gap.end), "") if gap.of(text).strip() == "," else None


def with_items(code: Code, inside: Span, items: Sequence[Span], index: int, added: Sequence[str]) -> Splice:
    text = code.text
    if not items:
        rest = ", " if code_after(code, inside.start)[:1] not in ("", ")", "}") else ""  # such as a block
        return Splice(inside.start, inside.start, ", ".join(added) + rest)
    last = items[-1]
    lead = text[line_start(text, last.start) : last.start]
    has_own_line = not lead.strip()
    separator = f",\n{lead}" if has_own_line else ", "
    new = separator.join(added)
    if index < len(items):
        return Splice(items[index].start, items[index].start, new + separator)
    comma = code_after(code, last.end)
    if has_own_line and comma in ("", ","):
        # The last item's comment stays beside it.
        rest = text[last.end : line_end(text, last.end)]
        return Splice(last.end, last.end + len(rest), f"{'' if comma else ','}{rest}\n{lead}{new}{comma}")
    return Splice(last.end, last.end, separator + new)


def reordered(code: Code, items: Sequence[Span], order: Sequence[int]) -> Splice:
    """`order` gives, for each of the first places, the item that is to stand there."""
    moved = [place for place, item in enumerate(order) if place != item]
    text = ""
    for place in range(moved[0], moved[-1] + 1):
        gap = code.text[items[place - 1].end : items[place].start] if place > moved[0] else ""
        text += gap + items[order[place]].of(code.text)
    return Splice(items[moved[0]].start, items[moved[-1]].end, text)


def code_after(code: Code, offset: int) -> str:
    """The first two marks in the rest of a line that are in no comment."""
    rest = range(offset, line_end(code.text, offset))
    marks = (code.text[at] for at in rest if not code.text[at].isspace() and code.region_at(at) != "comment")
    return next(marks, "") + next(marks, "")
