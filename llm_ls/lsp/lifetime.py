"""Runs the server on standard input and output until the editor exits, closes them, or dies."""

import asyncio
import contextlib
import logging

import psutil
from pygls.io_ import StdoutWriter

from llm_ls.core.settings import Layer
from llm_ls.core.wire import claim_stdio
from llm_ls.lsp.server import Server

WATCH_SECONDS = 1


async def editor_death(server: Server) -> None:
    """Another process may have inherited the editor's end of our input, and keep it open."""
    await server.was_initialized.wait()
    # Over ssh, processId is a process on another machine, so only an ancestor of ours counts.
    ancestors = psutil.Process().parents()
    editor = next((process for process in ancestors if process.pid == server.process_id), None)
    if not (watched := editor or next(iter(ancestors), None)):
        await asyncio.Future()
        return
    with contextlib.suppress(psutil.NoSuchProcess):
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(WATCH_SECONDS)


async def serve_stdio(flags: Layer) -> int:
    """Returns the exit status."""
    reader, writer = claim_stdio()
    logging.getLogger("pygls").setLevel(logging.CRITICAL + 1)  # its errors quote whole messages
    server = Server(flags)
    server.protocol.set_writer(StdoutWriter(writer))
    endings = (
        server.protocol.listen(reader, server.documents.give_up),
        server.should_exit.wait(),
        editor_death(server),
    )
    await asyncio.wait(map(asyncio.create_task, endings), return_when=asyncio.FIRST_COMPLETED)
    await server.models.close()
    return int(server.should_exit.is_set() and not server.protocol.was_shut_down)
