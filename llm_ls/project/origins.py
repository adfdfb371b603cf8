"""Follows a name through imports and re-exports, to the file that defines it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.project.view import ProjectView
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.modules.system import ALL_NAMES, DEFAULT_EXPORT, WHOLE_MODULE, Import


class Definition(NamedTuple):
    file: Path
    name: str


class ModuleFiles(NamedTuple):
    """A module, as the file `importer` names it. A library has no files."""

    module: str
    importer: Path
    files: Sequence[Path]


Origin = Definition | ModuleFiles


class Origins:
    def __init__(self, view: ProjectView, renamed: Mapping[str, str] = {}) -> None:
        """While a rename is under way, each file on the path may have a name as it was, or as `renamed` gives it."""
        self._view = view
        self._renamed = renamed
        self._visiting: set[tuple[Path, str]] = set()

    def of_name(self, file: Path, name: str) -> Origin | None:
        """What a top-level name means in a file. None if that lies outside the project, or nothing defines it."""
        if found := self._in_file(file, name):
            return found
        package = self._view.module_of(file).package
        mentioning = {each for spelling in self._spellings(name) for each in self._mentioning(spelling, file)}
        for sibling in filter(mentioning.__contains__, self._view.siblings_of(file) if package else ()):
            module = self._view.module_of(sibling)
            if module.package == package and not self._spellings(name).isdisjoint(module.definitions):
                return Definition(sibling, name)
        return None

    def of_path(self, file: Path, names: Sequence[str]) -> Origin | None:
        """What `a.b.c` means in a file, as far as all but its last name are modules."""
        origin = self.of_name(file, names[0])
        if not origin and len(names) > 1:  # some languages need no import for a path
            origin = self._module(names[0], file, must_exist=True)
        for name in names[1:]:
            origin = self._in_module(origin, name) if isinstance(origin, ModuleFiles) else None
        return origin

    def of_import(self, file: Path, item: Import) -> Origin | None:
        if item.name == WHOLE_MODULE:
            first = item.module.partition(".")[0]
            is_package_of_path = item.local == first != item.module and "/" not in item.module
            return self._module(first if is_package_of_path else item.module, file)
        module = self._module(item.module, file)
        return self._in_module(module, item.name) if module else None

    def _module(self, module: str, importer: Path, must_exist: bool = False) -> ModuleFiles | None:
        files = self._view.files_of(module, importer)
        return ModuleFiles(module, importer, files) if files or not must_exist else None

    def _in_module(self, module: ModuleFiles, name: str) -> Origin | None:
        files = module.files
        if len(files) > 2:  # most files of a large package need not be parsed
            mentioning = {each for spelling in self._spellings(name) for each in self._mentioning(spelling, files[0])}
            files = [file for file in files if file in mentioning]
        if found := next(filter(None, (self._in_file(file, name) for file in files)), None):
            return found
        system = system_of(self._view.language_of(module.importer))
        inner = system.submodule(module.module, name) if system else None
        return self._module(inner, module.importer, must_exist=True) if inner else None

    def _in_file(self, file: Path, name: str) -> Origin | None:
        if (file, name) in self._visiting:
            return None
        self._visiting.add((file, name))
        try:
            return next(filter(None, self._candidates(file, name)), None)
        finally:
            self._visiting.remove((file, name))

    def _candidates(self, file: Path, name: str) -> Iterator[Origin | None]:
        module = self._view.module_of(file)
        if name == DEFAULT_EXPORT and module.default_export:
            yield Definition(file, module.default_export)
        # A file that has both spellings still means the old one by the old one.
        for spelling in (name, *self._spellings(name) - {name}):
            if spelling in module.definitions:
                yield Definition(file, name)
            items = [item for item in module.imports if item.local == spelling]
            for item in items:
                yield self.of_import(file, item._replace(name=name) if item.name == spelling else item)
            if items:
                return
        for item in module.imports:
            if item.name == ALL_NAMES:
                yield self.of_import(file, item._replace(name=name))

    def _spellings(self, name: str) -> set[str]:
        return {name, self._renamed.get(name, name)}

    def _mentioning(self, word: str, like: Path) -> list[Path]:
        return self._view.mentioning(word, self._view.language_of(like))
