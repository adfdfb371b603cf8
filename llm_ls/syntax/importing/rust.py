"""Writes Rust's `use` declarations, in the module that needs them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.core.text import Span, line_start
from llm_ls.syntax.code import Code
from llm_ls.syntax.importing.placing import Change, Line, above, add_first, add_item, add_line, place_in
from llm_ls.syntax.importing.writer import (
    NOWHERE,
    ImportWriter,
    Site,
    named_in,
    named_in_dependencies,
    takes_one_name_a_line,
)
from llm_ls.syntax.modules.rust import CRATE_NAME, FOLDER_FILES, crate_folder, folder_of, split
from llm_ls.syntax.modules.system import WHOLE_MODULE, Import, Module, Reader
from llm_ls.syntax.tables import table_named
from llm_ls.syntax.undefined import Use, ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

STANDARD_CRATES = ("std", "core", "alloc")
OWN_CRATE = ("crate", "self", "super")
CONDITION = re.compile(r"\bcfg!\([^;{]*$")
# The two orders of rustfmt: before the 2024 edition, and since.
ORDERS = (
    lambda path: [(part != "self", part[:1].isupper(), part.isupper(), part) for part in split(path)],
    lambda path: [(part != "self", part) for part in split(path)],
)


class RustWriter(ImportWriter):
    keywords = ("use",)
    entry_files = FOLDER_FILES
    prefers_relative = False

    def standard(self, use: Use, site: Site) -> list[Import]:
        table = table_named("rust")
        name = use.name.text
        modules = [path for path in table.modules if path.endswith(f"::{name}") and name.islower()]
        whole = [Import(path, WHOLE_MODULE, name, NOWHERE) for path in modules if use.is_path]
        return whole + named_in(table, name) + named_in_dependencies(table, name, site, "Cargo.toml")

    def is_relative(self, module: str) -> bool:
        return module.partition("::")[0] in ("self", "super")

    def is_library(self, item: Import, importer: Module) -> bool:
        first = item.module.partition("::")[0]
        is_local = first in importer.definitions or any(
            other.local == first and other.module != first for other in importer.imports
        )
        return first not in OWN_CRATE and not is_local

    def identity(self, item: Import) -> str:
        return "::".join(path_of(item))

    def fitted(self, item: Import, use: Use) -> Import | None:
        table = table_named("rust")
        path = self.identity(item)
        if path in table.modules and item.local.islower() and not use.is_path:
            return None
        members = table.modules.get(path)
        return None if members and use.member and use.member not in members else item

    def spellings(self, file: Path, site: Site) -> Iterator[str]:
        crate = crate_folder(file, site.files)
        own = folder_of(site.file)
        folder = folder_of(file)
        if not folder.is_relative_to(crate):
            return
        parts = folder.relative_to(crate).parts
        is_program = site.file.name == "main.rs" and site.files.has(crate / "lib.rs")
        if crate == crate_folder(site.file, site.files) and not is_program and site.file.parent.name != "bin":
            yield "::".join(("crate", *parts))
            if folder.is_relative_to(own):
                yield "::".join(("self", *folder.relative_to(own).parts))
            elif own != crate and folder.is_relative_to(own.parent):
                yield "::".join(("super", *folder.relative_to(own.parent).parts))
        elif site.files.has(crate / "lib.rs"):
            name = CRATE_NAME.search(site.files.manifest(crate.parent / "Cargo.toml"))
            if name:
                yield "::".join((name[1].replace("-", "_"), *parts))

    def may_have(self, use: Use, site: Site) -> bool:
        """A path may begin with any of the package's dependencies. Attributes and conditions have their own words."""
        if any(node.type.endswith("attribute_item") for node in ancestors(site.code, use.name.span)):
            return not use.name.text[0].isupper()
        text = site.code.text
        if CONDITION.search(text, line_start(text, use.name.span.start), use.name.span.start):
            return True
        crate = use.name.text.replace("_", "[-_]")
        listed = re.compile(rf'^(?:\[.*dependencies\.|name\s*=\s*")?{crate}\s*[]=."]', re.MULTILINE)
        manifests = (site.files.manifest(folder / "Cargo.toml") for folder in site.file.parents)
        return use.is_path and any(map(listed.search, manifests))

    def has_globals(self, use: Use) -> bool:
        return use.name.namespace == "macro"

    def can_name(self, module: str, files: Sequence[Path], site: Site) -> bool:
        """A crate has one name for itself, and another for those that use it."""
        first = module.partition("::")[0]
        if not files or first in ("self", "super") or any(item.local == first for item in site.module.imports):
            return True
        return any(each.partition("::")[0] == first for each in self.spellings(files[0], site))

    def steps_to(self, item: Import) -> Iterator[tuple[str, str]]:
        path = path_of(item)
        return (("::".join(path[:index]), path[index]) for index in range(1, len(path)))

    def sees_into(self, file: Path, site: Site) -> bool:
        return site.file == file or site.file.is_relative_to(folder_of(file))

    def open_imports(self, use: Use, code: Code, stars: Sequence[Import]) -> Sequence[Import]:
        found = []
        for star in stars:
            block = next(node for node in ancestors(code, star.statement) if node.type == "use_declaration").parent
            is_in_reach = bool(block and Reader(code).span(block).covers(use.name.span))
            is_this_file = star.module == "super" and not star.is_top_level
            is_traits = star.module.startswith("std::") and star.module.endswith("::prelude")
            is_variants = star.module.rpartition("::")[2][:1].isupper()
            may_be_variant = use.name.text[0].isupper() and not use.is_path
            if is_in_reach and not is_this_file and not is_traits and (may_be_variant or not is_variants):
                found.append(star)
        return found

    def summary(self, item: Import, site: Site) -> str:
        return f"use {entry_of(item, 0)};"

    def add(self, item: Import, use: Use, site: Site) -> Change | None:
        reader = Reader(site.code)
        text = site.code.text
        body = inner_module(reader, use)
        if body and self.is_relative(item.module):
            item = item._replace(module=f"super::{item.module.removeprefix('self::')}".removesuffix("::self"))
        statement = self.summary(item, site)
        nodes = body.named_children if body else reader.top_level()
        uses = [node for node in nodes if node.type == "use_declaration" and reader.text(node).startswith("use")]
        if not uses and body:
            first = next(node for node in nodes if node.type != "inner_attribute_item")
            return above(text, reader.span(first), statement, "\n")
        if not uses:
            return add_first(reader, statement, lambda node: node.type == "inner_attribute_item")
        plain = [node for node in uses if with_attributes(reader, node) == reader.span(node)]
        for node in () if takes_one_name_a_line(site) else plain:
            if change := merged(reader, node.child_by_field_name("argument"), item, 0):
                return change
        paths = [reader.field(node, "argument") for node in uses]
        lines = [Line(with_attributes(reader, a), section_of(b), b) for a, b in zip(uses, paths, strict=True)]
        return add_line(text, lines, Line(NOWHERE, section_of(item.module), entry_of(item, 0)), statement, ORDERS)


def inner_module(reader: Reader, use: Use) -> "Node | None":
    """The body of the module that a name is used in, unless the file's top level needs it too and passes it on."""
    code = reader.code
    module = next((node for node in ancestors(code, use.name.span) if node.type == "mod_item"), None)
    is_used_outside = any(all(each.kind != "module" for each in name.scopes) for name in code.occurrences(use.name))
    if not module or (is_used_outside and "use super::*" in reader.text(module)):
        return None
    return module.child_by_field_name("body")


def path_of(item: Import) -> list[str]:
    return split(f"{item.module}::{item.name}")


def entry_of(item: Import, depth: int) -> str:
    """The import as it is written inside a list that has so many parts of its path before it."""
    path = path_of(item)
    entry = "::".join(path[depth:]) or "self"
    return entry if path[-1] == item.local else f"{entry} as {item.local}"


def section_of(path: str) -> int:
    first = path.partition("::")[0]
    if first in STANDARD_CRATES:
        return 0
    return 2 if first in OWN_CRATE else 1


def with_attributes(reader: Reader, node: "Node") -> Span:
    first = node
    while first.prev_named_sibling and first.prev_named_sibling.type == "attribute_item":
        first = first.prev_named_sibling
    return Span(reader.span(first).start, reader.span(node).end)


def merged(reader: Reader, tree: "Node | None", item: Import, depth: int) -> Change | None:
    """Adds the import to a tree of uses, which stands after so many parts of the import's own path."""
    if not tree:
        return None
    rest = path_of(item)[depth:]
    head = split(reader.field(tree, "path"))
    # `use std::fs` and `use std::io` are usually left apart.
    is_module_of_crate = len(head) == 1 and not depth and not item.local[0].isupper()
    if tree.type == "scoped_identifier" and head in (rest, rest[:-1]) and not is_module_of_crate:
        entries = [reader.field(tree, "name")]
        entry = entry_of(item, depth + len(head))
        entries.insert(place_in(entries, entry, ORDERS), entry)
        return Change(reader.span(tree), f"{'::'.join(head)}::{{{', '.join(entries)}}}")
    braces = tree.child_by_field_name("list")
    if not braces or not head or rest[: len(head)] != head:
        return None
    children = [child for child in braces.named_children if "comment" not in child.type]
    depth += len(head)
    if change := next(filter(None, (merged(reader, child, item, depth) for child in children)), None):
        return change
    is_nested = any("::" in reader.text(child) for child in children)
    if not children or (len(rest) > len(head) + 1 and not is_nested):
        return None
    return add_item(reader.code.text, list(map(reader.span, children)), entry_of(item, depth), ORDERS)


WRITER = RustWriter()
