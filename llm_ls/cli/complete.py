import asyncio
import sys
from argparse import Namespace
from pathlib import Path

from llm_ls.assist.document import Document, Point
from llm_ls.assist.inline import Suggester, Suggestion
from llm_ls.backends.local import LocalBackend
from llm_ls.cli.terminal import StatusPrinter, load_settings, read_text, warn
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Layer, Settings
from llm_ls.models.loads import code_load


async def suggest(settings: Settings, document: Document, cursor: Point) -> Suggestion:
    backend = LocalBackend(StatusPrinter(is_for_code=True))
    backend.configure(code_load(settings))
    try:
        suggestion = await Suggester(backend, settings).suggest(document, cursor, invoked=True)
    finally:
        await backend.close()
    if backend.status.error:
        raise LlmLsError(backend.status.error)
    return suggestion


def run(arguments: Namespace, flags: Layer) -> int:
    file, line, column = arguments.place
    document = Document(read_text(Path(file)), Path(file).name)
    suggestion = asyncio.run(suggest(load_settings(flags), document, document.point(line - 1, column - 1)))
    if suggestion.reason:
        warn(suggestion.reason)
    else:
        sys.stdout.buffer.write(f"{suggestion.text}\n".encode())  # as bytes, so that no system changes its line endings
    return 0
