"""Writes Python's imports, in isort's sections."""

import datetime  # noqa: F401 - once it is loaded, its members can be told from those of its class
import functools
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.core.text import leading_space, line_at, line_end
from llm_ls.syntax.importing.placing import Change, Line, add_first, add_item, add_line, by_kind, place_in
from llm_ls.syntax.importing.writer import NOWHERE, ImportWriter, Site, named_in, takes_one_name_a_line
from llm_ls.syntax.modules.python import PACKAGE_FILE, SYSTEM, imports_in
from llm_ls.syntax.modules.system import ALL_NAMES, WHOLE_MODULE, Import, Reader
from llm_ls.syntax.tables import table_named
from llm_ls.syntax.undefined import Use, ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

STATEMENTS = ("import_statement", "import_from_statement", "future_import_statement")
NAME_ORDERS = (by_kind, str.lower, str)
LINE_ORDERS = (
    lambda line: (line.startswith("from"), line.lower().split()[:2], by_kind(line.split()[-1])),
    lambda line: (line.startswith("from"), line.lower().split()),
    lambda line: line.lower().split()[1:],
)
MIN_WIDTH, MAX_WIDTH = 88, 120
FUTURE, STANDARD, LIBRARY, PROJECT, RELATIVE = range(5)
MAKES_NAMES = re.compile(r"^ *from \S+ import \*|globals\(\)(?:\[|\.update)|global_enum", re.MULTILINE)
LAZY_ANNOTATIONS = "from __future__ import annotations"


class PythonWriter(ImportWriter):
    entry_files = (PACKAGE_FILE,)
    allows_cycles = False
    can_import_private_names = True

    def standard(self, use: Use, site: Site) -> list[Import]:
        name = use.name.text
        is_module = bool(use.member) and name in sys.stdlib_module_names
        whole = [Import(name, WHOLE_MODULE, name, NOWHERE)] if is_module else []
        # A word such as `date` or `field` is more often a variable that is still to be defined.
        is_plain = name.isalpha() and name.islower() and not (use.is_called or use.is_in_type or name == "datetime")
        is_owner = name in ("date", "timezone", "chain") and use.member in ("today", "utc", "from_iterable")
        if is_plain and not is_owner:
            return whole
        in_use = {item.module for item in site.module.imports if item.name != WHOLE_MODULE}
        near = [Import(module, name, name, NOWHERE) for module in sorted(in_use) if defines(module, name)]
        return whole + (named_in(table_named("python"), name) or near)

    def identity(self, item: Import) -> str:
        if item.name == WHOLE_MODULE:
            return item.local if is_package_of_path(item) else item.module
        return f"{item.module}.{item.name}".replace("collections.abc.", "typing.")

    def fitted(self, item: Import, use: Use) -> Import | None:
        is_standard = item.module.partition(".")[0] in sys.stdlib_module_names
        if item.name != WHOLE_MODULE:
            return None if is_standard and use.member and has_member(item.local, use.member) else item
        if use.is_called:
            return None
        if is_package_of_path(item) and item.module.split(".")[1] != use.member:
            item = item._replace(module=item.local)
        if not (is_standard and use.member) or "." in item.module:
            return item
        if item.local == item.module and source_of(f"{item.module}/{use.member}"):
            return item._replace(module=f"{item.module}.{use.member}")
        return item if has_member(item.module, use.member) else None

    def spellings(self, file: Path, site: Site) -> Iterator[str]:
        path = file.parent if file.stem == "__init__" else file.with_suffix("")
        root = next(folder for folder in path.parents if not site.files.has(folder / PACKAGE_FILE))
        for dots, folder in enumerate(site.file.parents, 1):
            if not site.files.has(folder / PACKAGE_FILE):
                break
            if path.is_relative_to(folder):
                yield "." * dots + ".".join(path.relative_to(folder).parts)
                break
        # A folder with no package file can be a package too.
        for folder in (root, *root.parents[:2]):
            parts = path.relative_to(folder).parts
            if all(part.isidentifier() for part in parts):
                yield ".".join(parts)

    def may_have(self, use: Use, site: Site) -> bool:
        """A package's `__all__` may list its modules."""
        is_listed = use.is_quoted and site.file.name == PACKAGE_FILE
        return is_listed and bool(SYSTEM.files_of(f".{use.name.text}", site.file, site.files))

    def is_only_type(self, use: Use, site: Site) -> bool:
        text = site.code.text
        if not checking_block(Reader(site.code)):
            return False
        for name in site.code.occurrences(use.name):
            kinds = {node.type for node in ancestors(site.code, name.span)}
            if "type" not in kinds or not ("string" in kinds or LAZY_ANNOTATIONS in text):
                return False
        return True

    def summary(self, item: Import, site: Site) -> str:
        item = as_written(item)
        if item.name != WHOLE_MODULE:
            return f"from {item.module} import {entry_of(item)}"
        is_renamed = item.local != item.module.partition(".")[0]
        return f"import {item.module} as {item.local}" if is_renamed else f"import {item.module}"

    def add(self, item: Import, use: Use, site: Site) -> Change | None:
        reader = Reader(site.code)
        item = as_written(item)
        block = checking_block(reader) if item.is_type_only else None
        nodes = leading_imports(block.named_children if block else reader.top_level())
        nodes = [node for node in nodes if block or reader.span(node).start < use.name.span.start]
        statement = self.summary(item, site)
        if not nodes:
            is_above_definition = re.match(r"\ufeff?(?:def |class |async |@)", site.code.text)
            return add_first(reader, statement, is_docstring, "\n\n" if is_above_definition else "\n")
        for node in nodes if item.name and not takes_one_name_a_line(site) else ():
            others = list(imports_in(reader, node))
            if others and others[0].module == item.module and others[0].name not in (WHOLE_MODULE, ALL_NAMES):
                return merged(reader, node, item)
        lines = [Line(reader.span(node), section_of(reader.text(node), site), reader.text(node)) for node in nodes]
        new = Line(NOWHERE, section_of(statement, site), statement)
        return add_line(site.code.text, lines, new, statement, LINE_ORDERS)


def is_package_of_path(item: Import) -> bool:
    return item.module.startswith(f"{item.local}.")


def as_written(item: Import) -> Import:
    """A module inside a package is imported from that package."""
    package, dot, last = item.module.rpartition(".")
    is_relative = item.module.startswith(".")
    if item.name != WHOLE_MODULE or not (dot and last) or not (is_relative or last == item.local):
        return item
    return item._replace(module=package if package.strip(".") else package + dot, name=last)


def entry_of(item: Import) -> str:
    return item.name if item.name == item.local else f"{item.name} as {item.local}"


def source_of(path: str) -> Path | None:
    base = Path(sysconfig.get_path("stdlib"), path)
    siblings = {each.name for each in base.parent.glob("*")}  # the file system may ignore case
    choices = {f"{base.name}.py": Path(f"{base}.py"), base.name: base / PACKAGE_FILE}
    return next((file for name, file in choices.items() if name in siblings and file.is_file()), None)


@functools.lru_cache(maxsize=256)
def has_member(module: str, member: str) -> bool:
    """Whether a module of the standard library may have a name. Importing it to see could have effects."""
    if module not in sys.stdlib_module_names:
        return False
    if module in sys.modules:
        return hasattr(sys.modules[module], member)
    source = source_of(module)
    text = source.read_text("utf-8", "replace") if source else ""
    if re.search(
        rf"""^(?:(?:async )?def |class | *from .* import .*)?\b{member}\b|["']{member}["'][],)]""", text, re.M
    ):
        return True
    is_open = not source or bool(MAKES_NAMES.search(text))
    return is_open and not any(hasattr(kind, member) for kind in (str, list, dict))


def defines(module: str, name: str) -> bool:
    """Whether a module of the standard library has a public name of its own."""
    if name.startswith("_") or module.partition(".")[0] not in sys.stdlib_module_names:
        return False
    source = source_of(module.replace(".", "/"))
    if not source:
        return hasattr(sys.modules.get(module), name)
    return bool(re.search(rf"^(?:def |class ){name}\b|^{name} =", source.read_text("utf-8", "replace"), re.MULTILINE))


def is_docstring(node: "Node") -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def leading_imports(nodes: Sequence["Node"]) -> list["Node"]:
    """The first run of imports. Later ones are late for a reason."""
    found: list[Node] = []
    for node in nodes:
        if node.type in STATEMENTS:
            found.append(node)
        elif node.type.endswith("_definition") or (found and node.type not in ("comment", "try_statement")):
            break
    return found


def checking_block(reader: Reader) -> "Node | None":
    for node in reader.top_level():
        if node.type == "if_statement" and reader.field(node, "condition").endswith("TYPE_CHECKING"):
            block = node.child_by_field_name("consequence")
            if block and leading_imports(block.named_children):
                return block
    return None


def section_of(statement: str, site: Site) -> int:
    module = re.sub(r"^(?:from|import)\s*", "", statement).split()[0].rstrip(",")
    if module == "__future__":
        return FUTURE
    if module.startswith("."):
        return RELATIVE
    if module.partition(".")[0] in sys.stdlib_module_names:
        return STANDARD
    return PROJECT if SYSTEM.files_of(module, site.file, site.files) else LIBRARY


def merged(reader: Reader, node: "Node", item: Import) -> Change:
    text = reader.code.text
    span = reader.span(node)
    names = [reader.span(each) for each in node.children_by_field_name("name")]
    entry = entry_of(item)
    line = line_at(text, span.start)
    width = min(MAX_WIDTH, max(MIN_WIDTH, *map(len, text.split("\n"))))
    if span.end > line_end(text, span.start) or len(f"{line}, {entry}") <= width or line.strip() != span.of(text):
        return add_item(text, names, entry, NAME_ORDERS)
    entries = [name.of(text) for name in names]
    entries.insert(place_in(entries, entry, NAME_ORDERS), entry)
    indent = leading_space(line)
    rows = "".join(f"{indent}    {each},\n" for each in entries)
    return Change(span, f"from {item.module} import (\n{rows}{indent})")


WRITER = PythonWriter()
