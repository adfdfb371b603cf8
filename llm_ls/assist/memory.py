"""Recent answers, so that typing along one, or deleting back into it, needs no model."""

from collections import deque
from dataclasses import dataclass

from llm_ls.assist.document import Document
from llm_ls.assist.place import Place
from llm_ls.core.results import FinishReason

REMEMBERED = 16
CUT_SHORT = ("unsure", "length", "stop", "clause", "loop")


@dataclass
class Answer:
    """The model's text, before fitting, and the place it was made for."""

    place: Place
    text: str
    finish_reason: FinishReason
    is_dismissed: bool = False


class Memory:
    def __init__(self) -> None:
        self._answers: deque[Answer] = deque(maxlen=REMEMBERED)

    def keep(self, answer: Answer) -> None:
        self._answers.appendleft(answer)

    def recall(self, document: Document, place: Place) -> tuple[str, Answer] | None:
        """What is left of an answer whose beginning has been typed. Newer answers do not bring back a dismissed one."""
        for answer in sorted(self._answers, key=lambda answer: not answer.is_dismissed):
            old = answer.place
            if (old.path, old.suffix) != (place.path, place.suffix):
                continue
            typed = document.between(old.cursor, place.cursor, len(answer.text))
            if typed is None or not answer.text.startswith(typed):
                continue
            left = answer.text[len(typed) :]
            # The model may have more to say after an answer that was cut short, and on the next line.
            is_spent = (
                not left.strip() and typed and (answer.finish_reason in CUT_SHORT or not place.line_start.strip())
            )
            if not is_spent and document.before(old.cursor, old.limit) == old.before:
                return left, answer
        return None
