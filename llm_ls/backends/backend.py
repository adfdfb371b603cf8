from collections.abc import Callable
from typing import Protocol

from llm_ls.core.requests import Request
from llm_ls.core.results import Generation, ModelStatus, Piece

OnPiece = Callable[[Piece], None]


class Backend(Protocol):
    @property
    def status(self) -> ModelStatus: ...

    @property
    def cannot_load(self) -> bool:
        """The last attempt to load failed. `generate` would make another."""

    async def generate(self, request: Request, on_piece: OnPiece | None = None) -> Generation:
        """Waits for the model. Cancelling the task cancels the work. Raises LlmLsError."""
