"""Which of the project's types have a member of some name, and which of those override one another's."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from llm_ls.next_edit.owners import declarations_of, head_words, owner_of
from llm_ls.project.origins import Definition, Origins
from llm_ls.project.view import ProjectView
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Scope

# A member that more files mention is taken to have namesakes, without a look at them all.
MAX_FILES = 80
MAX_DEPTH = 8


class Kin(NamedTuple):
    family: frozenset[str] = frozenset()  # the types whose member of this name is the same one
    rivals: frozenset[str] = frozenset()  # those that have another
    is_complete: bool = True


def kin_of(view: ProjectView, language_id: str, owner: str, bases: set[str], member: str, namespace: str) -> Kin:
    """`bases` are all the types that the owner derives from."""
    files = view.mentioning(member, language_id)
    bases_by_type = {owner: set(bases)}
    fits_any_type = False
    for file in files[:MAX_FILES]:
        code = view.parsed(file).code
        for scope in {owner_of(code, name) for name in declarations_of(code, member, namespace)}:
            if scope.name:
                bases_by_type.setdefault(scope.name, set()).update(bases_of(view, file, code, scope))
            else:
                fits_any_type = code.language.has_implicit_interfaces
    family = set(bases_by_type) if fits_any_type else {owner} | bases.intersection(bases_by_type)
    family |= {name for name, its_bases in bases_by_type.items() if not family.isdisjoint(its_bases)}
    return Kin(frozenset(family), frozenset(bases_by_type.keys() - family), len(files) <= MAX_FILES)


def bases_of(view: ProjectView | None, file: Path | None, code: Code, scope: Scope) -> set[str]:
    """The words on the line that names a type, and on those that name its bases, in whichever file."""
    found: set[str] = set()
    pending = [(file, code, head_words(code, scope) - {scope.name})]
    for _ in range(MAX_DEPTH):
        new = [(file, code, word) for file, code, words in pending for word in words - found]
        found.update(word for _, _, word in new)
        pending = [head for each in new for head in heads_of(view, *each)]
    return found


def heads_of(
    view: ProjectView | None, file: Path | None, code: Code, word: str
) -> Iterator[tuple[Path | None, Code, set[str]]]:
    if not word[0].isupper() and word[0] != "_":  # a keyword, or a type that the language has built in
        return
    origin = Origins(view).of_name(file, word) if view and file else None
    if view and isinstance(origin, Definition) and origin.file != file:
        file = origin.file
        code = view.parsed(file).code
        word = origin.name
    for name in code.names(word):
        if name.effect == "define" and name.home.kind in ("file", "module"):
            yield file, code, head_words(code, Scope("type", name.span, word, name.span.start))
