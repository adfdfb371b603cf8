"""What the rest of llm-ls needs from a model, whether it is local or remote."""

import math
import time
from collections.abc import Callable
from typing import Protocol

from llm_ls.core.requests import AnchoredPrompt, Request
from llm_ls.core.results import Chunk, Generation, ModelStatus

OnChunk = Callable[[Chunk], None]
FIRST_SECONDS, MAX_SECONDS = 2, 300


class Backend(Protocol):
    @property
    def status(self) -> ModelStatus: ...

    @property
    def cannot_load(self) -> bool:
        """It failed a short while ago, and only a request by hand should try again."""

    def start(self) -> None:
        """Gets the model ready, if it is idle."""

    async def generate(self, request: Request, on_chunk: OnChunk | None = None) -> Generation:
        """Waits for the model. Cancelling the task cancels the work. Raises LlmLsError."""

    def resume(self) -> None:
        """The user has typed, so a model that `llm-ls stop` unloaded may load again."""

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        """What was last asked for a suggestion, and its prompt as the model got it."""

    async def close(self) -> None: ...


class Backoff:
    """How long to leave alone something that keeps failing."""

    def __init__(self) -> None:
        self.failures = 0
        self._until = 0.0

    def fail(self, at_least: float = 0) -> int:
        """Returns the seconds until the next try."""
        self.failures += 1
        seconds = min(MAX_SECONDS, max(at_least, FIRST_SECONDS * 2 ** min(self.failures - 1, 16)))
        self._until = time.monotonic() + seconds
        return math.ceil(seconds)

    def reset(self) -> None:
        self.failures, self._until = 0, 0

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._until
