"""Gathers counts in memory and stores them now and then, in a thread, so that no key waits for the disk."""

import asyncio
from collections.abc import Callable

from llm_ls.core.errors import LlmLsError
from llm_ls.core.stats import Counts, add_stats

STORE_SECONDS = 5


class Tally:
    def __init__(self, on_problem: Callable[[str], None]) -> None:
        self._on_problem = on_problem
        self._pending: dict[str, Counts] = {}
        self._task: asyncio.Task[None] | None = None
        self._storing = asyncio.Lock()

    def add(self, language: str, counts: Counts) -> None:
        self._hold(language, counts)
        if not self._task:
            self._task = asyncio.create_task(self._store_soon())

    async def store(self) -> None:
        async with self._storing:
            counts = self._pending
            self._pending = {}
            try:
                if counts:
                    await asyncio.to_thread(add_stats, counts)
            except LlmLsError as error:
                for language, each in counts.items():
                    self._hold(language, each)
                self._on_problem(str(error))

    def _hold(self, language: str, counts: Counts) -> None:
        self._pending[language] = self._pending.get(language, Counts()) + counts

    async def _store_soon(self) -> None:
        await asyncio.sleep(STORE_SECONDS)
        self._task = None
        await self.store()
