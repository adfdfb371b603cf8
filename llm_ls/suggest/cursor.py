"""The text around a cursor, where a suggestion there should stop, and how the model's answer fits into it."""

import functools
import re
from typing import Literal

from llm_ls.core.requests import StopRules
from llm_ls.core.results import FinishReason
from llm_ls.core.text import BRANCH_WORDS, OPENS_BLOCK, first_word, indent_of, leading_space, splits_word
from llm_ls.project.document import CONTROL_CHARACTER, Document, Point
from llm_ls.suggest import fitting
from llm_ls.suggest.balance import Balance
from llm_ls.suggest.fitting import Suggestion, fit_line_end, fit_mid_line
from llm_ls.syntax.languages import is_prose
from llm_ls.syntax.slots import Slot, slot_at

MAX_LINE_CHARACTERS, MAX_LEXED = 1000, 20_000
# The suffix gets a small share of the window.
SUFFIX_DIVISOR = 4
# These reasons can end a text anywhere, so it is trimmed to a place where a person could stop.
CUT_IN_A_LINE = ("unsure", "length", "loop")
# A beginning never ends between these two marks, since a bracket without its colon looks like the line's end.
HEADER_END = "):"


class CursorContext:
    """Up to `limit` characters around a cursor. It holds copies, so later edits do not change it."""

    def __init__(
        self, document: Document, cursor: Point, limit: int, recent_edits: str = "", has_typed: bool = True
    ) -> None:
        self.has_typed = has_typed  # false if the user has only come here, or only deleted
        self.recent_edits = recent_edits  # as the model is to see them
        self.has_other_cells = len(document.cells) > 1
        self.cursor, self.limit, self.path, self.language = cursor, limit, document.path, document.language
        self.before = document.before(cursor, limit)
        self.line_start = self.before[-MAX_LINE_CHARACTERS:].rpartition("\n")[2]
        self.rest = document.after(cursor, MAX_LINE_CHARACTERS).partition("\n")[0]
        line_end = document.line_end(cursor.line)
        is_huge = line_end.column > MAX_LINE_CHARACTERS
        self._above = "" if is_huge else document.before(Point(cursor.line, 0), MAX_LEXED)
        self._below = document.after(line_end, MAX_LEXED)
        self.line_above = self._above.rstrip()[-MAX_LINE_CHARACTERS:].rpartition("\n")[2]
        self.next_line = next(
            (line.rstrip() for line in self._below[:MAX_LINE_CHARACTERS].split("\n") if line.strip()), ""
        )
        # With closers in the suffix, every auto-paired bracket would cost evaluating it again.
        self.suffix_omits_rest = len(self.rest) < MAX_LINE_CHARACTERS and (
            not self.rest.strip() or self.balance.closers_after is not None
        )
        self.suffix = document.after(line_end if self.suffix_omits_rest else cursor, limit // SUFFIX_DIVISOR)

    @functools.cached_property
    def balance(self) -> Balance:
        return Balance(self.language, self._above, self.line_start, self.rest, self._below)

    @functools.cached_property
    def slot(self) -> Slot:
        return Slot("new", "") if is_prose(self.language) else slot_at(self.line_start, self.rest)

    @functools.cached_property
    def surroundings(self) -> str:
        """The text around the cursor, without the word begun."""
        return f"{self._above}{self.line_start.removesuffix(self.slot.word)}\n{self.rest}{self._below}"

    @functools.cached_property
    def _unit(self) -> str | None:
        return fitting.indent_unit(self.before + "x\n" + self.suffix)

    @property
    def is_auto_indented(self) -> bool:
        """Whether the line holds only what Enter gave it, after a statement that may have been its block's last."""
        is_as_above = self.line_start == leading_space(self.line_above) != "" and not self.rest.strip()
        return is_as_above and not is_prose(self.language) and not self.balance.is_in_text

    def rules(self, min_confidence: float, invoked: bool = False) -> StopRules:
        confidence, is_code = 0 if invoked else min_confidence, not is_prose(self.language)
        return StopRules(self._extent(invoked), self.line_start, self.next_line, confidence, invoked, is_code)

    def _extent(self, invoked: bool) -> Literal["clause", "line", "body", "scope"]:
        if is_prose(self.language) and not invoked:
            return "clause"
        if self.rest.strip():
            return "body" if self.suffix_omits_rest else "line"
        indent, below = indent_of(self.line_start), indent_of(self.next_line)
        if invoked or (indent_of(self.line_above) < indent > below and OPENS_BLOCK.search(self.line_above)):
            return "scope"  # the first line of an empty block
        return "body" if below <= indent else "line"

    def after_enter(self) -> str:
        """What Enter would add at the end of this line, with an editor's usual indent."""
        deeper = (self._unit or "    ") if OPENS_BLOCK.search(self.line_start + self.rest) else ""
        return "\n" + leading_space(self.line_start) + deeper

    def can_stop(self, text: str, size: int, following: str = "") -> bool:
        """Whether the first `size` characters of a line of the model's can be shown by themselves.

        `following` is what the model would have written after the text.
        """
        head, tail = text[:size], text[size:] + following
        if self.suffix_omits_rest and head.endswith(HEADER_END):
            return self.balance.can_stop(text, size - 1)
        if self.suffix_omits_rest and (head[-1] + tail).startswith(HEADER_END):
            return False
        if self._finishes_word_in_string(text, size):
            return not re.match(r"\w", tail)
        return not splits_word(head, tail) and self.balance.can_stop(text, size)

    def _finishes_word_in_string(self, text: str, size: int) -> bool:
        """No other beginning may end inside a string. The user has opened this one, and is in the middle of a word."""
        finishes_word = self.slot.word and re.fullmatch(r"\w+", text[:size]) and not re.match(r"\w", self.rest)
        return bool(finishes_word) and self.balance.scan(text).kind_at(-1) == "string"

    def fit(self, text: str, reason: FinishReason, indent: str | None = None) -> Suggestion:
        """Turns the model's text into a suggestion. `indent` is given if the model also chose the line's indent."""
        text, *after_control = CONTROL_CHARACTER.split(text)
        is_whole = "\n" in text or not (reason in CUT_IN_A_LINE or after_control)
        if reason == "length":  # it may have ended anywhere
            text = text.rpartition("\n")[0] if "\n" in text else re.sub(r"\w+$", "", text)
        if not text.strip():
            return Suggestion()
        if reason == "unsure" and self._finishes_word_in_string(text, len(text)):
            return Suggestion(text)
        if reason == "unsure" and text.endswith(HEADER_END) and self.can_stop(text, len(text)):
            is_whole = True
        if not self.suffix_omits_rest:
            return fit_mid_line(text.partition("\n")[0], reason in ("eos", "clause") and "\n" not in text, self.balance)
        if is_prose(self.language) and not self.rest.strip():
            return Suggestion(text.rstrip())
        if indent is None and (indent := self._own_indent(text)) is not None:
            text = text.partition("\n")[0]  # the later lines were written for the wrong indent
        if indent is None or indent == leading_space(self.line_start):
            return fit_line_end(self._reindented(text), is_whole, self.balance, self._unit or "    ", reason == "line")
        moved = Balance(self.language, self._above, indent + self.line_start.lstrip(), self.rest, self._below)
        suggestion = fit_line_end(text, is_whole, moved, self._unit or "    ")
        return suggestion._replace(indent=indent) if suggestion.text else suggestion

    def _own_indent(self, text: str) -> str | None:
        """The indent that a closer or branch belongs at, if its line still has that of the block above."""
        typed_indent, line = leading_space(self.line_start), self.line_start + text.partition("\n")[0]
        if typed_indent != leading_space(self.line_above) or not typed_indent or self.balance.is_in_text:
            return None
        scan, word = self.balance.scan(text), first_word(line)
        enclosing = scan.open_at(len(typed_indent) - len(self.line_start))[-1:]
        for pair in enclosing:
            is_closer = pair.is_closed and pair.closer_start == len(typed_indent) - len(self.line_start)
            if is_closer or (pair.closer.isalpha() and word in BRANCH_WORDS and word != "case"):
                return pair.indent if indent_of(pair.indent) < indent_of(typed_indent) else None
        return None if enclosing else fitting.branch_indent(line, self._above, self.language)

    def _reindented(self, text: str) -> str:
        if (
            ("\n" not in text and self.line_start)
            or not self._unit
            or fitting.has_meaningful_tabs(self.language, self.before + text)
        ):
            return text
        scan = self.balance.scan(text)
        return fitting.reindent(
            text, self.line_start, self._unit, lambda offset: scan.kind_at(offset) in ("string", "literal")
        )
