"""Decides which next edit to offer, if any."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.errors import LlmLsError
from llm_ls.core.text import Span
from llm_ls.next_edit.evidence import CLEAR_EVIDENCE, MIN_EVIDENCE, MIN_FOLLOWING_EVIDENCE, Candidate
from llm_ls.next_edit.example import PastEdit, example_of, joined
from llm_ls.next_edit.guesses import models_value, prompt_for
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.offers import Offer, Offers, Series, is_same_file, undoes
from llm_ls.next_edit.references import References
from llm_ls.next_edit.repairs.repairer import Written, find_repairs
from llm_ls.next_edit.rules import FollowUp, Need
from llm_ls.next_edit.search import Search, Stop, importable_file, is_any_to_change, takes_offers
from llm_ls.next_edit.verdict import MAX_VERDICT, verdict
from llm_ls.project.document import Document, LineChange, Point
from llm_ls.project.history import Edit, is_too_large
from llm_ls.project.project import Project
from llm_ls.project.view import ProjectView

MODEL_SECONDS = 2.0
REPAIRED_EDITS = 6
# So many places in a row may turn out to be another type's, before the rest of a file is given up.
MAX_NAMESAKES = 8
MAX_REMAINING = 2000


class NextEditPredictor:
    def __init__(self, project: Project, backend_for: Callable[[Role], Backend]) -> None:
        self._project = project
        self._workspace = project.workspace
        self._history = project.workspace.history
        self._backend_for = backend_for
        self._offers = Offers(self._learner)
        self._references = References(self._workspace)
        self._search = Search(self._workspace, self._references)

    async def predict(self, document: Document, cursor: Point, may_leave_file: bool) -> Offer | None:
        """The edit to offer. It lies in another file only if `may_leave_file` is set."""
        self._offers.catch_up(self._history.latest)
        series = self._offers.series
        if not takes_offers(document) or not (series or document.revision):
            return None
        latest = self._history.latest
        view = self._project.view()
        here = await self._search.stop_at(document, cursor, view)
        offer = await self._next_in_series(series, here, view, may_leave_file) if series else None
        if not (offer and offer.is_sure):
            offer = await self._repair(here, view) or offer
        is_stale = self._history.latest is not latest or self._offers.series is not series
        if not offer or is_stale or not self._is_current(offer) or document.revision != here.copy.revision:
            return None
        self._offers.make(offer)
        for each in self._workspace.documents.values():  # an editor may open files to answer our questions
            self._offers.adopt(each)
        return offer

    async def remaining(self, document: Document, cursor: Point, may_leave_file: bool) -> list[Offer]:
        """The standing offer, and the others of its change that are sure enough to be taken unread."""
        self._offers.catch_up(self._history.latest)
        series, standing = self._offers.series, self._offers.standing
        if not (series and standing) or standing.repair or standing.teaches or not takes_offers(document):
            return [standing] if standing else []
        view = self._project.view()
        offers = [standing]
        async for stop in self._search.route(
            series, await self._search.stop_at(document, cursor, view), view, may_leave_file
        ):
            stop = stop._replace(target=stop.target._replace(values={**stop.target.values, **standing.guesses}))
            for candidate in await asyncio.to_thread(self._all_clear, series, stop):
                offer = stop.offer_of(candidate)
                is_apart = not any(overlap(offer.edit, other.edit) for other in offers)
                if is_apart and not offer.teaches and not await self._is_namesake(series, stop, candidate):
                    offers.append(offer)
            if len(offers) > MAX_REMAINING:
                break
        return list(filter(self._is_current, offers))

    async def settle(self, document: Document, cursor: Point) -> None:
        if takes_offers(document):
            stop = await self._search.stop_at(document, cursor, self._project.view())
            await self._references.look_ahead(document, cursor.line, stop.target.code)

    def dismiss(self) -> None:
        """The user has said no. This change is offered nowhere until they make it again, and never at that place."""
        self._offers.catch_up(self._history.latest)
        self._offers.dismiss()

    def note_open(self, document: Document) -> None:
        self._offers.adopt(document)

    def follow(self, document: Document, changes: Sequence[LineChange]) -> None:
        self._offers.follow(document, changes)

    def _is_current(self, offer: Offer) -> bool:
        """Whether its document has been neither changed there nor closed since it was searched."""
        edit = offer.edit
        is_closed = offer.is_open and edit.document not in self._workspace.documents.values()
        return not is_closed and edit.document.lines(edit.line, edit.line + len(edit.old)) == edit.old

    def _learner(self, edit: Edit, follow_up: FollowUp | None) -> Callable[[], Lesson] | None:
        document, change = edit.document, edit.change
        is_in_place = document.lines(change.line, change.line + len(change.new)) == change.new
        is_bulk = edit.is_bulk and not edit.is_finished
        if is_bulk or not takes_offers(document) or not is_in_place or is_too_large(change.old, change.new):
            return None
        copy = document.copy()
        earlier = [past_edit(each, document) for each in self._history.edits if each is not edit]
        parsed = self._search.parsed
        return lambda: Lesson(example_of(copy, change, earlier, parsed.get(document), importable_file(copy)), follow_up)

    async def _next_in_series(self, series: Series, here: Stop, view: ProjectView, may_leave: bool) -> Offer | None:
        doubtful = None
        async with contextlib.aclosing(self._search.route(series, here, view, may_leave)) as route:
            async for stop in route:
                candidate = await self._best(series, stop)
                if candidate and candidate.match.need > Need.UNKNOWN:
                    return await self._with_models_values(series, stop, candidate)
                if (
                    candidate
                    and not doubtful
                    and await self._is_wanted(series, stop, candidate, stop.document is here.document)
                ):
                    doubtful = stop.offer_of(candidate)
                    if not any(rule.words for rule in series.lesson.rules):
                        break  # nothing sure is to come
                if not candidate and stop.target.file:
                    series.finished[stop.target.file] = view.version_of(stop.target.file)
        return doubtful

    async def _best(self, series: Series, stop: Stop) -> Candidate | None:
        candidates = self._candidates(series, stop, MIN_EVIDENCE - MAX_VERDICT)
        for _ in range(MAX_NAMESAKES):
            candidate = await asyncio.to_thread(next, candidates, None)
            if not candidate or not await self._is_namesake(series, stop, candidate):
                return candidate
        return None

    def _all_clear(self, series: Series, stop: Stop) -> list[Candidate]:
        return list(self._candidates(series, stop, CLEAR_EVIDENCE, finds_all=True))

    def _candidates(self, series: Series, stop: Stop, least: float, finds_all: bool = False) -> Iterator[Candidate]:
        for candidate in series.lesson.candidates(stop.target, series.taken, least, finds_all):
            offer = stop.offer_of(candidate)
            # Only what must change is worth opening a file for.
            if (stop.is_open or offer.is_sure) and not self._is_ruled_out(offer):
                yield candidate

    async def _is_namesake(self, series: Series, stop: Stop, candidate: Candidate) -> bool:
        """Whether the user's language server says that the place means another type's member, such as a library's."""
        view = stop.target.view
        if candidate.rule.kind != "rename" or not view:
            return False
        found = await self._references.definitions_of(stop.document, stop.target.code, candidate.match)
        return bool(found) and not await asyncio.to_thread(is_any_to_change, found, series, candidate.rule, view)

    def _is_ruled_out(self, offer: Offer) -> bool:
        if self._offers.is_spent(offer) or self._offers.refusals.is_quiet(offer.kind):
            return True
        edit = offer.edit
        last = edit.line + len(edit.old)
        for own in self._history.edits:
            if own.document is edit.document and own.line <= last and edit.line <= own.end:
                # On the line that the user has just written, only another use of a renamed name is still to do.
                is_just_written = own is self._history.latest and own.line < last and edit.line < own.end
                # A change may well take back an earlier one, as when a parameter is added and then removed.
                is_reverse = undoes(edit, own) and (own is self._history.latest or not offer.is_sure)
                if is_reverse or (is_just_written and offer.kind != "rename" and not offer.repair):
                    return True
        return False

    async def _is_wanted(self, series: Series, stop: Stop, candidate: Candidate, is_here: bool) -> bool:
        """The model is asked only where its verdict can decide, and never about text from another file."""
        evidence = candidate.evidence
        if series.taken:
            return evidence >= MIN_FOLLOWING_EVIDENCE
        if self._offers.is_wary(stop.document):
            return evidence >= CLEAR_EVIDENCE
        backend = self._backend_for(Role.CODE)
        # A model always finds a text likelier with one line less, so it cannot judge whole lines.
        is_settled = evidence >= CLEAR_EVIDENCE or candidate.rule.kind in ("add line", "delete line")
        may_ask = is_here and stop.document is series.document and backend.status.state in ("loading", "ready")
        if may_ask and not is_settled:
            with contextlib.suppress(LlmLsError, TimeoutError):  # a remote model cannot score, and a slow one is late
                async with asyncio.timeout(MODEL_SECONDS):
                    own_lines = series.lesson.example.new
                    evidence += await verdict(backend, stop.target.code.text, candidate.match.splice, own_lines)
        return evidence >= MIN_EVIDENCE

    async def _with_models_values(self, series: Series, stop: Stop, candidate: Candidate) -> Offer:
        """The offer, with the model's values in place of its guesses, where those pass the checks."""
        backend = self._backend_for(Role.CODE)
        view = stop.target.view
        if not (candidate.match.guesses and view and backend.status.state == "ready"):
            return stop.offer_of(candidate)
        if not await asyncio.to_thread(view.may_be_context, stop.target.file, series.lesson.example.file):
            return stop.offer_of(candidate)
        match = candidate.match
        values = {}
        with contextlib.suppress(LlmLsError, TimeoutError):
            async with asyncio.timeout(MODEL_SECONDS):
                for guess in match.guesses:
                    own_lines = series.lesson.example.new
                    prompt = await asyncio.to_thread(prompt_for, stop.target.code, match.splice, guess, own_lines)
                    if value := await models_value(backend, prompt):
                        values[guess.parameter] = value
        with_values = stop._replace(target=stop.target._replace(values={**stop.target.values, **values}))
        better = await self._best(series, with_values) if values else None
        if not better or better.match.anchor != match.anchor:
            return stop.offer_of(candidate)
        offer = stop.offer_of(better)
        return replace(offer, guesses={**values, **offer.guesses})

    async def _repair(self, here: Stop, view: ProjectView) -> Offer | None:
        code = here.target.code
        own = [edit for edit in self._history.edits[::-1] if edit.document is here.document][:REPAIRED_EDITS]
        lines = [(edit.line, edit.end) for edit in own if edit.new]
        if not self._history.latest:  # the user may have typed again just what they had deleted
            line = code.line_of(here.target.cursor)
            lines.insert(0, (line, line + 1))
        spans = [Span(code.start_of_line(first), code.start_of_line(end)) for first, end in lines]
        written = Written(here.copy, here.target._replace(is_own_file=True), spans)
        for repair in await find_repairs(written, view, self._workspace.language_server) if spans else ():
            offer = Offer(here.edit_of(repair.splice), repair.kind, repair=repair.summary)
            if not self._is_ruled_out(offer):
                return offer
        return None


def overlap(one: Edit, other: Edit) -> bool:
    """Two edits that touch the same lines cannot both be applied to the text as it is."""
    ends = [edit.line + max(1, len(edit.old)) for edit in (one, other)]
    return is_same_file(one.document, other.document) and one.line < ends[1] and other.line < ends[0]


def past_edit(edit: Edit, document: Document) -> PastEdit:
    line, old, new = edit.change
    return PastEdit(joined(old), joined(new), line if edit.document is document else None)
