"""The text around a cursor, and the rules for a suggestion there."""

from typing import Literal

from llm_ls.assist.document import Document, Point
from llm_ls.assist.fitting import Fitted, fit, has_room_for_block, is_only_closers
from llm_ls.assist.indentation import indent_unit, reindent
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import InlineRules
from llm_ls.core.syntax import OPENS_BLOCK, indent_of

MOST_LINE_CHARACTERS = 1000
# The suffix gets a small share of the window.
SUFFIX_DIVISOR = 4


class Place:
    """Taken at one moment."""

    def __init__(self, document: Document, cursor: Point, limit: int) -> None:
        self.cursor, self.limit, self.path, self.language = cursor, limit, document.path, document.language
        self.before, after = document.before(cursor, limit), document.after(cursor, MOST_LINE_CHARACTERS)
        self.line_start = self.before[-MOST_LINE_CHARACTERS:].rpartition("\n")[2]
        self.rest = after.partition("\n")[0]
        # With closers in the suffix, every auto-paired bracket would cost evaluating it again.
        self.skips_rest = is_only_closers(self.rest, self.line_start) and len(self.rest) < MOST_LINE_CHARACTERS
        self.suffix = document.after(
            document.line_end(cursor.line) if self.skips_rest else cursor, limit // SUFFIX_DIVISOR
        )
        self.next_line = next((line.rstrip() for line in after.split("\n")[1:] if line.strip()), "")

    def rules(self, min_confidence: float, invoked: bool = False, typed: str = "") -> InlineRules:
        """`typed` is text that is expected at the cursor."""
        above, _, line_start = (self.before[-2 * MOST_LINE_CHARACTERS :] + typed).rpartition("\n")
        extent = self._extent(above.rstrip().rpartition("\n")[2], line_start, invoked)
        confidence = 0 if invoked else min_confidence
        return InlineRules(extent, line_start, self.next_line, confidence, waits_for_block=invoked)

    def _extent(self, above: str, line_start: str, invoked: bool) -> Literal["clause", "line", "body", "scope"]:
        if is_prose(self.language) and not invoked:
            return "clause"
        if not has_room_for_block(self.rest, line_start):
            return "line"
        indent, below = indent_of(line_start), indent_of(self.next_line)
        if invoked or (indent_of(above) < indent > below and OPENS_BLOCK.search(above)):
            return "scope"  # the first line of an empty block
        return "body" if below <= indent else "line"

    def next_line_start(self, typed: str) -> str:
        """What Enter would add after this text, with an editor's usual indent."""
        line = (self.line_start + typed).rpartition("\n")[2]
        deeper = (indent_unit(self.before) or "    ") if OPENS_BLOCK.search(line) else ""
        return "\n" + line[: len(line) - len(line.lstrip())] + deeper

    def fit(self, text: str) -> Fitted:
        if "\n" in text or not self.line_start:
            text = reindent(text, self.line_start, self.before + "x\n" + self.suffix)
        return fit(text, self.line_start, self.rest)
