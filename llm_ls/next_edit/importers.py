"""Tells by a file's imports whether a name there means one of another file's top-level names."""

import re
from collections.abc import Iterator
from pathlib import Path

from llm_ls.core.text import Span
from llm_ls.next_edit.rules import Need
from llm_ls.project.origins import Definition, ModuleFiles, Origin, Origins
from llm_ls.project.view import ProjectView
from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import WHOLE_MODULE, Import
from llm_ls.syntax.names import Name

PATH = re.compile(r"\w+(?:(?:\.|::)\w+)*")
PATH_MARK = re.compile(r"\.|::")


class Importer:
    """One file, which may use `wanted`. `new` is that definition's other spelling, while it is being renamed."""

    def __init__(self, view: ProjectView, file: Path, code: Code, wanted: Definition, new: str) -> None:
        self._view = view
        self._file = file
        self._code = code
        self._wanted = wanted
        self._origins = Origins(view, {wanted.name: new} if new else {})
        self._imports = view.module_of(file).imports
        self._origin_by_path: dict[tuple[str, ...], Origin | None] = {}

    def need_of(self, name: Name) -> Need | None:
        """None says that the name means something else."""
        if items := [item for item in self._imports if item.statement.covers(name.span)]:
            return self._need_by_imports([item for item in items if item.name == name.text])
        binding = self._code.binding_of(name)
        if binding and binding.definition and binding.is_import:
            place = binding.definition.span
            items = [item for item in self._imports if item.statement.covers(place) and item.local == name.text]
            return self._need_by_imports([item for item in items if item.name == name.text])
        if binding:
            return self._need_as_top_level() if binding.scope.kind == "file" else None
        if not name.receiver or name.is_definition:
            return None
        path = self._path_of(name.receiver)
        return self._need_for(self._origin_of(*path, name.text)) if path else None

    def aliases(self) -> list[str]:
        """What else the file calls it."""
        renamed = (item for item in self._imports if item.name == self._wanted.name != item.local)
        return [item.local for item in renamed if self._need_by_imports([item])]

    def in_strings(self) -> Iterator[Span]:
        """Where a string is nothing but the whole path of it, as in `patch("shop.cart.total")`."""
        name = self._wanted.name
        for found in re.finditer(rf"""["'](\w+(?:\.\w+)*)\.({name})["']""", self._code.text):
            item = Import(found[1], name, name, Span(*found.span()))
            if self._need_for(self._origins.of_import(self._file, item)):
                yield Span(*found.span(2))

    def is_foreign(self, receiver: Span) -> bool:
        """Whether an expression is a module, or lies within a library. Its members are then no type's of ours."""
        path = self._path_of(receiver)
        if not (path and any(item.local == path[0] for item in self._imports)):
            return False
        root = self._origin_of(path[0])
        is_library = not root or (isinstance(root, ModuleFiles) and not root.files)
        return is_library or isinstance(self._origin_of(*path), ModuleFiles)

    def _path_of(self, receiver: Span) -> list[str]:
        """The names of `a.b`, unless it begins with a variable."""
        if not PATH.fullmatch(self._code.text, *receiver):
            return []
        root = self._code.name_at(receiver.start)
        binding = self._code.binding_of(root) if root else None
        is_variable = binding and binding.definition and not (binding.is_import or binding.definition.is_type)
        return [] if is_variable else PATH_MARK.split(receiver.of(self._code.text))

    def _need_as_top_level(self) -> Need | None:
        origin = self._origin_of(self._wanted.name)
        # A script that imports nothing may get its names in a way that we cannot see.
        is_script = not origin and not self._imports and self._view.is_open(self._file)
        return Need.LIKELY if is_script else self._need_for(origin)

    def _need_by_imports(self, items: list[Import]) -> Need | None:
        for item in items:
            if origin := self._origins.of_import(self._file, item):
                return self._need_for(origin)
            module = self._origins.of_import(self._file, item._replace(name=WHOLE_MODULE, local=""))
            is_unresolved = isinstance(module, ModuleFiles) and not module.files
            if is_unresolved and self._wanted.file.stem in re.findall(r"[\w-]+", item.module)[-2:]:
                return Need.LIKELY  # a build tool may know the way there
        return None

    def _origin_of(self, *path: str) -> Origin | None:
        if path not in self._origin_by_path:
            self._origin_by_path[path] = self._origins.of_path(self._file, path)
        return self._origin_by_path[path]

    def _need_for(self, origin: Origin | None) -> Need | None:
        is_ours = isinstance(origin, Definition) and origin.name == self._wanted.name and self._is_home(origin.file)
        return Need.CERTAIN if is_ours else None

    def _is_home(self, file: Path) -> bool:
        """A stub may declare the name again, and so may a file of the same package that is for another system."""
        home = self._wanted.file
        if file.parent != home.parent:
            return False
        if file == home or file.name in (f"{home.name}i", f"{home.stem}.d.ts"):
            return True
        package = self._view.module_of(home).package
        return bool(package) and package == self._view.module_of(file).package
