"""Leaves one of Ollama's streams at a moment when that is safe.

Ollama hands each line from the task that holds the model to the task that writes to the client. If the client hangs up
while the next line is already waiting, nobody takes that line, and the model answers no program until it is unloaded.
Nearly every key makes us hang up, so we do it in a pause between tokens, and never just before the closing line.
"""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import Any

# A longer pause is safer, since Ollama may only be waiting for a CPU. With a fast model it is halved until one comes.
LONGEST_PAUSE, SHORTEST_PAUSE = 0.02, 0.002
# The closing line follows the last token at once, so an answer with so few tokens left is read to its end.
LAST_TOKENS, LAST_TOKENS_SECONDS = 4, 5


class HangUps:
    """Hanging up happens in the background, so that no answer waits for it."""

    def __init__(self) -> None:
        self._pending: set[asyncio.Task[None]] = set()

    async def guard(self, lines: AsyncGenerator[Any], max_tokens: int) -> AsyncGenerator[Any]:
        """Yields the stream's lines. The caller may close this generator, or be cancelled, at any moment."""
        unread, tokens = asyncio.Queue[Any](), 0

        async def read() -> None:
            nonlocal tokens
            async with contextlib.aclosing(lines):
                async for line in lines:
                    tokens += len(line.get("logprobs") or [line])  # one character may take several tokens
                    unread.put_nowait(line)

        async def hang_up() -> None:
            seen, pause = -1, LONGEST_PAUSE
            # A server that writes on past the limit is not waited for.
            while not reader.done() and seen < tokens <= max_tokens + LAST_TOKENS:
                # An answer of one token is not streamed, so it is safe to leave at any time.
                seen, is_ending = tokens, max_tokens > 1 and max_tokens - tokens <= LAST_TOKENS
                await asyncio.wait([reader], timeout=LAST_TOKENS_SECONDS if is_ending else pause)
                pause = max(SHORTEST_PAUSE, pause / 2)
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)  # nobody is left to hear of a failure

        reader = asyncio.create_task(read())
        reader.add_done_callback(lambda _: unread.put_nowait(None))
        try:
            while (line := await unread.get()) is not None:
                yield line
            await reader
        finally:
            self._pending.add(task := asyncio.create_task(hang_up()))
            task.add_done_callback(self._pending.discard)

    async def finish(self) -> None:
        await asyncio.gather(*self._pending)
