"""Puts a new line among sorted lines, or a new item in a sorted list, in any language."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from llm_ls.core.text import Span, leading_space, line_at, line_end, line_start
from llm_ls.syntax.modules.system import Reader

if TYPE_CHECKING:
    from tree_sitter import Node

Order = Callable[[str], Any]
# A list is not sorted if a larger share of it is out of order, and then it grows at its end.
MAX_DISORDER = 0.25
BOM = "\ufeff"
BLANK_LINE = re.compile(r"\n[ \t]*\n")
# Such a comment is about the whole file, and works only at its top.
PRAGMA = re.compile(r"#!|#.*coding[:=]|//!|/\*!|/// *<|.*(?:@ts-(?:no)?check|@jsx|@flow|-environment|eslint-disable\s)")


class Change(NamedTuple):
    span: Span
    text: str


class Line(NamedTuple):
    span: Span  # with what must stay right above it
    section: int
    text: str  # what it is sorted by


def insertion(offset: int, text: str) -> Change:
    return Change(Span(offset, offset), text)


def by_kind(name: str) -> tuple[bool, bool, str]:
    """Constants, then classes, then the rest."""
    word = name.split()[0]
    return not (word.isupper() and len(word) > 1), not word[0].isupper(), name.lower()


def place_in(texts: Sequence[str], new: str, orders: Sequence[Order]) -> int:
    """The index for a new text, in the first of the orders that the others keep best."""

    def disorder(key: Order) -> int:
        return sum(key(a) > key(b) for a, b in itertools.pairwise(texts))

    order = min(orders, key=disorder)
    if disorder(order) > MAX_DISORDER * len(texts):
        return len(texts)
    return max((index + 1 for index, text in enumerate(texts) if order(text) <= order(new)), default=0)


def add_line(text: str, lines: Sequence[Line], new: Line, statement: str, orders: Sequence[Order]) -> Change:
    """Adds a statement to its section. A new section is set apart, unless the others are not."""
    peers = [line for line in lines if line.section == new.section]
    if peers:
        index = place_in([line.text for line in peers], new.text, orders)
        return below(text, peers[index - 1].span, statement) if index else above(text, peers[0].span, statement)
    borders = [(a, b) for a, b in itertools.pairwise(lines) if a.section != b.section]
    is_parted = not borders or any(BLANK_LINE.search(text, a.span.end, b.span.start) for a, b in borders)
    gap = "\n" if is_parted else ""
    earlier = [line for line in lines if line.section < new.section]
    return below(text, earlier[-1].span, statement, gap) if earlier else above(text, lines[0].span, statement, gap)


def below(text: str, span: Span, statement: str, gap: str = "") -> Change:
    return insertion(line_end(text, span.end), f"\n{gap}{leading_space(line_at(text, span.start))}{statement}")


def above(text: str, span: Span, statement: str, gap: str = "") -> Change:
    start = max(line_start(text, span.start), int(text.startswith(BOM)))
    return insertion(start, f"{leading_space(line_at(text, span.start))}{statement}\n{gap}")


def add_item(text: str, items: Sequence[Span], new: str, orders: Sequence[Order]) -> Change:
    """Adds to a list that has commas, on a line of its own if the others have one each."""
    index = place_in([item.of(text) for item in items], new, orders)
    has_own_lines = all(not text[line_start(text, item.start) : item.start].strip() for item in items)
    if not has_own_lines:
        return insertion(items[index - 1].end, f", {new}") if index else insertion(items[0].start, f"{new}, ")
    if not index:
        return above(text, items[0], f"{new},")
    last = items[index - 1]
    if text.startswith(",", last.end):
        return below(text, last, f"{new},")
    rest = Span(last.end, line_end(text, last.end))
    return Change(rest, f",{rest.of(text)}{below(text, last, new).text}")


def add_first(reader: Reader, statement: str, is_preamble: Callable[["Node"], bool], gap: str = "\n") -> Change:
    """Adds a file's first import, below what must stay at the top. A comment stays with the code that it touches."""
    text = reader.code.text
    end = 0
    for node in reader.top_level():
        span = reader.span(node)
        last = span.start + len(span.of(text).rstrip())
        is_comment = "comment" in node.type
        if not (is_comment or is_preamble(node)):
            break
        if not is_comment or BLANK_LINE.match(text, last) or PRAGMA.match(text, span.start):
            end = line_end(text, last)
    if end:
        return insertion(end, f"\n\n{statement}" + ("" if BLANK_LINE.match(text, end) else "\n"))
    start = int(text.startswith(BOM))
    return insertion(start, f"{statement}\n" + ("" if text.startswith("\n", start) else gap))
