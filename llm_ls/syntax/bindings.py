"""Which definition each occurrence of a name refers to."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from llm_ls.syntax.names import FILE, Name, Scope


class Binding(NamedTuple):
    """One variable, function or type. Two names with equal bindings mean the same thing."""

    scope: Scope
    namespace: str
    definition: Name | None  # the first one, or None if the file has none

    @property
    def is_local(self) -> bool:
        """Whether nothing outside its scope can reach it, by an import or as a member."""
        return self.scope.kind in ("function", "block") or bool(self.definition and self.definition.shadows)

    @property
    def is_import(self) -> bool:
        return bool(self.definition and self.definition.effect == "import")


def resolve(names: Iterable[Name]) -> dict[Name, Binding]:
    """Binds the variables among these names as if all were spelt alike. So two names together show a rename."""
    variables = sorted({name for name in names if name.role == "variable"}, key=lambda name: name.span)
    table = Table(variables)
    return {name: table.binding_of(name) for name in variables}


class Table:
    """The definitions of one name in each scope."""

    def __init__(self, variables: list[Name]) -> None:
        self._definitions: dict[tuple[Scope, str], list[Name]] = defaultdict(list)
        self._links = {(name.scopes[-1], name.namespace): name.home for name in variables if name.effect == "link"}
        self._defining: set[Name] = set()
        for name in variables:
            if name.effect in ("define", "import") and (name.home, name.namespace) not in self._links:
                self._define(name)
        for name in variables:
            if name.effect == "assign" and not self.binding_of(name).definition:
                self._define(name)

    def _define(self, name: Name) -> None:
        self._definitions[name.home, name.namespace].append(name)
        self._defining.add(name)

    def binding_of(self, name: Name) -> Binding:
        if name in self._defining:
            return self._binding_by(name)
        scopes = list(name.scopes)
        while scopes:
            scope = scopes.pop()
            if link := self._links.get((scope, name.namespace)):
                scopes = [FILE] if link == FILE else scopes
                continue
            if scope.is_private and scope != name.scopes[-1]:
                continue
            definitions = self._definitions.get((scope, name.namespace), [])
            if latest := next((each for each in reversed(definitions) if is_visible(each, name)), None):
                return self._binding_by(latest)
            if scope.hides == name.namespace:
                return Binding(scope, name.namespace, None)
        return Binding(FILE, name.namespace, None)

    def _binding_by(self, definition: Name) -> Binding:
        """Definitions in one scope are one variable, unless they shadow. Those of one pattern are one even then."""
        in_scope = self._definitions[definition.home, definition.namespace]
        if definition.shadows:
            first = next(each for each in in_scope if each.shadows and each.visible_from == definition.visible_from)
        else:
            first = next(each for each in in_scope if not each.shadows)
        return Binding(definition.home, definition.namespace, first)


def is_visible(definition: Name, use: Name) -> bool:
    """Where only a type or a module can stand, a variable does not hide one."""
    may_be_type = definition.is_type or definition.effect == "import"
    return definition.visible_from <= use.span.start and (may_be_type or not use.is_type)
