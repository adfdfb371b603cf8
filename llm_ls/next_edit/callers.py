"""Finds a function's calls, and the heads of the methods that override it."""

from collections.abc import Iterator
from pathlib import Path

from llm_ls.core.text import line_at
from llm_ls.next_edit.owners import head_words
from llm_ls.next_edit.rules import Need, Target
from llm_ls.next_edit.symbols import Symbol, Use, callee_of
from llm_ls.syntax.calls import Call, Signature, call_of, signature_of
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name


class Callee:
    def __init__(self, code: Code, signature: Signature, file: Path | None) -> None:
        self.name = callee_of(code, signature)
        self._signature = signature
        self._symbol = Symbol(code, self.name, file)
        self._code = code

    @property
    def words(self) -> tuple[str, ...]:
        """A file that calls it has one of these."""
        return () if self._symbol.is_local else (self.name.text,)

    def calls_in(self, target: Target) -> Iterator[tuple[Call, Need]]:
        for use in (*self._uses_in(target), *self._aliases_in(target), *self._calls_by_heirs(target.code)):
            if call := call_of(target.code, use.name):
                yield call, use.need

    def overrides_in(self, target: Target) -> Iterator[tuple[Signature, Need]]:
        """Its own head is left out."""
        own = self._own_name(target)
        for use in self._uses_in(target) if self._symbol.is_member else ():
            signature = signature_of(target.code, use.name) if use.name != own else None
            if signature and use.need > Need.UNKNOWN:
                yield signature, use.need

    def _uses_in(self, target: Target) -> Iterator[Use]:
        return self._symbol.uses_in(target, self._own_name(target))

    def _own_name(self, target: Target) -> Name | None:
        """The offers that were taken have moved the definition, but have left its line as it was."""
        code = target.code
        line = line_at(self._code.text, self.name.span.start)
        names = code.names(self.name.text) if target.is_own_file else []
        same = [name for name in names if line_at(code.text, name.span.start) == line]
        if len(same) > 1:  # its overrides may have the same line
            same = [name for name in same if type_around(name) == type_around(self.name)]
        return min(same, key=lambda name: abs(name.span.start - self.name.span.start), default=None)

    def _aliases_in(self, target: Target) -> Iterator[Use]:
        importer = self._symbol.importer(target) if self._symbol.is_top_level else None
        for alias in importer.aliases() if importer else ():
            yield from (Use(name, Need.CERTAIN) for name in target.code.names(alias) if target.code.is_imported(name))

    def _calls_by_heirs(self, code: Code) -> Iterator[Use]:
        """Such as `super().__init__()` in a class that derives from ours."""
        for name in code.names(self._signature.name.text) if self._signature.is_constructor else ():
            heir = name.enclosing_type
            if name.is_on_self and heir and self.name.text in head_words(code, heir) - {heir.name}:
                yield Use(name, Need.LIKELY)


def type_around(name: Name) -> str:
    return name.enclosing_type.name if name.enclosing_type else ""
