"""The public options of a generation."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from llm_ls.core.limits import MAX_ALTERNATIVES, MAX_STRING_LENGTH, MAX_STRINGS, MAX_TOKENS

StopStrings = Annotated[
    tuple[Annotated[str, Meta(min_length=1, max_length=MAX_STRING_LENGTH)], ...], Meta(max_length=MAX_STRINGS)
]
BannedWord = Annotated[str, Meta(pattern=r"\S", max_length=MAX_STRING_LENGTH)]
PROSE_TEMPERATURE = 0.8


class Options(Struct, frozen=True, rename="camel", kw_only=True):
    max_tokens: Annotated[int, Meta(ge=0, le=MAX_TOKENS)] = 256
    stop: StopStrings | None = None
    reverse_prompts: StopStrings = ()
    on_eos: Literal["stop", "ignore", "newline"] = "stop"
    temperature: Annotated[float, Meta(ge=0, le=100)] = 0
    top_k: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1
    min_p: Annotated[float, Meta(ge=0, le=1)] = 0.05
    repeat_penalty: Annotated[float, Meta(gt=0, le=100)] = 1
    dry: bool | Annotated[float, Meta(ge=0, le=100)] = False
    banned_words: Annotated[tuple[BannedWord, ...], Meta(max_length=MAX_STRINGS)] = ()
    seed: Annotated[int, Meta(ge=0, le=2**32 - 2)] | None = None  # llama.cpp reads 2**32 - 1 as "random"
    top_probs: Annotated[int, Meta(ge=0, le=MAX_ALTERNATIVES)] = 0


class ProseOptions(Options, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    """With the defaults for going on with a text."""

    temperature: Annotated[float, Meta(ge=0, le=100)] = PROSE_TEMPERATURE


def for_dialogue(options: ProseOptions) -> ProseOptions:
    """In a dialogue, an end token hands the turn back."""
    return replace(options, on_eos="newline") if options.on_eos == "stop" else options
