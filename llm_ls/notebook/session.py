"""What a writer can ask for: continuing, rewriting, retrying, other takes and tokens, scoring and pinning."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from llm_ls.backends.roles import Models, Role
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.latest import LatestOnly
from llm_ls.core.options import NotebookOptions, for_dialogue
from llm_ls.core.requests import Continue, Score, TextPrompt
from llm_ls.core.results import Alternative, Chunk, ForcedToken, Span
from llm_ls.notebook import commit
from llm_ls.notebook.annotated import AnnotatedText, Region
from llm_ls.notebook.continuation import ends_a_turn, summarise, with_overrun
from llm_ls.notebook.locate import nearest_run, run_to_restore, runs_at
from llm_ls.notebook.marks import Mark, Passage
from llm_ls.notebook.messages import (
    BROUGHT_BACK,
    EDITED,
    NO_CHANGE,
    NO_RUNS,
    STOPPED,
    position_among_takes,
    turned_down,
    with_note_on_edits,
)
from llm_ls.notebook.missing import MissingRun
from llm_ls.notebook.rewrite.rewriter import Outcome, Rewriter
from llm_ls.notebook.rewrite.selection import Selection
from llm_ls.notebook.runs import Rewrite, Run, Take
from llm_ls.project.document import BOM, CONTROL_CHARACTER, Document, LineChange
from llm_ls.project.gate import ContextGate
from llm_ls.project.secrets import is_secret
from llm_ls.project.workspace import Workspace

DEFAULT_TOP_PROBS = 10
MAX_SCORED_CHARACTERS = 100_000  # at ten alternatives a token, which take 2 KB
MAX_SUFFIX, MAX_WORD_LENGTH = 2**16, 32  # characters


class NoChatModelError(LlmLsError):
    def __init__(self) -> None:
        super().__init__("Rewriting needs a model that follows instructions.")


def alternatives_of(span: Span) -> list[Alternative]:
    """The alternatives to the span's first token that could be put in a buffer."""
    return [each for each in span.tokens[0].alternatives if each.text and not CONTROL_CHARACTER.search(each.text)]


@dataclass(eq=False)
class Answer:
    """Text that is being written to take the place of the user's own. It shows beside that until it is whole."""

    run: Run
    replaced: Passage  # what the document held when the writing began
    so_far: Callable[[], str] = str
    why_stopped: str = ""


class NotebookSession:
    """One document's commands. Each stops the one before, and returns a message for the user or ""."""

    def __init__(self, document: Document, models: Models, workspace: Workspace, notify: Callable[[], None]) -> None:
        self.document, self.annotated = document, AnnotatedText(document.text())
        self.own_options: dict[str, Any] = {}
        self.current: Run | None = None  # the run that the user is working on, until they type
        self.answer: Answer | None = None
        self.shows_changes = False  # whether the editor is to mark what the current run has rewritten
        self._models, self._workspace, self._notify = models, workspace, notify
        self._latest = LatestOnly()
        self._writing: Run | None = None

    @property
    def is_writing(self) -> bool:
        return bool(self._writing)

    @property
    def options(self) -> NotebookOptions:
        defaults = msgspec.to_builtins(self._models.settings.notebook_options)
        options = msgspec.convert(defaults | self.own_options, NotebookOptions)
        options = replace(options, top_probs=options.top_probs or DEFAULT_TOP_PROBS)
        return for_dialogue(options) if options.reverse_prompts and "onEos" not in self.own_options else options

    def follow(self, changes: Sequence[LineChange]) -> bool:
        """Takes the document's changes. Returns whether they were the edit that we asked the editor for."""
        if not (is_ours := self.annotated.follow(changes)):
            self.current = self._writing
        if self._writing and not self._writing.is_writing:
            self.stop()
        answer = self.answer
        if answer and (answer.run not in self.annotated.runs or answer.run.placed is not answer.replaced):
            self.stop(EDITED)
        self._notify()
        return is_ours

    def stop(self, reason: str = STOPPED) -> None:
        self._latest.interrupt()
        self.annotated.undo_step = None
        if self.answer:
            self.answer.why_stopped = reason
            self.answer = None
        if self._writing:
            self._writing.end_take(has_grown=bool(self._writing.take.text))
            self._writing = None

    def set_options(self, options: dict[str, Any]) -> None:
        """Sets options for this document from now on."""
        try:
            msgspec.convert(merged := self.own_options | options, NotebookOptions)
        except msgspec.ValidationError as error:
            raise BadRequestError(f"Bad options: {error}.") from None
        self.own_options = merged

    async def write(self, start: int, end: int) -> str:
        self.stop()
        return await self._write(self.annotated.run_for(start, end), Passage())

    async def rewrite(self, start: int, end: int, instruction: str) -> str:
        """Rewrites the range, or the line if the range is empty."""
        self.stop()
        text = self.annotated.text
        if start == end:
            start, end = text.rfind("\n", 0, start) + 1, (text + "\n").find("\n", start)
        if not (source := text[start:end].removeprefix(BOM).strip()) or not instruction.strip():
            raise LlmLsError("Select some text, and say what to do with it.")
        start = text.index(source, start)
        run = self.annotated.run_for(start, start + len(source))
        run.rewrite = Rewrite(instruction, source)
        return await self._rewrite(run, run.rewrite, is_retry=False)

    async def retry(self, place: Region) -> str:
        self.stop()
        if not self.annotated.runs:
            raise LlmLsError(NO_RUNS)
        run = next(iter(runs_at(self.annotated, place)), self.annotated.runs[-1])
        if run.rewrite:
            return await self._rewrite(run, run.rewrite, is_retry=True)
        return await self._write(run, Passage(), is_retry=True)

    def cycle(self, place: Region, step: int) -> str:
        run = self.look_at(place)
        run.cycle(step)
        self.annotated.undo_step = None
        return position_among_takes(run)

    def go_to_original(self, place: Region) -> str:
        self.stop()
        run = run_to_restore(self.annotated, place)
        if not run:
            raise LlmLsError(NO_RUNS)
        if isinstance(run, MissingRun):
            self.annotated.bring_back(run)
            self._notify()
            return BROUGHT_BACK
        if not run.takes[0].is_the_users:
            raise LlmLsError("The model wrote all of this. There is no original.")
        self.current = run
        return self.go_to_take(1 if run.has_original else 0)

    def look_at(self, place: Region) -> Run:
        """Makes a run the current one. Looking through its takes is one undo step."""
        self.stop()
        if not self.annotated.runs:
            raise LlmLsError(NO_RUNS)
        self.current = run = nearest_run(self.annotated, place)
        run.end_editing()
        self.annotated.undo_step = object()
        self.shows_changes = True
        self._notify()
        return run

    def go_to_take(self, number: int) -> str:
        """Goes to a take of the current run. Number 0 is the empty text that a new run began with."""
        if not (run := self.current) or run not in self.annotated.runs or number > len(run.choices):
            raise LlmLsError("That take is gone, since the text has changed.")
        run.go_to(run.choices[number - 1] if number else run.takes[0])
        self._notify()
        return position_among_takes(run)

    def hide_changes(self) -> None:
        self.shows_changes = False
        self._notify()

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
            run = self.annotated.run_for(mark.start, mark.end, is_one_token=True)
        return await self._write(run, run.placed.cut(0, mark.start - run.start), chosen.forced)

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
        top_probs = self.options.top_probs
        if end - start > (most := MAX_SCORED_CHARACTERS * DEFAULT_TOP_PROBS // max(DEFAULT_TOP_PROBS, top_probs)):
            raise LlmLsError(f"That is too much to score at once: the limit is {most:,} characters. Select a part.")
        left = annotated.unscored = Region(start, end)

        def mark(chunk: Chunk) -> None:
            if annotated.unscored is left and annotated.text.startswith(chunk.text, left.start):
                annotated.marks.put(left.start, Passage.of(chunk.spans or ()))
                left.start += len(chunk.text)
                self._notify()
            elif annotated.unscored is left:
                self.stop()

        request = Score(annotated.text[:start].removeprefix(BOM), annotated.text[start:end], top_probs)
        result = await self._latest.run(self._models.backend(Role.PROSE).run(request, mark))
        return f"Scored {result.token_count} tokens." if result else STOPPED

    def _options_for_take(self, is_retry: bool) -> NotebookOptions:
        """A seed counts only once, or every take would be alike."""
        options, own_seed = self.options, self.own_options.pop("seed", None)
        return replace(options, seed=own_seed) if is_retry else options

    @contextlib.contextmanager
    def _new_take(self, run: Run, kept: Passage) -> Iterator[Take]:
        take = run.begin_take(kept)
        self._writing = self.current = run
        try:
            yield take
        finally:
            if run.take is take:
                run.end_take(has_grown=take.text != kept.text)
                self._writing = None if self._writing is run else self._writing
            self._notify()

    @contextlib.contextmanager
    def _new_answer(self, run: Run) -> Iterator[Answer]:
        run.settle()
        self.answer = answer = Answer(run, run.placed)
        self.current = None
        self._notify()
        try:
            yield answer
        finally:
            if self.answer is answer:
                self.answer = None
            self._notify()

    def _replace(self, run: Run, passage: Passage) -> None:
        """Has the editor put a whole answer in, as one edit."""
        run.go_to(run.add_take(Take(passage)))
        self.current = run
        self.annotated.undo_step = object()
        self.shows_changes = True

    async def _write(self, run: Run, kept: Passage, forced: ForcedToken | None = None, is_retry: bool = False) -> str:
        text, options = self.annotated.text, self._options_for_take(is_retry)
        before, after = text[: run.start].removeprefix(BOM), text[run.end : run.end + MAX_SUFFIX]
        is_at_line_end = not run.holds_original and not after.partition("\n")[0].strip()
        if not forced and is_at_line_end and ends_a_turn(before, options.reverse_prompts):
            kept = Passage("\n")
        if run.is_one_token:
            options = replace(options, max_tokens=1)
        if (file := self.document.file) and commit.is_commit_message(self.document):
            model_wrote_it = any(each.end == run.start > each.start for each in self.annotated.runs)
            opening = commit.body_opening(before, model_wrote_it)
            options = options if run.is_one_token else commit.options_for(before + opening, options, is_retry)
            kept = kept if forced else Passage(opening)
            gate = ContextGate(self._models.settings.exclude, self._workspace)
            reading = asyncio.to_thread(commit.commit_prompt, file, before + kept.text, gate, self._workspace.roots)
            if (prompt := await self._latest.run(reading)) is None or run not in self.annotated.runs:
                return STOPPED
            source = TextPrompt((prompt,))
        else:
            pinned = text[self.annotated.pinned.start : self.annotated.pinned.end]
            source = TextPrompt((before + kept.text,), pinned=pinned, suffix=after, is_secret=is_secret(self.document))
        request = with_overrun(Continue(source, options, forced), options, self.document.language)
        write = self._write_beside if run.has_users_text else self._write_in_place
        return with_note_on_edits(await write(run, kept, request), run)

    async def _write_in_place(self, run: Run, kept: Passage, request: Continue) -> str:
        def add(chunk: Chunk) -> None:
            if run.is_writing and run.take is take:
                take.passage += passage_of(chunk)
                self._notify()

        with self._new_take(run, kept) as take:
            generation = await self._latest.run(self._models.backend(Role.PROSE).run(request, add))
            return summarise(generation, request.options.reverse_prompts) if generation else STOPPED

    async def _write_beside(self, run: Run, kept: Passage, request: Continue) -> str:
        written = kept

        def add(chunk: Chunk) -> None:
            nonlocal written
            written += passage_of(chunk)
            self._notify()

        with self._new_answer(run) as answer:
            answer.so_far = lambda: written.text
            generation = await self._latest.run(self._models.backend(Role.PROSE).run(request, add))
            if answer.why_stopped or not generation:
                return answer.why_stopped or STOPPED
            if written.text.removeprefix(kept.text).strip() or (request.forced and written.text):
                self._replace(run, written)
            return summarise(generation, request.options.reverse_prompts)

    async def _rewrite(self, run: Run, rewrite: Rewrite, is_retry: bool) -> str:
        options, text = self._options_for_take(is_retry), self.annotated.text
        # The first answer is the model's best guess, and retries vary.
        temperature = options.temperature if is_retry or "temperature" in self.own_options else 0
        selection = Selection(text[: run.start], rewrite.source, text[run.end :], self.document.language)

        async def generate() -> Outcome:
            if not (backend := await self._models.chat_backend()):
                raise NoChatModelError
            rewriter = Rewriter(
                selection, rewrite.instruction, self._models.is_remote(backend), is_secret(self.document)
            )
            answer.so_far = rewriter.so_far
            return await rewriter.ask(backend, temperature, options.seed, self._notify)

        with self._new_answer(run) as answer:
            outcome = await self._latest.run(generate())
            if answer.why_stopped or not outcome:
                return answer.why_stopped or STOPPED
            if outcome.text == run.placed.text:
                return NO_CHANGE
            if outcome.fault:
                # A check can be wrong, so an answer that is whole is kept as a take.
                kept = run.add_take(Take(Passage(outcome.text))) if outcome.text else None
                return turned_down(outcome.fault, run, kept)
            self._replace(run, Passage(outcome.text))
            return with_note_on_edits("", run)


def passage_of(chunk: Chunk) -> Passage:
    return Passage.of(replace(span, text=CONTROL_CHARACTER.sub("", span.text)) for span in chunk.spans or ())
