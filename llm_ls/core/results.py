"""What comes back from a model."""

import math
from typing import Literal, NamedTuple

from msgspec import Struct

from llm_ls.core.errors import Fix


class Usage(Struct, frozen=True, rename="camel"):
    prompt_tokens: int = 0
    evaluated_tokens: int = 0  # those of the prompt that were not in the cache
    generated_tokens: int = 0


class ForcedToken(Struct, frozen=True):
    """The token that the output must begin with, and how many of its bytes the prompt's text already ends with."""

    token: int
    typed: int = 0
    piece: bytes = b""  # its bytes, since the id of a stored alternative may be another model's


class Alternative(Struct, frozen=True, omit_defaults=True):
    id: int
    bytes: tuple[int, ...]
    probability: float
    text: str | None = None  # what it would add, if that is whole characters

    @property
    def forced(self) -> ForcedToken:
        return ForcedToken(self.id, len(self.bytes) - len((self.text or "").encode()), bytes(self.bytes))


class Token(Struct, frozen=True):
    id: int
    bytes: tuple[int, ...]
    probability: float
    alternatives: tuple[Alternative, ...]


class Span(Struct, frozen=True):
    """A stretch of text with the fewest tokens that make whole characters. Text that we inserted has no tokens."""

    text: str
    tokens: tuple[Token, ...] = ()

    @property
    def probability(self) -> float:
        return math.prod(token.probability for token in self.tokens)


class Chunk(Struct, frozen=True, omit_defaults=True):
    """The next part of a streamed answer."""

    text: str
    spans: tuple[Span, ...] | None = None


# The last five come only from a suggestion's StopRules.
FinishReason = Literal["stop", "eos", "length", "reversePrompt", "line", "clause", "suffix", "loop", "unsure"]


class Candidate(NamedTuple):
    """A token that the model considered. An end token's text is empty."""

    text: str
    probability: float


# The likeliest candidates for one token, with the chosen one first.
Choice = tuple[Candidate, ...]


class Generation(Struct, frozen=True, tag=True):
    text: str
    finish_reason: FinishReason
    usage: Usage
    truncated: bool  # whether the prompt was cut to fit
    spans: tuple[Span, ...] | None = None
    # For a suggestion, one for each token of its first line, and for the token that it stopped at.
    choices: tuple[Choice, ...] = ()


class SuggestResult(Struct, frozen=True, tag=True):
    generations: tuple[Generation, ...]  # the likeliest first
    prompt: str = ""  # as the model got it, if the model is local
    model_seconds: float = 0


class TokenCount(Struct, frozen=True, tag=True):
    token_count: int


class TokenIds(Struct, frozen=True, tag=True):
    ids: tuple[int, ...]
    truncated: bool


class WordEndings(Struct, frozen=True, tag=True):
    probabilities: dict[str, float]  # by the text that each word adds at the cursor, the likeliest first


Result = Generation | SuggestResult | TokenCount | TokenIds | WordEndings


class ModelStatus(Struct, frozen=True, rename="camel"):
    state: Literal["idle", "downloading", "loading", "ready", "failed"] = "idle"
    model: str | None = None
    device: str | None = None
    gpu_layers: int = 0
    host_pid: int | None = None
    progress: float | None = None
    window_tokens: int = 0  # the most tokens of the current file that a suggestion sees
    file_tokens: int = 0  # the same for other files
    prefetch_tokens: int = 48  # see Speed
    warnings: tuple[str, ...] = ()
    fim_warning: str | None = None  # matters only where the model is to suggest code
    advice: tuple[str, ...] = ()  # about this machine. The user is shown each piece once.
    family: str = ""
    has_chat_template: bool = False
    error: str | None = None
    fix: Fix | None = None  # from a host. Its backend adds it to the error, with the right names of the settings.
    was_stopped: bool = False  # by `llm-ls stop`, and the user has not typed since

    @property
    def code_warnings(self) -> tuple[str, ...]:
        return (*self.warnings, *filter(None, [self.fim_warning]))
