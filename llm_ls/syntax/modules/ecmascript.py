"""The modules of JavaScript and TypeScript, with `import` or with `require`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.syntax.code import Code
from llm_ls.syntax.modules.system import ALL_NAMES, DEFAULT_EXPORT, WHOLE_MODULE, Files, Import, Module, Reader

if TYPE_CHECKING:
    from tree_sitter import Node

SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
# These files allow comments, so a JSON parser would refuse them.
PATH_ALIAS = re.compile(r'"([^"]+)"\s*:\s*\[\s*"([^"]+)"')
PATHS = re.compile(r'"paths"\s*:\s*\{([^}]*)\}')
BASE_URL = re.compile(r'"baseUrl"\s*:\s*"([^"]*)"')
PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]*)"')
EXPORTED = re.compile(
    r"^export (?:declare |abstract |async )*(?:class|const|enum|function|interface|type) (?!enum )([\w$]+)",
    re.MULTILINE,
)
WHOLE_EXPORT = re.compile(r"module\.exports\s*=\s*([\w$]+);?")
BOUND_NAMES = ("identifier", "shorthand_property_identifier_pattern")


class EcmaScript:
    def read(self, code: Code) -> Module:
        reader = Reader(code)
        imports: list[Import] = []
        definitions: dict[str, bool] = {}
        exported: set[str] = set()
        default_export = ""
        for node in statements_in(reader.top_level()):
            found = [*imports_in(reader, node), *required_in(reader, node)]
            imports += found
            declaration = node.child_by_field_name("declaration")
            names = [] if found else list(defined_by(reader, declaration or node))
            definitions |= dict.fromkeys(names, False)
            if node.type == "export_statement" and any(child.type == "default" for child in node.children):
                default_export = names[0] if names else reader.field(node, "value")
            elif whole := WHOLE_EXPORT.fullmatch(code.text, *reader.span(node)):
                default_export = whole[1]
            elif not found:
                exported.update(names if declaration else exported_by(reader, node))
        definitions |= dict.fromkeys(exported.intersection(definitions), True)
        if code.errors:  # the grammar gives up on some valid declarations
            definitions |= dict.fromkeys(EXPORTED.findall(code.text), True)
        imports = [each._replace(is_private=not (each.is_only_passed_on or each.local in exported)) for each in imports]
        return Module(imports, definitions, default_export=default_export if default_export in definitions else "")

    def files_of(self, module: str, importer: Path, files: Files) -> Sequence[Path]:
        paths = [importer.parent / module] if module.startswith(".") else aliased(module, importer, files)
        for path in paths:
            stem = SCRIPT_SUFFIX.sub("", os.path.normpath(path))
            choices = (Path(stem + index + suffix) for index in ("", "/index") for suffix in SUFFIXES)
            if found := next(filter(files.has, choices), None):
                return [found]
        return []

    def submodule(self, module: str, name: str) -> str | None:
        return None

    def siblings_of(self, file: Path, files: Files) -> Sequence[Path]:
        return []


def statements_in(nodes: Sequence["Node"]) -> Iterator["Node"]:
    for node in nodes:
        if node.is_error:
            yield from (
                child for child in node.named_children if child.type in ("import_statement", "export_statement")
            )
        else:
            yield node


def configs_of(importer: Path, files: Files) -> Iterator[tuple[str, Path]]:
    """The compiler's settings around a file, the nearest first, each with the folder that its paths start from."""
    for config in (folder / name for folder in importer.parents for name in ("tsconfig.json", "jsconfig.json")):
        text = files.manifest(config)
        base_url = BASE_URL.search(text)
        yield text, config.parent / (base_url[1] if base_url else "")


def aliased(module: str, importer: Path, files: Files) -> Iterator[Path]:
    """Where a module that is not relative may be: by the compiler's settings, or in one of the project's packages."""
    for text, base in configs_of(importer, files):
        for alias, target in PATH_ALIAS.findall("".join(PATHS.findall(text))):
            if module == alias or (alias.endswith("*") and module.startswith(alias[:-1])):
                yield base / target.replace("*", module[len(alias) - 1 :])
        if BASE_URL.search(text):
            yield base / module
    for manifest in files.named("package.json"):
        name = PACKAGE_NAME.search(files.manifest(manifest))
        if name and f"{module}/".startswith(f"{name[1]}/"):
            inner = module[len(name[1]) + 1 :]
            yield from (manifest.parent / folder / inner for folder in ("src", "lib", ""))


def aliases_of(path: Path, importer: Path, files: Files) -> Iterator[str]:
    """The names that the compiler's settings give to a path."""
    for text, base in configs_of(importer, files):
        for alias, target in PATH_ALIAS.findall("".join(PATHS.findall(text))):
            folder = Path(os.path.normpath(base / target.removesuffix("*")))
            if alias.endswith("*") and folder in path.parents:
                yield alias[:-1] + path.relative_to(folder).as_posix()


def imports_in(reader: Reader, statement: "Node") -> Iterator[Import]:
    module = reader.field(statement, "source")[1:-1]
    if not module or statement.type not in ("import_statement", "export_statement"):
        return
    is_passed_on = statement.type == "export_statement"
    parts = [part for child in statement.children for part in opened(child)]
    items = [item for part in parts if (item := item_of(reader, part))]
    is_type_only = any(child.type == "type" for child in statement.children)
    for name, local, is_type in items or [(WHOLE_MODULE, "", False)]:
        yield Import(module, name, local, reader.span(statement), True, is_passed_on, is_type_only or is_type)


def opened(node: "Node") -> list["Node"]:
    if node.type not in ("import_clause", "named_imports", "export_clause"):
        return [node]
    return [part for child in node.named_children for part in opened(child)]


def item_of(reader: Reader, node: "Node") -> tuple[str, str, bool] | None:
    """What one part of an import takes, what it calls that, and whether it is only a type."""
    if node.type in ("import_specifier", "export_specifier"):
        name = reader.field(node, "name")
        return name, reader.field(node, "alias") or name, any(child.type == "type" for child in node.children)
    if node.type in ("namespace_import", "namespace_export"):
        return WHOLE_MODULE, reader.text(node.children[-1]), False
    if node.type == "identifier":
        return DEFAULT_EXPORT, reader.text(node), False
    return (ALL_NAMES, "", False) if node.type == "*" else None


def required_in(reader: Reader, statement: "Node") -> Iterator[Import]:
    span = reader.span(statement)
    for declarator in statement.named_children if statement.type.endswith("_declaration") else ():
        value = declarator.child_by_field_name("value")
        member = reader.field(value, "property") if value else ""
        call = value.child_by_field_name("object") if value and member else value
        target = declarator.child_by_field_name("name")
        if not (call and target and reader.field(call, "function") == "require"):
            continue
        module = reader.field(call, "arguments").strip("()'\"` ")
        if target.type == "identifier":
            yield Import(module, member or WHOLE_MODULE, reader.text(target), span)
        for part in target.named_children:
            name = reader.field(part, "key") or reader.text(part)
            yield Import(module, name, reader.field(part, "value") or name, span)


def defined_by(reader: Reader, node: "Node") -> Iterator[str]:
    if node.type in ("lexical_declaration", "variable_declaration"):
        for declarator in node.named_children:
            yield from reader.leaves(declarator.child_by_field_name("name"), BOUND_NAMES)
    elif node.type == "ambient_declaration" or (node.type == "expression_statement" and node.named_child_count):
        yield from defined_by(reader, node.named_children[0])
    elif node.type.endswith(("_declaration", "function_signature", "internal_module")):
        yield from filter(None, [reader.field(node, "name")])


def exported_by(reader: Reader, node: "Node") -> Iterator[str]:
    """The names in `export { a }`, `module.exports = { a }` and `exports.a = a`."""
    if node.type == "export_statement" or reader.text(node).startswith(("module.exports", "exports.")):
        yield from reader.leaves(node, ("identifier", "shorthand_property_identifier"))


SYSTEM = EcmaScript()
