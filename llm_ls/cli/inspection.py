"""`llm-ls complete` and `llm-ls tokenize`, which show what the model writes and what it reads."""

import asyncio
import json
import sys
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from llm_ls.assist.document import Document, Point
from llm_ls.assist.suggester import Suggester, Suggestions
from llm_ls.assist.workspace import Workspace
from llm_ls.backends.roles import Role
from llm_ls.cli.models import model_path
from llm_ls.cli.terminal import load_settings, open_backend, read_text, warn
from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import language_id_of
from llm_ls.core.options import Options
from llm_ls.core.requests import FimPrompt
from llm_ls.core.settings import Settings
from llm_ls.tokens.fim import infill_prompt, prompt_budget
from llm_ls.tokens.tokenizer import Tokenizer


async def suggest(settings: Settings, document: Document, cursor: Point) -> Suggestions:
    backend = open_backend(settings, Role.CODE)
    try:
        suggester = Suggester(Workspace(), lambda _: backend, replace(settings, work_ahead=False))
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
    from llm_ls.engine.model import LlamaVocabulary, Model  # slow to import

    try:
        f"{arguments.text}{arguments.suffix}".encode()
    except UnicodeEncodeError:
        raise LlmLsError("The text is not UTF-8. Convert it, and try again.") from None
    settings = load_settings(flags)
    model = Model(model_path(settings), vocabulary_only=True)
    tokenizer = Tokenizer(LlamaVocabulary(model))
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
