"""What is asked of a language in order to add an import to a file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import Span
from llm_ls.syntax.code import Code
from llm_ls.syntax.importing.placing import Change
from llm_ls.syntax.modules.system import WHOLE_MODULE, Files, Import, Module
from llm_ls.syntax.tables import Table
from llm_ls.syntax.undefined import Use

NOWHERE = Span(0, 0)


class Sample(NamedTuple):
    """A file that shows how the project writes its imports."""

    file: Path
    text: str
    module: Module


class Site(NamedTuple):
    """The file that is to get an import."""

    code: Code
    module: Module
    file: Path
    files: Files
    neighbours: Sequence[Sample]  # the nearest first

    @property
    def samples(self) -> list[Sample]:
        return [Sample(self.file, self.code.text, self.module), *self.neighbours]

    def statements(self) -> Iterator[str]:
        """The texts of the top-level imports here, and then of those in the files nearby."""
        for sample in self.samples:
            spans = dict.fromkeys(item.statement for item in sample.module.imports if item.is_top_level)
            yield from (span.of(sample.text) for span in spans)


class ImportWriter(ABC):
    keywords: Sequence[str] = ("import",)  # a file with imports has one of these
    entry_files: Sequence[str] = ()  # the files that speak for their folder, and often pass its names on
    allows_cycles = True  # whether two files may import each other
    imports_only_modules = False
    can_import_private_names = False
    prefers_relative = True  # where the project shows no habit

    @abstractmethod
    def standard(self, use: Use, site: Site) -> list[Import]:
        """The imports that would give this name, from the standard library or from a well-known dependency."""

    @abstractmethod
    def spellings(self, file: Path, site: Site) -> Iterator[str]:
        """What the site might call the module in one of the project's files."""

    @abstractmethod
    def add(self, item: Import, use: Use, site: Site) -> Change | None:
        """The change that adds an import."""

    @abstractmethod
    def summary(self, item: Import, site: Site) -> str:
        """The import alone, on one line."""

    def is_relative(self, module: str) -> bool:
        return module.startswith(".")

    def is_library(self, item: Import, importer: Module) -> bool:
        """Whether an import that leads to none of the project's files would mean the same in another file."""
        return not self.is_relative(item.module)

    def rebased(self, item: Import, importer: Path, site: Site) -> Import | None:
        """Another file's import of something that is not in the index, as the site would write it."""
        return None

    def identity(self, item: Import) -> str:
        """It is the same for all the ways of importing one thing from a library."""
        return f"{item.module} {item.name}"

    def fitted(self, item: Import, use: Use) -> Import | None:
        """A library's import as this use needs it. None if it cannot be what the use means."""
        return item

    def module_name(self, file: Path, module: Module) -> str:
        """The name that a file gets if it is imported whole. It is empty if the importer chooses one."""
        return file.parent.name if file.name in self.entry_files else file.stem

    def may_have(self, use: Use, site: Site) -> bool:
        """Whether something that is particular to the language may give the name, though nothing defines it."""
        return False

    def is_value(self, text: str) -> bool:
        """Whether the module with this text can be any value, such as a function, and not only a set of names."""
        return False

    def has_globals(self, use: Use) -> bool:
        """Whether a project's settings can give all its files a name that is used so."""
        return False

    def can_name(self, module: str, files: Sequence[Path], site: Site) -> bool:
        """Whether the site may write this for the module in these files of the project."""
        return True

    def steps_to(self, item: Import) -> Iterator[tuple[str, str]]:
        """Each module that an import goes through, with the name that it must not keep to itself."""
        if item.name != WHOLE_MODULE:
            yield item.module, item.name

    def sees_into(self, file: Path, site: Site) -> bool:
        """Whether the site may take from a file what that keeps to itself."""
        return False

    def open_imports(self, use: Use, code: Code, stars: Sequence[Import]) -> Sequence[Import]:
        """Those of a file's imports of all names that may give this name here."""
        return stars

    def is_only_type(self, use: Use, site: Site) -> bool:
        """Whether the file can import the name for its type checker alone."""
        return False


def named_in(table: Table, name: str) -> list[Import]:
    return [Import(module, name, name, NOWHERE) for module, names in table.names.items() if name in names]


def named_in_dependencies(table: Table, name: str, site: Site, manifest: str) -> list[Import]:
    """A library's names count only in a package that depends on it."""
    found = []
    for module in (module for module, names in table.libraries.items() if name in names):
        listed = re.compile(rf'(?:^|"){re.split("/|::", module)[0]}(?:"\s*:|\s*=|\.workspace)', re.MULTILINE)
        if any(listed.search(site.files.manifest(folder / manifest)) for folder in site.file.parents):
            found.append(Import(module, name, name, NOWHERE))
    return found


def takes_one_name_a_line(site: Site) -> bool:
    """The nearest file that imports several names from one module decides."""
    for sample in site.samples:
        items = [item for item in sample.module.imports if item.is_top_level and item.name]
        modules = len({item.module for item in items})
        statements = len({(item.module, item.statement) for item in items})
        if len(items) > modules:
            return statements == len(items)
    return False
