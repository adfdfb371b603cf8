"""Chooses what a call is to pass for a new parameter."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from llm_ls.core.text import line_at, line_start
from llm_ls.next_edit.example import words_of
from llm_ls.syntax.calls import Parameter, signature_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name
from llm_ls.syntax.neutral_values import LITERAL_WORD, neutral_value
from llm_ls.syntax.pairs import simple_lexer

# A word that is looked up in the scopes: no member, no key and no string's prefix.
VARIABLE = re.compile(r"""(?<![\w.])(?<!::)(?<!->)\w+(?![\w"']|\s*(?::(?!:)|=(?![=>])))""")
OWNER = re.compile(r"(?<![\w.])(?:self|\$?this)(?:\.|->)$")


class Wanted(NamedTuple):
    """A parameter or a field that needs a value."""

    name: str
    variable: str  # how code would refer to a variable of that name
    type: str  # as it is written, or empty


class Choice(NamedTuple):
    text: str
    is_guess: bool = False  # nothing speaks for it but the type, so the model may know better


def wanted_by(code: Code, parameter: Parameter) -> Wanted:
    if not parameter.name:
        return Wanted("", "", "")
    before = code.text[parameter.span.start : parameter.name.span.start]
    after = code.text[parameter.name.span.end : parameter.span.end]
    return Wanted(parameter.name.text, parameter.variable, (after.strip(" :") or before).strip(" $"))


def choose_value(code: Code, place: Name, wanted: Wanted, earlier: Iterable[str]) -> Choice | None:
    """`earlier` are the values that other places have been given, the best first. None if nothing fits."""
    for value in (*fitting_names(code, place, wanted), *earlier):
        if is_defined_at(code, place, value):
            return Choice(value)
    neutral = neutral_value(code.language_id, wanted.type)
    return Choice(neutral, is_guess=True) if neutral and is_defined_at(code, place, neutral) else None


def fitting_names(code: Code, place: Name, wanted: Wanted) -> Iterator[str]:
    is_variable = is_variable_at(code, place, wanted.name)
    if is_variable and code.binding_at(place, wanted.name).is_local:
        yield wanted.variable
    for name in (*code.names(wanted.name), *code.names(f"_{wanted.name}")) if has_object(code, place) else ():
        owner = OWNER.search(code.text, line_start(code.text, name.span.start), name.span.start)
        is_field = name.role == "member" and not code.text.startswith("(", name.span.end)
        if is_field and owner and name.enclosing_type == place.enclosing_type:
            yield owner[0] + name.text
    if is_variable:
        yield wanted.variable
    if not neutral_value(code.language_id, wanted.type) or wanted.type[:1] == "*" or "." in wanted.type:
        yield from only_parameter_of_type(code, place, wanted.type)


def has_object(code: Code, place: Name) -> bool:
    """Whether the place is in a method that is not static."""
    heads = [line_at(code.text, scope.span.start) for scope in place.scopes if scope.kind == "function"]
    return bool(heads) and "static" not in words_of(heads[0].partition("(")[0])


def only_parameter_of_type(code: Code, place: Name, written_type: str) -> list[str]:
    """A type such as `context.Context` says more than a name does. `int` says nothing."""
    functions = [scope for scope in place.scopes if scope.kind == "function"]
    openers = (code.text.find("(", *scope.span) for scope in functions)
    heads = filter(None, (signature_around(code, opener + 1) for opener in openers if opener >= 0))
    parameters = [wanted_by(code, parameter) for head in heads for parameter in head.parameters]
    found = [each.variable for each in parameters if written_type and each.type == written_type]
    return found if len(found) == 1 else []


def is_variable_at(code: Code, place: Name, word: str) -> bool:
    """Whether the word means a value there that has been set by then. A function or a module is none."""
    definition = code.binding_at(place, word).definition
    if not definition or definition.effect == "import" or code.role_at(definition.span.start) == "function":
        return False
    if definition.home.kind == "type":
        return has_object(code, place)
    if definition.home.kind == "file" and any(scope.kind == "function" for scope in place.scopes):
        return True
    is_being_set = code.tree and code.tree.wider_than(definition.span).covers(place.span)
    return definition.span.start < place.span.start and not is_being_set


def is_defined_at(code: Code, place: Name, value: str) -> bool:
    """Whether each name in an expression would mean something at this place."""
    outside_strings = "".join('""' if each.kind == "string" else each.text for each in simple_lexer(value))
    return all(is_known_at(code, place, word) for word in VARIABLE.findall(outside_strings))


def is_known_at(code: Code, place: Name, word: str) -> bool:
    if LITERAL_WORD.fullmatch(word):
        return True
    if definition := code.binding_at(place, word).definition:
        return definition.home.kind == "file" or is_variable_at(code, place, word)
    # What the file calls or looks into without defining it is built in, or its package's.
    bindings = ((name, code.binding_of(name)) for name in code.names(word))
    free = [name for name, binding in bindings if binding and not binding.definition]
    is_keyword = word in ("this", "self") and not code.names(word)
    return is_keyword or any(code.text.startswith(("(", ".", "::"), name.span.end) for name in free)
