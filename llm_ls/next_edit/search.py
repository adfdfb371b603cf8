"""Looks through the open documents, and then the project's other files, for the places where a change goes on."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from llm_ls.core.text import line_end, line_start, offset_of_line
from llm_ls.next_edit.evidence import Candidate
from llm_ls.next_edit.offers import Offer, Series, is_same_file
from llm_ls.next_edit.references import References
from llm_ls.next_edit.rules import Need, Rule, Splice, Target
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import START, Document, LineChange, Point, split_lines
from llm_ls.project.history import Edit
from llm_ls.project.language_server import Location
from llm_ls.project.view import ProjectView
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import are_related, is_prose

MAX_OTHER_DOCUMENTS = 12


class Stop(NamedTuple):
    """One file on the way."""

    document: Document  # the editor's own, or one that was read from the disk
    copy: Document  # as it was when it was searched
    target: Target
    is_open: bool

    def offer_of(self, candidate: Candidate) -> Offer:
        match = candidate.match
        guesses = {guess.parameter: guess.span.of(match.splice.text) for guess in match.guesses}
        is_sure = match.need > Need.UNKNOWN
        rule = candidate.rule
        return Offer(
            self.edit_of(match.splice), rule.kind, is_sure, guesses=guesses, teaches=rule.teaches, is_open=self.is_open
        )

    def edit_of(self, splice: Splice) -> Edit:
        """A splice as a change of whole lines, which have the document's own line endings."""
        text = self.target.code.text
        start, end, new = splice
        line = text.count("\n", 0, start)
        changed = text[line_start(text, start) : start] + new + text[end : line_end(text, end) + 1]
        old_lines = self.copy.lines(line, line + 1 + text.count("\n", start, end))
        new_lines = split_lines(changed.replace("\n", self.copy.line_ending(line)))
        change = LineChange(line, list(filter(None, old_lines)), list(filter(None, new_lines)))
        return Edit(self.document, *change.trimmed())


class Search:
    def __init__(self, workspace: Workspace, references: References) -> None:
        self._workspace = workspace
        self._references = references
        # The last text that was searched in each document, so that the next one is parsed only where it differs.
        self.parsed: WeakKeyDictionary[Document, Code] = WeakKeyDictionary()

    async def stop_at(self, document: Document, cursor: Point, view: ProjectView) -> Stop:
        copy = document.copy()
        # Parsing takes tens of milliseconds, and a keystroke must not wait for it.
        target = await asyncio.to_thread(target_in, copy, cursor, self.parsed.get(document), view)
        self.parsed[document] = target.code
        return Stop(document, copy, target, is_open=True)

    async def route(
        self, series: Series, here: Stop, view: ProjectView, may_leave_file: bool
    ) -> AsyncGenerator[Stop, None]:
        """The files to search, in the order in which Tab goes through them."""
        await asyncio.to_thread(lambda: series.progress)
        if are_related(here.document.language, series.document.language):
            yield self._for_series(series, here)
        if not may_leave_file or not series.lesson.rules:
            return
        recent = self._recent_documents(series, here.document)
        for document in recent:
            yield self._for_series(series, await self.stop_at(document, START, view))
        seen = {document.file for document in (here.document, *recent)}
        for file in await asyncio.to_thread(files_to_search, series, view, here.document.file):
            if file not in seen and series.finished.get(file) != view.version_of(file):
                yield self._for_series(series, await asyncio.to_thread(stop_in, file, view))

    def _recent_documents(self, series: Series, current: Document) -> list[Document]:
        recent = list(reversed(self._workspace.documents.values()))[:MAX_OTHER_DOCUMENTS]
        for stale in set(self.parsed).difference(recent):
            del self.parsed[stale]
        others = (each for each in recent if each is not current and not each.cells)
        return [each for each in others if are_related(each.language, series.document.language) and takes_offers(each)]

    def _for_series(self, series: Series, stop: Stop) -> Stop:
        target = stop.target._replace(
            is_own_file=is_same_file(stop.document, series.document),
            done_lines=series.progress.lines_in(stop.document),
            values=series.progress.values,
            referring_lines=self._references.lines_in(stop.target.file, series.lesson.example),
        )
        return stop._replace(target=target)


def takes_offers(document: Document) -> bool:
    return not (is_prose(document.language) or why_no_background_work(document))


def importable_file(document: Document) -> Path | None:
    """The file that other files would import. A cell has none."""
    return None if document.cells or not document.is_on_disk else document.file


def target_in(copy: Document, cursor: Point, like: Code | None, view: ProjectView) -> Target:
    """`like` is an earlier text of the document, whose tree can be reused."""
    text = copy.text()
    offset = offset_of_line(text, cursor.line) + cursor.column
    code = like.edited(text, offset) if like else Code(text, copy.language, offset)
    if file := importable_file(copy):
        view.share(file, code)
    return Target(code, offset, False, file, view)


def stop_in(file: Path, view: ProjectView) -> Stop:
    parsed = view.parsed(file)
    return Stop(parsed.document, view.copy_of(parsed), Target(parsed.code, 0, False, file, view), view.is_open(file))


def files_to_search(series: Series, view: ProjectView, current: Path | None) -> list[Path]:
    """Those beside the current file come first."""
    words = {word for rule in series.lesson.rules for word in rule.words}
    files: Iterator[Path] = (file for word in words for file in view.mentioning(word, series.document.language))
    return sorted(set(files), key=lambda file: (not current or file.parent != current.parent, file))


def is_any_to_change(places: list[Location], series: Series, rule: Rule, view: ProjectView) -> bool:
    """Whether one of these lines is the user's own edit, or must still be changed by the rule."""
    example = series.lesson.example
    for file, line in (place for place in places if view.has(place.file)):
        if file == example.file and line == example.after.line_of(example.start):
            return True
        target = stop_in(file, view).target._replace(is_own_file=file == example.file)
        matches = (match for matches in rule.find(target) for match in matches)
        if any(target.code.line_of(match.anchor) == line and match.need > Need.UNKNOWN for match in matches):
            return True
    return False
