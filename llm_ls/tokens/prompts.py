"""A gap to a prompt that fits the budget, keeping the text nearest the cursor."""

from dataclasses import dataclass

from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import MOST_CHARACTERS_PER_TOKEN, AnchoredGap, Choice, Gap
from llm_ls.tokens.families import Slot, has_markers
from llm_ls.tokens.healing import heal
from llm_ls.tokens.tokenizer import Tokenizer

PROJECT_NAME = "project"
SUFFIX_SHARE = 1 / 4
# A newly cut prefix leaves this much of its room free, so that typing does not move its start.
TYPING_SHARE = 1 / 4
# How much of a kept prefix must be found again for its start to stay.
LANDMARK_CHARACTERS = 200


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    truncated: bool
    owed: bytes = b""  # typed bytes that the output must begin with


@dataclass(frozen=True)
class Kept:
    """The part of a text that fits, and its tokens."""

    text: str
    tokens: list[int]
    truncated: bool


def prompt_budget(context_tokens: int, max_tokens: int) -> int:
    """Room for the output is reserved first, up to half of the context."""
    return context_tokens - min(max_tokens, context_tokens // 2)


def keep_head(tokenizer: Tokenizer, text: str, budget: int) -> Kept:
    head = text[: budget * MOST_CHARACTERS_PER_TOKEN]
    tokens = tokenizer.encode(head)
    if len(head) == len(text) and len(tokens) <= budget:
        return Kept(text, tokens, False)
    head = tokenizer.decode(tokens[:budget]).decode(errors="ignore")
    if (line_end := head.rfind("\n")) > len(head) // 2:
        head = head[: line_end + 1]
    return Kept(head, tokenizer.encode(head)[:budget], True)


def keep_tail(tokenizer: Tokenizer, text: str, budget: int, lead: str = "") -> Kept:
    """`lead` is tokenized together with the text, if any is kept."""

    def encode(part: str) -> list[int]:
        return tokenizer.encode(lead + part) if part else []

    tail = last(text, budget * MOST_CHARACTERS_PER_TOKEN)
    tokens = encode(tail)
    if len(tail) == len(text) and len(tokens) <= budget:
        return Kept(text, tokens, False)
    tail = last(tail, len(tokenizer.decode(tokens[max(0, len(tokens) - budget) :]).decode(errors="ignore")))
    if (line_end := tail.find("\n")) < len(tail) // 2:
        tail = tail[line_end + 1 :]
    tokens = encode(tail)
    return Kept(tail, tokens[max(0, len(tokens) - budget) :], True)


def last(text: str, size: int) -> str:
    return text[max(0, len(text) - size) :]


class Frame:
    """A family's layout for one path: everything in a prompt but the prefix and the suffix."""

    def __init__(self, tokenizer: Tokenizer, path: str | None, budget: int) -> None:
        self.tokenizer, family = tokenizer, tokenizer.family
        self.lead = " " if family.space_before_prefix else ""
        self._path = path
        self._layout = family.layout
        if path and family.with_path and has_markers(tokenizer.vocabulary, family.with_path):
            self._layout = family.with_path
            if self._size() > budget // 4:
                self._layout = family.layout
        self.ends_in_prefix = self._layout[-1] is Slot.PREFIX
        self.room = budget - self._size()
        if self.room < 4:
            raise LlmLsError("The context is too small to hold a prompt. Raise contextTokens.")

    def _size(self) -> int:
        return len(self.fill([], [0])) - 1

    def fill(self, prefix: list[int], suffix: list[int]) -> list[int]:
        vocabulary, family = self.tokenizer.vocabulary, self.tokenizer.family
        texts = {
            Slot.PATH_LINE: f"{self._path}\n",
            Slot.PROJECT: PROJECT_NAME,
            Slot.PROJECT_LINE: f"{PROJECT_NAME}\n",
            Slot.BLANK_LINE: "\n\n" if suffix else "",
        }
        wants_bos = vocabulary.adds_bos if family.bos is None else family.bos
        tokens = [vocabulary.bos] if wants_bos and vocabulary.bos is not None else []
        for part in self._layout:
            match part:
                case Slot.PREFIX:
                    tokens += prefix
                case Slot.SUFFIX:
                    tokens += suffix
                case Slot():
                    tokens += self.tokenizer.encode(texts[part])
                case str():
                    tokens.append(vocabulary.named[part])
                case int():
                    tokens.append(part)
        # A model needs one token to go on from.
        return tokens or list(self.tokenizer.newline)


def reference_prompt(tokenizer: Tokenizer, gap: Gap, budget: int) -> Prompt:
    """The family's own layout. Either side may use the room that the other leaves."""
    frame = Frame(tokenizer, gap.path, budget)
    suffix = keep_head(tokenizer, gap.suffix, int(frame.room * SUFFIX_SHARE))
    prefix = keep_tail(tokenizer, gap.prefix, frame.room - len(suffix.tokens), frame.lead)
    if suffix.truncated and not prefix.truncated:
        suffix = keep_head(tokenizer, gap.suffix, frame.room - len(prefix.tokens))
    return Prompt(frame.fill(prefix.tokens, suffix.tokens), prefix.truncated or suffix.truncated)


class Window:
    """One session's anchored prompts. Its edges move rarely and in big steps, so that the cache stays valid."""

    def __init__(self, tokenizer: Tokenizer, budget: int) -> None:
        self._tokenizer, self._budget = tokenizer, budget
        self._prefix = self._suffix = Kept("", [], False)
        self._prefix_source = ""
        self._suffix_source = ("", 0)

    def prompt(self, gap: AnchoredGap, choice: Choice | None = None) -> Prompt:
        frame = Frame(self._tokenizer, gap.path, self._budget)
        self._fit_suffix(gap.suffix, int(frame.room * SUFFIX_SHARE))
        room = frame.room - len(self._suffix.tokens)
        if frame.ends_in_prefix:
            self._fit_prefix(gap.prefix + gap.typed, room, frame.lead)
            kept, owed = heal(self._tokenizer, self._prefix.tokens, choice)
            tokens, truncated = frame.fill(kept, self._suffix.tokens), False
        else:
            typed = keep_tail(self._tokenizer, gap.typed, room)
            # Once the typed text is cut, the prefix no longer leads up to it.
            self._fit_prefix(gap.prefix, 0 if typed.truncated else room - len(typed.tokens), frame.lead)
            kept, owed = heal(self._tokenizer, typed.tokens, choice)
            tokens, truncated = frame.fill(self._prefix.tokens, self._suffix.tokens) + kept, typed.truncated
        return Prompt(tokens, truncated or self._prefix.truncated or self._suffix.truncated, owed)

    def _fit_suffix(self, text: str, budget: int) -> None:
        if (text, budget) != self._suffix_source:
            self._suffix, self._suffix_source = keep_head(self._tokenizer, text, budget), (text, budget)

    def _fit_prefix(self, text: str, room: int, lead: str) -> None:
        if text != self._prefix_source or not self._suits(self._prefix, room):
            self._prefix_source = text
            still = self._from_old_start(text, int(room * (1 - TYPING_SHARE / 2)), lead)
            self._prefix = still or keep_tail(self._tokenizer, text, int(room * (1 - TYPING_SHARE)), lead)

    @staticmethod
    def _suits(prefix: Kept, room: int) -> bool:
        return len(prefix.tokens) <= room and (not prefix.truncated or len(prefix.tokens) >= room // 3)

    def _from_old_start(self, text: str, room: int, lead: str) -> Kept | None:
        # A whole old prefix is the surest landmark in text that repeats itself.
        for landmark in (self._prefix.text, self._prefix.text[:LANDMARK_CHARACTERS]):
            if landmark and (start := text.rfind(landmark)) >= 0:
                kept = keep_tail(self._tokenizer, text[start:], room, lead)
                prefix = Kept(kept.text, kept.tokens, start > 0)
                return prefix if not kept.truncated and self._suits(prefix, room) else None
        return None
