"""Knows which suggestion is on the screen."""

from collections.abc import Sequence

from llm_ls.project.document import Document, Point
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.shown import Shown


class Screen:
    def __init__(self) -> None:
        self._document: Document | None = None
        self._shown: list[Shown] = []  # the alternatives that the user may be looking at

    def show(self, document: Document, cursor: Point, suggestions: Sequence[Suggestion]) -> None:
        self._document = document
        self._shown = [Shown(document, cursor, each) for each in suggestions]

    def clear(self) -> None:
        self._document = None
        self._shown = []

    def remainder(self, document: Document, cursor: Point) -> Suggestion | None:
        """What is left of the suggestion, if the user has only typed along it."""
        if document is not self._document:
            return None
        return next(filter(None, (each.remainder(document, cursor) for each in self._shown)), None)
