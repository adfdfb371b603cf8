"""Go's packages. All the files of a folder share their top-level names."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import ALL_NAMES, WHOLE_MODULE, Files, Import, Module, Reader

if TYPE_CHECKING:
    from tree_sitter import Node

MODULE_PATH = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
VERSION = re.compile(r"[/.]v\d+$")
GROUPS = ("import_declaration", "type_declaration", "var_declaration", "const_declaration")


class Go:
    def read(self, code: Code) -> Module:
        reader = Reader(code)
        imports = []
        definitions: dict[str, bool] = {}
        package = ""
        for statement in reader.top_level():
            if statement.type == "package_clause":
                package = reader.text(statement.children[-1])
            for node in parts_of(statement):
                if node.type == "import_spec":
                    imports.append(import_from(reader, node, statement))
                elif node.type != "method_declaration":
                    names = [reader.text(each) for each in node.children_by_field_name("name") if each.is_named]
                    definitions |= {name: name[:1].isupper() for name in names}
        return Module(imports, definitions, package)

    def files_of(self, module: str, importer: Path, files: Files) -> Sequence[Path]:
        for manifest in files.named("go.mod"):
            path = MODULE_PATH.search(files.manifest(manifest))
            if path and f"{module}/".startswith(f"{path[1]}/"):
                inside = files.in_folder(manifest.parent / module[len(path[1]) + 1 :])
                if found := [file for file in inside if file.suffix == ".go"]:
                    return found
        return []

    def submodule(self, module: str, name: str) -> str | None:
        return None

    def siblings_of(self, file: Path, files: Files) -> Sequence[Path]:
        return [each for each in files.in_folder(file.parent) if each.suffix == ".go" and each != file]


def parts_of(node: "Node") -> Iterator["Node"]:
    if node.type in GROUPS or node.type.endswith("_spec_list"):
        for child in node.named_children:
            yield from parts_of(child)
    else:
        yield node


def import_from(reader: Reader, spec: "Node", statement: "Node") -> Import:
    path = reader.field(spec, "path")[1:-1]
    alias = reader.field(spec, "name")
    if alias in (".", "_"):
        return Import(path, ALL_NAMES if alias == "." else WHOLE_MODULE, "", reader.span(statement))
    return Import(path, WHOLE_MODULE, alias or usual_name(path), reader.span(statement))


def usual_name(path: str) -> str:
    """What the package at an import path is called, if it keeps to the custom."""
    last = VERSION.sub("", path).rpartition("/")[2]
    return last.removeprefix("go-").removesuffix("-go").removesuffix(".go").replace("-", "")


SYSTEM = Go()
