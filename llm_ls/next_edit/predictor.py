"""Decides which next edit to offer, if any."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.errors import LlmLsError
from llm_ls.core.text import line_end, line_start, offset_of_line
from llm_ls.next_edit.evidence import CLEAR_EVIDENCE, MIN_EVIDENCE, MIN_FOLLOWING_EVIDENCE, Candidate
from llm_ls.next_edit.example import PastEdit, example_of, joined
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.offers import Offers, Series, undoes
from llm_ls.next_edit.rules import Splice, Target
from llm_ls.next_edit.verdict import MAX_VERDICT, verdict
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import Document, LineChange, Point, split_lines
from llm_ls.project.history import Edit, is_too_large
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import are_related, is_prose

CONFIRM_SECONDS = 2.0
MAX_OTHER_DOCUMENTS = 12


class Proposal(NamedTuple):
    edit: Edit
    candidate: Candidate
    text: str  # the document's, in which the candidate's offsets count


class NextEditPredictor:
    def __init__(self, workspace: Workspace, backend_for: Callable[[Role], Backend]) -> None:
        self._workspace = workspace
        self._history = workspace.history
        self._backend_for = backend_for
        self._offers = Offers(self._begin_series)
        # The last text that was searched in each document, so that the next one is parsed only where it differs.
        self._parsed: WeakKeyDictionary[Document, Code] = WeakKeyDictionary()

    async def predict(self, document: Document, cursor: Point, may_leave_file: bool) -> Edit | None:
        """The edit to offer. It lies in another open document only if `may_leave_file` is set."""
        self._offers.catch_up(self._history.latest)
        series = self._offers.series
        if not series or not takes_offers(document):
            return None
        taken = series.taken
        for each in self._to_search(series, document, may_leave_file):
            copy = each.copy()
            start = cursor if each is document else Point(0, 0)
            # Parsing takes tens of milliseconds, and a keystroke must not wait for it.
            target = await asyncio.to_thread(target_in, series, each, copy, start, self._parsed.get(each))
            self._parsed[each] = target.code
            found = await asyncio.to_thread(self._best, series, each, copy, target)
            if found and await self._is_wanted(series, found, each is series.document and each is document):
                self._offers.catch_up(self._history.latest)
                if self._offers.series is not series or series.taken != taken or each.revision != copy.revision:
                    return None
                self._offers.make(series, found.edit)
                return found.edit
        return None

    def dismiss(self) -> None:
        """The user has said no. This change is offered nowhere until they make it again, and never at that place."""
        self._offers.catch_up(self._history.latest)
        self._offers.dismiss()

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        self._offers.follow(document, changes)

    def _begin_series(self, edit: Edit) -> Series | None:
        document, change = edit.document, edit.change
        is_in_place = document.lines(change.line, change.line + len(change.new)) == change.new
        if edit.is_bulk or not takes_offers(document) or not is_in_place or is_too_large(change.old, change.new):
            return None
        copy = document.copy()
        earlier = [past_edit(each, document) for each in self._history.edits if each is not edit]
        like = self._parsed.get(document)
        return Series(document, lambda: Lesson(example_of(copy, change, earlier, like)))

    def _to_search(self, series: Series, document: Document, may_leave_file: bool) -> list[Document]:
        recent = list(reversed(self._workspace.documents.values()))[:MAX_OTHER_DOCUMENTS]
        for stale in set(self._parsed).difference(recent):
            del self._parsed[stale]
        others = [each for each in recent if each is not document and not each.cells] if may_leave_file else []
        related = (each for each in (document, *others) if are_related(each.language, series.document.language))
        return list(filter(takes_offers, related))

    def _best(self, series: Series, document: Document, copy: Document, target: Target) -> Proposal | None:
        text = target.code.text
        for candidate in series.lesson.candidates(target, series.taken, MIN_EVIDENCE - MAX_VERDICT):
            edit = edit_of(document, copy, text, candidate.match.splice)
            if not self._is_ruled_out(edit, candidate):
                return Proposal(edit, candidate, text)
        return None

    def _is_ruled_out(self, edit: Edit, candidate: Candidate) -> bool:
        if self._offers.is_spent(edit):
            return True
        last = edit.line + len(edit.old)
        for own in self._history.edits:
            if own.document is edit.document and own.line <= last and edit.line <= own.end:
                # On the line that the user has just written, only another use of a renamed name is still to do.
                is_just_written = own is self._history.latest and own.line < last and edit.line < own.end
                if undoes(edit, own) or (is_just_written and candidate.rule.kind != "rename"):
                    return True
        return False

    async def _is_wanted(self, series: Series, proposal: Proposal, may_ask_model: bool) -> bool:
        """The model is asked only where its verdict can decide, and never sees text from another file."""
        candidate = proposal.candidate
        evidence = candidate.evidence
        if series.taken:
            return evidence >= MIN_FOLLOWING_EVIDENCE
        if self._offers.is_wary(proposal.edit.document):
            return evidence >= CLEAR_EVIDENCE
        backend = self._backend_for(Role.CODE)
        # A model always finds a text likelier with one line less, so it cannot judge whole lines.
        is_settled = evidence >= CLEAR_EVIDENCE or candidate.rule.kind in ("add line", "delete line")
        if may_ask_model and not is_settled and backend.status.state in ("loading", "ready"):
            with contextlib.suppress(LlmLsError, TimeoutError):  # a remote model cannot score, and a slow one is late
                async with asyncio.timeout(CONFIRM_SECONDS):
                    own_lines = series.lesson.example.new
                    evidence += await verdict(backend, proposal.text, candidate.match.splice, own_lines)
        return evidence >= MIN_EVIDENCE


def takes_offers(document: Document) -> bool:
    return not (is_prose(document.language) or why_no_background_work(document))


def target_in(series: Series, document: Document, copy: Document, cursor: Point, like: Code | None) -> Target:
    """`like` is an earlier text of the document, whose tree can be reused."""
    is_own_file = document is series.document
    if is_own_file and not series.taken:
        like = series.lesson.example.after
    text = copy.text()
    offset = offset_of_line(text, cursor.line) + cursor.column
    return Target(like.edited(text, offset) if like else Code(text, copy.language, offset), offset, is_own_file)


def past_edit(edit: Edit, document: Document) -> PastEdit:
    line, old, new = edit.change
    return PastEdit(joined(old), joined(new), line if edit.document is document else None)


def edit_of(document: Document, copy: Document, text: str, splice: Splice) -> Edit:
    """A splice as a change of whole lines, which have the document's own line endings."""
    start, end, new = splice
    line = text.count("\n", 0, start)
    changed = text[line_start(text, start) : start] + new + text[end : line_end(text, end) + 1]
    old_lines = copy.lines(line, line + 1 + text.count("\n", start, end))
    new_lines = split_lines(changed.replace("\n", copy.line_ending(line)))
    return Edit(document, *LineChange(line, list(filter(None, old_lines)), list(filter(None, new_lines))).trimmed())
