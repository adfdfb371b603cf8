"""Records what a model writes at every position of real commits, so that a typist can be simulated without it."""

import bisect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from llm_ls.core.options import Options
from llm_ls.core.requests import Endings, Priority, Suggest
from llm_ls.core.results import Generation
from llm_ls.core.speed import Speed
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.engine import Engine
from llm_ls.engine.suggest import LogitsCache, SuggestJob
from llm_ls.project.disk import read
from llm_ls.project.document import START, Document
from llm_ls.project.history import EditHistory
from llm_ls.project.index import WORD, is_source
from llm_ls.project.listing import list_files
from llm_ls.replay.commits import Commit
from llm_ls.suggest.anchors import Anchors
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.names import KnownNames
from llm_ls.suggest.prompt import make_prompt
from llm_ls.suggest.recent_edits import describe_recent_edits, has_typed_here
from llm_ls.syntax.languages import language_id_of
from llm_ls.tokens.planner import window_sizes

# Prompts are planned for this speed, that of a small model on two cores, however busy the machine is.
SPEED = Speed(0.016, 1 / 250)
WINDOW_CHARACTERS, MAX_TOKENS = 8960, 32


class Position(NamedTuple):
    context: CursorContext
    document: Document  # the next position changes it
    truth: str  # what the commit adds from here to the end of the line
    starts_line: bool  # whether this is the first key of an edit, or of one of its lines


class Recording(msgspec.Struct):
    commit: Commit
    words: list[str]  # the project's before the commit, sorted
    generations: list[Generation | None]  # one for each position, or None where nothing is asked

    def names_at(self, context: CursorContext) -> KnownNames:
        return KnownNames(context, self.words_starting)

    def words_starting(self, prefix: str) -> list[str]:
        return self.words[bisect.bisect_left(self.words, prefix) : bisect.bisect_left(self.words, prefix + "\uffff")]


def positions_of(commit: Commit) -> Iterator[Position]:
    """Makes the commit's edits as the typist does, and stops before each character."""
    document = Document(commit.before, commit.path, language_id_of(commit.name))
    history = EditHistory()
    for edit in commit.edits:
        text = document.text()
        cursor = START.after(text[: edit.start])
        history.record(document, document.replace(cursor, START.after(text[: edit.end]), ""))
        for number, line in enumerate(edit.text.split("\n")):
            typed = line.lstrip() if number else line
            if not typed.strip():
                typed = ""
            free = ("\n" if number else "") + line.removesuffix(typed)
            history.record(document, document.replace(cursor, cursor, free))
            cursor = cursor.after(free)
            for column, character in enumerate(typed):
                recent_edits = describe_recent_edits(history, document, cursor)
                has_typed = has_typed_here(history, document, cursor)
                context = CursorContext(document, cursor, WINDOW_CHARACTERS, recent_edits, has_typed)
                yield Position(context, document, typed[column:], not column)
                history.record(document, document.replace(cursor, cursor, character))
                cursor = cursor.moved(1)


def words_in(folder: Path) -> list[str]:
    texts = (read(Path(path)) for path in list_files(folder) if is_source(path))
    return sorted({word for text in texts for word in WORD.findall(text)})


class Recorder:
    """Runs the model in this process. It goes on while its confidence is at least `min_confidence`."""

    def __init__(self, model: Path, threads: int | None, min_confidence: float) -> None:
        self._engine = Engine(model, ModelSpec(str(model), threads=threads))
        self._min_confidence = min_confidence
        self._sizes = window_sizes(self._engine.context.size, SPEED, uses_all=False)
        self._logits = LogitsCache()
        self.start_afresh()

    def start_afresh(self) -> None:
        self._planner = self._engine.new_planner()
        self._anchors = Anchors()

    def record(self, commit: Commit, words: list[str]) -> Recording:
        self.start_afresh()
        recording = Recording(commit, words, [])
        for context, document, _, _ in positions_of(commit):
            is_inside_word = re.fullmatch(r"\w\w", context.line_start[-1:] + context.rest[:1])
            endings = recording.names_at(context).endings
            recording.generations.append(None if is_inside_word else self.generate(document, context, endings))
        return recording

    def generate(self, document: Document, context: CursorContext, endings: tuple[Endings, ...]) -> Generation:
        anchor = self._anchors.find(document, context)
        self._anchors.keep(anchor)
        prompt = make_prompt(context, anchor, ())
        rules = context.rules(self._min_confidence)
        request = Suggest(prompt, Options(max_tokens=MAX_TOKENS), rules, endings=endings, priority=Priority.KEYSTROKE)
        tokens = self._planner.plan(request, SPEED, self._sizes)
        job = SuggestJob(request, tokens, self._engine.tokenizer, self._logits)
        while not (result := job.result()):
            self._engine.step([job])
        return result.generations[0]


def load(path: Path) -> list[Recording]:
    return msgspec.json.Decoder(Recording).decode_lines(path.read_bytes())
