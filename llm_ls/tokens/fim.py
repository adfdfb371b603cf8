"""Lays out fill-in-the-middle prompts, and cuts text to a budget of tokens, keeping what is nearest the cursor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import MAX_CHARACTERS_PER_TOKEN, MAX_TOKENS
from llm_ls.core.requests import FimPrompt
from llm_ls.tokens.families import Layout, Placeholder, Words, has_markers
from llm_ls.tokens.tokenizer import Tokenizer

PROJECT_NAME = "project"
SUFFIX_SHARE = 1 / 4


@dataclass(frozen=True)
class TokenPrompt:
    tokens: list[int]
    truncated: bool
    healing_bytes: bytes = b""  # typed bytes that the output must begin with
    output_room: int = MAX_TOKENS  # the tokens that are left in the context
    anchor_position: int | None = None  # the tokens before this place stay as they are while the user types
    # The text has no tokens, not even a BOS. The prompt stands in for them, and serves only to predict the first one.
    is_stand_in: bool = False

    def followed_by(self, output: Sequence[int]) -> list[int]:
        """All that the model reads in order to predict the token after this output."""
        return [*output] if output and self.is_stand_in else [*self.tokens, *output]


@dataclass(frozen=True)
class Excerpt:
    """The part of a text that fits, and its tokens."""

    text: str
    tokens: list[int]
    truncated: bool


def prompt_budget(context_tokens: int, max_tokens: int) -> int:
    """The most tokens that a prompt may have. The output's room is reserved first, up to half of the context."""
    return context_tokens - min(max_tokens, context_tokens // 2)


def keep_head(tokenizer: Tokenizer, text: str, budget: int) -> Excerpt:
    """As much of the text's beginning as fits the budget, in whole lines where possible."""
    head = text[: budget * MAX_CHARACTERS_PER_TOKEN]
    tokens = tokenizer.encode(head)
    if len(head) == len(text) and len(tokens) <= budget:
        return Excerpt(text, tokens, False)
    head = tokenizer.decode(tokens[:budget]).decode(errors="ignore")
    if (line_end := head.rfind("\n")) > len(head) // 2:
        head = head[: line_end + 1]
    return Excerpt(head, tokenizer.encode(head)[:budget], True)


def keep_tail(tokenizer: Tokenizer, text: str, budget: int, lead: str = "") -> Excerpt:
    """As much of the text's end as fits the budget. `lead` is tokenized in front of whatever is kept."""

    def encode(part: str) -> list[int]:
        return tokenizer.encode(lead + part) if part else []

    tail = last(text, budget * MAX_CHARACTERS_PER_TOKEN)
    tokens = encode(tail)
    if len(tail) == len(text) and len(tokens) <= budget:
        return Excerpt(text, tokens, False)
    tail = last(tail, len(tokenizer.decode(tokens[max(0, len(tokens) - budget) :]).decode(errors="ignore")))
    if (line_end := tail.find("\n")) < len(tail) // 2:
        tail = tail[line_end + 1 :]
    tokens = encode(tail)
    return Excerpt(tail, tokens[max(0, len(tokens) - budget) :], True)


def last(text: str, size: int) -> str:
    return text[max(0, len(text) - size) :]


class FimTemplate:
    """A family's layout for one file: everything in a prompt but the prefix, the suffix and other files."""

    def __init__(self, tokenizer: Tokenizer, path: str | None, budget: int) -> None:
        self.tokenizer, family = tokenizer, tokenizer.family
        self.lead = " " if family.space_before_prefix else ""
        texts = {
            Placeholder.PATH_LINE: f"{path}\n",
            Placeholder.PROJECT: PROJECT_NAME,
            Placeholder.PROJECT_LINE: f"{PROJECT_NAME}\n",
        }
        self._fixed = {
            placeholder: tokenizer.encode(text)
            for placeholder, text in (texts | {Placeholder.BLANK_LINE: "\n\n"}).items()
        }
        self._words = {part: tokenizer.encode(part.text) for part in family.layout if isinstance(part, Words)}
        self._layout = family.layout
        if path and family.with_path and has_markers(tokenizer.vocabulary.named, family.with_path):
            self._layout = family.with_path
            if self._size() > budget // 4:
                self._layout = family.layout
        self.shows_path = Placeholder.PATH_LINE in self._layout
        self.ends_in_prefix = self._layout[-1] is Placeholder.PREFIX
        self.room = budget - self._size()
        if self.room < 4:
            raise LlmLsError("The context is too small to hold a prompt. Raise contextTokens.")

    def _size(self) -> int:
        return len(self.fill([], [0])) - 1

    def fill(self, prefix: list[int], suffix: list[int] | None, files: Sequence[int] = ()) -> list[int]:
        """The prompt's tokens. With no suffix, only those that come before the suffix's place."""
        vocabulary, family = self.tokenizer.vocabulary, self.tokenizer.family
        wants_bos = vocabulary.adds_bos if family.bos is None else family.bos
        bos = [vocabulary.bos] if wants_bos and vocabulary.bos is not None else []
        contents = {
            **self._fixed,
            Placeholder.PREFIX: prefix,
            Placeholder.SUFFIX: suffix or (),
            Placeholder.FILES: files,
        }
        if not suffix:
            contents[Placeholder.BLANK_LINE] = ()
        layout = self._layout if Placeholder.FILES in self._layout else (Placeholder.FILES, *self._layout)
        layout = layout[: layout.index(Placeholder.SUFFIX)] if suffix is None else layout
        # A model needs one token to go on from.
        return bos + self.lay_out(layout, contents) or list(self.tokenizer.newline)

    def lay_out(self, layout: Layout, contents: Mapping[Placeholder, Sequence[int]]) -> list[int]:
        tokens: list[int] = []
        for part in layout:
            if isinstance(part, Placeholder):
                tokens += contents[part]
            elif isinstance(part, Words):
                tokens += self._words[part]
            else:
                tokens.append(self.tokenizer.vocabulary.named[part] if isinstance(part, str) else part)
        return tokens


def infill_prompt(tokenizer: Tokenizer, fim: FimPrompt, budget: int) -> TokenPrompt:
    """The prompt as the model's makers lay it out. Prefix and suffix may each use the room that the other leaves."""
    template = FimTemplate(tokenizer, fim.path, budget)
    suffix = keep_head(tokenizer, fim.suffix, int(template.room * SUFFIX_SHARE))
    prefix = keep_tail(tokenizer, fim.prefix, template.room - len(suffix.tokens), template.lead)
    if suffix.truncated and not prefix.truncated:
        suffix = keep_head(tokenizer, fim.suffix, template.room - len(prefix.tokens))
    return TokenPrompt(template.fill(prefix.tokens, suffix.tokens), prefix.truncated or suffix.truncated)
