"""What can be asked of a model, and what comes back."""

import enum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from llm_ls.core.settings import StopString

DEFAULT_CONTEXT_TOKENS = 4096
MOST_INLINE_TOKENS = 128
# Text is capped in characters before it is tokenized; code averages under half of this.
MOST_CHARACTERS_PER_TOKEN = 10


class Priority(enum.IntEnum):
    KEYSTROKE = 0
    GENERATION = 1
    BACKGROUND = 2


class Gap(Struct, frozen=True, tag=True):
    """A gap to fill, asked in the family's reference layout."""

    prefix: str
    suffix: str
    path: str | None = None


class AnchoredGap(Struct, frozen=True, tag=True):
    """A gap that opens at the anchor, and whose beginning the user has already typed."""

    prefix: str
    suffix: str
    typed: str
    path: str | None = None


class Options(Struct, frozen=True, rename="camel", kw_only=True):
    """The public options of a generation."""

    max_tokens: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 256
    stop: tuple[StopString, ...] | None = None
    reverse_prompts: tuple[StopString, ...] = ()
    on_eos: Literal["stop", "ignore", "newline"] = "stop"
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0
    top_k: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1
    min_p: Annotated[float, Meta(ge=0, le=1)] = 0.05
    repeat_penalty: Annotated[float, Meta(gt=0, le=100)] = 1
    seed: Annotated[int, Meta(ge=0, le=2**32 - 2)] | None = None  # llama.cpp reads 2**32 - 1 as "random"


class InlineRules(Struct, frozen=True):
    """Where a suggestion ends. They travel with the request, since a cancel would arrive one pass late."""

    one_line: bool
    line_start: str  # the cursor's line, up to the cursor
    next_line: str  # the first line below that is not blank
    min_confidence: float


class Request(Struct, frozen=True):
    gap: Gap | AnchoredGap
    options: Options
    priority: Priority
    rules: InlineRules | None = None
    session: str = ""  # anchored gaps of one session share a window
    stream: bool = False


class Usage(Struct, frozen=True, rename="camel"):
    prompt_tokens: int = 0
    evaluated_tokens: int = 0
    generated_tokens: int = 0


# The last three come only from InlineRules.
FinishReason = Literal["stop", "eos", "length", "reversePrompt", "line", "suffix", "unsure"]


class Generation(Struct, frozen=True, rename="camel"):
    text: str
    finish_reason: FinishReason
    usage: Usage
    truncated: bool


class ModelStatus(Struct, frozen=True, rename="camel"):
    state: Literal["idle", "downloading", "loading", "ready", "failed"] = "idle"
    model: str | None = None
    device: str | None = None
    gpu_layers: int = 0
    host_pid: int | None = None
    progress: float | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None
