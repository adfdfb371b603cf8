"""The text that is to be rewritten, with what stands around it."""

import re
from typing import NamedTuple

from llm_ls.core.errors import LlmLsError
from llm_ls.notebook.edges import SPACED_LETTER
from llm_ls.syntax.languages import is_prose
from llm_ls.syntax.pairs import Scan, Scanner

WORD = re.compile(rf"{SPACED_LETTER}+|\w")
TOKEN = re.compile(rf"{SPACED_LETTER}+|\S")
# Lexing more of the text above than this would hold up the server.
MAX_LEXED_CHARACTERS = 20_000
# A line with fewer letters, such as a closing bracket, may well be the same as another by chance.
TELLING_LETTERS = 8


class Selection(NamedTuple):
    before: str
    text: str  # with no white space at its ends
    after: str
    language: str

    @property
    def is_prose(self) -> bool:
        return is_prose(self.language) or not self.language

    @property
    def line_start(self) -> str:
        return self.before.rpartition("\n")[2]

    def scan(self, text: str) -> Scan:
        """The brackets and quotes of a text that stands in the selection's place."""
        above = self.before.removesuffix(self.line_start)
        if len(above) > MAX_LEXED_CHARACTERS:
            above = above[-MAX_LEXED_CHARACTERS:].partition("\n")[2]
        return Scanner(self.language, above, self.line_start, "\n").scan(text)


class TurnedDownError(LlmLsError):
    """An answer that must not replace the selection. The message says what is wrong with it."""


def letters_in(text: str) -> int:
    return len(re.findall(r"\w", text))
