"""Keeps quiet on a line where the user has typed past several suggestions, until something new is known.

The model is still asked. It gets back on the screen when it has foreseen a key, or has much to say.
"""

import time
from collections.abc import Callable

from llm_ls.project.document import Document, Point
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.shown import Shown

MAX_MISSES = 2
# Most wrong suggestions after a miss are short guesses at the end of a word. One this long has passed a harder test.
LONG_ENOUGH = 8
# In a pause this long the model reads more of the file and of others, and the user may be stuck.
PAUSE_SECONDS = 3


class Misses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._place: tuple[Document, int] | None = None
        self._count = 0
        self._last_key = 0.0
        self._withheld: Shown | None = None

    def add(self, document: Document, line: int) -> None:
        if self._place != (document, line):
            self.clear()
        self._place = (document, line)
        self._count += 1
        self._last_key = self._clock()

    def clear(self) -> None:
        self._place = None
        self._count = 0
        self._withheld = None

    def forget(self, document: Document) -> None:
        if self._place and self._place[0] is document:
            self.clear()

    def note_request(self, document: Document, cursor: Point) -> None:
        if self._place != (document, cursor.line) or self._clock() - self._last_key > PAUSE_SECONDS:
            self.clear()
        self._last_key = self._clock()

    def withholds(self, document: Document, cursor: Point, suggestion: Suggestion) -> bool:
        """Whether this new suggestion is to stay off the screen."""
        was_foreseen = self._withheld and self._withheld.typed(document, cursor)
        is_long = len(suggestion.text.strip()) >= LONG_ENOUGH
        is_withheld = self._count >= MAX_MISSES and not (was_foreseen or is_long)
        self._withheld = Shown(document, cursor, suggestion) if is_withheld else None
        return is_withheld
