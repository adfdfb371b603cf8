"""Users' text to token ids and back, such that text never becomes a marker and no byte is added or lost."""

import functools
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from llm_ls.tokens.families import Family, find_family, find_markers
from llm_ls.tokens.vocabulary import Vocabulary

# llama.cpp's regular expressions recurse once a character, and overflow the stack on long runs.
MAX_RUN_LENGTH = 1024
LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN_LENGTH},}}|(?<!\s)\s{{{MAX_RUN_LENGTH},}}")
# SentencePiece writes a space as this character, so it reads the real one as a space.
SPACE_SYMBOL = "\u2581"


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
        self.family = family or find_family(vocabulary)
        # llama.cpp takes every "</s>" for an end token, but to Qwen it is an HTML tag.
        control = set(vocabulary.control) - {vocabulary.named.get("</s>")}
        self.markers = frozenset(control | find_markers(vocabulary) | set(vocabulary.declared_ends))
        text_tokens = (token for token, piece in enumerate(self.pieces) if piece and token not in self.markers)
        self._by_piece = array("i", sorted(text_tokens, key=self.pieces.__getitem__))
        self._sorted = [self.pieces[token] for token in self._by_piece]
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
        """The bytes in ordinary tokens, longest first. A byte that the vocabulary lacks is left out."""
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
