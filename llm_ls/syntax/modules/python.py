"""Python's modules."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import ALL_NAMES, WHOLE_MODULE, Files, Import, Module, Reader

if TYPE_CHECKING:
    from tree_sitter import Node

PACKAGE_FILE = "__init__.py"
# What these hold is at the top level too.
TRANSPARENT = (
    *("block", "decorated_definition", "expression_statement", "if_statement", "elif_clause", "else_clause"),
    *("try_statement", "except_clause", "finally_clause", "with_statement", "ERROR"),
)


class Python:
    def read(self, code: Code) -> Module:
        reader = Reader(code)
        statements = reader.nodes_at("import", ("import_statement", "import_from_statement"))
        imports = [each for statement in statements for each in imports_in(reader, statement)]
        names = (name for node in reader.top_level() for name in defined_by(reader, node))
        return Module(imports, {name: not name.startswith("_") for name in names})

    def files_of(self, module: str, importer: Path, files: Files) -> Sequence[Path]:
        parts = [part for part in module.split(".") if part]
        dots = len(module) - len(module.lstrip("."))
        if dots:
            return files_at(importer.parents[min(dots, len(importer.parents)) - 1].joinpath(*parts), files)
        if not parts:
            return []
        for folder in importer.parents:
            if not files.has(folder / PACKAGE_FILE) and (found := files_at(folder.joinpath(*parts), files)):
                return found
        # The package may be installed from any other folder, such as src.
        for package in files.named(PACKAGE_FILE):
            folder = package.parent
            if folder.name == parts[0] and not files.has(folder.parent / PACKAGE_FILE):
                return files_at(folder.parent.joinpath(*parts), files)
        return next(filter(None, (files_at(folder.joinpath("src", *parts), files) for folder in importer.parents)), [])

    def submodule(self, module: str, name: str) -> str | None:
        return module + name if module.endswith(".") else f"{module}.{name}"

    def siblings_of(self, file: Path, files: Files) -> Sequence[Path]:
        return []


def files_at(path: Path, files: Files) -> list[Path]:
    choices = (path / PACKAGE_FILE, path / f"{PACKAGE_FILE}i", Path(f"{path}.py"), Path(f"{path}.pyi"))
    return list(filter(files.has, choices))


def imports_in(reader: Reader, statement: "Node") -> Iterator[Import]:
    span = reader.span(statement)
    is_top_level = statement.start_point.column == 0
    module = "".join(reader.field(statement, "module_name").split())
    if any(child.type == "wildcard_import" for child in statement.children):
        yield Import(module, ALL_NAMES, "", span, is_top_level)
    for item in statement.children_by_field_name("name"):
        name = reader.field(item, "name") or reader.text(item)
        alias = reader.field(item, "alias")
        if module:
            yield Import(module, name, alias or name, span, is_top_level)
        else:  # `import a.b` defines `a`
            yield Import(name, WHOLE_MODULE, alias or name.partition(".")[0], span, is_top_level)


def defined_by(reader: Reader, node: "Node") -> Iterator[str]:
    if node.type in ("function_definition", "class_definition"):
        yield reader.field(node, "name")
    elif node.type in ("assignment", "type_alias_statement"):
        target = node.child_by_field_name("left")
        if target and target.type not in ("attribute", "subscript"):
            yield from reader.leaves(target, ("identifier",))
        value = node.child_by_field_name("right")
        if value and value.type == "assignment":
            yield from defined_by(reader, value)
    elif node.type in TRANSPARENT:
        for child in node.named_children:
            yield from defined_by(reader, child)


SYSTEM = Python()
