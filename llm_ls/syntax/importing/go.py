"""Writes Go's imports, with the standard library in a group of its own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from llm_ls.core.text import common_prefix_length
from llm_ls.syntax.importing.placing import Change, Line, add_first, add_line, below
from llm_ls.syntax.importing.writer import NOWHERE, ImportWriter, Site
from llm_ls.syntax.modules.go import MODULE_PATH, parts_of, usual_name
from llm_ls.syntax.modules.system import WHOLE_MODULE, Import, Module, Reader
from llm_ls.syntax.tables import table_named
from llm_ls.syntax.undefined import Use

# Where two packages have the same member, and a file shows no more, this is the one that is meant.
USUAL = {"rand.Read": "crypto/rand", "rand.Int": "math/rand"}
# One that is marked as indirect is not for this module's own files.
REQUIREMENT = re.compile(r"^(?:require)?[ \t]+(\S+\.\S+) v\S+[ \t]*$", re.MULTILINE)


class GoWriter(ImportWriter):
    allows_cycles = False
    imports_only_modules = True

    def standard(self, use: Use, site: Site) -> list[Import]:
        name = use.name.text
        usual = USUAL.get(f"{name}.{use.member}")
        paths = [usual] if usual else [path for path in table_named("go").modules if usual_name(path) == name]
        manifest = next(filter(None, (site.files.manifest(folder / "go.mod") for folder in site.file.parents)), "")
        paths += [path for path in REQUIREMENT.findall(manifest) if usual_name(path) == name]
        return [Import(path, WHOLE_MODULE, name, NOWHERE) for path in paths]

    def fitted(self, item: Import, use: Use) -> Import | None:
        members = table_named("go").modules.get(item.module)
        return item if use.member[:1].isupper() and (not members or use.member in members) else None

    def is_library(self, item: Import, importer: Module) -> bool:
        return item.module != "C"

    def module_name(self, file: Path, module: Module) -> str:
        return "" if module.package == "main" else module.package

    def spellings(self, file: Path, site: Site) -> Iterator[str]:
        for folder in file.parents:
            if found := MODULE_PATH.search(site.files.manifest(folder / "go.mod")):
                inner = file.parent.relative_to(folder).parts
                owners = (folder.joinpath(*inner[:index]) for index, part in enumerate(inner) if part == "internal")
                if all(site.file.is_relative_to(owner) for owner in owners):
                    yield "/".join((found[1], *inner))
                return

    def can_name(self, module: str, files: Sequence[Path], site: Site) -> bool:
        return bool(files) and module in self.spellings(files[0], site)

    def may_have(self, use: Use, site: Site) -> bool:
        """A package need not be called what its path ends with."""
        for item in site.module.imports:
            is_unused = bool(item.local) and f"{item.local}." not in site.code.text.replace(item.module, "")
            if is_unused and "." in item.module and use.name.text in re.split(r"\W", item.module):
                return True
        return False

    def summary(self, item: Import, site: Site) -> str:
        return f"import {spec_of(item)}"

    def add(self, item: Import, use: Use, site: Site) -> Change | None:
        reader = Reader(site.code)
        text = site.code.text
        has_other_name = any(other.module == item.module and other.local for other in site.module.imports)
        if has_other_name or not site.module.package:
            return None
        statements = [node for node in reader.top_level() if node.type == "import_declaration"]
        groups = [node for node in statements if '"C"' not in reader.text(node)]
        if not groups:
            return add_first(reader, self.summary(item, site), lambda node: node.type == "package_clause")
        group = max(groups, key=lambda node: len(reader.text(node)))
        specs = [node for node in parts_of(group) if node.type == "import_spec"]
        paths = [reader.field(spec, "path")[1:-1] for spec in specs]
        if specs and "\n" in reader.text(group):
            lines = lines_of(text, [Line(reader.span(a), 0, b) for a, b in zip(specs, paths, strict=True)], item)
            return add_line(text, lines, Line(NOWHERE, section_of(item.module), item.module), spec_of(item), (str,))
        if len(groups) > 1 or len(specs) > 1:
            return below(text, reader.span(groups[-1]), self.summary(item, site))
        rows = dict(zip(paths, map(reader.text, specs), strict=True)) | {item.module: spec_of(item)}
        ordered = sorted(rows, key=lambda path: (section_of(path), path))
        gap = "\n\n" if section_of(ordered[0]) != section_of(ordered[-1]) else "\n"
        body = gap.join(f"\t{rows[path]}" for path in ordered)
        return Change(reader.span(group), f"import (\n{body}\n)")


def spec_of(item: Import) -> str:
    return f'"{item.module}"' if item.local == usual_name(item.module) else f'{item.local} "{item.module}"'


def section_of(path: str) -> int:
    return int(path not in table_named("go").modules and ("." in path.partition("/")[0] or "internal" in path))


def lines_of(text: str, lines: list[Line], item: Import) -> list[Line]:
    """The lines with their sections. Of several groups that would do, only the one most like the import is kept."""
    lines = [line._replace(section=section_of(line.text)) for line in lines]
    peers = [line for line in lines if line.section == section_of(item.module)]
    if not peers:
        return lines
    likest = max(peers, key=lambda line: common_prefix_length(line.text, item.module)).span.start
    return [line for line in peers if "\n\n" not in text[min(likest, line.span.start) : max(likest, line.span.start)]]


WRITER = GoWriter()
