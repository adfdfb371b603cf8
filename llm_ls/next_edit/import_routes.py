"""Chooses the module through which a file imports one of the project's names, and what it calls that module."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from llm_ls.next_edit.import_sources import Precedent, Source, files_of, identity_of
from llm_ls.project.origins import Definition, Origins
from llm_ls.project.view import ProjectView
from llm_ls.syntax.importing.writer import NOWHERE, ImportWriter, Sample, Site
from llm_ls.syntax.modules.system import WHOLE_MODULE, Import
from llm_ls.syntax.roles import is_aside, may_import

MAX_FILES_FOLLOWED = 20


class Routes:
    def __init__(self, site: Site, writer: ImportWriter, view: ProjectView) -> None:
        self._site = site
        self._writer = writer
        self._view = view
        self._origins = Origins(view)

    def import_of(self, source: Source) -> Import | None:
        if not source.origin:
            return source.item
        return next((item for item in self._choices(source) if self._leads_to(item, source)), None)

    def closes_cycle(self, item: Import) -> bool:
        """Whether the module imports this file as it loads. A package's own file is loaded first in any case."""
        here = self._site.file
        pending = self._loaded_by(item, here)
        if here.name in self._writer.entry_files and all(file.is_relative_to(here.parent) for file in pending):
            return False
        seen: set[Path] = set()
        while pending and len(seen) < MAX_FILES_FOLLOWED:
            file = pending.pop(0)
            if file == here:
                return True
            if file not in seen and not self._is_own_package(file):
                seen.add(file)
                for each in self._view.module_of(file).imports:
                    pending += self._loaded_by(each, file) if each.is_top_level else []
        return False

    def _is_own_package(self, file: Path) -> bool:
        return file.name in self._writer.entry_files and self._site.file.is_relative_to(file.parent)

    def _modules_in_use(self) -> Iterator[str]:
        site = self._site
        counts = Counter(item.module for item in site.module.imports if item.name and not item.is_only_passed_on)
        for module, _ in counts.most_common():
            files = self._view.files_of(module, site.file)
            if files and not self._is_own_package(files[0]):
                yield module

    def _loaded_by(self, item: Import, importer: Path) -> list[Path]:
        return [file for file in self._view.files_of(item.module, importer) if may_import(importer, file)]

    def _choices(self, source: Source) -> Iterator[Import]:
        """The imports that may do, the most fitting first."""
        site = self._site
        is_module = not isinstance(source.origin, Definition)
        home = files_of(source.origin)[0]
        wanted = source.item
        if not is_module:
            yield from (wanted._replace(module=module) for module in self._modules_in_use())
        # A package's own file shows how the package passes a name on, and not how its users take it.
        precedents = [each for each in source.precedents if each.file.name not in self._writer.entry_files]
        peers = [each for each in precedents if is_aside(each.file, site.file) == is_aside(site.file, each.file)]
        yield from (each.item for each in peers if each.file.parent == site.file.parent)
        for each in () if is_module else peers:
            yield from self._like(each, source)
        for file in source.exporters:
            yield from self._spelt(Import("", wanted.local, wanted.local, NOWHERE), file, source)
        if is_module:
            yield from self._spelt(wanted._replace(name=WHOLE_MODULE), home, source)
        else:
            for file in (*self._entries_for(home), home, *self._entries_above(home)):
                yield from self._spelt(wanted, file, source)
        for each in source.precedents:
            yield each.item
            yield from self._like(each, source)

    def _like(self, precedent: Precedent, source: Source) -> Iterator[Import]:
        for file in self._view.files_of(precedent.item.module, precedent.file)[:1]:
            yield from self._spelt(precedent.item, file, source)

    def _entries_for(self, home: Path) -> list[Path]:
        """The files that may pass a name on to this one, the outermost first, unless the project goes around them."""
        site = self._site
        users = (each for each in site.samples if each.file.name not in self._writer.entry_files)
        if any(home in self._view.files_of(item.module, each.file) for each in users for item in each.module.imports):
            return []
        return self._entries_above(home)

    def _entries_above(self, home: Path) -> list[Path]:
        folders = [folder for folder in home.parents if not self._site.file.is_relative_to(folder)]
        entries = (folder / name for folder in reversed(folders) for name in self._writer.entry_files)
        return list(filter(self._view.has, entries))

    def _spelt(self, item: Import, file: Path, source: Source) -> Iterator[Import]:
        modules = list(self._writer.spellings(file, self._site))
        # A name such as a package's own cannot be made from the path.
        named = [each.item.module for each in source.precedents if not self._writer.is_relative(each.item.module)]
        known = [module for module in named if file in self._view.files_of(module, self._site.file)]
        is_relative = not (known and is_aside(self._site.file, file)) and self._prefers_relative(file)
        for module in sorted([*known, *modules], key=lambda each: self._writer.is_relative(each) != is_relative):
            yield item._replace(module=module)

    def _prefers_relative(self, file: Path) -> bool:
        """As the nearest file that has imported from as far away does."""
        is_near = file.is_relative_to(self._site.file.parent)
        for wanted in ({is_near}, {True, False}):
            for sample in self._site.samples:
                votes = Counter(is_relative for near, is_relative in self._habits_of(sample) if near in wanted)
                if votes:
                    return votes[True] >= votes[False]
        return self._writer.prefers_relative

    def _habits_of(self, sample: Sample) -> Iterator[tuple[bool, bool]]:
        """For each import from the project: whether it is from the same folder, and whether it is relative."""
        for module in {item.module for item in sample.module.imports if item.is_top_level and item.name}:
            for file in self._view.files_of(module, sample.file)[:1]:
                yield file.is_relative_to(sample.file.parent), self._writer.is_relative(module)

    def _is_kept(self, module: str, name: str) -> bool:
        """Whether a module has a name only for its own use."""
        for file in self._view.files_of(module, self._site.file)[:1]:
            items = [item for item in self._view.module_of(file).imports if item.local == name]
            is_hidden = bool(items) and all(item.is_private for item in items)
            is_parent = file.parent in self._site.file.parents and self._writer.is_relative(module)
            is_module = any(item.name == WHOLE_MODULE for item in items)
            return is_hidden and not ((is_parent or is_module) and self._writer.sees_into(file, self._site))
        return False

    def _leads_to(self, item: Import, source: Source) -> bool:
        here = self._site.file
        through = self._view.files_of(item.module, here)
        if here in through or not self._writer.can_name(item.module, through, self._site):
            return False
        if any(self._is_kept(module, name) for module, name in self._writer.steps_to(item)):
            return False
        origin = self._origins.of_import(here, item)
        if not files_of(origin):
            return bool(through) and source.origin == Definition(through[0], item.name)
        if isinstance(origin, Definition) and through and origin.file not in through:
            # A module that only uses a name is no place to import it from.
            is_usual = any(through == self._view.files_of(each.item.module, each.file) for each in source.precedents)
            passes_on = any(each.is_only_passed_on for each in self._view.module_of(through[0]).imports)
            if not (is_usual or passes_on or through[0].name in self._writer.entry_files):
                return False
        return identity_of(origin) == identity_of(source.origin)
