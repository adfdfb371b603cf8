"""Writes the imports of JavaScript and TypeScript, with the project's own quotes, semicolons and endings."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.core.text import Span
from llm_ls.syntax.code import Code
from llm_ls.syntax.importing.placing import Change, Line, add_first, add_item, add_line, below, insertion
from llm_ls.syntax.importing.writer import NOWHERE, ImportWriter, Site, named_in, named_in_dependencies
from llm_ls.syntax.modules.ecmascript import PACKAGE_NAME, SCRIPT_SUFFIX, SUFFIXES, aliases_of
from llm_ls.syntax.modules.system import DEFAULT_EXPORT, WHOLE_MODULE, Import, Module, Reader
from llm_ls.syntax.tables import table_named
from llm_ls.syntax.undefined import Use

if TYPE_CHECKING:
    from tree_sitter import Node

NODE = "node:"
COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
NAME_ORDERS = (
    lambda entry: entry.removeprefix("type ").lower(),
    lambda entry: entry.removeprefix("type "),
    lambda entry: (entry.startswith("type "), entry.lower()),
)
ENTRY = re.compile(r"//.*|/\*[\s\S]*?\*/|([\w$]+(?:(?:[ \t]+|:[ \t]*)[\w$]+)*)")
ES_MODULE = re.compile(r"^(?:import|export)\b", re.MULTILINE)
COMMON_JS = re.compile(r"\brequire\(|\bmodule\.exports\b|^exports\.", re.MULTILINE)


class EcmaScriptWriter(ImportWriter):
    keywords = ("import", "require")
    entry_files = tuple(f"index{suffix}" for suffix in SUFFIXES)

    def standard(self, use: Use, site: Site) -> list[Import]:
        table = table_named("javascript")
        name = use.name.text
        members = table.modules.get(NODE + name)
        if members is not None and use.member and (not members or use.member in members):
            return [Import(NODE + name, DEFAULT_EXPORT, name, NOWHERE)]
        if name.islower() and not use.is_called:
            return []
        return named_in(table, name) + named_in_dependencies(table, name, site, "package.json")

    def rebased(self, item: Import, importer: Path, site: Site) -> Import | None:
        """That is a file such as a picture or a bundle. A module with no ending has more likely been deleted."""
        path = importer.parent / item.module
        return item._replace(module=relative_path(path, site)) if path.suffix else None

    def identity(self, item: Import) -> str:
        return f"{item.module.removeprefix(NODE)} {item.name or DEFAULT_EXPORT}"

    def fitted(self, item: Import, use: Use) -> Import | None:
        members = table_named("javascript").modules.get(NODE + item.module.removeprefix(NODE))
        is_whole = item.name in (WHOLE_MODULE, DEFAULT_EXPORT)
        return None if is_whole and members and use.member not in members else item

    def module_name(self, file: Path, module: Module) -> str:
        return ""

    def spellings(self, file: Path, site: Site) -> Iterator[str]:
        ending = ending_for(file, site)
        path = Path(SCRIPT_SUFFIX.sub("", str(file)).removesuffix(".d"))
        if path.name == "index" and not ending:
            path = path.parent
        package = package_of(file, site)
        if package in (None, *site.file.parents):
            yield relative_path(path, site) + ending
        elif package and (name := PACKAGE_NAME.search(site.files.manifest(package / "package.json"))):
            yield name[1]  # a path must not reach into another package
        yield from (alias + ending for alias in aliases_of(path, site.file, site.files))

    def may_have(self, use: Use, site: Site) -> bool:
        """A comment can declare globals, and `typeof` asks whether one is there."""
        name = re.escape(use.name.text)
        declared = rf"/\*\s*globals?\s[^*]*\b{name}\b|\btypeof {name} *[!=]=|\bimport {name} *="
        return bool(re.search(declared, site.code.text))

    def is_value(self, text: str) -> bool:
        return "module.exports" in text

    def has_globals(self, use: Use) -> bool:
        return True

    def is_only_type(self, use: Use, site: Site) -> bool:
        has_habit = any(item.is_type_only for sample in site.samples for item in sample.module.imports)
        return has_habit and all(name.is_type for name in site.code.occurrences(use.name))

    def summary(self, item: Import, site: Site) -> str:
        return statement_of(item._replace(module=module_for(item, site)), site).removesuffix(";")

    def add(self, item: Import, use: Use, site: Site) -> Change | None:
        text = site.code.text
        item = item._replace(module=module_for(item, site))
        others = leading_imports(site, use)
        for span in (span for span, module in others.items() if module == item.module):
            if change := merged(span, item, site):
                return change
        statement = statement_of(item, site)
        if not others:
            return add_first(Reader(site.code), statement, is_directive)
        lines = [Line(span, section_of(module), module) for span, module in others.items()]
        new = Line(NOWHERE, section_of(item.module), item.module)
        change = add_line(text, lines, new, statement, (str.lower,))
        # An import for its effect, such as a polyfill, is first for a reason.
        if change.span.start <= lines[0].span.start and re.match(r"import\s*['\"]", lines[0].span.of(text)):
            return below(text, lines[0].span, statement)
        return change if has_sections(text, lines) else change._replace(text=change.text.replace("\n\n", "\n"))


def package_of(file: Path, site: Site) -> Path | None:
    return next((folder for folder in file.parents if site.files.has(folder / "package.json")), None)


def relative_path(path: Path, site: Site) -> str:
    relative = Path(os.path.relpath(path, site.file.parent)).as_posix()
    return relative if relative.split("/")[0] in (".", "..") else f"./{relative}"


def leading_imports(site: Site, use: Use) -> dict[Span, str]:
    """The statements that import, with their modules. One that requires must come before the use."""
    items = (item for item in site.module.imports if not item.is_only_passed_on)
    return {item.statement: item.module for item in items if item.statement.end <= use.name.span.start}


def has_sections(text: str, lines: list[Line]) -> bool:
    return "\n\n" in text[lines[0].span.start : lines[-1].span.end]


def section_of(module: str) -> int:
    if module.startswith("."):
        return 3
    if module.startswith(("@/", "~", "#")):
        return 2
    return 0 if module.startswith(NODE) else 1


def is_directive(node: "Node") -> bool:
    return node.type == "hash_bang_line" or (node.type == "expression_statement" and node.children[0].type == "string")


def ending_for(file: Path, site: Site) -> str:
    modules = (item.module for sample in site.samples for item in sample.module.imports)
    for module in (each for each in modules if each.startswith(".")):
        if written := SCRIPT_SUFFIX.search(module):
            return file.suffix if "t" in written[0] else COMPILED.get(file.suffix, file.suffix)
        if not Path(module).suffix:
            return ""
    # Node finds a module without its ending only for `require`.
    manifests = (site.files.manifest(folder / "package.json") for folder in site.file.parents)
    is_module = site.file.suffix == ".mjs" or re.search(r'"type"\s*:\s*"module"', next(filter(None, manifests), ""))
    return file.suffix if is_module and site.file.suffix in (".js", ".mjs") else ""


def module_for(item: Import, site: Site) -> str:
    """Node's own modules keep their prefix, unless the project leaves it out."""
    table = table_named("javascript")
    for other in (each.module for sample in site.samples for each in sample.module.imports):
        if other.startswith(NODE):
            break
        if NODE + other in table.names or NODE + other in table.modules:
            return item.module if item.module == "node:test" else item.module.removeprefix(NODE)
    return item.module


def uses_require(site: Site) -> bool:
    if site.file.suffix in (".cjs", ".mjs") or site.code.language.query != "javascript":
        return site.file.suffix == ".cjs"
    for sample in site.samples:
        if ES_MODULE.search(sample.text):
            return False
        if COMMON_JS.search(sample.text):
            return True
    return False


def entry_of(item: Import, is_required: bool) -> str:
    if item.name == item.local:
        return item.name
    return f"{item.name}: {item.local}" if is_required else f"{item.name} as {item.local}"


def braced(entry: str, site: Site) -> str:
    is_tight = next((found[1] != " " for each in site.statements() if (found := re.search(r"\{(.)", each))), False)
    return f"{{{entry}}}" if is_tight else f"{{ {entry} }}"


def statement_of(item: Import, site: Site) -> str:
    example = next(site.statements(), "")
    quotes = re.search(r"""['"]""", example or site.code.text)
    quote = quotes[0] if quotes else '"'
    has_semicolon = example.endswith(";") if example else bool(re.search(r";$", site.code.text, re.MULTILINE))
    end = ";" if has_semicolon else ""
    source = f"{quote}{item.module}{quote}"
    is_required = uses_require(site)
    is_named = item.name not in (WHOLE_MODULE, DEFAULT_EXPORT)
    clause = braced(entry_of(item, is_required), site) if is_named else item.local
    if is_required:
        return f"const {clause} = require({source}){end}"
    if item.name == WHOLE_MODULE:
        clause = f"* as {item.local}"
    return f"import {'type ' if item.is_type_only else ''}{clause} from {source}{end}"


def merged(span: Span, item: Import, site: Site) -> Change | None:
    text = site.code.text
    statement = span.of(text)
    is_for_types = statement.startswith("import type ")
    if item.name == WHOLE_MODULE or (is_for_types and not item.is_type_only):
        return None
    if item.name == DEFAULT_EXPORT:
        is_fit = statement.startswith("import {") and not item.is_type_only
        return insertion(span.start + len("import "), f"{item.local}, ") if is_fit else None
    entry = entry_of(item, not statement.startswith("import"))
    if item.is_type_only and not is_for_types:
        if not any(re.search(r"[{,]\s*type \w", each) for each in site.statements()):
            return None
        entry = f"type {entry}"
    if entries := entries_in(site.code, span):
        return add_item(text, entries, entry, NAME_ORDERS)
    default = re.match(r"import [\w$]+(?= from)", statement)
    return insertion(span.start + default.end(), f", {braced(entry, site)}") if default else None


def entries_in(code: Code, statement: Span) -> list[Span]:
    braces = re.compile(r"[^'\"={]*\{([^{}]*)\}").match(code.text, *statement)
    return [Span(*found.span(1)) for found in ENTRY.finditer(code.text, *braces.span(1)) if found[1]] if braces else []


WRITER = EcmaScriptWriter()
