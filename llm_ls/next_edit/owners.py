"""The type or module that a name belongs to, as far as one file shows it."""

import re

from llm_ls.core.text import Span, line_at
from llm_ls.next_edit.example import WORD, words_of
from llm_ls.next_edit.rules import MAX_LINE_LENGTH
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name, Scope

TYPE_ARGUMENTS = re.compile(r"(?:::)?<.*>$")
NO_OWNER = Scope("type", Span(0, 0))


def owner_of(code: Code, name: Name) -> Scope:
    """The type or module that a name is declared in, or that its `self` stands for."""
    if name.role == "variable" and not name.is_also_member:
        return name.home if name.home.kind in ("type", "module") else NO_OWNER
    if name.is_definition and name.receiver and not name.is_on_self:
        return NO_OWNER._replace(name=last_word(name.receiver.of(code.text)))
    return (name.enclosing_type or NO_OWNER) if name.is_definition or name.is_on_self else NO_OWNER


def declares_member(name: Name, namespace: str) -> bool:
    is_in_type = name.role == "member" or name.home.kind == "type" or name.is_also_member
    return name.is_definition and is_in_type and name.namespace == namespace


def declarations_of(code: Code, member: str, namespace: str) -> list[Name]:
    return [name for name in code.names(member) if declares_member(name, namespace)]


def head_words(code: Code, scope: Scope) -> set[str]:
    """The words on the line that names a type. Those of its bases are among them."""
    return words_of(line_at(code.text, scope.name_start)[:MAX_LINE_LENGTH]) if scope.name_start else set()


def last_word(receiver: str) -> str:
    """The name that an expression ends with, if it ends with one."""
    receiver = TYPE_ARGUMENTS.sub("", receiver[-MAX_LINE_LENGTH:])
    words = WORD.findall(receiver)
    return words[-1] if words and receiver.endswith(words[-1]) else ""
