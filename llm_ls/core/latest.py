"""Lets a newer request supersede the one that is still running."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


class LatestOnly:
    """Runs one piece of work at a time. The next one interrupts it, and its caller gets None."""

    def __init__(self) -> None:
        self._deadline: asyncio.Timeout | None = None

    def interrupt(self) -> None:
        # Pulling a deadline forward cancels the work, but not the task that is to answer for it.
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def run(self, work: Awaitable[T]) -> T | None:
        self.interrupt()
        try:
            async with asyncio.timeout(None) as deadline:
                self._deadline = deadline
                return await work
        except TimeoutError:
            return None
        finally:
            if self._deadline is deadline:
                self._deadline = None
