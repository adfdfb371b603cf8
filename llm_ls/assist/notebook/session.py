"""What a writer can ask for: continuing, rewriting, retrying, other takes and tokens, scoring and pinning."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from llm_ls.assist.context.gate import ContextGate
from llm_ls.assist.document import BOM, CONTROL_CHARACTER, Document, LineChange
from llm_ls.assist.latest import LatestOnly
from llm_ls.assist.notebook import commit
from llm_ls.assist.notebook.annotated import AnnotatedText, Region
from llm_ls.assist.notebook.marks import Mark, Passage
from llm_ls.assist.notebook.rewrite import CHARACTERS_AFTER, CHARACTERS_BEFORE, Rewriter
from llm_ls.assist.notebook.runs import Rewrite, Run, Take
from llm_ls.assist.workspace import Workspace
from llm_ls.backends.roles import Models, Role
from llm_ls.core.errors import BadRequestError, LlmLsError
from llm_ls.core.languages import is_prose
from llm_ls.core.options import MAX_TOKENS, NotebookOptions, for_dialogue
from llm_ls.core.requests import OVERRUN_TOKENS, Continue, Overrun, Score, TextPrompt
from llm_ls.core.results import Alternative, Chunk, ForcedToken, Generation, Span

DEFAULT_TOP_PROBS = 10
MAX_SCORED_CHARACTERS = 100_000  # at ten alternatives a token, which take 2 KB
MAX_SUFFIX, MAX_WORD_LENGTH = 2**16, 32  # characters
# Whoever asks for no more tokens than this wants a word, not a sentence.
WORD_TOKENS = 2

TRUNCATED = "Too long for the context: the model saw the start (or pin) and the end."
ENDED = 'The model ended the text here. Retry, or set onEos = "ignore".'
SKIPPED = "The model skipped its turn. Retry, or begin its line for it."
STOPPED = "Stopped."
INTERRUPTED = "The answer was stopped half way. Undo, or go to the original, to have your text back."
NO_CHANGE = "The model changed nothing. Retry, or say it in other words."
CUT_OFF = "The answer was cut off, so your text is back, and the answer is its last take. Select less."


class NoChatModelError(LlmLsError):
    def __init__(self) -> None:
        super().__init__("Rewriting needs a model that follows instructions.")


def alternatives_of(span: Span) -> list[Alternative]:
    """The alternatives to the span's first token that could be put in a buffer."""
    return [each for each in span.tokens[0].alternatives if each.text and not CONTROL_CHARACTER.search(each.text)]


class NotebookSession:
    """One document's commands. Each stops the one before, and returns a message for the user or ""."""

    def __init__(self, document: Document, models: Models, workspace: Workspace, notify: Callable[[], None]) -> None:
        self.document, self.annotated = document, AnnotatedText(document.text())
        self.own_options: dict[str, Any] = {}
        self.current: Run | None = None  # the run that the user is working on, until they type
        self._models, self._workspace, self._notify = models, workspace, notify
        self._latest = LatestOnly()
        self._writing: Run | None = None

    @property
    def is_writing(self) -> bool:
        return bool(self._writing)

    @property
    def is_about_to_replace(self) -> bool:
        """Whether the text that is being written is to take the place of the user's own."""
        return bool(self._writing and self._writing.holds_original)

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
        self._notify()
        return is_ours

    def stop(self) -> None:
        self._latest.interrupt()
        self.annotated.undo_step = None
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

    async def retry(self, offset: int) -> str:
        self.stop()
        if (run := self._nearest_run(offset)).rewrite:
            return await self._rewrite(run, run.rewrite, is_retry=True)
        return await self._write(run, Passage(), is_retry=True)

    def cycle(self, offset: int, step: int) -> str:
        (run := self.look_at(offset)).cycle(step)
        self.annotated.undo_step = None
        return f"Take {run.number} of {len(run.choices)}."

    def go_to_original(self, offset: int) -> str:
        if not (run := self.look_at(offset)).takes[0].is_the_users:
            raise LlmLsError("The model wrote all of this. There is no original.")
        self.annotated.undo_step = None
        return self.go_to_take(1 if run.takes[0].text else 0)

    def look_at(self, offset: int) -> Run:
        """Makes a run the current one. Looking through its takes is one undo step."""
        self.stop()
        self.current, self.annotated.undo_step = self._nearest_run(offset), object()
        self._notify()
        return self.current

    def go_to_take(self, number: int) -> str:
        """Goes to a take of the current run. Number 0 is the empty text that a new run began with."""
        if not (run := self.current) or run not in self.annotated.runs or number > len(run.choices):
            raise LlmLsError("That take is gone, since the text has changed.")
        run.go_to(run.choices[number - 1] if number else run.takes[0])
        self._notify()
        return f"Take {number} of {len(run.choices)}." if number else ""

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

    def _nearest_run(self, offset: int) -> Run:
        if not self.annotated.runs:
            raise LlmLsError("The model has written nothing here yet. Continue the text first.")
        return self.annotated.run_at(offset, offset) or self.annotated.runs[-1]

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
            source = TextPrompt((before + kept.text,), pinned=pinned, suffix=after)
        request = with_overrun(Continue(source, options, forced), options, self.document.language)

        def add(chunk: Chunk) -> None:
            if run.is_writing and run.take is take:
                spans = (replace(span, text=CONTROL_CHARACTER.sub("", span.text)) for span in chunk.spans or ())
                take.passage += Passage.of(spans)
                self._notify()

        with self._new_take(run, kept) as take:
            generation = await self._latest.run(self._models.backend(Role.PROSE).run(request, add))
            return summarise(generation, options.reverse_prompts)

    async def _rewrite(self, run: Run, rewrite: Rewrite, is_retry: bool) -> str:
        text, options, original, answer = self.annotated.text, self._options_for_take(is_retry), run.shown, ""
        around = text[max(0, run.start - CHARACTERS_BEFORE) : run.start], text[run.end : run.end + CHARACTERS_AFTER]
        rewriter = Rewriter(rewrite, *around, self.document.language)

        def add(chunk: Chunk, is_finished: bool = False) -> None:
            nonlocal answer
            if run.is_writing and run.take is take:
                take.passage = Passage(rewriter.replacement(answer := answer + chunk.text, is_finished))
                self._notify()
                if rewriter.is_closed(answer):
                    self._latest.interrupt()

        async def generate() -> Generation:
            if not (backend := await self._models.chat_backend()):
                raise NoChatModelError
            # The first answer is the model's best guess, and retries vary.
            temperature = options.temperature if is_retry or "temperature" in self.own_options else 0
            return await backend.run(
                rewriter.request(temperature, options.seed, not self._models.is_remote(backend)), add
            )

        with self._new_take(run, Passage()) as take:
            try:
                generation = await self._latest.run(generate())
            except (LlmLsError, asyncio.CancelledError):
                if take.text and run.take is take:  # half an answer must not stay in place of the user's text
                    run.go_to(original)
                    self._writing = None
                raise
            if not (generation or rewriter.is_closed(answer)):
                return STOPPED if run.shown is original else INTERRUPTED
            add(Chunk(""), is_finished=True)
            is_cut_off = generation and generation.finish_reason == "length" and not rewriter.is_closed(answer)
            if run.take is take and (is_cut_off or take.text in ("", original.text)):
                run.go_to(original)
                self._writing = None
                if not (is_cut_off and take.text) and take is not run.shown:
                    run.takes.remove(take)
                return CUT_OFF if is_cut_off else NO_CHANGE
        return ""


def with_overrun(request: Continue, options: NotebookOptions, language: str) -> Continue:
    """Lets a run go on past its length, to where the options say that it is to end."""
    if options.end_at == "token" or options.max_tokens <= WORD_TOKENS:
        return request
    is_code = bool(language) and not is_prose(language)
    overrun = Overrun(options.max_tokens, "line" if is_code and options.end_at == "sentence" else options.end_at)
    longest = min(MAX_TOKENS, options.max_tokens + OVERRUN_TOKENS[overrun.unit])
    return replace(request, options=replace(options, max_tokens=longest), overrun=overrun)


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
