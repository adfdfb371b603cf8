"""The options of a generation, as users write them in requests and settings, and the limits on its size."""

from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

# These limits are far above real use. A request that passes one is refused with a message that names it.
MAX_STRINGS, MAX_STRING_LENGTH = 1024, 4096  # for stop strings, reverse prompts and banned words
MAX_ALTERNATIVES = 100
MAX_TOKENS = 2**31 - 1
PROSE_TEMPERATURE = 0.8
DEFAULT_CONTEXT_TOKENS = 4096
MAX_INLINE_TOKENS = 128
# Text is cut to this many characters a token before it is tokenized. Code averages less than half of it.
MAX_CHARACTERS_PER_TOKEN = 10

StopStrings = Annotated[
    tuple[Annotated[str, Meta(min_length=1, max_length=MAX_STRING_LENGTH)], ...], Meta(max_length=MAX_STRINGS)
]
BannedWord = Annotated[str, Meta(pattern=r"\S", max_length=MAX_STRING_LENGTH)]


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
    """The same options, with the defaults for continuing a text."""

    temperature: Annotated[float, Meta(ge=0, le=100)] = PROSE_TEMPERATURE


class NotebookOptions(ProseOptions, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    end_at: Literal["sentence", "paragraph", "token"] = "sentence"


Prose = TypeVar("Prose", bound=ProseOptions)


def for_dialogue(options: Prose) -> Prose:
    """Makes the model's end token hand the turn back to the user, unless the options say otherwise."""
    return replace(options, on_eos="newline") if options.on_eos == "stop" else options
