"""One text's syntax tree, and what the language's query captures at each place in it."""

import re
import time
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from llm_ls.core.text import Span, common_prefix_length, line_start
from llm_ls.syntax.grammars import Grammar, Settings

if TYPE_CHECKING:
    import tree_sitter

# Of a longer text, only so many characters on each side of one place are parsed.
MAX_PARSED, REACH = 800_000, 100_000
# Recovering from errors can take quadratic time, and so can queries in a huge list. These are in CPU time for one text.
MAX_PARSE_SECONDS, MAX_QUERY_SECONDS = 1.0, 2.0
# Other threads run only while the parser asks for the next chunk, or reports its progress.
CHUNK = 2048
MAX_INDENT = 200
NOT_ASCII = re.compile(r"[^\x00-\x7f]")
TOP_LEVEL_START = re.compile(r"\n\n(?=[^\s)\]}])")


class Capture(NamedTuple):
    name: str
    span: Span
    pattern: int  # its place in the query
    settings: Settings
    beside: Mapping[str, Span]  # the other captures of its match


class Tree:
    def __init__(self, grammar: Grammar, parsed: "tree_sitter.Tree", source: bytes, origin: int) -> None:
        self.grammar = grammar
        self.parsed = parsed
        self.source = source
        self.span = Span(origin, origin + len(source))  # the part of the text that was parsed
        self._query_seconds = 0.0

    @property
    def has_given_up(self) -> bool:
        """Whether its queries have taken too long, so that it now captures nothing."""
        return self._query_seconds > MAX_QUERY_SECONDS

    def captures(self, span: Span, wanted: Container[str] | None = None) -> list[Capture]:
        """The captures that overlap a span, the outermost first. Those of one node are in the query's order."""
        import tree_sitter

        start = max(span.start, self.span.start) - self.span.start
        end = min(span.end, self.span.end) - self.span.start
        if start >= end or self.has_given_up:
            return []
        cursor = tree_sitter.QueryCursor(self.grammar.query)
        cursor.set_byte_range(start, end)
        began = time.thread_time()
        deadline = began + MAX_QUERY_SECONDS - self._query_seconds
        matches = cursor.matches(self.parsed.root_node, progress_callback=lambda _: time.thread_time() > deadline)
        found: dict[tuple[str, Span, int], Capture] = {}
        for pattern, match in matches:
            for name, nodes in match.items():
                for node in nodes if wanted is None or name in wanted else ():
                    own = self._span_of_function(node) if name == "scope.function" else self._span_of(node)
                    if own.start < span.end and span.start < own.end:
                        beside = {other: self._span_of(each[0]) for other, each in match.items()}
                        found[name, own, pattern] = Capture(name, own, pattern, self.grammar.settings[pattern], beside)
        self._query_seconds += time.thread_time() - began
        if self.has_given_up:
            return []
        return sorted(found.values(), key=lambda each: (each.span.start, -each.span.end, each.pattern))

    def count_errors(self) -> int:
        count = 0
        pending = [self.parsed.root_node]
        while pending:
            node = pending.pop()
            faulty = [child for child in node.children if child.has_error] if node.has_error else []
            # The node of a missing token may be hidden, and then only its parent tells of it.
            count += node.is_error or (node.has_error and not faulty)
            pending += faulty
        return count

    def is_node(self, span: Span) -> bool:
        node = self._node_around(span)
        return bool(node and self._span_of(node) == span)

    def items(self, span: Span, groups: frozenset[Span] = frozenset()) -> list[Span]:
        """What the commas separate in the list at this span, without comments. A group holds several items."""
        node = self._node_around(span)
        if not node:
            return []
        # A list with no parentheses and one item has that item's span.
        has_parentheses = bool(node.child_count) and node.child(0).type in ("(", "{")
        if not has_parentheses and all(child.type != "," for child in node.children):
            return [span]
        parts: list[tree_sitter.Node] = []
        for child in node.children[1:-1] if has_parentheses else node.children:
            parts += child.children if self._span_of(child) in groups else [child]
        items: list[list[Span]] = [[]]
        for part in parts:
            if part.type == ",":
                items.append([])
            elif "comment" not in part.type:
                items[-1].append(self._span_of(part))
        return [Span(item[0].start, item[-1].end) for item in items if item]

    def parentheses_around(self, offset: int) -> Span | None:
        """The innermost node that is in parentheses, which open before the offset."""
        for node in self._ancestors(Span(offset, offset + 1)):
            if self._span_of(node).start < offset and node.child_count > 1 and node.child(0).type == "(":
                return self._span_of(node)
        return None

    def wider_than(self, span: Span) -> Span:
        """The smallest node that holds more than this span."""
        return next((each for each in map(self._span_of, self._ancestors(span)) if each != span), span)

    def _ancestors(self, span: Span) -> Iterator["tree_sitter.Node"]:
        node = self._node_around(span)
        while node:
            yield node
            node = node.parent

    def _node_around(self, span: Span) -> "tree_sitter.Node | None":
        if not self.span.covers(span):
            return None
        origin = self.span.start
        return self.parsed.root_node.descendant_for_byte_range(span.start - origin, span.end - origin)

    def _span_of_function(self, node: "tree_sitter.Node") -> Span:
        """A bracket that is still open makes a function swallow those after it, but their indent gives them away."""
        span = self._span_of(node)
        if not node.has_error:
            return span
        line = self.source[node.start_byte - node.start_point.column : node.start_byte][:MAX_INDENT]
        indent = len(line) - len(line.lstrip())
        next_one = re.compile(rb"\n\n[ \t]{0,%d}[\w@](?!\w*:\n)" % indent).search(self.source, *node.byte_range)
        return Span(span.start, self.span.start + next_one.start()) if next_one else span

    def _span_of(self, node: "tree_sitter.Node") -> Span:
        return Span(self.span.start + node.start_byte, self.span.start + node.end_byte)


def parse(text: str, grammar: Grammar, near: int, earlier: Tree | None) -> Tree | None:
    """Parses a text, and reuses what an earlier tree has in common with it. None if that takes too long."""
    import tree_sitter

    start, end = part_to_parse(text, near)
    source = one_byte_each(text[start:end])
    deadline = time.thread_time() + MAX_PARSE_SECONDS

    def read(offset: int, _point: object) -> bytes:
        return source[offset : offset + CHUNK]

    def is_late(_offset: int, _has_error: bool) -> bool:
        return time.thread_time() > deadline

    parser = tree_sitter.Parser(grammar.language)
    try:
        if earlier and earlier.grammar.language == grammar.language:
            parsed = parser.parse(read, edited(earlier, source), progress_callback=is_late)
        else:
            parsed = parser.parse(read, progress_callback=is_late)
    except ValueError:  # it was stopped
        return None
    return Tree(grammar, parsed, source, start)


def part_to_parse(text: str, near: int) -> Span:
    """All of the text, or of a huge one, the top-level statements around an offset."""
    if len(text) <= MAX_PARSED:
        return Span(0, len(text))
    start = line_start(text, near - REACH) if near > REACH else 0
    first = TOP_LEVEL_START.search(text, start, near) if start else None
    last = TOP_LEVEL_START.search(text, near + REACH, near + 2 * REACH)
    end = last.end() if last else min(len(text), near + REACH)
    return Span(first.end() if first else max(start, near - 2 * REACH), end)


def one_byte_each(text: str) -> bytes:
    """The text in ASCII, so that the tree's offsets are the text's. A letter stands in for any other character."""
    if not text.isascii():
        text = NOT_ASCII.sub(lambda found: " " if found[0].isspace() else "q", text.replace("\ufeff", "\n"))
    return text.encode()


def edited(tree: Tree, source: bytes) -> "tree_sitter.Tree":
    """A copy of the tree that knows which of its text has to change to become the source."""
    old = tree.source
    start = common_prefix_length(old, source)
    tail = common_prefix_length(old[start:][::-1], source[start:][::-1])
    old_end = len(old) - tail
    new_end = len(source) - tail
    copy = tree.parsed.copy()
    copy.edit(start, old_end, new_end, point_at(old, start), point_at(old, old_end), point_at(source, new_end))
    return copy


def point_at(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1
