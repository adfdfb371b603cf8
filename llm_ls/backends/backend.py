"""What the rest of llm-ls needs from a model, whether it is local or remote."""

import time
from collections.abc import Callable
from typing import Protocol

from llm_ls.core.requests import AnchoredPrompt, R, Request
from llm_ls.core.results import Chunk, ModelStatus

OnChunk = Callable[[Chunk], None]
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 2, 300


class Backend(Protocol):
    @property
    def status(self) -> ModelStatus: ...

    @property
    def is_backing_off(self) -> bool:
        """Whether the model failed so recently that typing should not try it again yet."""

    def start(self) -> None:
        """Starts loading the model, if it is idle."""

    async def run(self, request: Request[R], on_chunk: OnChunk | None = None) -> R:
        """Waits for the model and its result, or raises LlmLsError. Cancelling the task cancels the work."""

    async def last_prompt(self) -> tuple[AnchoredPrompt, str] | None:
        """The last suggestion's prompt, both as we sent it and as the model got it."""

    async def close(self) -> None: ...


class Backoff:
    """Doubles the time before the next try with each failure in a row."""

    def __init__(self) -> None:
        self.failures = 0
        self._until = 0.0

    def fail(self, at_least: float = 0) -> None:
        self.failures += 1
        seconds = min(MAX_RETRY_SECONDS, max(at_least, FIRST_RETRY_SECONDS * 2 ** min(self.failures - 1, 16)))
        self._until = time.monotonic() + seconds

    def reset(self) -> None:
        self.failures, self._until = 0, 0

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._until
