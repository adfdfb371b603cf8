import asyncio
import sys
from argparse import Namespace
from pathlib import Path

from llm_ls.assist.document import Document, Point
from llm_ls.assist.inline import Suggester, Suggestion
from llm_ls.backends.local import LocalBackend
from llm_ls.cli.terminal import DownloadBar, load_settings, warn
from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import ModelStatus
from llm_ls.core.settings import Layer, Settings


def read_document(path: Path) -> Document:
    try:
        return Document(path.read_bytes().decode("utf-8-sig"), path.name)
    except OSError as error:
        raise LlmLsError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise LlmLsError(f"{path} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None


async def suggest(settings: Settings, document: Document, cursor: Point) -> Suggestion:
    bar = DownloadBar()

    def show(status: ModelStatus) -> None:
        bar.update(status.model or "", status.progress or 0)
        if status.state == "ready":
            warn(*status.warnings)

    backend = LocalBackend(show)
    backend.configure(settings)
    try:
        suggestion = await Suggester(backend, settings).suggest(document, cursor, invoked=True)
    finally:
        await backend.close()
    if backend.status.error:
        raise LlmLsError(backend.status.error)
    return suggestion


def run(arguments: Namespace, flags: Layer) -> int:
    file, line, column = arguments.place
    document = read_document(Path(file))
    suggestion = asyncio.run(suggest(load_settings(flags), document, document.point(line - 1, column - 1)))
    if suggestion.reason:
        warn(suggestion.reason)
    else:
        sys.stdout.buffer.write(f"{suggestion.text}\n".encode())  # as bytes, so that no system changes its line endings
    return 0
