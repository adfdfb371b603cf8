"""What can be asked of a model. Each request names the type of its result."""

import enum
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from llm_ls.core.options import Options
from llm_ls.core.results import ForcedToken, Generation, Result, SuggestResult, TokenCount, TokenIds, WordEndings

# The first suggestion at a new place must come before the user has typed past it. Other requests can wait longer.
# A longer window than that adds little, so a place where the user may never type gets only twice as much.
KEY_PATIENCE, READER_PATIENCE, LONG_PATIENCE = 0.4, 0.8, 2.0

R = TypeVar("R", bound=Result, covariant=True)


class Priority(enum.IntEnum):
    """Which request runs first. The last three are background work, which yields even in the middle of a batch."""

    KEYSTROKE = 0
    GENERATION = 1
    CURSOR = 2  # the prompt for the place where the cursor has settled
    PREFETCH = 3  # what the next keys may need
    IDLE = 4  # a better prompt, read during a pause


class FimPrompt(Struct, frozen=True):
    """The text before and after a gap that the model is to fill."""

    prefix: str
    suffix: str
    path: str | None = None


class ContextFile(Struct, frozen=True):
    """The chosen snippets of another file."""

    path: str
    text: str


class AnchoredPrompt(Struct, frozen=True):
    """A gap that starts at the anchor, a little above the cursor. `typed` is the text from there to the cursor."""

    prefix: str
    suffix: str
    typed: str
    path: str | None = None
    comment: str = ""  # the mark that starts a comment in this language
    imports: tuple[str, ...] = ()
    files: tuple[ContextFile, ...] = ()  # the most useful first
    edits_length: int = 0  # so many characters at the start of `typed` describe recent edits, and are not the file's
    is_secret: bool = False  # whether the text is that of a file of secrets


class SpecialToken(Struct, frozen=True, forbid_unknown_fields=True):
    special: str


class ChatMessage(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str


Part = str | int | SpecialToken
TemplateName = Literal["chatml", "llama2", "vicuna"]


class TextPrompt(Struct, frozen=True):
    """A text to continue, given either as parts or as chat messages."""

    parts: tuple[Part, ...] = ()
    messages: tuple[ChatMessage, ...] = ()
    template: TemplateName | None = None
    add_bos: bool | None = None  # None follows the model's own rule
    add_space: bool | None = None
    pinned: str = ""  # takes the place of the beginning when the text does not fit
    suffix: str = ""  # the text after the cursor, which only a model with FIM tokens sees
    is_secret: bool = False  # the text is from a file of secrets, so a remote model gets none of its values


class StopRules(Struct, frozen=True):
    """Where a suggestion ends. The rules travel with the request, since a cancel would arrive one pass late."""

    # "body" goes on only into a block that the first line opens. "scope" also takes the lines beside the first.
    extent: Literal["clause", "line", "body", "scope"]
    line_start: str  # the cursor's line, up to the cursor
    next_line: str  # the first line below that is not blank
    min_confidence: float
    waits_for_block: bool = False  # if false, lines after the first come only from cached logits, or a GPU
    is_code: bool = True
    # If set, the line was asked for without its indent, and is wanted only as a closer or branch left of this column.
    dedent_from: int = 0


class Endings(Struct, frozen=True):
    """How some known names finish the word at the cursor, and how many times likelier that makes them."""

    texts: tuple[str, ...]
    weight: float


class Request(Struct, Generic[R], frozen=True, kw_only=True, tag=True):
    priority: Priority = Priority.GENERATION
    is_for_reader: bool = False  # it is work ahead at a place where the user has typed nothing, and may never


class Suggest(Request[SuggestResult], frozen=True):
    """Ghost text at the cursor."""

    prompt: AnchoredPrompt
    options: Options
    rules: StopRules
    alternatives: int = 0  # how many other first lines are wanted
    patience: float = KEY_PATIENCE  # how many seconds the model may spend on reading text that is new to it
    endings: tuple[Endings, ...] = ()  # only a local model can be steered by these, and no server is sent them


class Prefill(Request[TokenCount], frozen=True):
    """Reads at least the last `characters` of a prefix ahead, so that a prompt which ends within them is cheap."""

    prompt: AnchoredPrompt
    characters: int


class Infill(Request[Generation], frozen=True):
    """Fills a gap, with the prompt laid out exactly as the model's makers do it."""

    prompt: FimPrompt
    options: Options


class Overrun(Struct, frozen=True):
    """After `length` tokens, the output ends with the unit that it is in. The options' limit leaves room for that."""

    length: int
    unit: Literal["line", "sentence", "paragraph"]


OVERRUN_TOKENS = {"line": 64, "sentence": 128, "paragraph": 384}


class Continue(Request[Generation], frozen=True):
    prompt: TextPrompt
    options: Options
    forced: ForcedToken | None = None
    overrun: Overrun | None = None
    needs_whole_prompt: bool = False  # a prompt that does not fit is then an error, and is not cut
    draft_source: str = ""  # a text that the output will mostly copy. It only makes a local model faster.


class Score(Request[TokenCount], frozen=True):
    """Streams the probability of each token of `text`, where it follows `context`."""

    context: str
    text: str
    top_probs: int


class Tokenize(Request[TokenIds], frozen=True):
    """The prompt's tokens, cut to leave room for `max_tokens` of output."""

    prompt: TextPrompt
    max_tokens: int = 0


class NextWords(Request[WordEndings], frozen=True):
    """The likeliest ways to finish the last word of a text, or to start the next."""

    text: str


GenerationRequest = Suggest | Infill | Continue
AnyRequest = GenerationRequest | Prefill | Score | Tokenize | NextWords
