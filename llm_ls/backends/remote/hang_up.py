"""Leaves one of Ollama's streams at a moment when that is safe.

Ollama hands each line from the task that holds the model to the task that writes to the client. If the client hangs up
while the next line is already waiting, nobody takes that line, and the model answers no program until it is unloaded.
Nearly every key makes us hang up, so we do it in a pause between tokens, and never just before the closing line.
"""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import Any

# Lines that were waiting come closer together than this, and a model's tokens come further apart.
PAUSE_SECONDS = 0.002
CLOSING_LINE_SECONDS = 5


class HangUps:
    """Hanging up happens in the background, so that no answer waits for it."""

    def __init__(self) -> None:
        self._pending: set[asyncio.Task[None]] = set()

    async def guard(self, lines: AsyncGenerator[Any], max_tokens: int) -> AsyncGenerator[Any]:
        """Yields the stream's lines. The caller may close this generator, or be cancelled, at any moment."""
        unread, taken = asyncio.Queue[Any](), 0

        async def read() -> None:
            async with contextlib.aclosing(lines):
                async for line in lines:
                    unread.put_nowait(line)

        async def hang_up() -> None:
            count = -1
            while not reader.done() and count < (count := taken + unread.qsize()):
                # The closing line follows the last token at once, so no pause comes before it.
                await asyncio.wait([reader], timeout=CLOSING_LINE_SECONDS if count >= max_tokens else PAUSE_SECONDS)
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)  # nobody is left to hear of a failure

        reader = asyncio.create_task(read())
        reader.add_done_callback(lambda _: unread.put_nowait(None))
        try:
            while (line := await unread.get()) is not None:
                taken += 1
                yield line
            await reader
        finally:
            self._pending.add(task := asyncio.create_task(hang_up()))
            task.add_done_callback(self._pending.discard)

    async def finish(self) -> None:
        await asyncio.gather(*self._pending)
