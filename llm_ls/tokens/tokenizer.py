"""Turns users' text into tokens and back. Text never becomes a marker, and no byte is added or lost.

A marker is a token with a special meaning, such as <|fim_prefix|>. A piece is the bytes of one token.
"""

import functools
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Protocol

from llm_ls.core.results import ForcedToken
from llm_ls.tokens.families import ALL_MARKERS, Family, find_family

# llama.cpp's regular expressions recurse once a character, and overflow the stack on long runs.
MAX_RUN_LENGTH = 1024
LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN_LENGTH},}}|(?<!\s)\s{{{MAX_RUN_LENGTH},}}")
# SentencePiece writes a space as this character, so it reads the real one as a space.
SPACE_SYMBOL = "\u2581"
MAX_HEALING_BYTES = 64


class Vocabulary(Protocol):
    """What the token logic needs to know of a model's tokenizer."""

    @property
    def pieces(self) -> Sequence[bytes]:
        """Each token's bytes."""

    @property
    def named(self) -> Mapping[str, int]:
        """The tokens whose names look like markers."""

    @property
    def control(self) -> Set[int]:
        """The tokens that the file or llama.cpp takes for control or end tokens."""

    @property
    def declared_ends(self) -> Set[int]:
        """The file's own EOS and end-of-turn tokens."""

    @property
    def declared_fim(self) -> tuple[int, int, int] | None:
        """The prefix, suffix and middle markers, if llama.cpp knows all three."""

    @property
    def bos(self) -> int | None: ...

    @property
    def eos(self) -> int | None: ...

    @property
    def adds_bos(self) -> bool: ...

    @property
    def adds_space(self) -> bool:
        """Whether the model's reference tokenizer puts a space before a whole prompt."""

    @property
    def chat_template(self) -> str: ...

    @property
    def description(self) -> str:
        """The names of the model and of its pre-tokenizer."""

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """The text's tokens, with no BOS and no space added."""


def split_long_runs(text: str) -> Iterator[str]:
    start = 0
    for run in LONG_RUN.finditer(text):
        for cut in range(run.start() + MAX_RUN_LENGTH, run.end(), MAX_RUN_LENGTH):
            yield text[start:cut]
            start = cut
    yield text[start:]


class Tokenizer:
    def __init__(self, vocabulary: Vocabulary, family: Family | None = None) -> None:
        self.vocabulary = vocabulary
        self.pieces = vocabulary.pieces
        self.family = family or find_family(vocabulary.named, vocabulary.description, vocabulary.declared_fim)
        # llama.cpp takes every "</s>" for an end token, but to Qwen it is an HTML tag.
        control = set(vocabulary.control) - {vocabulary.named.get("</s>")}
        known = (token for name, token in vocabulary.named.items() if name in ALL_MARKERS)
        self.markers = frozenset((*control, *known, *(vocabulary.declared_fim or ()), *vocabulary.declared_ends))
        text_tokens = (token for token, piece in enumerate(self.pieces) if piece and token not in self.markers)
        self._by_piece = array("i", sorted(text_tokens, key=self.pieces.__getitem__))
        self._sorted = [self.pieces[token] for token in self._by_piece]
        self.agreeing_tokens = functools.lru_cache(64)(self._agreeing_tokens)
        self._loses_space_symbol = self.decode(vocabulary.tokenize(SPACE_SYMBOL)) != SPACE_SYMBOL.encode()

    @functools.cached_property
    def newline(self) -> list[int]:
        return self.encode("\n")

    def encode(self, text: str, special: bool = False) -> list[int]:
        """With `special`, markers' names become markers. Never set it for users' documents."""
        if special:
            return [token for chunk in split_long_runs(text) for token in self.vocabulary.tokenize(chunk, special)]
        tokens: list[int] = []
        for index, part in enumerate(text.split(SPACE_SYMBOL) if self._loses_space_symbol else [text]):
            if index:
                tokens += self.spell(SPACE_SYMBOL.encode())
            for chunk in split_long_runs(part):
                tokens += self.vocabulary.tokenize(chunk)
        if self.markers.isdisjoint(tokens):
            return tokens
        # llama.cpp parses markers that the file types as user-defined, whatever it is told.
        return [t for token in tokens for t in (self.spell(self.pieces[token]) if token in self.markers else [token])]

    def spell(self, piece: bytes) -> list[int]:
        """Writes the bytes in ordinary tokens, taking the longest each time. A byte with no token is left out."""
        tokens: list[int] = []
        while piece:
            tokens += (longest := self.beginnings_of(piece)[-1:])
            piece = piece[len(self.decode(longest)) or 1 :]
        return tokens

    def decode(self, tokens: Iterable[int]) -> bytes:
        return b"".join(map(self.pieces.__getitem__, tokens))

    def starting_with(self, start: bytes) -> "array[int]":
        """The text tokens that begin with these bytes, the shortest first."""
        first = bisect_left(self._sorted, start)
        return self._by_piece[first : bisect_right(self._sorted, start, first, key=lambda piece: piece[: len(start)])]

    def can_grow(self, start: bytes) -> bool:
        """Whether a longer text token begins with these bytes."""
        after = bisect_right(self._sorted, start)
        return after < len(self._sorted) and self._sorted[after].startswith(start)

    def beginnings_of(self, text: bytes) -> list[int]:
        """The text tokens that these bytes begin with, the shortest first."""
        found: list[int] = []
        for size in range(1, len(text) + 1):
            found += self._by_piece[bisect_left(self._sorted, text[:size]) : bisect_right(self._sorted, text[:size])]
        return found

    def heal(self, tokens: list[int], forced: ForcedToken | None = None) -> tuple[list[int], bytes]:
        """Token healing. Returns the tokens that stay in the prompt, and the bytes that the output must begin with.

        Typed text often ends inside a token ("ret" of " return"), which a model never saw in training. So the prompt
        backs up to the earliest place from which one token could reach past its end. It goes no further, since each
        dropped token costs a pass. Before a forced token, it backs up over exactly the bytes that this token repeats.
        """
        if not self.pieces:  # a remote server does not list its tokens
            return tokens, b""
        if forced and not tokens and forced.piece[: forced.typed] == b" ":
            return [], b" "  # SentencePiece puts this space before a text, and it is not in the document
        tail = self.decode(tokens[-MAX_HEALING_BYTES:])[-MAX_HEALING_BYTES:]
        sizes = (size for size in range(len(tail), 0, -1) if self.can_grow(tail[-size:]))
        reach = min(forced.typed, len(tail)) if forced else next(sizes, 0)
        kept, healing_bytes = len(tokens), b""
        while len(healing_bytes) < reach:
            kept -= 1
            healing_bytes = self.pieces[tokens[kept]] + healing_bytes
        if forced and (spare := len(healing_bytes) - reach):
            return tokens[:kept] + self.spell(healing_bytes[:spare]), healing_bytes[spare:]
        return tokens[:kept], healing_bytes

    def _agreeing_tokens(self, healing_bytes: bytes) -> "array[int]":
        """The tokens that may come next: those that cover the healing bytes, and the usual first token of those bytes.

        Other beginnings are likely only because they start other words: " re" would win over " return", and leave
        the model to spell on letter by letter.
        """
        text, beginnings = healing_bytes.decode(errors="replace"), self.beginnings_of(healing_bytes)
        # A last space or dot may belong to the word after it. The longest beginning always makes progress.
        usual = {*self.encode(text)[:1], *self.encode(text + "x")[:1], *beginnings[-1:]}
        return self.starting_with(healing_bytes) + array("i", (token for token in beginnings if token in usual))
