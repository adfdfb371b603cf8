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
        """It failed a short while ago, and only a request by hand should try again."""

    def start(self) -> None:
        """Gets the model ready, if it is idle."""

    async def generate(self, request: Request, on_piece: OnPiece | None = None) -> Generation:
        """Waits for the model. Cancelling the task cancels the work. Raises LlmLsError."""

    async def close(self) -> None: ...
