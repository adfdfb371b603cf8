"""Remembers recent answers, so that typing along a suggestion needs no model."""

import functools
from collections import deque
from dataclasses import dataclass

from llm_ls.core.results import FinishReason
from llm_ls.project.document import Document
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.fitting import Suggestion

REMEMBERED = 16
# After an answer that ended for one of these reasons, the model may have more to say on the same line.
CUT_SHORT = ("unsure", "length", "stop", "clause", "loop")


@dataclass(frozen=True)
class ModelAnswer:
    """The model's own text, and the cursor that it was written for."""

    context: CursorContext
    text: str
    finish_reason: FinishReason
    indent: str | None = None  # set if the model chose the line's indent

    @functools.cached_property
    def suggestion(self) -> Suggestion:
        return self.context.fit(self.text, self.finish_reason, self.indent)


class SuggestionCache:
    def __init__(self) -> None:
        self._answers: deque[ModelAnswer] = deque(maxlen=REMEMBERED)

    def keep(self, answer: ModelAnswer) -> None:
        self._answers.appendleft(answer)

    def forget(self, path: str | None) -> None:
        self._answers = deque((each for each in self._answers if each.context.path != path), REMEMBERED)

    def recall(self, document: Document, context: CursorContext) -> ModelAnswer | None:
        """If the user has typed the beginning of a recent answer, returns the rest of it."""
        for answer in self._answers:
            old = answer.context
            if (old.path, old.suffix) != (context.path, context.suffix):
                continue
            typed = document.between(old.cursor, context.cursor, len(answer.text))
            if (
                typed is None
                or not answer.text.startswith(typed)
                or document.before(old.cursor, old.limit) != old.before
            ):
                continue
            left = ModelAnswer(
                context, answer.text[len(typed) :], answer.finish_reason, None if "\n" in typed else answer.indent
            )
            # The model may have more to say after an answer that was cut short, and on the next line.
            may_go_on = answer.finish_reason in CUT_SHORT or not context.line_start.strip()
            if not (typed and may_go_on and not left.suggestion.text):
                return left
        return None
