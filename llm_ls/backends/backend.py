from collections.abc import Callable
from typing import Protocol

from llm_ls.core.requests import AnchoredGap, Request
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

    def resume(self) -> None:
        """The user has typed, so a model that `llm-ls stop` unloaded may load again."""

    async def last_prompt(self) -> tuple[AnchoredGap, str] | None:
        """What was last asked for a suggestion, and its prompt as the model got it."""

    async def close(self) -> None: ...
