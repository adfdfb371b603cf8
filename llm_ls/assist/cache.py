"""Remembers recent answers, so that typing along a suggestion needs no model, and the dismissed suggestions."""

from collections import deque
from typing import NamedTuple

from llm_ls.assist.cursor import CursorContext
from llm_ls.assist.document import Document
from llm_ls.assist.fitting import Suggestion
from llm_ls.core.results import FinishReason

REMEMBERED, DISMISSALS = 16, 256
CUT_SHORT = ("unsure", "length", "stop", "clause", "loop")


class ModelAnswer(NamedTuple):
    """The model's text, before fitting, and the place it was made for."""

    place: CursorContext
    text: str
    finish_reason: FinishReason
    indent: str | None = None  # the line's, if the model chose it

    def fit(self) -> Suggestion:
        return self.place.fit(self.text, self.finish_reason, self.indent)


class SuggestionCache:
    def __init__(self) -> None:
        self._answers: deque[ModelAnswer] = deque(maxlen=REMEMBERED)
        # A path, the line above, what was typed, and the whole line. These last through edits elsewhere.
        self._dismissed: deque[tuple[str | None, str, str, str]] = deque(maxlen=DISMISSALS)

    def keep(self, answer: ModelAnswer) -> None:
        self._answers.appendleft(answer)

    def recall(self, document: Document, place: CursorContext) -> ModelAnswer | None:
        """What is left of an answer whose beginning has been typed."""
        for answer in self._answers:
            old = answer.place
            if (old.path, old.suffix) != (place.path, place.suffix):
                continue
            typed = document.between(old.cursor, place.cursor, len(answer.text))
            if (
                typed is None
                or not answer.text.startswith(typed)
                or document.before(old.cursor, old.limit) != old.before
            ):
                continue
            left = ModelAnswer(
                place, answer.text[len(typed) :], answer.finish_reason, None if "\n" in typed else answer.indent
            )
            # The model may have more to say after an answer that was cut short, and on the next line.
            may_go_on = answer.finish_reason in CUT_SHORT or not place.line_start.strip()
            if not (typed and may_go_on and not left.fit().text):
                return left
        return None

    def dismiss(self, place: CursorContext, suggestion: Suggestion) -> None:
        self._dismissed.append((place.path, place.line_above, place.line_start, first_line(place, suggestion)))

    def is_dismissed(self, place: CursorContext, suggestion: Suggestion) -> bool:
        """Whether this line, or a beginning of it, was dismissed here or earlier on the same line."""
        line = first_line(place, suggestion)
        return any(
            (path, above) == (place.path, place.line_above)
            and place.line_start.startswith(start)
            and old.startswith(line)
            for path, above, start, old in self._dismissed
        )


def first_line(place: CursorContext, suggestion: Suggestion) -> str:
    return (place.line_start + suggestion.text.lstrip("\n")).partition("\n")[0]
