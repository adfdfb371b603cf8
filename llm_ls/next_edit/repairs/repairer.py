"""Repairs of what the user has just written: the import that a name lacks, or the name that a slip was meant to be."""

import asyncio
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from llm_ls.core.text import Span, line_start
from llm_ls.next_edit.repairs.routes import Routes
from llm_ls.next_edit.repairs.slips import meant_member, meant_variable
from llm_ls.next_edit.repairs.sources import Source, Sources, nearest_first
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Splice, Target
from llm_ls.project.document import START, Document
from llm_ls.project.language_server import Fix, LanguageServer
from llm_ls.project.view import ProjectView
from llm_ls.syntax.code import Code
from llm_ls.syntax.importing import writer_of
from llm_ls.syntax.importing.writer import ImportWriter, Sample, Site
from llm_ls.syntax.in_scope import can_tell_undefined, is_own_member
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.modules.system import Import, Module
from llm_ls.syntax.names import Name
from llm_ls.syntax.roles import may_import
from llm_ls.syntax.tables import table_of
from llm_ls.syntax.undefined import Use, is_undefined, names_in, use_of, word_pattern
from llm_ls.syntax.validity import has_errors

MAX_NAMES_READ, MAX_NAMES_REPAIRED, MAX_SERVER_QUESTIONS = 400, 16, 2
MAX_NEIGHBOURS, MAX_SIBLINGS = 5, 60
# A buffer that was never saved has no project, but it has the standard library.
NO_FILE = Path("/untitled/untitled")


class Written(NamedTuple):
    document: Document  # a copy, whose text the target has
    target: Target
    lines: Sequence[Span]  # what the user has lately typed or accepted there, the newest first


class Repair(NamedTuple):
    kind: Literal["import", "correction"]
    splice: Splice
    summary: str  # one line for the hint


class Finding(NamedTuple):
    repair: Repair | None
    unknown: Use | None = None  # set if the user's language server may know an import that we do not


async def find_repairs(written: Written, view: ProjectView, server: LanguageServer | None) -> list[Repair]:
    """The sure repairs, the most pressing first. Each stands alone, against the text as it is."""
    # A notebook's cell has the names of all the others.
    if not written.lines or not written.target.code.language.grammar or written.document.cells:
        return []
    repairer = Repairer(written, view)
    findings = await asyncio.to_thread(repairer.findings)
    repairs = [each.repair for each in findings if each.repair and not each.unknown]
    # What is sure without the server does not wait for it.
    may_ask = not repairs
    for index, finding in enumerate(each for each in findings if each.unknown):
        repair = finding.repair
        if server and finding.unknown and may_ask and index < MAX_SERVER_QUESTIONS:
            point = START.after(written.target.code.text[: finding.unknown.name.span.start])
            if fixes := await server.fixes(written.document, point):
                repair = await asyncio.to_thread(repairer.by_fixes, finding.unknown, fixes, repair)
        if repair:
            repairs.append(repair)
    return repairs


def parses_worse(after: Code, before: Code) -> bool:
    if after.errors is None or after.errors > (before.errors or 0):
        return True
    is_refused = bool(after.language.strict_parser and has_errors(after.text, after.language_id))
    return is_refused and not has_errors(before.text, before.language_id)


class Repairer:
    """Its methods parse, and read the disk."""

    def __init__(self, written: Written, view: ProjectView) -> None:
        self._code = written.target.code
        self._cursor = written.target.cursor
        self._lines = written.lines
        self._file = written.target.file or written.document.file or NO_FILE
        self._view = view
        self._system = system_of(self._code.language_id)
        self._writer = writer_of(self._code.language_id)

    def findings(self) -> list[Finding]:
        tree = self._code.tree
        if not tree or tree.span != (0, len(self._code.text)):
            return []
        found = [self._finding_for(name) for name in itertools.islice(self._suspects(), MAX_NAMES_REPAIRED)]
        return [] if tree.has_given_up else found

    def by_fixes(self, use: Use, fixes: Sequence[Fix], otherwise: Repair | None) -> Repair | None:
        """The import that the fixes agree on, written in the project's way. A name that has one is no slip."""
        items = {(item.module, item.name): item for fix in fixes for item in self._imports_by(fix, use)}
        if not items:
            return otherwise
        return self._import(next(iter(items.values())), use) if len(items) == 1 else None

    @functools.cached_property
    def _module(self) -> Module:
        return self._system.read(self._code) if self._system else Module()

    @functools.cached_property
    def _bare_site(self) -> Site:
        return Site(self._code, self._module, self._file, self._view, ())

    @functools.cached_property
    def _site(self) -> Site:
        view = self._view
        keywords = self._writer.keywords if self._writer else ()
        files = {file for keyword in keywords for file in view.mentioning(keyword, self._code.language_id)}
        nearest = nearest_first(files, self._file)[:MAX_NEIGHBOURS]
        samples = [Sample(file, view.parsed(file).code.text, view.module_of(file)) for file in nearest]
        return self._bare_site._replace(neighbours=samples)

    def _suspects(self) -> Iterator[Name]:
        """The first use of each name that has no definition in the file."""
        code = self._code
        names = (name for span in self._lines for name in names_in(code, span))
        seen = set()
        for name in itertools.islice(names, MAX_NAMES_READ):
            if name.text in seen or name.span.start - line_start(code.text, name.span.start) > MAX_LINE_LENGTH:
                continue
            if is_own_member(code, name):
                is_suspect = bool(meant_member(code, name, self._cursor))
            else:
                is_suspect = is_undefined(code, self._module, name)
            if is_suspect:
                seen.add(name.text)
                yield name

    def _finding_for(self, name: Name) -> Finding:
        if name.role == "member":
            is_known = self._is_mentioned_elsewhere(name.text)
            return Finding(None if is_known else self._correction(name, meant_member(self._code, name, self._cursor)))
        use = use_of(self._code, name)
        if not self._writer:
            return Finding(self._corrected_variable(use))
        sources = Sources(use, self._bare_site, self._writer, self._view)
        if sources.is_given():
            return Finding(None)
        is_being_typed = name.span.start < self._cursor <= name.span.end
        unknown = None if is_being_typed else use
        if not sources.candidates:
            return Finding(self._corrected_variable(use), unknown)
        if is_being_typed or sources.is_global():
            return Finding(None)
        source = sources.sure_one()
        return self._import_from(source, use, self._writer) if source else Finding(None, unknown)

    def _import_from(self, source: Source, use: Use, writer: ImportWriter) -> Finding:
        if self._file == NO_FILE and (source.origin or writer.is_relative(source.item.module)):
            return Finding(None)
        routes = Routes(self._site, writer, self._view)
        item = routes.import_of(source)
        if not item:
            return Finding(None, use)
        is_cycle = bool(source.origin) and not writer.allows_cycles and routes.closes_cycle(item)
        was_deferred = bool(source.precedents) and not any(each.item.is_top_level for each in source.precedents)
        may_defer = writer.allows_cycles or is_cycle or was_deferred
        is_only_type = may_defer and writer.is_only_type(use, self._site)
        if is_cycle and not is_only_type:
            return Finding(None)
        return Finding(self._import(item._replace(is_type_only=is_only_type), use))

    def _import(self, item: Import, use: Use) -> Repair | None:
        change = self._writer.add(item, use, self._site) if self._writer else None
        if not (change and self._writer and self._system):
            return None
        splice = Splice(*change.span, change.text)
        code = self._code
        after = code.edited(splice.applied_to(code.text))
        is_bound = any(each.local == use.name.text for each in self._system.read(after).imports)
        if not is_bound or parses_worse(after, code):
            return None
        return Repair("import", splice, self._writer.summary(item, self._site))

    def _imports_by(self, fix: Fix, use: Use) -> Iterator[Import]:
        code = self._code
        text = code.text
        for edit in sorted(fix.edits, reverse=True):
            start = code.start_of_line(edit.start.line) + edit.start.column
            end = code.start_of_line(edit.end.line) + edit.end.column
            text = Splice(start, end, edit.text).applied_to(text)
        for item in self._system.read(code.edited(text)).imports if self._system else ():
            files = self._view.files_of(item.module, self._file)
            is_allowed = not files or any(may_import(self._file, file) for file in files)
            if item.local == use.name.text and item.is_top_level and is_allowed:
                yield item

    def _corrected_variable(self, use: Use) -> Repair | None:
        code = self._code
        name = use.name
        is_repeated = len(word_pattern(name.text).findall(code.text)) > 1
        if is_repeated or not can_tell_undefined(code, use):
            return None
        meant = meant_variable(code, name, self._cursor, self._given_names())
        return None if not meant or self._is_mentioned_elsewhere(name.text) else self._correction(name, meant)

    def _given_names(self) -> frozenset[str]:
        """The names that the file may use with no definition that its scopes show."""
        siblings = self._view.siblings_of(self._file)[:MAX_SIBLINGS] if self._module.package else []
        modules = (each for each in map(self._view.module_of, siblings) if each.package == self._module.package)
        imported = (item.local for item in self._module.imports if item.is_top_level and not item.is_only_passed_on)
        return table_of(self._code.language).builtins.union(imported, *(each.definitions for each in modules))

    def _is_mentioned_elsewhere(self, word: str) -> bool:
        """A word that another file has is no slip: it may be a global, or a member that is set from outside."""
        view = self._view
        files = (file for file in view.mentioning(word, self._code.language_id) if file != self._file)
        return any(not view.is_open(file) or word_pattern(word).search(view.parsed(file).code.text) for file in files)

    def _correction(self, name: Name, meant: str | None) -> Repair | None:
        return Repair("correction", Splice(*name.span, meant), f"{name.text} → {meant}") if meant else None
