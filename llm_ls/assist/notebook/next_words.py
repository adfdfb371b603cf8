"""Next words for prose, as on a phone's keyboard."""

import re
import sys
from typing import NamedTuple

from llm_ls.assist.document import Document, Point
from llm_ls.backends.backend import Backend
from llm_ls.core.requests import NextWords, Priority
from llm_ls.core.text import LETTER

BEGUN = re.compile(rf"(?:{LETTER}['’]?){{1,64}}\Z")


class NextWord(NamedTuple):
    text: str
    start: Point  # of the word begun
    probability: float


async def next_words(backend: Backend, document: Document, cursor: Point) -> list[NextWord]:
    before = document.before(cursor, sys.maxsize)  # from the start, so that the window stays still
    if re.match(LETTER, document.after(cursor, 1)):
        return []
    begun = match[0] if (match := BEGUN.search(before[-128:])) else ""
    endings = await backend.run(NextWords(before, priority=Priority.KEYSTROKE))
    start = cursor.moved(-len(begun))
    return [NextWord(begun + ending, start, probability) for ending, probability in endings.probabilities.items()]
