"""Decides what an undefined name means: by the other files' imports, the project's definitions and the library."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length
from llm_ls.project.origins import Definition, ModuleFiles, Origin, Origins
from llm_ls.project.view import ProjectView
from llm_ls.syntax.importing.writer import NOWHERE, ImportWriter, Site
from llm_ls.syntax.modules.system import ALL_NAMES, DEFAULT_EXPORT, WHOLE_MODULE, Import
from llm_ls.syntax.roles import is_aside, is_test, may_import
from llm_ls.syntax.undefined import Use, is_undefined, word_pattern

# Only so many of the files that mention a name are parsed, the nearest first.
MAX_FILES, MAX_FILES_WITHOUT_IMPORT, MAX_MENTIONS = 30, 4, 30
# A source is sure if it has so many times the weight of the next.
LEAD = 3
# The weight of another file's import, by where that file is.
SAME_FOLDER, OTHER_FOLDER, SIDE_FOLDER = 30, 10, 1
# The weight of a source before any file imports from it: a definition in the same folder, and any other.
DEFINED_NEARBY, UNPRECEDENTED = 6, 3
# An import counts so many times if that file uses the same member, or if this one imports from the same library.
SAME_MEMBER, SAME_MODULE = 4, 2


class Precedent(NamedTuple):
    """Another file's import of the name."""

    file: Path
    item: Import


@dataclass
class Source:
    item: Import  # for one of the project's files, its module is not yet as the importer would write it
    origin: Origin | None = None  # None for a library
    precedents: list[Precedent] = field(default_factory=list)
    weight: float = 0
    exporters: list[Path] = field(default_factory=list)  # the files that give it this name in place of its own


def files_of(origin: Origin | None) -> Sequence[Path]:
    if isinstance(origin, Definition):
        return [origin.file]
    return origin.files if origin else ()


def identity_of(origin: Origin | None) -> Hashable:
    return tuple(origin.files) if isinstance(origin, ModuleFiles) else origin


def nearest_first(files: Iterable[Path], to: Path) -> list[Path]:
    def distance(file: Path) -> tuple[int, bool, int, Path]:
        shared = common_prefix_length(file.parent.parts, to.parent.parts)
        return -shared, is_test(file) != is_test(to), len(file.parts), file

    return sorted((file for file in files if file != to), key=distance)


class Sources:
    """What one use of a name may mean."""

    def __init__(self, use: Use, site: Site, writer: ImportWriter, view: ProjectView) -> None:
        self._use = use
        self._word = use.name.text
        self._site = site
        self._writer = writer
        self._view = view
        self._origins = Origins(view)

    def is_given(self) -> bool:
        """Whether the file may have the name already: from a sibling, an import of all names, or as a global."""
        site = self._site
        if self._writer.may_have(self._use, site):
            return True
        stars = [item for item in site.module.imports if item.name == ALL_NAMES and not item.is_only_passed_on]
        if any(
            self._may_give(site.file, star, set()) for star in self._writer.open_imports(self._use, site.code, stars)
        ):
            return True
        siblings = set(self._view.siblings_of(site.file))
        modules = (self._view.module_of(file) for file in self._mentioning if file in siblings) if siblings else ()
        return any(each.package == site.module.package and self._word in each.definitions for each in modules)

    @functools.cached_property
    def candidates(self) -> list[Source]:
        """The likeliest first."""
        if self._writer.imports_only_modules and not self._use.member:
            return []
        found: dict[Hashable, Source] = {}
        for source in (*self._imported(), *self._defined(), *self._standard()):
            key = identity_of(source.origin) or self._writer.identity(source.item)
            known = found.setdefault(key, Source(source.item, source.origin))
            known.precedents += source.precedents
            known.exporters += source.exporters
            known.weight += source.weight
        # Where one file passes a library's name on to the others, it is the project's source of that name.
        passing = {file for source in found.values() if source.precedents for file in files_of(source.origin)}
        sources = [each for each in found.values() if each.origin or passing.isdisjoint(dict(each.precedents))]
        return sorted(sources, key=lambda source: -source.weight)

    def sure_one(self) -> Source | None:
        if not self.candidates:
            return None
        best, *others = self.candidates
        return None if others and best.weight < LEAD * others[0].weight else best

    @functools.cached_property
    def _mentioning(self) -> list[Path]:
        return nearest_first(self._view.mentioning(self._word, self._site.code.language_id), self._site.file)

    def _may_give(self, file: Path, star: Import, seen: set[Path]) -> bool:
        files = self._view.files_of(star.module, file)
        for each in set(files) - seen:
            seen.add(each)
            module = self._view.module_of(each)
            if self._word in module.definitions or any(item.local == self._word for item in module.imports):
                return True
            inner = (item for item in module.imports if item.name == ALL_NAMES and item.is_top_level)
            if any(self._may_give(each, item, seen) for item in inner):
                return True
        return not files

    def _imported(self) -> Iterator[Source]:
        for file in self._mentioning[:MAX_FILES]:
            imports = self._view.module_of(file).imports
            items = [item for item in imports if item.local == self._word and not item.is_only_passed_on]
            for item in items:
                if source := self._source_of(file, item):
                    weight = self._weight_of(file, source) / len(items)
                    yield Source(source.item, source.origin, [Precedent(file, item)], weight)

    def _source_of(self, file: Path, item: Import) -> Source | None:
        origin = self._origins.of_import(file, item)
        if files_of(origin):
            return Source(item, origin) if origin and self._fits(origin) else None
        through = self._view.files_of(item.module, file)
        if through:
            # The file passes on a library's name, unless a rename or a deletion has left this import behind.
            has_name = any(each.local == item.name for each in self._view.module_of(through[0]).imports)
            is_anonymous = item.name == DEFAULT_EXPORT and not self._view.module_of(through[0]).default_export
            origin = Definition(through[0], item.name)
            return Source(item, origin) if (has_name or is_anonymous) and self._fits(origin) else None
        if not self._writer.is_library(item, self._view.module_of(file)):
            rebased = self._writer.rebased(item, file, self._site)
            return Source(rebased) if rebased else None
        fitted = self._writer.fitted(item, self._use)
        return Source(fitted) if fitted else None

    def _fits(self, origin: Origin) -> bool:
        files = files_of(origin)
        if self._site.file in files or not any(may_import(self._site.file, file) for file in files):
            return False
        if isinstance(origin, Definition) or self._writer.is_value(self._view.parsed(files[0]).code.text):
            return True
        if not self._use.member:
            return not self._use.is_called
        member = self._use.member
        if any(item.local == member for item in self._view.module_of(files[0]).imports):
            return True
        return bool(self._origins.of_import(origin.importer, Import(origin.module, member, member, NOWHERE)))

    def _weight_of(self, file: Path, source: Source) -> float:
        site = self._site
        weight = SAME_FOLDER if file.parent == site.file.parent else OTHER_FOLDER
        # What a folder's files import from each other says little about what is meant outside it.
        is_foreign = not site.file.is_relative_to(file.parent)
        is_internal = is_foreign and any(each.parent == file.parent for each in files_of(source.origin))
        if is_internal or not may_import(site.file, file):
            weight = SIDE_FOLDER
        if self._use.member:
            alike = re.compile(rf"\b{self._word}(?:\.|::){self._use.member}\b")
            weight *= SAME_MEMBER if alike.search(self._view.parsed(file).code.text) else 1
        if not source.origin and any(item.module == source.item.module for item in site.module.imports):
            weight *= SAME_MODULE
        return weight

    def _defined(self) -> Iterator[Source]:
        use = self._use
        word = self._word
        # A plain word is more often a variable that is still to be defined.
        is_plain = word.isalpha() and word.islower() and not (use.is_called or use.is_in_type or use.is_quoted)
        for file in () if is_plain or self._writer.imports_only_modules else self._reachable(self._mentioning):
            module = self._view.module_of(file)
            is_near = self._writer.can_import_private_names and not is_aside(self._site.file, file)
            weight = DEFINED_NEARBY if file.parent == self._site.file.parent else UNPRECEDENTED
            if module.default_export == word:
                yield Source(Import("", DEFAULT_EXPORT, word, NOWHERE), Definition(file, word), weight=weight)
            elif module.definitions.get(word) or (is_near and word in module.definitions):
                yield Source(Import("", word, word, NOWHERE), Definition(file, word), weight=weight)
            else:
                yield from self._renamed_by(file)
        if use.member:
            yield from self._modules_with(use.member)

    def _renamed_by(self, file: Path) -> Iterator[Source]:
        """A file may pass a name on under another."""
        word = self._word
        for item in self._view.module_of(file).imports:
            is_renamed = item.is_only_passed_on and item.local == word and item.name != word
            origin = self._origins.of_import(file, item) if is_renamed else None
            if origin and files_of(origin) and self._fits(origin):
                yield Source(Import("", word, word, NOWHERE), origin, weight=UNPRECEDENTED, exporters=[file])

    def _modules_with(self, member: str) -> Iterator[Source]:
        files = nearest_first(self._view.mentioning(member, self._site.code.language_id), self._site.file)
        siblings = self._view.siblings_of(self._site.file)
        named = (file for file in files if self._word in file.as_posix() and file not in siblings)
        folders = set()
        for file in self._reachable(named):
            module = self._view.module_of(file)
            is_fit = member in module.definitions and self._writer.module_name(file, module) == self._word
            if is_fit and file.parent not in folders:
                folders.add(file.parent)
                whole = sorted([file, *self._view.siblings_of(file)])
                yield Source(
                    Import("", WHOLE_MODULE, self._word, NOWHERE), ModuleFiles("", file, whole), weight=UNPRECEDENTED
                )

    def _reachable(self, files: Iterable[Path]) -> list[Path]:
        here = self._site.file
        return [file for file in files if not is_test(file) and not is_aside(file, here)][:MAX_FILES]

    def _standard(self) -> Iterator[Source]:
        for item in self._writer.standard(self._use, self._site):
            if fitted := self._writer.fitted(item, self._use):
                yield Source(fitted, weight=UNPRECEDENTED)

    def is_global(self) -> bool:
        """Whether more files use the name with no import than with one, as they may a test runner's globals."""
        if not self._writer.has_globals(self._use):
            return False
        importers = sum(len(source.precedents) for source in self.candidates)
        files = (file for file in self._mentioning[:MAX_FILES] if self._uses_without_import(file))
        count = len(list(itertools.islice(files, MAX_FILES_WITHOUT_IMPORT)))
        return count > 0 and count >= min(importers, MAX_FILES_WITHOUT_IMPORT)

    def _uses_without_import(self, file: Path) -> bool:
        module = self._view.module_of(file)
        if any(item.local == self._word or item.name == ALL_NAMES for item in module.imports):
            return False
        code = self._view.parsed(file).code
        starts = (found.start() for found in word_pattern(self._word).finditer(code.text))
        names = map(code.name_at, itertools.islice(starts, MAX_MENTIONS))
        first = next((name for name in names if name and name.role == "variable"), None)
        return bool(first and first.namespace == self._use.name.namespace and is_undefined(code, module, first))
