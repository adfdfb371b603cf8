"""Lists of fields: those that a type declares, and those of a literal or a destructuring."""

from collections.abc import Iterable
from typing import NamedTuple

from llm_ls.core.text import Span, leading_space, line_at, line_start
from llm_ls.syntax.calls import WORD, signature_of
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name

MAX_LINES = 200


class Record(NamedTuple):
    inside: Span  # all that is between the braces
    items: list[Span]
    keys: list[str]  # of the items, up to one that takes the rest
    first_key: Name
    is_pattern: bool  # it takes a value apart


def records_in(code: Code, keys: Iterable[str]) -> list[Record]:
    """The literals and destructurings that begin with one of these keys."""
    records = []
    for name in (name for key in keys for name in code.names(key)):
        lists = [each for each in code.captures_at(name.span.start) if each.name in ("record", "record.pattern")]
        items = code.tree.items(lists[-1].span) if code.tree and lists else []
        if items and items[0].start == name.span.start:
            words = [word[0] for item in items if (word := WORD.match(code.text, *item))]
            inside = Span(lists[-1].span.start + 1, lists[-1].span.end - 1)
            records.append(Record(inside, items, words, name, lists[-1].name == "record.pattern"))
    return records


def members_beside(code: Code, field: Name) -> list[Name]:
    """The other fields that are declared in the same block, each on a line of its own."""
    indent = leading_space(line_at(code.text, field.span.start))
    own = code.line_of(field.span.start)
    found = []
    for step in (-1, 1):
        for number in range(own + step, max(-1, own + step * MAX_LINES), step):
            start = code.start_of_line(number)
            line = line_at(code.text, start)
            if start == len(code.text) or (line.strip() and not line.startswith(indent)):
                break
            if leading_space(line) == indent and (name := field_on_line(code, start, field)):
                found.append(name)
    return sorted(found, key=lambda name: name.span)


def field_on_line(code: Code, start: int, like: Name) -> Name | None:
    line = line_at(code.text, start)
    for word in WORD.finditer(code.text, line_start(code.text, start), start + len(line)):
        name = code.name_at(word.start())
        if name and name.is_definition:
            is_alike = (name.role, name.namespace, name.scopes) == (like.role, like.namespace, like.scopes)
            return name if is_alike and not signature_of(code, name) else None
    return None
