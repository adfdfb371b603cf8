import asyncio
import sys
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from llm_ls.assist.asking import Surroundings
from llm_ls.assist.document import Document, Point
from llm_ls.assist.inline import Suggester, Suggestions
from llm_ls.cli.terminal import load_settings, open_backend, read_text, warn
from llm_ls.core.errors import LlmLsError
from llm_ls.core.languages import language_of
from llm_ls.core.settings import Layer, Settings
from llm_ls.models.loads import code_load


async def suggest(settings: Settings, document: Document, cursor: Point) -> Suggestions:
    backend = open_backend(settings, code_load(settings), is_for_code=True)
    try:
        suggestion = await Suggester(
            Surroundings(lambda: backend, lambda: backend), replace(settings, work_ahead=False)
        ).suggest(document, cursor, invoked=True)
    finally:
        await backend.close()
    if backend.status.error:
        raise LlmLsError(backend.status.error)
    return suggestion


def run(arguments: Namespace, flags: Layer) -> int:
    file, line, column = arguments.place
    document = Document(read_text(Path(file)), Path(file).name, language_of(file))
    cursor = document.point(line - 1, column - 1)
    suggestion = asyncio.run(suggest(load_settings(flags), document, cursor))
    if suggestion.reason:
        warn(suggestion.reason)
    else:
        text = suggestion.items[0].text.replace("\n", document.line_ending(cursor.line))
        sys.stdout.buffer.write(f"{text}\n".encode())  # as bytes, so that no system changes its line endings
    return 0
