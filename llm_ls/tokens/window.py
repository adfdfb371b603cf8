"""Windows: the parts of a file that suggestions' prompts hold.

A model can skip the part of a prompt that begins like an earlier one. So a window keeps its first line while the user
types, moves the cursor or edits, for as long as the text from there to the cursor fits.
"""

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from llm_ls.core.options import MAX_CHARACTERS_PER_TOKEN
from llm_ls.core.requests import AnchoredPrompt, ContextFile
from llm_ls.tokens.families import Placeholder, has_markers
from llm_ls.tokens.fim import Excerpt, FimTemplate, TokenPrompt, keep_head, keep_tail
from llm_ls.tokens.tokenizer import Tokenizer

WINDOW_SUFFIX_SHARE = IMPORTS_SHARE = 1 / 8
# A newly cut prefix leaves this much of its room free, so that typing does not move its start.
TYPING_SHARE = 1 / 4
# So much of a prefix must be found again in the text for its window to be used there. The longer is tried first.
LANDMARK_CHARACTERS = (200, 64)
# With less text than this before the anchor, a small model's guesses get much worse.
MIN_PREFIX_TOKENS = 64
# The suffix and what follows the anchor show the model much of the same, so a first window counts them too.
MIN_FIRST_TOKENS = 96
MIN_FILE_TOKENS = 16


@dataclass(frozen=True)
class Window:
    path: str | None
    budget: int  # the most tokens of this file
    first_size: int | None = None  # the tokens that its first prompt may have. None means a full window.
    file_tokens: int = 0  # the most tokens of other files
    prefix: Excerpt | None = None  # as in its last prompt
    source: str = ""  # the text that this prefix was cut from
    identity: object = field(default_factory=object)  # its later versions have the same


class WindowPrompt(NamedTuple):
    prompt: TokenPrompt
    window: Window  # as it would be if this prompt were used


class WindowPrompts:
    """Lays out a window's prompts. Text that has not changed is not tokenized again."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, cache = tokenizer, functools.lru_cache(8)
        self._template = cache(functools.partial(FimTemplate, tokenizer))
        self._head, self._tail = (cache(functools.partial(keep, tokenizer)) for keep in (keep_head, keep_tail))
        self._files, self._heading = cache(self._encode_files), cache(self._encode_heading)
        self._encode = cache(tokenizer.encode)

    def prompt(self, window: Window, anchored: AnchoredPrompt, suffix_size: int | None) -> WindowPrompt | None:
        """None if the window does not suit this place. With no `suffix_size`, the prompt ends with the prefix."""
        template, path, comment = self._template(anchored.path, window.budget), anchored.path, anchored.comment
        suffix = self._head(anchored.suffix, int(template.room * WINDOW_SUFFIX_SHARE))
        room, imports = template.room - len(suffix.tokens), anchored.imports if window.first_size is None else ()
        if suffix_size and len(suffix.tokens) > suffix_size:
            suffix = self._head(anchored.suffix, suffix_size)
        # Room for the heading is set aside, since what it holds depends on where the prefix starts.
        heading_room = len(self._heading(template, path, comment, imports, int(room * IMPORTS_SHARE)))
        typed = self._tail("" if template.ends_in_prefix else anchored.typed, room - heading_room)
        # Once the typed text is cut, the prefix no longer leads up to it.
        room = 0 if typed.truncated else room - heading_room - len(typed.tokens)
        lead = "" if self._own_path_line(template, path, comment) else template.lead
        text = anchored.prefix + anchored.typed if template.ends_in_prefix else anchored.prefix
        other_tokens = len(typed.tokens) + (len(suffix.tokens) if suffix_size else 0)
        if not (prefix := self._fit_prefix(window, text, room, lead, other_tokens)):
            return None
        window = replace(window, prefix=prefix, source=text)
        kept, healing_bytes = self._tokenizer.heal(prefix.tokens if template.ends_in_prefix else typed.tokens)
        lost = tuple(line for line in imports if prefix.truncated and line not in prefix.text)
        heading = self._heading(template, path, comment, lost, heading_room)
        files, in_prefix = self._files(template, anchored.files, comment, window.file_tokens)
        front = [*(files if in_prefix else ()), *heading, *(kept if template.ends_in_prefix else prefix.tokens)]
        tokens = template.fill(front, suffix.tokens if suffix_size else None, [] if in_prefix else files)
        truncated = typed.truncated or prefix.truncated or suffix.truncated
        if template.ends_in_prefix or not suffix_size:
            return WindowPrompt(TokenPrompt(tokens, truncated, healing_bytes), window)
        return WindowPrompt(TokenPrompt(tokens + kept, truncated, healing_bytes, anchor_position=len(tokens)), window)

    def _path_line(self, path: str | None, comment: str) -> str:
        return self._tokenizer.family.path_line.format(comment=comment, path=path) if path and comment else ""

    def _own_path_line(self, template: FimTemplate, path: str | None, comment: str) -> str:
        return "" if template.shows_path or not (line := self._path_line(path, comment)) else template.lead + line

    def _encode_heading(
        self, template: FimTemplate, path: str | None, comment: str, imports: tuple[str, ...], budget: int
    ) -> list[int]:
        """The file's path, if the family has no marker for it, and the imports that the window has cut off."""
        path_line = self._own_path_line(template, path, comment)
        text = "".join(f"{line}\n" for line in imports)
        return keep_head(self._tokenizer, path_line + text + "\n" * bool(text), budget).tokens

    def _encode_files(
        self, template: FimTemplate, files: tuple[ContextFile, ...], comment: str, budget: int
    ) -> tuple[list[int], bool]:
        """The other files' tokens, and whether they go inside the prefix for lack of markers for them."""
        tokenizer, layout = self._tokenizer, self._tokenizer.family.other_file
        has_format = bool(layout) and has_markers(tokenizer.vocabulary.named, layout)
        tokens: list[int] = []
        for file in files:
            lead = tokenizer.encode(f"{file.path}\n" if has_format else self._path_line(file.path, comment))
            if (room := budget - len(tokens) - len(lead) - len(layout)) < MIN_FILE_TOKENS:
                break
            text = keep_head(tokenizer, file.text, room).tokens
            tokens += (
                template.lay_out(layout, {Placeholder.PATH_LINE: lead, Placeholder.TEXT: text})
                if has_format
                else lead + text
            )
        return tokens, not has_format

    def _fit_prefix(self, window: Window, text: str, room: int, lead: str, other_tokens: int) -> Excerpt | None:
        prefix = window.prefix
        if not prefix:
            size = int(room * (1 - TYPING_SHARE))
            if window.first_size is not None:
                first_size = max(MIN_FIRST_TOKENS, window.first_size)
                size = min(size, max(MIN_PREFIX_TOKENS // 2, first_size - other_tokens))
            prefix = keep_tail(self._tokenizer, text, size, lead)
        elif text != window.source:
            prefix = self._from_start(prefix, text, int(room * (1 - TYPING_SHARE / 2)), lead)
        return prefix if prefix and len(prefix.tokens) <= room else None

    def _from_start(self, old: Excerpt, text: str, room: int, lead: str) -> Excerpt | None:
        """The prefix from an old one's start, if that place is still in the text and neither too near nor too far."""
        # A whole old prefix is the surest landmark in text that repeats itself.
        landmarks = [old.text[:size] for size in (None, *LANDMARK_CHARACTERS) if old.truncated and old.text]
        start = next((at for landmark in landmarks if (at := text.rfind(landmark)) >= 0), -1 if old.truncated else 0)
        if start < 0 or len(text) - start > room * MAX_CHARACTERS_PER_TOKEN:
            return None
        if text[start:] == old.text:
            return Excerpt(old.text, old.tokens, start > 0)
        tokens = self._encode(lead + text[start:]) if text[start:] else []
        suits = len(tokens) <= room and (not start or len(tokens) >= min(MIN_PREFIX_TOKENS, room // 3))
        return Excerpt(text[start:], tokens, start > 0) if suits else None
