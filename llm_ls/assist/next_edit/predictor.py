"""Decides which next edit to offer, if any, and remembers what became of each offer."""

import asyncio
import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from llm_ls.assist.document import BOM, Document, LineChange, Point, split_lines, with_lf
from llm_ls.assist.history import Edit, is_too_large
from llm_ls.assist.next_edit.rules import Example
from llm_ls.assist.next_edit.search import CLEAR_EVIDENCE, EARLIER_EDITS, MARK_OR_WORD, Candidate, Lesson
from llm_ls.assist.next_edit.syntax import MAX_LEXED, line_end, line_start, offset_of_line
from llm_ls.assist.workspace import Workspace, why_no_background_work
from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import is_prose, language_with_id
from llm_ls.core.requests import Score
from llm_ls.core.results import Chunk

# A candidate is offered if its evidence, with the model's verdict, reaches this.
MIN_EVIDENCE = -0.6
# A user who has just accepted an offer is going through the file, and is told of more doubtful places too.
MIN_FOLLOWING_EVIDENCE = -0.8
# The verdict is a share of how much likelier the model finds the changed line, as a log-ratio. On real commits, an
# unlikely line says much more than a likely one.
VERDICT_SHARE, MIN_VERDICT, MAX_VERDICT = 0.3, -2.4, 0.6
CONFIRM_SECONDS, CONTEXT_CHARACTERS, MAX_SCORED_CHARACTERS = 2.0, 260, 400
# Files in these languages use each other's names.
LANGUAGE_FAMILIES = ({"jsx", "typescript", "tsx"}, {"c", "cpp"})
MAX_CANDIDATES, MAX_OTHER_DOCUMENTS = 32, 12


@dataclass
class Offer:
    edit: Edit
    candidate: Candidate
    text: str  # the document's, in which the candidate's offsets count
    revision: int


class NextEditPredictor:
    def __init__(self, workspace: Workspace, backend_for: Callable[[Role], Backend]) -> None:
        self._workspace, self._history, self._backend_for = workspace, workspace.history, backend_for
        self._lesson: Lesson | None = None
        self._source: Edit | None = None  # the edit that the lesson comes from
        self._seen: tuple[Edit, LineChange] | None = None  # the latest edit, as it was at the last request
        self._offer: Offer | None = None  # the last one, until the user takes it or turns it down
        self._is_following = False  # whether the latest edit is an offer that the user took

    async def predict(self, document: Document, cursor: Point, may_leave_file: bool) -> Edit | None:
        """The edit to offer. It lies in another open document only if `may_leave_file` is set."""
        self._catch_up()
        if not (lesson := self._lesson) or not lesson.rules or not self._source or not takes_offers(document):
            return None
        source, seen = self._source.document, self._seen
        others = [*reversed(self._workspace.documents.values())][: MAX_OTHER_DOCUMENTS * may_leave_file]
        for each in dict.fromkeys([document, *others]):
            is_other = each is not document
            if not (takes_offers(each) and is_related(each, source)) or (is_other and each.cells):
                continue
            # Lexing takes tens of milliseconds, and a keystroke must not wait for it.
            found = await asyncio.to_thread(self._best, lesson, each, each.copy(), Point(0, 0) if is_other else cursor)
            if found and await self._is_wanted(lesson, found, each is source and not is_other):
                self._catch_up()
                if (self._seen, each.revision, self._lesson) != (seen, found.revision, lesson):
                    return None
                self._offer = found
                self._history.offers = [each for each in self._history.offers if not is_same(each, found.edit)]
                self._history.note_offer(found.edit)
                return found.edit
        return None

    def dismiss(self) -> None:
        """The user has said no. This change is offered nowhere until they make it again, and never at that place."""
        self._catch_up()
        self._lesson = self._offer = None

    def _catch_up(self) -> None:
        """Works out what the user has done since the last request."""
        latest, offer = self._history.latest, self._offer
        if (seen := (latest, latest.change) if latest else None) == self._seen:
            return
        is_same_edit, self._seen, self._offer = self._seen and self._seen[0] is latest, seen, None
        self._is_following = bool(latest and offer and was_taken(offer.edit, latest))
        if self._is_following and self._lesson:
            self._lesson.repeats += 1
            return
        if offer and is_same_edit and offer.edit in self._history.offers:
            self._history.offers.remove(offer.edit)  # the user was still typing, and has not turned it down
        self._lesson, self._source = None, latest
        if latest and not latest.is_bulk and takes_offers(latest.document) and (example := example_of(latest)):
            self._lesson = lesson = Lesson(example)
            earlier, opened = self._history.edits[-1 - EARLIER_EDITS : -1], self._workspace.documents.values()
            lesson.count_repeats([*filter(None, (example_of(each) for each in earlier if each.document in opened))])

    def _best(self, lesson: Lesson, document: Document, copy: Document, cursor: Point) -> Offer | None:
        text, is_source = copy.text(), bool(self._source and self._source.document is document)
        found = lesson.candidates(text, copy.language, offset_of_line(text, cursor.line) + cursor.column, is_source)
        for candidate in itertools.islice(found, MAX_CANDIDATES):
            if candidate.evidence < MIN_EVIDENCE - MAX_VERDICT:
                break
            if not self._is_ruled_out(edit := edit_of(document, copy, text, candidate), candidate):
                return Offer(edit, candidate, text, copy.revision)
        return None

    def _is_ruled_out(self, edit: Edit, candidate: Candidate) -> bool:
        standing = self._offer and self._offer.edit
        if any(is_same(edit, earlier) for earlier in self._history.offers if earlier is not standing):
            return True
        # On the line that the user has just written, only another use of a renamed name is still to do.
        latest, last = self._history.latest, edit.line + len(edit.old)
        nearby = (own for own in self._history.edits if own.document is edit.document)
        return any(
            undoes(edit, own)
            or (own is latest and own.line < last and edit.line < own.end and candidate.rule.kind != "rename")
            for own in nearby
            if own.line <= last and edit.line <= own.end
        )

    async def _is_wanted(self, lesson: Lesson, offer: Offer, may_ask_model: bool) -> bool:
        """The model is asked only where its verdict can decide, and never sees text from another file."""
        evidence, backend = offer.candidate.evidence, self._backend_for(Role.CODE)
        if self._is_following:
            return evidence >= MIN_FOLLOWING_EVIDENCE
        # A model always finds a text likelier with one line less, so it cannot judge whole lines.
        is_settled = evidence >= CLEAR_EVIDENCE or offer.candidate.rule.kind in ("add line", "delete line")
        if may_ask_model and not is_settled and backend.status.state in ("loading", "ready"):
            with contextlib.suppress(LlmLsError, TimeoutError):  # a remote model cannot score, and a slow one is late
                async with asyncio.timeout(CONFIRM_SECONDS):
                    evidence += await verdict(backend, offer.text, offer.candidate, lesson.example)
        return evidence >= MIN_EVIDENCE


def takes_offers(document: Document) -> bool:
    return not (is_prose(document.language) or why_no_background_work(document))


def is_related(one: Document, other: Document) -> bool:
    languages = {language_with_id(each.language).lexer or each.language for each in (one, other)}
    return len(languages) == 1 or any(languages <= family for family in LANGUAGE_FAMILIES)


def is_same(one: Edit, other: Edit) -> bool:
    return (one.document, one.line, one.old, one.new) == (other.document, other.line, other.old, other.new)


def was_taken(offer: Edit, latest: Edit) -> bool:
    is_there = latest.document is offer.document and abs(latest.line - offer.line) <= max(
        len(offer.old), len(latest.new)
    )
    return is_there and offer.document.lines(offer.line, offer.end) == offer.new and is_within(offer, latest)


def is_within(part: Edit, whole: Edit) -> bool:
    """Whether one edit removes and adds nothing that the other does not."""
    return all(ours <= theirs for ours, theirs in zip(difference(part), difference(whole), strict=True))


def undoes(edit: Edit, earlier: Edit) -> bool:
    return is_within(Edit(edit.document, edit.line, edit.new, edit.old), earlier)


def difference(edit: Edit) -> tuple[Counter[str], Counter[str]]:
    """The words and marks that an edit removes, and those that it adds."""
    old, new = (Counter(MARK_OR_WORD.findall("".join(lines))) for lines in (edit.old, edit.new))
    return old - new, new - old


def example_of(edit: Edit) -> Example | None:
    """The edit with the text around it, or None if it is huge, or if a later edit has changed its lines."""
    (line, old, new), document = edit.change, edit.document
    if document.lines(line, line + len(new)) != new or line >= document.line_count or is_too_large(old, new):
        return None
    was, now = (with_lf("".join(lines)).removeprefix(BOM) for lines in (old, new))
    above, after = document.before(Point(line, 0), MAX_LEXED), document.after(Point(line, 0), len(now) + MAX_LEXED)
    return Example(above + was + after[len(now) :], above + after, len(above), was, now, line, document.language)


def edit_of(document: Document, copy: Document, text: str, candidate: Candidate) -> Edit:
    """The candidate as a change of whole lines, which have the document's own line endings."""
    start, end, new = candidate.splice
    first, last, line = line_start(text, start), line_end(text, end) + 1, text.count("\n", 0, start)
    changed = (text[first:start] + new + text[end:last]).replace("\n", copy.line_ending(line))
    old = copy.lines(line, line + 1 + text.count("\n", start, end))
    return Edit(document, *LineChange(line, [*filter(None, old)], [*filter(None, split_lines(changed))]).trimmed())


async def verdict(backend: Backend, text: str, candidate: Candidate, example: Example) -> float:
    """What the model's probabilities add to the evidence. It is shown the user's own edit, and the lines above."""
    start, end, new = candidate.splice
    first, last = max(0, line_start(text, start) - 1), line_end(text, end) + 1
    context = f"{example.new[:CONTEXT_CHARACTERS]}\n{text[max(0, first - CONTEXT_CHARACTERS) : first]}"
    texts = text[first:start] + new + text[end:last], text[first:last]
    if max(map(len, texts)) > MAX_SCORED_CHARACTERS:
        return 0
    changed, unchanged = [await log_probability(backend, context, each) for each in texts]
    return max(MIN_VERDICT, min(MAX_VERDICT, VERDICT_SHARE * (changed - unchanged)))


async def log_probability(backend: Backend, context: str, text: str) -> float:
    chunks: list[Chunk] = []
    await backend.run(Score(context, text, 1), chunks.append)
    tokens: Iterator[float] = (
        token.probability for chunk in chunks for span in chunk.spans or () for token in span.tokens
    )
    return sum(math.log(max(probability, 1e-12)) for probability in tokens)
