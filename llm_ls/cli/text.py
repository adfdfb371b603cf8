"""The commands that run a model on a text: complete, continue and tokenize."""

import asyncio
import json
import math
import os
import sys
from argparse import Namespace
from pathlib import Path

import msgspec
from msgspec.structs import replace

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Role, lacks_prose_model
from llm_ls.cli.models import model_path
from llm_ls.cli.terminal import decode, load_settings, open_backend, read_text, warn
from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options, ProseOptions, for_dialogue
from llm_ls.core.requests import Continue, FimPrompt, TextPrompt
from llm_ls.core.results import Chunk
from llm_ls.core.settings import OPTION_NAMES, Settings
from llm_ls.models.sources import PROSE_DEFAULT, SIZES, size_text
from llm_ls.project.document import Document, Point, with_lf
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.suggester import Suggester, Suggestions
from llm_ls.syntax.languages import language_id_of
from llm_ls.tokens.fim import infill_prompt, prompt_budget


async def suggest(settings: Settings, document: Document, cursor: Point) -> Suggestions:
    backend = open_backend(settings, Role.CODE)
    try:
        suggester = Suggester(Workspace(), lambda _: backend, replace(settings, work_ahead=False))
        suggester.patience_by_hand = math.inf  # a script wants the best answer, and always the same one
        suggestion = await suggester.suggest(document, cursor, invoked=True)
    finally:
        await backend.close()
    if backend.status.error:
        raise LlmLsError(backend.status.error)
    return suggestion


def run_complete(arguments: Namespace, flags: SettingsLayer) -> int:
    file, line, column = arguments.place
    document = Document(read_text(Path(file)), Path(file).name, language_id_of(file))
    cursor = document.point(line - 1, column - 1)
    suggestion = asyncio.run(suggest(load_settings(flags), document, cursor))
    if suggestion.reason:
        warn(suggestion.reason)
    else:
        text = suggestion.items[0].text.replace("\n", document.line_ending(cursor.line))
        sys.stdout.buffer.write(f"{text}\n".encode())  # as bytes, so that no system changes its line endings
    return 0


def run_tokenize(arguments: Namespace, flags: SettingsLayer) -> int:
    from llm_ls.engine.model import Model, tokenizer_of  # slow to import

    try:
        f"{arguments.text}{arguments.suffix}".encode()
    except UnicodeEncodeError:
        raise LlmLsError("The text is not UTF-8. Convert it, and try again.") from None
    settings = load_settings(flags)
    model = Model(model_path(settings), vocabulary_only=True)
    tokenizer = tokenizer_of(model, settings.family)
    if arguments.suffix is not None:
        budget = prompt_budget(model.context_tokens(settings.context_tokens), Options().max_tokens)
        tokens = infill_prompt(tokenizer, FimPrompt(arguments.text, arguments.suffix), budget).tokens
    else:
        tokens = tokenizer.encode(arguments.text, arguments.special)
    if arguments.ids:
        print(json.dumps(tokens))
        return 0
    for token in tokens:
        piece = tokenizer.pieces[token]
        shown = repr(text) if (text := piece.decode(errors="ignore")).encode() == piece else repr(piece)
        print(f"{token:>7}  {shown}{'  (marker)' if token in tokenizer.markers else ''}")
    return 0


class Transcript:
    def __init__(self, text: str, backend: Backend, options: ProseOptions) -> None:
        self.text, self._backend, self._options = text, backend, options
        self._has_warned = False

    def _show(self, chunk: Chunk) -> None:
        self.text += chunk.text
        show(chunk.text)

    async def go_on(self) -> None:
        request = Continue(TextPrompt((self.text,)), self._options)
        if (await self._backend.run(request, self._show)).truncated and not self._has_warned:
            self._has_warned = True
            warn("The text is longer than the context, so the model saw only its beginning and its end.")


def show(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def run_dialogue(runner: asyncio.Runner, transcript: Transcript, reverse_prompts: tuple[str, ...]) -> None:
    """Ctrl-C ends the model's turn, an empty line passes the user's, and the end of the input ends the dialogue."""
    if not transcript.text and reverse_prompts:
        transcript.text = reverse_prompts[0]
    elif transcript.text.rstrip("\n").endswith(reverse_prompts):
        transcript.text = transcript.text.rstrip("\n")  # an editor ends a file with a line break
    if sys.stdout.isatty():
        show(transcript.text)
    is_users_turn = not transcript.text or transcript.text.endswith(reverse_prompts)
    while True:
        if is_users_turn:
            if not (line := sys.stdin.buffer.readline()):
                return
            if turn := with_lf(decode(line, "The input")).rstrip("\n"):
                transcript.text += f"{turn}\n"
        is_users_turn = True
        try:
            runner.run(transcript.go_on())
        except KeyboardInterrupt:
            transcript.text += (handover := "\n" + "".join(reverse_prompts[:1]))
            show(handover)


def options_from(arguments: Namespace, defaults: ProseOptions) -> ProseOptions:
    given = {name: value for name in OPTION_NAMES if (value := getattr(arguments, name, None)) is not None}
    defaults = for_dialogue(defaults) if arguments.interactive else defaults
    try:
        return msgspec.convert(msgspec.to_builtins(defaults) | given, type(defaults))
    except msgspec.ValidationError as error:
        raise LlmLsError(f"Bad option: {error}. See `llm-ls continue --help`.") from None


def run_continue(arguments: Namespace, flags: SettingsLayer) -> int:
    settings = load_settings(flags)
    if flags.values["model"]:
        settings = msgspec.structs.replace(settings, notebook_model=None)
    if flags.values["contextTokens"]:
        settings = msgspec.structs.replace(settings, notebook_context_tokens=settings.context_tokens)
    options = options_from(arguments, settings.notebook_options)
    if arguments.file not in (None, "-"):
        text = read_text(Path(arguments.file))
    else:
        text = "" if arguments.interactive else decode(sys.stdin.buffer.read(), "The input")
    if lacks_prose_model(settings):
        size = size_text(SIZES[PROSE_DEFAULT])
        warn(f"This is a code model. For prose, run `llm-ls pull --model {PROSE_DEFAULT}` ({size}).")
    backend = open_backend(settings, Role.PROSE)
    transcript = Transcript(with_lf(text), backend, options)
    with asyncio.Runner() as runner:
        try:
            if arguments.interactive:
                run_dialogue(runner, transcript, options.reverse_prompts)
            else:
                runner.run(transcript.go_on())
            if sys.stdout.isatty():
                show("\n")
        except BrokenPipeError:  # as under `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        finally:
            runner.run(backend.close())
    return 0
