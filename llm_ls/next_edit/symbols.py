"""Finds the uses of a variable, function, type or member, in its own file and in others.

Scopes and imports settle what a bare name means. What `x.size` means would take types, so that is judged from what
the project shows.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import Span
from llm_ls.next_edit.example import words_of
from llm_ls.next_edit.importers import Importer
from llm_ls.next_edit.kin import Kin, bases_of, kin_of
from llm_ls.next_edit.owners import NO_OWNER, declarations_of, declares_member, last_word, owner_of
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Need, Target
from llm_ls.next_edit.variants import NAME_PART
from llm_ls.project.origins import Definition
from llm_ls.project.view import ProjectView
from llm_ls.syntax.calls import Signature, calls_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.library_members import is_library_member
from llm_ls.syntax.names import Name, Scope


class Use(NamedTuple):
    name: Name
    need: Need


class Symbol:
    """What a name means."""

    def __init__(self, code: Code, name: Name, file: Path | None = None, old: str = "", new: str = "") -> None:
        """While it is being renamed, `old` is how its uses are still spelt, and `new` how some already are."""
        binding = code.binding_of(name)
        definition = binding.definition if binding and binding.definition else name
        self._code = code
        self._owner = owner_of(code, definition)
        self._kin: Kin | None = None
        self.file = file
        self.text = old or name.text
        self.new = new
        self.namespace = name.namespace
        self.is_local = bool(binding and binding.is_local) and not definition.is_also_member
        self.is_member = not self.is_local and (
            not binding or binding.scope.kind == "type" or definition.is_also_member
        )
        self.is_top_level = bool(binding and binding.definition and binding.scope.kind == "file")
        self.is_function = code.role_at(definition.span.start) == "function" or code.text.startswith("(", name.span.end)
        self.is_type = definition.is_type
        self.owner = self._owner.name  # that of its type or module, if it is known
        self.has_literals = self._owner.has_literals
        self.bases = bases_of(None, None, code, self._owner)

    def uses_in(self, target: Target, own: Name | None) -> Iterator[Use]:
        """`own` is a name in that code which surely means the symbol, or None in another file."""
        if self.is_local and not own:
            return
        judge = Judge(self, target, own)
        for name in target.code.names(self.text):
            if (need := judge.need_of(name)) is not None:
                yield Use(name, need)

    def importer(self, target: Target) -> Importer | None:
        """None where imports cannot be followed."""
        if not (target.view and target.file and self.file and target.code.language.module_system):
            return None
        return Importer(target.view, target.file, target.code, Definition(self.file, self.text), self.new)

    def kin(self, view: ProjectView | None) -> Kin:
        """It is found once, before any offer has changed the other types."""
        if view and self.is_member and self.owner and not self._kin:
            bases = bases_of(view, self.file, self._code, self._owner)
            self._kin = kin_of(view, self._code.language_id, self.owner, bases, self.text, self.namespace)
        return self._kin or Kin()


class Judge:
    """Tells whether the names in one file mean a symbol. None says that a name means something else."""

    def __init__(self, symbol: Symbol, target: Target, own: Name | None) -> None:
        self._symbol = symbol
        self._target = target
        self._code = code = target.code
        self._own = own
        self._binding = code.binding_of(own) if own else None
        self._importer = symbol.importer(target)
        self._kin = symbol.kin(target.view)
        owners = {owner_of(code, name) for name in declarations_of(code, symbol.text, symbol.namespace)}
        # The symbol's type, and those of its bases that have such a member too.
        self._family = {symbol.owner} | self._kin.family | symbol.bases.intersection(each.name for each in owners)
        self._rivals = {owner.name for owner in owners if not self._is_related(owner)} | self._kin.rivals

    def need_of(self, name: Name) -> Need | None:
        symbol = self._symbol
        if self._binding and self._code.binding_of(name) == self._binding:
            return Need.CERTAIN
        if symbol.is_local:
            return None
        if name.role == "member" and self._code.line_of(name.span.start) in self._target.referring_lines:
            return self._need_as_member(name) and Need.CERTAIN if self._has_namesake_beside(name) else Need.CERTAIN
        if name.role == "keyword":
            calls = calls_around(self._code, name.span.start)
            is_to_constructor = calls and calls[0].name.text in self._family
            return Need.LIKELY if symbol.is_member and is_to_constructor else None
        if self._importer and symbol.is_top_level and not self._own:
            return self._importer.need_of(name) if name.namespace == symbol.namespace else None
        if name.role == "imported":
            return None if symbol.is_member else Need.LIKELY
        if name.shorthand and symbol.is_member:
            return None if name.effect == "import" else self._need_as_key()
        if name.namespace != symbol.namespace:
            return None
        return self._need_as_member(name) if symbol.is_member else self._need_as_global(name)

    def _has_namesake_beside(self, name: Name) -> bool:
        line = self._code.line_of(name.span.start)
        return sum(self._code.line_of(each.span.start) == line for each in self._code.names(name.text)) > 1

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
        if declares_member(name, self._symbol.namespace) or (binding and binding.scope.kind == "type"):
            owner = owner_of(code, binding.definition or name if binding else name)
            # Such as an object literal's method: in a file that knows nothing of our type, it is a namesake.
            return self._need_in(owner, None) if owner.name or self._own else self._need_if_known()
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
        # Such as `Cart().total`, where the expression itself names the type.
        hints = words_of(receiver.of(code.text).partition("(")[0][:MAX_LINE_LENGTH])
        if root and root.span.end == receiver.end:
            hints = words_of(code.declaration_of(root)[:MAX_LINE_LENGTH])
        elif self._is_in_own_body(name):
            return None  # a method that calls its namesake on a field is most often passing the work on
        if not self._family.isdisjoint(hints):
            return Need.LIKELY
        if not self._rivals.isdisjoint(hints):
            return None
        if self._own and self._symbol.owner and root and code.is_imported(root):
            return None
        return None if self._importer and self._importer.is_foreign(receiver) else self._need_on_unknown()

    def _need_on_unknown(self) -> Need:
        if not self._own and is_library_member(self._symbol.text):
            return Need.UNKNOWN
        if self._rivals or not self._kin.is_complete:
            return Need.LIKELY if self._knows_only_the_family else Need.UNKNOWN
        return Need.LIKELY

    def _need_as_key(self) -> Need | None:
        """For a key in a literal that does not say its type."""
        if self._symbol.is_function or self._symbol.is_type or not self._symbol.has_literals:
            return None
        return self._need_on_unknown() if self._own else min(self._need_on_unknown(), self._need_if_known())

    def _need_if_known(self) -> Need:
        """A name of several words is seldom there by chance. One word is, unless the file speaks of the type."""
        is_distinct = len(NAME_PART.findall(self._symbol.text)) > 1 or self._code.language.has_implicit_interfaces
        return Need.LIKELY if is_distinct or not self._family.isdisjoint(self._words) else Need.UNKNOWN

    @functools.cached_property
    def _knows_only_the_family(self) -> bool:
        return not self._family.isdisjoint(self._words) and self._rivals.isdisjoint(self._words)

    @functools.cached_property
    def _words(self) -> set[str]:
        return words_of(self._code.text)

    def _is_related(self, owner: Scope) -> bool:
        """Whether a type's member of this name is the symbol, or overrides it. A type with no name may be any."""
        if not (owner.name and self._symbol.owner) or owner.name in self._family:
            return True
        return not self._family.isdisjoint(bases_of(self._target.view, self._target.file, self._code, owner))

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
