"""Rust's modules, where each is a file in its usual place."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import ALL_NAMES, WHOLE_MODULE, Files, Import, Module, Reader

if TYPE_CHECKING:
    from tree_sitter import Node

CRATE_ROOTS = ("lib.rs", "main.rs")
FOLDER_FILES = ("mod.rs", *CRATE_ROOTS)
CRATE_NAME = re.compile(r'^name\s*=\s*"([^"]+)"', re.MULTILINE)


class Rust:
    def read(self, code: Code) -> Module:
        reader = Reader(code)
        imports = []
        for statement in reader.nodes_at("use", ("use_declaration",)):
            is_top_level = bool(statement.parent and not statement.parent.parent)
            for path, alias in paths_in(reader, statement.child_by_field_name("argument"), []):
                item = import_from(path, alias, reader, statement)
                imports.append(item._replace(is_top_level=is_top_level, is_private=not is_public(statement)))
        definitions = {}
        for node in reader.top_level():
            name = reader.field(node, "name")
            if node.type == "mod_item" and not node.child_by_field_name("body"):
                imports.append(
                    Import(f"self::{name}", WHOLE_MODULE, name, reader.span(node), is_private=not is_public(node))
                )
            elif name:
                definitions[name] = is_public(node)
        return Module(imports, definitions)

    def files_of(self, module: str, importer: Path, files: Files) -> Sequence[Path]:
        first, *parts = module.split("::")
        own = folder_of(importer)
        start: Path | None
        if first == "crate":
            start = crate_folder(importer, files)
        elif first in ("self", "super") or files_at(own / first, files):
            start = own
            parts.insert(0, first)
        else:
            start = library_folder(first, files)
        for part in parts:
            if start and part != "self":
                start = start.parent if part == "super" else start / part
        return files_at(start, files) if start else []

    def submodule(self, module: str, name: str) -> str | None:
        return f"{module}::{name}"

    def siblings_of(self, file: Path, files: Files) -> Sequence[Path]:
        return []


def is_public(item: "Node") -> bool:
    return item.children[0].type == "visibility_modifier"


def folder_of(file: Path) -> Path:
    """The folder that holds a file's submodules."""
    return file.parent if file.name in FOLDER_FILES else file.with_suffix("")


def crate_folder(file: Path, files: Files) -> Path:
    return next((each for each in file.parents if any(files.has(each / name) for name in CRATE_ROOTS)), file.parent)


def library_folder(crate: str, files: Files) -> Path | None:
    for manifest in files.named("Cargo.toml"):
        name = CRATE_NAME.search(files.manifest(manifest))
        if name and name[1].replace("-", "_") == crate:
            return manifest.parent / "src"
    return None


def files_at(folder: Path, files: Files) -> list[Path]:
    return list(filter(files.has, (Path(f"{folder}.rs"), *(folder / name for name in FOLDER_FILES))))


def paths_in(reader: Reader, node: "Node | None", head: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each path in a tree of uses, with its alias."""
    if not node or "comment" in node.type:
        return
    if node.type == "use_list":
        for child in node.named_children:
            yield from paths_in(reader, child, head)
    elif node.type == "scoped_use_list":
        yield from paths_in(reader, node.child_by_field_name("list"), head + split(reader.field(node, "path")))
    elif node.type == "use_as_clause":
        yield head + split(reader.field(node, "path")), reader.field(node, "alias")
    else:
        yield head + split(reader.text(node)), ""


def split(path: str) -> list[str]:
    return [part.strip() for part in path.split("::") if part.strip()]


def import_from(path: list[str], alias: str, reader: Reader, statement: "Node") -> Import:
    *module, name = path or [""]
    span = reader.span(statement)
    if name == "self" or not module:
        module = module or [name]
        return Import("::".join(module), WHOLE_MODULE, alias or module[-1], span)
    return Import("::".join(module), name, "" if name == ALL_NAMES else alias or name, span)


SYSTEM = Rust()
