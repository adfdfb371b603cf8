"""Tells code from strings and comments with the lexer, where there is no tree."""

import bisect
from typing import Literal

from llm_ls.core.text import line_at, line_start
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.pairs import Kind, Lexeme, lexer_for, lexing_start

Region = Literal["code", "string", "comment"]
REGIONS: dict[Kind, Region] = {"string": "string", "literal": "string", "quote": "string", "comment": "comment"}
# A text is lexed a block at a time, with so many characters around it.
BLOCK, MARGIN = 4000, 20_000


class LexedRegions:
    def __init__(self, text: str, language_id: str) -> None:
        self._text = text
        self._language_id = language_id
        self._blocks: dict[int, list[Lexeme]] = {}

    def at(self, offset: int) -> Region:
        # The simple lexer, for languages that have no other, knows no comments.
        mark = language_with_id(self._language_id).comment
        if mark and line_at(self._text, offset).lstrip().startswith(f"{mark} "):
            return "comment"
        block = offset - offset % BLOCK
        if block not in self._blocks:
            self._blocks[block] = self._lex(block)
        lexemes = self._blocks[block]
        index = bisect.bisect(lexemes, offset, key=lambda lexeme: lexeme.start)
        return REGIONS.get(lexemes[index - 1].kind, "code") if index else "code"

    def _lex(self, block: int) -> list[Lexeme]:
        first = max(line_start(self._text, max(0, block - MARGIN)), block - 2 * MARGIN)
        first += lexing_start(self._text[first:block])
        lexemes = []
        for lexeme in lexer_for(self._language_id)(self._text[first : block + MARGIN]):
            if first + lexeme.start >= block + BLOCK:
                break
            lexemes.append(lexeme._replace(start=first + lexeme.start))
        return lexemes
