"""Recent answers, so that typing along one, or deleting back into it, needs no model."""

from collections import deque
from dataclasses import dataclass

from llm_ls.assist.document import Document, Point
from llm_ls.core.results import FinishReason

REMEMBERED = 16


@dataclass(frozen=True)
class Answer:
    """The model's text, before fitting, and the place it was made for."""

    path: str | None
    start: Point
    before: str
    suffix: str
    text: str
    finish_reason: FinishReason


class Memory:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._answers: deque[Answer] = deque(maxlen=REMEMBERED)

    def keep(self, answer: Answer) -> None:
        self._answers.appendleft(answer)

    def recall(self, document: Document, cursor: Point, suffix: str) -> tuple[str, FinishReason] | None:
        """What is left of an answer whose beginning has been typed."""
        for answer in self._answers:
            if (answer.path, answer.suffix) != (document.path, suffix):
                continue
            typed = document.between(answer.start, cursor, len(answer.text))
            if typed is None or not answer.text.startswith(typed):
                continue
            left = answer.text[len(typed) :]
            # The model may have more to say after an answer that was cut short.
            is_spent = not left.strip() and typed and answer.finish_reason in ("unsure", "length", "stop")
            if not is_spent and document.before(answer.start, self._limit) == answer.before:
                return left, answer.finish_reason
        return None
