"""What can be asked of a model."""

import enum
from typing import Literal

from msgspec import Struct

from llm_ls.core.options import Options

DEFAULT_CONTEXT_TOKENS = 4096
MAX_INLINE_TOKENS = 128
# Text is capped in characters before it is tokenized; code averages under half of this.
MAX_CHARACTERS_PER_TOKEN = 10


class Priority(enum.IntEnum):
    KEYSTROKE = 0
    GENERATION = 1
    CURSOR = 2  # the prompt of the place where the cursor has settled, which the next key will need
    # These yield even in the middle of a batch.
    PREFETCH = 3
    IDLE = 4


class FimPrompt(Struct, frozen=True, tag=True):
    """A gap to fill, asked in the family's reference layout."""

    prefix: str
    suffix: str
    path: str | None = None


class ContextFile(Struct, frozen=True):
    """Pieces of another file."""

    path: str
    text: str


class AnchoredPrompt(Struct, frozen=True, tag=True):
    """A gap that opens at the anchor, and whose beginning the user has already typed."""

    prefix: str
    suffix: str
    typed: str
    path: str | None = None
    comment: str = ""  # what starts one in this language
    imports: tuple[str, ...] = ()
    files: tuple[ContextFile, ...] = ()  # the most useful first


class SpecialToken(Struct, frozen=True, forbid_unknown_fields=True):
    special: str


class ChatMessage(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str


Part = str | int | SpecialToken
TemplateName = Literal["chatml", "llama2", "vicuna"]


class TextPrompt(Struct, frozen=True, tag=True):
    """A text to go on with: its parts, or else chat messages."""

    parts: tuple[Part, ...] = ()
    messages: tuple[ChatMessage, ...] = ()
    template: TemplateName | None = None
    add_bos: bool | None = None  # None follows the model's own rule
    add_space: bool | None = None
    pinned: str = ""  # kept in place of the beginning when the text does not fit
    suffix: str = ""  # what follows, for a model that can fill a gap


class ToScore(Struct, frozen=True, tag=True):
    """A text whose own tokens' probabilities are wanted."""

    context: str
    text: str


class StopRules(Struct, frozen=True):
    """Where a suggestion ends. They travel with the request, since a cancel would arrive one pass late."""

    # "body" goes on only into a block that the first line opens. "scope" also takes the lines beside the first.
    extent: Literal["clause", "line", "body", "scope"]
    line_start: str  # the cursor's line, up to the cursor
    next_line: str  # the first line below that is not blank
    min_confidence: float
    waits_for_block: bool = False  # otherwise, later lines come only if they cost little
    is_code: bool = True
    # If set, the line was asked for without its indent, and is wanted only as a closer or branch left of this column.
    dedent_from: int = 0


class ForcedToken(Struct, frozen=True):
    """The token that the output must begin with, and how many of its bytes the prompt's text already ends with."""

    token: int
    typed: int = 0


class Request(Struct, frozen=True):
    source: FimPrompt | AnchoredPrompt | TextPrompt | ToScore
    options: Options
    priority: Priority
    rules: StopRules | None = None
    alternatives: int = 0  # beside the first suggestion
    stream: bool = False
    wants: Literal["text", "ids", "words"] = "text"
    forced: ForcedToken | None = None
