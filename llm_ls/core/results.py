"""What comes back from a model."""

import math
from typing import Literal

from msgspec import Struct

from llm_ls.core.requests import ForcedToken


class Usage(Struct, frozen=True, rename="camel"):
    prompt_tokens: int = 0
    evaluated_tokens: int = 0
    generated_tokens: int = 0


class Alternative(Struct, frozen=True, omit_defaults=True):
    id: int
    bytes: tuple[int, ...]
    probability: float
    text: str | None = None  # what it would add, if that is whole characters

    @property
    def forced(self) -> ForcedToken:
        return ForcedToken(self.id, len(self.bytes) - len((self.text or "").encode()))


class Token(Struct, frozen=True):
    id: int
    bytes: tuple[int, ...]
    probability: float
    alternatives: tuple[Alternative, ...]


class Span(Struct, frozen=True):
    """The fewest tokens that make whole characters, or text that no token made."""

    text: str
    tokens: tuple[Token, ...] = ()

    @property
    def probability(self) -> float:
        return math.prod(token.probability for token in self.tokens)


class Chunk(Struct, frozen=True, omit_defaults=True):
    """The next part of a stream."""

    text: str
    spans: tuple[Span, ...] | None = None


class WordEnding(Struct, frozen=True):
    ending: str  # what it adds at the cursor
    probability: float


# The last five come only from InlineRules.
FinishReason = Literal["stop", "eos", "length", "reversePrompt", "line", "clause", "suffix", "loop", "unsure"]


class Generation(Struct, frozen=True, rename="camel", omit_defaults=True):
    text: str
    finish_reason: FinishReason
    usage: Usage
    truncated: bool
    spans: tuple[Span, ...] | None = None
    others: tuple["Generation", ...] = ()  # alternatives to a suggestion
    model_seconds: float = 0
    prompt: str = ""  # a suggestion's, as the model got it
    # For requests that want these instead of text.
    ids: tuple[int, ...] = ()
    words: tuple[WordEnding, ...] = ()


class ModelStatus(Struct, frozen=True, rename="camel"):
    state: Literal["idle", "downloading", "loading", "ready", "failed"] = "idle"
    model: str | None = None
    device: str | None = None
    gpu_layers: int = 0
    host_pid: int | None = None
    progress: float | None = None
    window_tokens: int = 0  # the most of the current file, and of others, that a suggestion sees
    file_tokens: int = 0
    warnings: tuple[str, ...] = ()
    fim_warning: str | None = None  # matters only where the model is to suggest code
    unused_gpu: str | None = None  # advice
    family: str = ""
    error: str | None = None
    was_stopped: bool = False  # by `llm-ls stop`, and the user has not typed since

    @property
    def code_warnings(self) -> tuple[str, ...]:
        return (*self.warnings, *filter(None, [self.fim_warning]))
