"""Calls with their arguments, and functions' heads with their parameters."""

import itertools
import re
from typing import NamedTuple

from llm_ls.core.text import Span
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name
from llm_ls.syntax.trees import Capture

WORD = re.compile(r"\w+")
# A parameter's name is among its first words, after at most its attributes and its type.
MAX_PARAMETER_WORDS = 40


class Argument(NamedTuple):
    span: Span
    keyword: Name | None
    is_splat: bool


class Call(NamedTuple):
    name: Name
    inside: Span  # all that is between the parentheses
    arguments: list[Argument]


class Parameter(NamedTuple):
    span: Span
    name: Name | None  # None for a pattern, and for a type alone
    variable: str  # how code refers to it, with any sigil
    is_optional: bool  # it has a default, or takes the rest
    needs_keyword: bool
    is_rest: bool


class Signature(NamedTuple):
    name: Name
    inside: Span
    parameters: list[Parameter]  # without the one that receives the object
    has_receiver: bool
    is_constructor: bool


def calls_around(code: Code, offset: int) -> list[Call]:
    """The calls whose parentheses hold an offset, the innermost first."""
    lists = [capture for capture in code.captures_at(offset)[::-1] if capture.name == "arguments"]
    return [call for capture in lists if (call := call_from(code, capture))]


def call_of(code: Code, name: Name) -> Call | None:
    """The call in which this name is what is called."""
    found = (capture for capture in code.captures_at(name.span.start) if capture.name == "call")
    return next((call_from(code, capture) for capture in found), None)


def signature_around(code: Code, offset: int) -> Signature | None:
    """The head of the innermost named function whose parentheses hold an offset."""
    found = (capture for capture in code.captures_at(offset)[::-1] if capture.name == "parameters")
    return next((signature_from(code, capture) for capture in found), None)


def signature_of(code: Code, name: Name) -> Signature | None:
    """The head of the function that this name defines."""
    found = (capture for capture in code.captures_at(name.span.start) if capture.name == "function")
    return next((signature_from(code, each._replace(span=each.beside["parameters"])) for each in found), None)


def signatures_in(code: Code, type_name: str) -> list[Signature]:
    """The heads of a type's methods."""
    owners = {name.span.start for name in code.names(type_name) if name.is_definition}
    scopes = [each.span for start in owners for each in code.captures_at(start) if each.name == "scope.type"]
    lists = (each for span in scopes if code.tree for each in code.tree.captures(span, ["parameters"]))
    heads = filter(None, (signature_from(code, each) for each in lists))
    return [head for head in heads if head.name.enclosing_type and head.name.enclosing_type.name == type_name]


def items_from(code: Code, offset: int) -> list[Span]:
    """The item of a list in parentheses that starts at an offset, and those after it."""
    parentheses = code.tree.parentheses_around(offset) if code.tree else None
    items = code.tree.items(parentheses) if code.tree and parentheses else []
    return list(itertools.dropwhile(lambda item: item.start != offset, items))


def items_after(code: Code, opener: int) -> list[Span]:
    """The items of the list whose opening parenthesis is at this offset."""
    parentheses = code.tree.parentheses_around(opener + 1) if code.tree else None
    return code.tree.items(parentheses) if code.tree and parentheses and parentheses.start == opener else []


def call_from(code: Code, capture: Capture) -> Call | None:
    name = code.name_at(capture.beside["call"].start)
    if not (name and code.tree):
        return None
    arguments = []
    for span in code.tree.items(capture.beside["arguments"]):
        marks = marks_of(code, span)
        first = code.name_at(span.start)
        is_keyword = first and (first.role == "keyword" or (first.shorthand and first.shorthand[0] == span))
        if "skip" not in marks:
            arguments.append(Argument(span, first if is_keyword else None, "splat" in marks))
    return Call(name, inside_of(code, capture.beside["arguments"]), arguments)


def signature_from(code: Code, capture: Capture) -> Signature | None:
    name = code.name_at(capture.beside["function"].start)
    if not (name and code.tree):
        return None
    groups = frozenset(each.span for each in code.tree.captures(capture.span, ["group"]))
    parameters = []
    is_after_splat = has_receiver = False
    for span in code.tree.items(capture.span, groups):
        marks = marks_of(code, span)
        if marks.isdisjoint(("skip", "self")):
            is_optional = not marks.isdisjoint(("optional", "splat"))
            needs_keyword = is_after_splat or "named" in marks
            declared = declared_in(code, span)
            variable = with_sigil(code, declared)
            parameters.append(Parameter(span, declared, variable, is_optional, needs_keyword, "splat" in marks))
        is_after_splat = is_after_splat or "splat" in marks
        has_receiver = has_receiver or "self" in marks
    is_constructor = "constructor" in marks_of(code, name.span)
    return Signature(name, inside_of(code, capture.span), parameters, has_receiver, is_constructor)


def marks_of(code: Code, span: Span) -> set[str]:
    """The names of the captures that an item begins with."""
    return {capture.name for capture in code.captures_at(span.start) if span.covers(capture.span)}


def declared_in(code: Code, parameter: Span) -> Name | None:
    for word in itertools.islice(WORD.finditer(code.text, *parameter), MAX_PARAMETER_WORDS):
        name = code.name_at(word.start())
        if name and name.role == "variable" and name.is_definition:
            is_in_pattern = code.text[parameter.start] in "({" or name.shorthand
            return None if is_in_pattern else name
    return None


def with_sigil(code: Code, name: Name | None) -> str:
    if not name:
        return ""
    return f"${name.text}" if code.text.endswith("$", 0, name.span.start) else name.text


def inside_of(code: Code, span: Span) -> Span:
    has_parentheses = code.text[span.start] == "(" and code.text[span.end - 1] == ")"
    return Span(span.start + 1, span.end - 1) if has_parentheses else span
