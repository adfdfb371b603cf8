"""Finds the uses of a variable, function, type or member, in its own file and in others.

Scopes settle what a bare name means. What `x.size` means would take types, so that is judged from what the file shows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.core.text import Span, line_at
from llm_ls.next_edit.example import WORD, words_of
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Need
from llm_ls.syntax.calls import Signature, calls_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name, Scope

TYPE_ARGUMENTS = re.compile(r"(?:::)?<.*>$")
NO_OWNER = Scope("type", Span(0, 0))


class Use(NamedTuple):
    name: Name
    need: Need


class Symbol:
    """What a name means."""

    def __init__(self, code: Code, name: Name, text: str = "") -> None:
        """`text` is how its uses are spelt, if this name has already been changed."""
        binding = code.binding_of(name)
        definition = binding.definition if binding and binding.definition else name
        owner = owner_of(code, definition)
        self.text = text or name.text
        self.namespace = name.namespace
        self.is_local = bool(binding and binding.is_local) and not definition.is_also_member
        self.is_member = not self.is_local and (
            not binding or binding.scope.kind == "type" or definition.is_also_member
        )
        self.is_function = code.role_at(definition.span.start) == "function" or code.text.startswith("(", name.span.end)
        self.is_type = definition.is_type
        self.owner = owner.name  # that of its type or module, if it is known
        self.has_literals = owner.has_literals
        self.bases = head_words(code, owner)

    def uses_in(self, code: Code, own: Name | None) -> Iterator[Use]:
        """`own` is a name in that code which surely means the symbol, or None in another file."""
        if own or not self.is_local:
            judge = Judge(self, code, own)
            for name in code.names(self.text):
                if (need := judge.need_of(name)) is not None:
                    yield Use(name, need)


class Judge:
    """Tells whether the names in one file mean a symbol. None says that a name means something else."""

    def __init__(self, symbol: Symbol, code: Code, own: Name | None) -> None:
        self._symbol = symbol
        self._code = code
        self._own = own
        self._binding = code.binding_of(own) if own else None
        declared = [name for name in code.names(symbol.text) if self._declares_member(name)]
        owners = {owner_of(code, name) for name in declared}
        # The symbol's type, and those of its bases that have such a member too.
        self._family = {symbol.owner} | symbol.bases.intersection(owner.name for owner in owners)
        self._rivals = {owner.name for owner in owners if not self._is_related(owner)}

    def need_of(self, name: Name) -> Need | None:
        symbol = self._symbol
        if self._binding and self._code.binding_of(name) == self._binding:
            return Need.CERTAIN
        if symbol.is_local:
            return None
        if name.role == "keyword":
            calls = calls_around(self._code, name.span.start)
            is_to_constructor = calls and calls[0].name.text == symbol.owner
            return Need.LIKELY if symbol.is_member and is_to_constructor else None
        if name.role == "imported":
            return None if symbol.is_member else Need.LIKELY
        if name.shorthand and symbol.is_member:
            return self._need_as_key()
        if name.namespace != symbol.namespace:
            return None
        return self._need_as_member(name) if symbol.is_member else self._need_as_global(name)

    def _need_as_global(self, name: Name) -> Need | None:
        code = self._code
        if binding := code.binding_of(name):
            is_shared = not binding.definition or code.language.has_prototypes
            return Need.LIKELY if binding.is_import or (binding.scope.kind == "file" and is_shared) else None
        if not name.receiver or name.is_definition:
            return None
        last = last_word(name.receiver.of(code.text))
        root = code.name_at(name.receiver.start)
        if last and last == self._symbol.owner:
            return Need.CERTAIN
        if self._is_in_path(name) and not last[:1].isupper():
            # In its own file, a path that comes from elsewhere leads to something else.
            binding = code.binding_of(root) if root else None
            is_foreign = binding and (binding.is_import or not binding.definition)
            return None if self._own and is_foreign else Need.LIKELY
        return Need.LIKELY if not self._own and root and code.is_imported(root) else None

    def _need_as_member(self, name: Name) -> Need | None:
        code = self._code
        binding = code.binding_of(name)
        if self._declares_member(name) or (binding and binding.scope.kind == "type"):
            return self._need_in(owner_of(code, binding.definition or name if binding else name), None)
        if name.is_type and not self._symbol.is_type and binding:
            return None
        if binding and (binding.definition or not code.language.has_implicit_self):
            return Need.LIKELY if binding.is_import and self._symbol.is_type else None
        if binding or name.is_on_self:
            owner = name.enclosing_type or NO_OWNER
            return self._need_in(owner, None if owner.name in self._rivals else Need.UNKNOWN)
        if name.receiver:
            return self._need_on(name, name.receiver)
        return self._need_on_unknown() if code.role_at(name.span.start) == "member" else self._need_as_key()

    def _need_in(self, owner: Scope, otherwise: Need | None) -> Need | None:
        if owner.name and owner.name == self._symbol.owner:
            return Need.CERTAIN
        return Need.LIKELY if self._is_related(owner) else otherwise

    def _need_on(self, name: Name, receiver: Span) -> Need | None:
        code = self._code
        last = last_word(receiver.of(code.text))
        if last and last in self._family:
            return Need.CERTAIN
        is_literal = "{" in code.text[receiver.end : name.span.start]
        names_a_type = is_literal or last in self._rivals or (self._is_in_path(name) and last[:1].isupper())
        if names_a_type or self._symbol.is_type:
            return None if self._symbol.owner else Need.UNKNOWN
        root = code.name_at(receiver.start)
        if root and root.span.end == receiver.end:
            declaration = words_of(code.declaration_of(root)[:MAX_LINE_LENGTH])
            if not self._family.isdisjoint(declaration):
                return Need.LIKELY
            if not self._rivals.isdisjoint(declaration):
                return None
        elif self._is_in_own_body(name):
            return None  # a method that calls its namesake on a field is most often passing the work on
        if self._own and self._symbol.owner and root and code.is_imported(root):
            return None
        return self._need_on_unknown()

    def _need_on_unknown(self) -> Need:
        return Need.UNKNOWN if self._rivals else Need.LIKELY

    def _need_as_key(self) -> Need | None:
        """For a key in a literal that does not say its type."""
        is_field = not (self._symbol.is_function or self._symbol.is_type)
        return self._need_on_unknown() if is_field and self._symbol.has_literals else None

    def _declares_member(self, name: Name) -> bool:
        is_in_type = name.role == "member" or name.home.kind == "type" or name.is_also_member
        return name.is_definition and is_in_type and name.namespace == self._symbol.namespace

    def _is_related(self, owner: Scope) -> bool:
        """Whether a type's member of this name is the symbol, or overrides it. A type with no name may be any."""
        if not (owner.name and self._symbol.owner):
            return True
        return owner.name in self._family or not self._family.isdisjoint(head_words(self._code, owner))

    def _is_in_own_body(self, name: Name) -> bool:
        own = self._own
        is_method = self._symbol.is_function and own and own.is_definition
        functions = (scope for scope in name.scopes if scope.kind == "function")
        return bool(is_method and own and any(scope.span.covers(own.span) for scope in functions))

    def _is_in_path(self, name: Name) -> bool:
        return self._code.text.endswith("::", 0, name.span.start)


def callee_of(code: Code, signature: Signature) -> Name:
    """The name that a function is called by. For a constructor, it is that of its type."""
    owner = signature.name.enclosing_type
    is_constructor = signature.is_constructor and owner and owner.name
    return (code.name_at(owner.name_start) if is_constructor and owner else None) or signature.name


def owner_of(code: Code, name: Name) -> Scope:
    """The type or module that a name is declared in, or that its `self` stands for."""
    if name.role == "variable" and not name.is_also_member:
        return name.home if name.home.kind in ("type", "module") else NO_OWNER
    if name.is_definition and name.receiver and not name.is_on_self:
        return NO_OWNER._replace(name=last_word(name.receiver.of(code.text)))
    return (name.enclosing_type or NO_OWNER) if name.is_definition or name.is_on_self else NO_OWNER


def head_words(code: Code, scope: Scope) -> set[str]:
    """The words on the line that names a type. Those of its bases are among them."""
    return words_of(line_at(code.text, scope.name_start)[:MAX_LINE_LENGTH]) if scope.name_start else set()


def last_word(receiver: str) -> str:
    """The name that an expression ends with, if it ends with one."""
    receiver = TYPE_ARGUMENTS.sub("", receiver[-MAX_LINE_LENGTH:])
    words = WORD.findall(receiver)
    return words[-1] if words and receiver.endswith(words[-1]) else ""
