"""Notebook commands, edits, saves, renames and restarts in any order. None may lose the user's words.

The document has a few paragraphs between fixed headings. All but the model and the transport is real, the store too.
"""

import asyncio
import itertools
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import Chunk, Generation, Span, Usage
from llm_ls.core.settings import Settings
from llm_ls.notebook.annotated import Region
from llm_ls.notebook.notebooks import Notebooks
from llm_ls.project.document import Document
from llm_ls.project.workspace import Workspace

HEADINGS = ["# The first part of it all\n", "\n\n# Where the second begins\n", "\n\n# And lastly, the third one\n"]
ENDING = "\n\nThat is where the story ends.\n"
ORIGINALS = [
    "The keeper climbed the stairs slowly",
    "Rain fell on the harbour\nand on the boats that lay there",
    "Nobody came",
]
PARAGRAPH = st.integers(0, len(ORIGINALS) - 1)
NUMBER = st.integers(0, 60)


class Model:
    """Writes half of its answer at once, and the rest when it is told to."""

    settings = Settings()

    def backend(self, _role):
        return self

    async def chat_backend(self):
        return self

    def is_remote(self, _backend):
        return False

    async def run(self, request, on_chunk):
        half = len(self.answer) // 2
        on_chunk(Chunk(self.answer[:half], (Span(self.answer[:half]),)))
        self.has_begun.set()
        await self.may_finish.wait()
        on_chunk(Chunk(self.answer[half:], (Span(self.answer[half:]),)))
        return Generation(self.answer, "eos", Usage(), False)


def paragraphs_of(text):
    rest = text.removeprefix(HEADINGS[0]).removesuffix(ENDING)
    first, rest = rest.split(HEADINGS[1])
    return [first, *rest.split(HEADINGS[2])]


def text_of(paragraphs):
    return "".join(heading + paragraph for heading, paragraph in zip(HEADINGS, paragraphs, strict=True)) + ENDING


class Sittings(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.patch, self.folder = pytest.MonkeyPatch(), tempfile.TemporaryDirectory()
        self.patch.setenv("XDG_STATE_HOME", self.folder.name)
        self.loop, self.model, self.numbers = asyncio.new_event_loop(), Model(), itertools.count()
        self.file, self.writing = Path(self.folder.name, "draft.md"), None
        self.file.write_text(text_of(ORIGINALS))
        self.replaced = {}  # by paragraph, every version of the user's that a command has taken out of the buffer
        self.typed = set(ORIGINALS)
        self.offered = {}  # by paragraph, the versions that the user has asked the model to replace
        self.start(self.file.read_text())

    def call(self, function, *arguments):
        async def in_loop():
            result = function(*arguments)
            return await result if asyncio.iscoroutine(result) else result

        return self.loop.run_until_complete(in_loop())

    def start(self, text):
        self.notebooks = Notebooks(self.model, Workspace(), lambda _: None, pytest.fail)
        self.open(text)

    def open(self, text):
        self.document, self.undo_list = Document(text, self.file.name, "markdown"), []
        self.document.file = self.file
        self.notebooks.has_history("uri", self.document)

    @property
    def session(self):
        return self.call(self.notebooks.session, "uri", self.document)

    @property
    def paragraphs(self):
        return paragraphs_of(self.document.text())

    def place(self, index):
        start = self.document.text().index(HEADINGS[index]) + len(HEADINGS[index])
        return Region(start, start + len(self.paragraphs[index]))

    def change(self, text, is_undone=True):
        if is_undone:
            self.undo_list.append(self.document.text())
        self.call(self.notebooks.follow, "uri", [self.document.replace_all(text).trimmed()])

    def pending_text(self):
        """What the editor's copy becomes when it asks for the view."""
        self.call(self.notebooks.secure, "uri")
        text, edit = self.document.text(), self.session.annotated.pending_edit()
        return text[: edit.start] + edit.text + text[edit.end :] if edit else text

    def note_replaced(self, text):
        changed = [index for index, new in enumerate(paragraphs_of(text)) if new != self.paragraphs[index]]
        assert len(changed) <= 1
        for index in changed:
            versions = self.replaced.setdefault(index, [])
            if self.paragraphs[index] and (self.paragraphs[index] in self.typed or not versions):
                versions.append(self.paragraphs[index])

    def catch_up(self):
        while (text := self.pending_text()) != self.document.text():
            self.note_replaced(text)
            self.change(text)

    def end_writing(self):
        if self.writing:
            with suppress(asyncio.CancelledError):
                self.loop.run_until_complete(self.writing)
            self.call(self.notebooks.save, "uri")
        self.writing = None

    @rule(index=PARAGRAPH, kept=NUMBER, command=st.sampled_from(["rewrite", "continue", "retry"]))
    def begin(self, index, kept, command):
        self.stop()
        place, session = self.place(index), self.session
        if not self.paragraphs[index].strip() == self.paragraphs[index] != "":
            return
        if command == "retry" and index not in self.replaced:
            return
        self.model.answer = f"{self.paragraphs[index][:kept]} answer number {next(self.numbers)} of the model".strip()
        self.model.has_begun, self.model.may_finish = asyncio.Event(), asyncio.Event()
        work = {
            "rewrite": lambda: session.rewrite(place.start, place.end, "improve it"),
            "continue": lambda: session.write(place.start, place.end),
            "retry": lambda: session.retry(place),
        }[command]()
        self.writing = self.loop.create_task(work)
        if command != "retry" and self.paragraphs[index] in self.typed:
            self.offered.setdefault(index, set()).add(self.paragraphs[index])
        self.call(asyncio.wait_for, self.model.has_begun.wait(), 60)
        assert self.pending_text() == self.document.text()

    @precondition(lambda self: self.writing)
    @rule(is_killed=st.booleans())
    def finish(self, is_killed):
        self.model.may_finish.set()
        self.loop.run_until_complete(self.writing)
        text = self.pending_text()
        if is_killed:  # as the edit is applied
            self.note_replaced(text)
            self.writing = None
            self.kill(text)
        self.catch_up()
        self.end_writing()

    @rule(index=PARAGRAPH, kept=NUMBER, command=st.sampled_from(["rewrite", "continue"]))
    def write_whole(self, index, kept, command):
        self.begin(index, kept, command)
        if self.writing:
            self.finish(is_killed=False)

    @rule()
    def stop(self):
        if self.writing:
            self.writing.cancel()
            self.end_writing()
            assert self.pending_text() == self.document.text()

    @precondition(lambda self: self.undo_list)
    @rule()
    def undo(self):
        self.change(self.undo_list.pop(), is_undone=False)

    @rule(index=PARAGRAPH, at=NUMBER, removed=NUMBER, word=st.sampled_from(["", "mine", "my own words"]))
    def edit_by_hand(self, index, at, removed, word):
        """Deletes a part of a paragraph, which may be at an end or all of it, and types there key by key."""
        paragraphs, old = self.paragraphs, self.paragraphs[index]
        if not old:
            return
        at %= len(old)
        before, after = old[:at], old[at + 1 + removed :]
        if before.endswith("\n") or after.startswith("\n") or not (before or after or index in self.replaced):
            return
        for size in range(len(word) + 1):
            paragraphs[index] = before + word[:size] + after
            self.change(text_of(paragraphs), is_undone=not size)
        self.typed.add(paragraphs[index])
        if index not in self.replaced:
            self.save()  # a version from before any command would give a later run no range to go by

    @precondition(lambda self: self.replaced)
    @rule(number=NUMBER, step=st.sampled_from([1, -1]))
    def cycle(self, number, step):
        self.stop()
        self.session.cycle(self.place([*self.replaced][number % len(self.replaced)]), step)
        self.catch_up()

    @precondition(lambda self: self.replaced)
    @rule(number=NUMBER)
    def go_back(self, number):
        self.stop()
        index, wanted = [*self.replaced][number % len(self.replaced)], self.paragraphs
        self.session.go_to_original(self.place(index))
        self.catch_up()
        wanted[index] = self.paragraphs[index]
        assert wanted[index] in {self.replaced[index][0], *self.offered.get(index, ())}
        assert self.document.text() == text_of(wanted)

    @rule()
    def save(self):
        self.file.write_text(self.document.text())

    @rule(is_by_the_editor=st.booleans())
    def rename(self, is_by_the_editor):
        self.stop()
        if is_by_the_editor:
            self.save()
        self.call(self.notebooks.close, "uri")
        self.file = self.file.rename(self.file.with_stem(f"name{next(self.numbers)}"))
        (self.open if is_by_the_editor else self.start)(self.file.read_text())

    @rule(is_killed=st.booleans(), keeps_the_buffer=st.booleans())
    def restart(self, is_killed, keeps_the_buffer):
        text = self.document.text() if keeps_the_buffer else self.file.read_text()
        if is_killed:
            self.kill(text)
        else:
            self.stop()
            self.call(self.notebooks.close_all)
            self.start(text)

    def kill(self, text):
        self.notebooks._writes_done().result()
        self.notebooks._save = lambda _: None
        self.stop()
        self.start(text)

    @invariant()
    def every_version_that_a_command_replaced_is_a_take(self):
        annotated = self.session.annotated
        assert annotated.text == self.document.text()
        runs = [*annotated.runs, *(each.run for each in annotated.missing)]
        assert all(annotated.text[run.start : run.end] == run.placed.text for run in annotated.runs)
        takes = {take.text for run in runs for take in run.takes}
        assert {version for versions in self.replaced.values() for version in versions} <= takes

    def teardown(self):
        try:
            for number in range(len(self.replaced)):
                self.go_back(number)
        finally:
            with suppress(LlmLsError, AssertionError):
                self.stop()
            self.call(self.notebooks.close_all)
            self.loop.close()
            self.patch.undo()
            self.folder.cleanup()


TestSittings = Sittings.TestCase
TestSittings.settings = settings(max_examples=100, stateful_step_count=25)
