"""Lists the names that may stand after a dot or in an import. A key starts the search, and never waits for it."""

import asyncio
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import Document, Point
from llm_ls.project.imports import imports_above
from llm_ls.project.index import WORD
from llm_ls.project.origins import ModuleFiles, Origins
from llm_ls.project.project import Project
from llm_ls.project.view import ProjectView
from llm_ls.suggest.cursor import CursorContext
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.modules.system import ALL_NAMES
from llm_ls.syntax.slots import Slot

# The names of so many of the nearest files and folders are tried as a module's.
MAX_MODULE_NAMES = 500
# A package of more files is not parsed for a list.
MAX_PACKAGE_FILES = 60


class Place(NamedTuple):
    """Where a word starts. It stays the same while that word is typed."""

    path: str | None
    line: int
    lead: str

    @staticmethod
    def of(context: CursorContext) -> "Place":
        return Place(context.path, context.cursor.line, context.line_start.removesuffix(context.slot.word))


class Listings:
    """Keeps the list for the place that was last asked about."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._place: Place | None = None
        self._names: Sequence[str] = ()
        self._search: asyncio.Task[None] | None = None

    def at(self, context: CursorContext) -> Sequence[str]:
        """Empty if nobody knows, or not yet."""
        return self._names if self._place == Place.of(context) else ()

    def look_up(self, document: Document, context: CursorContext) -> None:
        if self._place == Place.of(context):
            return
        self.forget()
        if context.slot.kind in ("member", "export", "module") and not why_no_background_work(document):
            self._place = Place.of(context)
            start = context.cursor.moved(-len(context.slot.word))
            self._search = asyncio.create_task(self._find(document, start, context.slot))

    def forget(self) -> None:
        if self._search:
            self._search.cancel()
        self._place = self._search = None
        self._names = ()

    async def _find(self, document: Document, start: Point, slot: Slot) -> None:
        language_server = self._project.workspace.language_server
        if language_server and slot.kind == "member":
            self._names = await language_server.members(document, start) or ()
        if not self._names and document.file and document.is_on_disk and may_be_module(slot, document, start):
            self._names = await asyncio.to_thread(
                names_in_project, self._project, self._project.view(), document.file, slot
            )


def may_be_module(slot: Slot, document: Document, start: Point) -> bool:
    """Most receivers are variables, and nothing is parsed for those."""
    if not (slot.of and system_of(document.language)):
        return False
    imported = re.findall(r"\w+", " ".join(imports_above(document, start)))
    return slot.kind != "member" or re.split(r"\W", slot.of)[0] in imported


def names_in_project(project: Project, view: ProjectView, file: Path, slot: Slot) -> list[str]:
    """This reads the disk and parses. It finds nothing for a library's module."""
    system = system_of(view.language_of(file))
    module = ModuleFiles(slot.of, file, view.files_of(slot.of, file))
    if slot.kind == "module":
        modules = (name for name in module_names(project) if view.files_of(slot.of + name, file))
        return [re.split(r"\W", name)[0] for name in modules]
    if slot.kind == "member":
        origin = Origins(view).of_path(file, re.split(r"\W+", slot.of))
        if not isinstance(origin, ModuleFiles):
            return []
        module = origin
    if not system or not 0 < len(module.files) <= MAX_PACKAGE_FILES:
        return []
    parts = [view.module_of(each) for each in module.files]
    imports = [item for part in parts for item in part.imports]
    if any(item.name == ALL_NAMES for item in imports):  # the list would lack what is passed on
        return []
    names = [*(name for part in parts for name in part.definitions), *(item.local for item in imports)]
    if slot.kind == "member":  # a module may also build the object that stands for it
        names += [word for each in module.files for word in WORD.findall(view.parsed(each).code.text)]
    inner = ((name, system.submodule(module.module, name)) for name in module_names(project))
    submodules = [name for name, path in inner if path and view.files_of(path, module.importer)]
    return [*dict.fromkeys(names + submodules)]


def module_names(project: Project) -> Iterator[str]:
    """The index has the files that are nearest to the edited one first."""
    files = map(Path, itertools.islice(project.index.contents.entries, 4 * MAX_MODULE_NAMES))
    names = dict.fromkeys(name for file in files for name in (file.name.partition(".")[0], file.parent.name))
    return itertools.islice(filter(None, names), MAX_MODULE_NAMES)
