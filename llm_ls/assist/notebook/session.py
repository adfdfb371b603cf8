"""What a writer can ask for: continuing, retrying, choosing an alternative, scoring, pinning, and next words."""

import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from llm_ls.assist.document import BOM, CONTROL_CHARACTER, Document, Point
from llm_ls.assist.latest import LatestOnly
from llm_ls.assist.notebook.annotated import AnnotatedText, Mark, Region
from llm_ls.assist.notebook.runs import Run, Take, cut, text_of
from llm_ls.backends.backend import Backend
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.options import ProseOptions, for_dialogue
from llm_ls.core.requests import Continue, NextWords, Priority, Score, TextPrompt
from llm_ls.core.results import Alternative, Chunk, ForcedToken, Generation, Span
from llm_ls.core.text import LETTER

DEFAULT_TOP_PROBS = 10
MAX_SCORED_CHARACTERS = 100_000  # at ten alternatives a token, which take 2 KB
MAX_SUFFIX, MAX_WORD_LENGTH = 2**16, 32  # characters

TRUNCATED = "Too long for the context: the model saw the start (or pin) and the end."
ENDED = 'The model ended the text here. Retry, or set onEos = "ignore".'
SKIPPED = "The model skipped its turn. Retry, or begin its line for it."
STOPPED = "Stopped."
BEGUN = re.compile(rf"(?:{LETTER}['’]?){{1,64}}\Z")


def alternatives_of(span: Span) -> list[Alternative]:
    """The alternatives to the span's first token that could be put in a buffer."""
    return [each for each in span.tokens[0].alternatives if each.text and not CONTROL_CHARACTER.search(each.text)]


class NotebookSession:
    """One document's commands. Each stops the one before, and returns a message for the user or ""."""

    def __init__(
        self,
        text: str,
        backend: Callable[[], Backend],
        defaults: Callable[[], ProseOptions],
        notify: Callable[[], None],
    ) -> None:
        self.annotated = AnnotatedText(text)
        self._backend, self._defaults, self._notify = backend, defaults, notify
        self._own_options: dict[str, Any] = {}
        self._latest = LatestOnly()
        self._writing: Run | None = None

    def update(self, text: str) -> None:
        self.annotated.update(text)
        if self._writing and not self._writing.is_writing:
            self.stop()
        self._notify()

    def stop(self) -> None:
        self._latest.interrupt()
        if self._writing:
            self._writing.is_writing, self._writing = False, None

    def set_options(self, options: dict[str, Any]) -> None:
        """Sets options for this document from now on. A seed counts only once, or every take would be alike."""
        merged = {name: value for name, value in self._own_options.items() if name != "seed"} | options
        try:
            msgspec.convert(merged, ProseOptions)
        except msgspec.ValidationError as error:
            raise BadRequestError(f"Bad options: {error}.") from None
        self._own_options = merged

    async def write(self, start: int, end: int) -> str:
        self.stop()
        return await self._write(self.annotated.new_run(start, end), [])

    async def retry(self, offset: int) -> str:
        self.stop()
        return await self._write(self._nearest_run(offset), [], is_retry=True)

    def cycle(self, offset: int, step: int) -> str:
        self.stop()
        number, count = self._nearest_run(offset).cycle(step)
        self._notify()
        return f"Take {number} of {count}."

    def mark_at(self, offset: int) -> Mark | None:
        """The mark under the cursor. At the end of a line, where there is none, the mark before the cursor."""
        marks = self.annotated.marks.within(offset, offset + 1)
        if not marks and self.annotated.text[offset : offset + 1] in "\n":
            marks = self.annotated.marks.within(offset - 1, offset)
        return next(iter(marks), None)

    async def choose(self, offset: int, token: int) -> str:
        mark = self.mark_at(offset)
        chosen = next((each for each in alternatives_of(mark.span) if each.id == token), None) if mark else None
        if not (mark and chosen):
            raise LlmLsError("That alternative is gone, since the text has changed.")
        self.stop()
        # In the user's own text, only this token is replaced.
        if not (run := self.annotated.run_at(mark.start, mark.end)) or run.holds_original:
            run = self.annotated.new_run(mark.start, mark.end, is_one_token=True)
        return await self._write(run, cut(run.placed, 0, mark.start - run.start), chosen.forced)

    def pin(self, start: int, end: int) -> str:
        self.annotated.pinned = Region(start, end)
        return "Pinned: the model always sees this text." if end > start else "Nothing is pinned now."

    async def score(self, start: int, end: int) -> str:
        self.stop()
        annotated = self.annotated
        # A word's token begins with the space before it.
        if (
            space := max(annotated.text.rfind(each, max(0, start - MAX_WORD_LENGTH), start + 1) for each in " \n")
        ) >= 0:
            start = min(start, space + (annotated.text[space] == "\n"))
        start += not start and annotated.text.startswith(BOM)
        if end - start > (
            most := MAX_SCORED_CHARACTERS * DEFAULT_TOP_PROBS // max(DEFAULT_TOP_PROBS, self._options().top_probs)
        ):
            raise LlmLsError(f"That is too much to score at once: the limit is {most:,} characters. Select a part.")
        left = annotated.unscored = Region(start, end)

        def mark(chunk: Chunk) -> None:
            if annotated.unscored is left and annotated.text.startswith(chunk.text, left.start):
                annotated.marks.put(left.start, chunk.spans or ())
                left.start += len(chunk.text)
                self._notify()
            elif annotated.unscored is left:
                self.stop()

        request = Score(annotated.text[:start].removeprefix(BOM), annotated.text[start:end], self._options().top_probs)
        result = await self._latest.run(self._backend().run(request, mark))
        return f"Scored {result.token_count} tokens." if result else STOPPED

    def _nearest_run(self, offset: int) -> Run:
        if not self.annotated.runs:
            raise LlmLsError("The model has written nothing here yet. Continue the text first.")
        return self.annotated.run_at(offset, offset) or self.annotated.runs[-1]

    def _options(self) -> ProseOptions:
        options = msgspec.convert(msgspec.to_builtins(self._defaults()) | self._own_options, ProseOptions)
        options = replace(options, top_probs=options.top_probs or DEFAULT_TOP_PROBS)
        return for_dialogue(options) if options.reverse_prompts and "onEos" not in self._own_options else options

    async def _write(self, run: Run, kept: Take, forced: ForcedToken | None = None, is_retry: bool = False) -> str:
        annotated, options = self.annotated, self._options()
        if is_retry and "seed" not in self._own_options:
            options = replace(options, seed=None)
        if run.is_one_token:
            options = replace(options, max_tokens=1)
        is_at_line_end = not run.holds_original and not annotated.text[run.end :].partition("\n")[0].strip()
        if not forced and is_at_line_end and ends_a_turn(annotated.text[: run.start], options.reverse_prompts):
            kept = [Span("\n")]
        before = annotated.text[: run.start].removeprefix(BOM) + text_of(kept)
        pinned = annotated.text[annotated.pinned.start : annotated.pinned.end]
        source = TextPrompt((before,), pinned=pinned, suffix=annotated.text[run.end : run.end + MAX_SUFFIX])
        request = Continue(source, options, forced)
        run.begin_take(take := kept.copy())
        self._writing = run

        def add(chunk: Chunk) -> None:
            if run.is_writing and run.take is take:
                spans = (replace(span, text=CONTROL_CHARACTER.sub("", span.text)) for span in chunk.spans or ())
                take.extend(span for span in spans if span.text)
                self._notify()

        try:
            return summarise(await self._latest.run(self._backend().run(request, add)), options.reverse_prompts)
        finally:
            if run.take is take:
                run.end_take(has_grown=take != kept)
                self._writing = None if self._writing is run else self._writing
            self._notify()


def ends_a_turn(text: str, reverse_prompts: tuple[str, ...]) -> bool:
    """Whether the last line is a reverse prompt and the user's words, so that the answer needs a line of its own."""
    line = text.rpartition("\n")[2].strip()
    return any(line.startswith(name) and line != name for name in map(str.strip, reverse_prompts) if name)


def summarise(generation: Generation | None, reverse_prompts: tuple[str, ...]) -> str:
    if not generation:
        return STOPPED
    if not generation.text.strip():
        return ENDED if generation.finish_reason == "eos" else "The model wrote nothing before it was stopped."
    if generation.text.strip() in map(str.strip, reverse_prompts):
        return SKIPPED
    return TRUNCATED if generation.truncated else ""


class NextWord(NamedTuple):
    text: str
    start: Point  # of the word begun
    probability: float


async def next_words(backend: Backend, document: Document, cursor: Point) -> list[NextWord]:
    before = document.before(cursor, sys.maxsize)  # from the start, so that the window stays still
    if re.match(LETTER, document.after(cursor, 1)):
        return []
    begun = match[0] if (match := BEGUN.search(before[-128:])) else ""
    endings = await backend.run(NextWords(before, priority=Priority.KEYSTROKE))
    start = cursor.moved(-len(begun))
    return [NextWord(begun + ending, start, probability) for ending, probability in endings.probabilities.items()]
