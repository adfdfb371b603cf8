"""Finds the names that a file uses and does not define."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from llm_ls.core.text import Span, line_at, line_start
from llm_ls.syntax.bindings import resolve
from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import Module
from llm_ls.syntax.names import DEFAULT_NAMESPACE, Name
from llm_ls.syntax.tables import table_of

if TYPE_CHECKING:
    from tree_sitter import Node

WORD = re.compile(r"(?<!\w)[^\W\d]\w*")
MEMBER = re.compile(r"(\.|::)([^\W\d]\w*)?")
BEFORE_DEFINITION = re.compile(
    r"\b(?:as|class|const|def|enum|fn|func|function|infer|interface|let|namespace|static|struct|trait|type|var) +$"
    r"|\b(?:import|use)\b"
)
AFTER_DEFINITION = re.compile(r" *(?::?=(?![=>])|:(?!:)|extends\b)")
IMPORTED_NAMESPACES = (DEFAULT_NAMESPACE, "macro")


class Use(NamedTuple):
    """A name, and what the text around it shows."""

    name: Name
    member: str  # the `b` of `a.b` or `a::b`
    is_path: bool  # it stands before `::`
    is_called: bool
    is_in_type: bool
    is_quoted: bool  # as in a list of the names that a module exports


def names_in(code: Code, span: Span) -> Iterator[Name]:
    for word in WORD.finditer(code.text, *span):
        name = code.name_at(word.start())
        if name and name.span == word.span():
            yield name


def is_undefined(code: Code, module: Module, name: Name) -> bool:
    """Whether nothing in the file or the language gives a name. Another file still may."""
    if name.role != "variable" or name.effect != "use" or name.namespace not in IMPORTED_NAMESPACES:
        return False
    word = name.text
    is_reserved = word == "_" or (word.startswith("__") and word.endswith("__"))
    if is_reserved or word in module.definitions or word in table_of(code.language).builtins:
        return False
    for item in module.imports:
        is_given = item.local == word and item.is_top_level and not item.is_only_passed_on
        if is_given or item.statement.covers(name.span):
            return False
    if is_defined_nearby(code, name):
        return False
    binding = code.binding_of(name)
    if not binding or binding.definition:
        return False
    for other in code.names(word):
        # A global may be defined inside a function, and one import gives a name in every namespace.
        if other.effect in ("link", "assign") or (other.effect == "import" and other.namespace != name.namespace):
            return False
    return not (code.errors and is_in_broken_code(code, word))


def is_defined_nearby(code: Code, name: Name) -> bool:
    """Most names are local, and this finds them without reading the rest of the file."""
    function = next((scope for scope in name.scopes if scope.kind == "function"), None)
    if not function:
        return False
    earlier = word_pattern(name.text).finditer(code.text, function.span.start, name.span.start)
    for other in filter(None, (code.name_at(found.start()) for found in earlier)):
        if other.is_definition and other.text == name.text and resolve([other, name])[name].definition:
            return True
    return False


def is_in_broken_code(code: Code, word: str) -> bool:
    """Whether the word may be defined in a part that does not parse. Some valid code does not."""
    text = code.text
    for found in word_pattern(word).finditer(text):
        start, end = found.span()
        may_be_variable = word[0].islower() and not MEMBER.match(text, end)
        has_keyword = BEFORE_DEFINITION.search(text, line_start(text, start), start)
        is_listed = line_at(text, start).strip(" \t,") == word
        may_be_defined = may_be_variable or has_keyword or is_listed or AFTER_DEFINITION.match(text, end)
        if may_be_defined and any(node.is_error for node in ancestors(code, Span(start, end))):
            return True
    return False


def use_of(code: Code, name: Name) -> Use:
    text = code.text
    after = MEMBER.match(text, name.span.end)
    is_called = text.startswith("(", name.span.end) or (not after and text.endswith("@", 0, name.span.start))
    is_in_type = name.is_type or any(node.type == "type" for node in ancestors(code, name.span))
    is_quoted = text.endswith(("'", '"'), 0, name.span.start)
    member = (after[2] or "") if after else ""
    return Use(name, member, bool(after and after[1] == "::"), is_called, is_in_type, is_quoted)


def word_pattern(word: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(word)}(?!\w)(?<!\w.{{{len(word)}}})")


def ancestors(code: Code, span: Span) -> Iterator["Node"]:
    """The nodes around a span, the innermost first."""
    tree = code.tree
    if not tree or not tree.span.covers(span):
        return
    node = tree.parsed.root_node.descendant_for_byte_range(span.start - tree.span.start, span.end - tree.span.start)
    while node:
        yield node
        node = node.parent
