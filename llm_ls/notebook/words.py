"""The likeliest next words of a text, for the editor's completion menu."""

import re
from typing import NamedTuple

from llm_ls.backends.backend import Backend
from llm_ls.core.requests import NextWords, Priority
from llm_ls.core.text import LETTER
from llm_ls.project.document import START, Document, Point

BEGUN = re.compile(rf"(?:{LETTER}['’]?){{1,64}}\Z")
# A typist waits for next words, and the last page is enough to decide them.
PAGE_CHARACTERS = 2000


class NextWord(NamedTuple):
    text: str
    start: Point  # of the word begun
    probability: float


class WordFinder:
    def __init__(self) -> None:
        self._start = START  # the page's start stays still while the user types, so that the model reads it once

    def _page(self, document: Document, cursor: Point) -> str:
        if (page := document.between(self._start, cursor, PAGE_CHARACTERS)) is not None and (
            self._start == START or len(page) >= PAGE_CHARACTERS // 4
        ):
            return page
        page = document.before(cursor, PAGE_CHARACTERS // 2)
        line = cursor.line - page.count("\n")
        end = cursor if line == cursor.line else document.line_end(line)
        self._start = START if len(page) < PAGE_CHARACTERS // 2 else end.moved(-len(page.partition("\n")[0]))
        return page

    async def next_words(self, backend: Backend, document: Document, cursor: Point) -> list[NextWord]:
        if re.match(LETTER, document.after(cursor, 1)):
            return []
        before = self._page(document, cursor)
        begun = match[0] if (match := BEGUN.search(before[-128:])) else ""
        endings = await backend.run(NextWords(before, priority=Priority.KEYSTROKE))
        start = cursor.moved(-len(begun))
        return [NextWord(begun + ending, start, probability) for ending, probability in endings.probabilities.items()]
