"""Turns a text to continue into a prompt. A text that is too long keeps its beginning and its most recent part."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from llm_ls.core.errors import BadRequestError
from llm_ls.core.options import MAX_CHARACTERS_PER_TOKEN
from llm_ls.core.requests import ChatMessage, Part, SpecialToken, TextPrompt
from llm_ls.core.results import ForcedToken
from llm_ls.tokens.chat import chat_parts
from llm_ls.tokens.families import NO_FIM
from llm_ls.tokens.fim import SUFFIX_SHARE, FimTemplate, TokenPrompt, keep_head
from llm_ls.tokens.tokenizer import Tokenizer

Item = TypeVar("Item", bound=Part | ChatMessage)

BEGINNING_SHARE = 1 / 8
# The recent part's start moves by this share of its room at once. Each move evaluates all of it again.
STEP_SHARE = 1 / 4
# In a FIM prompt, the text's last tokens follow the middle marker, so that they can be healed and edited cheaply.
MIN_RUN_UP, RUN_UP_STEP = 16, 64


@dataclass(frozen=True)
class FittedText:
    """A text's tokens, within a budget."""

    bos: list[int]
    tokens: list[int]
    healable: int  # how many of the last ones are the user's own text
    truncated: bool


def unhealed_prompt(tokenizer: Tokenizer, text: TextPrompt, budget: int) -> TokenPrompt:
    """The text's tokens exactly as the tokenizer cuts them."""
    body = fit_text(tokenizer, text, budget)
    return prompt_or_stand_in(tokenizer, body.bos + body.tokens, body.truncated)


def text_prompt(tokenizer: Tokenizer, text: TextPrompt, budget: int, forced: ForcedToken | None = None) -> TokenPrompt:
    """A healed prompt. If text follows the cursor and the model can fill a gap, it is a FIM prompt."""
    if text.suffix.strip() and tokenizer.family is not NO_FIM:
        return prompt_with_suffix(tokenizer, text, budget, forced)
    body = fit_text(tokenizer, text, budget)
    closed = len(body.tokens) - body.healable
    kept, healing_bytes = tokenizer.heal(body.tokens[closed:], forced)
    return prompt_or_stand_in(tokenizer, body.bos + body.tokens[:closed] + kept, body.truncated, healing_bytes)


def prompt_with_suffix(tokenizer: Tokenizer, text: TextPrompt, budget: int, forced: ForcedToken | None) -> TokenPrompt:
    template = FimTemplate(tokenizer, None, budget)
    suffix = keep_head(tokenizer, text.suffix, int(template.room * SUFFIX_SHARE))
    prefix = TextPrompt(text.parts, add_bos=False, add_space=bool(template.lead), pinned=text.pinned)
    body = fit_text(tokenizer, prefix, template.room - len(suffix.tokens))
    kept, healing_bytes = tokenizer.heal(body.tokens, forced)
    anchor = len(kept) if template.ends_in_prefix else max(0, len(kept) - MIN_RUN_UP) // RUN_UP_STEP * RUN_UP_STEP
    return TokenPrompt(template.fill(kept[:anchor], suffix.tokens) + kept[anchor:], body.truncated, healing_bytes)


def prompt_or_stand_in(
    tokenizer: Tokenizer, tokens: list[int], truncated: bool, healing_bytes: bytes = b""
) -> TokenPrompt:
    """A model needs one token to go on from, so a line break stands in for an empty prompt.

    Many models name a BOS token that they were not trained to start with. After it, Granite only echoes its input.
    """
    if tokens:
        return TokenPrompt(tokens, truncated, healing_bytes)
    stand_in = leading_bos(tokenizer) or list(tokenizer.newline)
    return TokenPrompt(stand_in, truncated, healing_bytes, is_stand_in=True)


def leading_bos(tokenizer: Tokenizer) -> list[int]:
    """The BOS token, if the model expects every text to start with it."""
    vocabulary = tokenizer.vocabulary
    return [vocabulary.bos] if vocabulary.adds_bos and vocabulary.bos is not None else []


def fit_text(tokenizer: Tokenizer, text: TextPrompt, budget: int) -> FittedText:
    vocabulary = tokenizer.vocabulary
    size = budget * MAX_CHARACTERS_PER_TOKEN
    messages = [replace(each, content=without_middle(each.content, size)) for each in ends_of(text.messages, size)]
    parts: list[Part] = [*chat_parts(tokenizer, messages, text.template)] if messages else ends_of(text.parts, size)
    if template_has_bos := bool(text.messages) and parts[:1] == [vocabulary.bos]:
        del parts[0]
    adds_bos = (template_has_bos or vocabulary.adds_bos) if text.add_bos is None else text.add_bos
    bos = [vocabulary.bos] if adds_bos and vocabulary.bos is not None else []
    adds_space = vocabulary.adds_space if text.add_space is None else text.add_space
    if adds_space and parts and parts[0] and isinstance(parts[0], str):
        parts[0] = f" {parts[0]}"

    tokens: list[int] = []
    healable, was_cut = 0, messages != list(text.messages)
    for part in parts:
        if isinstance(part, str):
            short = without_middle(part, size)
            tokens += (encoded := tokenizer.encode(short))
            healable, was_cut = healable + len(encoded), was_cut or len(short) < len(part)
        else:
            tokens.append(token_of(tokenizer, part))
            healable = 0
    if text.messages and text.messages[-1].role != "assistant":
        healable = 0  # the model was trained on exactly the template's tokens
    if len(tokens) <= (room := budget - len(bos)) and not (was_cut and text.pinned):
        return FittedText(bos, tokens, healable, was_cut)
    beginning, recent = shorten(tokenizer, tokens, room, text.pinned)
    return FittedText(bos, beginning + recent, min(healable, len(recent)), True)


def token_of(tokenizer: Tokenizer, part: int | SpecialToken) -> int:
    if isinstance(part, int):
        if not 0 <= part < len(tokenizer.pieces):
            raise BadRequestError(
                f"prompt holds the id {part}, but this model's ids end at {len(tokenizer.pieces) - 1}."
            )
        return part
    by_piece = (token for token in tokenizer.markers if tokenizer.pieces[token] == part.special.encode())
    if (token := tokenizer.vocabulary.named.get(part.special, next(by_piece, None))) is None:
        raise BadRequestError(f"prompt holds the special token {part.special!r}, which this model lacks.")
    return token


def ends_of(items: Sequence[Item], size: int) -> list[Item]:
    """Leaves out the parts or messages in the middle that cannot fit, which could take minutes to tokenize."""

    def count(some: Iterable[Item]) -> int:
        """How many items it takes to fill the size. An id or a message takes at least a token."""
        least = MAX_CHARACTERS_PER_TOKEN
        sizes = (len(each) if isinstance(each, str) else len(getattr(each, "content", "")) + least for each in some)
        return 1 + sum(1 for _ in itertools.takewhile(lambda total: total < size, itertools.accumulate(sizes)))

    items = [each for each in items if each != ""]
    first = count(items)
    left_out = max(0, len(items) - first - count(reversed(items))) // 2 * 2  # so that roles still alternate
    return items[:first] + items[first + left_out :]


def without_middle(text: str, size: int) -> str:
    """Drops the middle of a text that cannot fit. The cut stays in place while the text grows by half of `size`."""
    step = size // 2
    start = (len(text) - size) // step * step
    return text[:step] + text[start:] if start > step else text


def shorten(tokenizer: Tokenizer, tokens: list[int], room: int, pinned: str) -> tuple[list[int], list[int]]:
    """Cuts the tokens to the room. Returns their beginning, or the pinned text in its place, and their recent part."""
    if pinned:
        kept = keep_head(tokenizer, pinned.rstrip("\n") + "\n", room // 2)
        if kept.truncated:
            raise BadRequestError(
                "The pinned text would fill over half of the prompt. Pin less, or raise contextTokens."
            )
        beginning = kept.tokens
    else:
        size = int(room * BEGINNING_SHARE)
        beginning = tokens[: line_start(tokenizer, tokens, range(size, size // 2, -1))]
    room -= len(beginning)
    step = max(1, int(room * STEP_SHARE))
    start = max(0, -((room - len(tokens)) // step) * step)
    recent = tokens[line_start(tokenizer, tokens, range(start, start + step // 2)) :]
    return [] if pinned and pinned.encode() in tokenizer.decode(recent) else beginning, recent


def line_start(tokenizer: Tokenizer, tokens: list[int], places: range) -> int:
    """The first of these places where a line starts. If no line starts at any, the first place."""
    return next((at for at in places if tokenizer.decode(tokens[at - 1 : at]).endswith(b"\n")), places.start)
