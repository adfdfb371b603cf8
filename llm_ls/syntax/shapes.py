"""What kind of construct stands at a place, for comparing two places."""

from llm_ls.core.text import Span
from llm_ls.syntax.code import Code

DEPTH = 4


def shape_at(code: Code, span: Span) -> tuple[str, ...]:
    """The kinds of the nodes around a span, the innermost first. There are none without a grammar."""
    if not (code.tree and code.tree.span.covers(span)):
        return ()
    origin = code.tree.span.start
    node = code.tree.parsed.root_node.descendant_for_byte_range(span.start - origin, span.end - origin)
    kinds: list[str] = []
    while node and len(kinds) < DEPTH:
        kinds.append(node.type)
        node = node.parent
    return tuple(kinds)
