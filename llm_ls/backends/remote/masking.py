"""Masks the credentials in a request. Every request for a remote model passes here before any of it is sent."""

import itertools
import re
from collections.abc import Sequence
from typing import assert_never

from msgspec.structs import replace

from llm_ls.core import requests
from llm_ls.core.options import MAX_CHARACTERS_PER_TOKEN
from llm_ls.core.requests import AnchoredPrompt, AnyRequest, TextPrompt
from llm_ls.credentials.masks import (
    MAX_KNOWN_VALUES,
    MIN_KNOWN_LENGTH,
    Span,
    find_all_values,
    find_copies,
    find_credentials,
    mask_parts,
    merged,
    stopping_at_mask,
)
from llm_ls.syntax.languages import language_id_of

FENCED_BLOCK = re.compile(r"(?ms)^(?P<fence>`{3,})(?P<language>\w+)\n(?P<code>.*?)(?:^(?P=fence)$|\Z)")


class Masker:
    """It remembers the values that it has found, since an edit beside one can hide it from the patterns."""

    def __init__(self, context_tokens: int) -> None:
        # No prompt holds text that is further than half of this from both ends of its part.
        self._reach = 2 * context_tokens * MAX_CHARACTERS_PER_TOKEN
        self._known: dict[str, None] = {}  # the last found last
        self._has_masked = False

    def mask(self, request: AnyRequest) -> AnyRequest:
        self._has_masked = False
        request = self._masked(request)
        if not (self._has_masked and isinstance(request, requests.GenerationRequest)):
            return request
        if isinstance(request, requests.Continue) and request.prompt.messages:
            return request  # half of a chat's answer could be taken for the whole
        return replace(request, options=stopping_at_mask(request.options))

    def _masked(self, request: AnyRequest) -> AnyRequest:
        match request:
            case requests.Suggest() | requests.Prefill():
                return replace(request, prompt=self._anchored(request.prompt))
            case requests.Infill():
                prefix, suffix = self._parts(request.prompt.prefix, request.prompt.suffix)
                return replace(request, prompt=replace(request.prompt, prefix=prefix, suffix=suffix))
            case requests.Continue() | requests.Tokenize():
                return replace(request, prompt=self._text_prompt(request.prompt))
            case requests.Score():
                context, text = self._parts(request.context, request.text)
                return replace(request, context=context, text=text)
            case requests.NextWords():
                return replace(request, text=self._text(request.text))
            case _:
                assert_never(request)

    def _anchored(self, prompt: AnchoredPrompt) -> AnchoredPrompt:
        # The recent edits could stand between a name and its value.
        edits = prompt.typed[: prompt.edits_length]
        parts = (prompt.prefix, prompt.typed.removeprefix(edits), prompt.suffix)
        language = language_id_of(prompt.path or "")
        prefix, typed, suffix = self._parts(*parts, is_secret=prompt.is_secret, language=language)
        edits = "" if prompt.is_secret else self._text(edits)
        return replace(
            prompt,
            prefix=prefix,
            suffix=suffix,
            typed=edits + typed,
            edits_length=len(edits),
            imports=tuple(map(self._text, prompt.imports)),
            files=tuple(replace(file, text=self._text(file.text, language_id_of(file.path))) for file in prompt.files),
        )

    def _text_prompt(self, prompt: TextPrompt) -> TextPrompt:
        strings = [part for part in prompt.parts if isinstance(part, str)]
        *texts, suffix = self._parts(*strings, prompt.suffix, is_secret=prompt.is_secret)
        masked = iter(texts)
        return replace(
            prompt,
            parts=tuple(next(masked) if isinstance(part, str) else part for part in prompt.parts),
            suffix=suffix,
            pinned=self._parts(prompt.pinned, is_secret=prompt.is_secret)[0],
            messages=tuple(replace(each, content=self._message(each.content)) for each in prompt.messages),
        )

    def _message(self, text: str) -> str:
        """Each fenced block is read in its own language."""
        text = self._without_middle(text)
        pieces = []
        position = 0
        for block in FENCED_BLOCK.finditer(text):
            pieces += [self._text(text[position : block.start("code")]), self._text(block["code"], block["language"])]
            position = block.end("code")
        return "".join(pieces) + self._text(text[position:])

    def _text(self, text: str, language: str = "") -> str:
        return self._parts(text, language=language)[0]

    def _parts(self, *parts: str, is_secret: bool = False, language: str = "") -> list[str]:
        """Masks the consecutive parts of one text."""
        shortened = [self._without_middle(part) for part in parts]
        text = "".join(shortened)
        spans = find_credentials(text, language)
        self._remember(text, spans, [*itertools.accumulate(map(len, shortened[:-1]))])
        if is_secret:
            spans += find_all_values(text)
        spans = merged([*spans, *find_copies(self._known, text)])
        self._has_masked |= bool(spans)
        return mask_parts(shortened, spans)

    def _without_middle(self, text: str) -> str:
        return text if len(text) <= 2 * self._reach else f"{text[: self._reach]}\n{text[-self._reach :]}"

    def _remember(self, text: str, spans: Sequence[Span], joins: Sequence[int]) -> None:
        for start, end in spans:
            is_half_typed = end in joins[-1:]  # the cursor is at the last join
            if end - start >= MIN_KNOWN_LENGTH and not is_half_typed:
                self._known.pop(text[start:end], None)
                self._known[text[start:end]] = None
        self._known = dict.fromkeys([*self._known][-MAX_KNOWN_VALUES:])
