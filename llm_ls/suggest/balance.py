"""What a text at the cursor does to the file's pairs: which it leaves open, and which it closes a second time."""

import functools
import re
from collections import Counter

from llm_ls.core.text import indent_of, splits_word
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.pairs import MULTI_LINE_QUOTES, Pair, Scanner

ONLY_CLOSERS = re.compile(r"""[)\]}"'`\s]*(?:[;,:]\s*)?""")
# These lines may stand as far left as the block's opener, or further, and still be inside it.
INSIDE_AT_ANY_INDENT = re.compile(
    r"\s*(?:$|#|//|--|(?:case|default|when|else|elif|elseif|elsif|rescue|ensure)\b|\w+:$)"
)
MAX_LEXED_BELOW = 3000  # characters


class Balance:
    """Judges texts for one cursor. `rest` follows the cursor on its line, and `below` starts with that line's break."""

    def __init__(self, language: str, above: str, line_start: str, rest: str, below: str) -> None:
        self.line_start, self.rest, self._below = line_start, rest, below
        self.knows_language = bool(language_with_id(language).lexer)
        self.scan = functools.cache(Scanner(language, above, line_start, below[:MAX_LEXED_BELOW]).scan)

    @property
    def is_in_text(self) -> bool:
        """Whether the cursor is in a string or a block comment."""
        lexeme = (scan := self.scan(self.rest)).lexeme_at(-1)
        is_in_literal = lexeme.kind in ("string", "literal") and lexeme.start + len(lexeme.text) > 0
        return is_in_literal or any(pair.is_quote for pair in scan.open_at(0)[-1:])

    @functools.cached_property
    def closers_after(self) -> list[Pair] | None:
        """The pairs that the rest of the line closes, or None if it holds more than their closers and a separator.

        Only pairs that open on this line count, as those of an editor's auto-pairs do.
        """
        if not ONLY_CLOSERS.fullmatch(self.rest):
            return None
        pairs = self.closed_by(self.rest)
        return pairs if "".join(pair.closer for pair in pairs) == re.sub(r"[\s;,:]", "", self.rest) else None

    def closed_by(self, text: str) -> list[Pair]:
        """The pairs that open before the cursor on its line, and that the text closes, the innermost first."""
        scan, start = self.scan(text), -len(self.line_start)
        pairs = [*scan.pairs_in_text(start, len(text)), *scan.closed_in(len(text))]
        return sorted((pair for pair in pairs if start <= pair.start < 0 < pair.end), key=lambda pair: pair.end)

    def opened_by(self, text: str) -> list[Pair]:
        """The text's own pairs that are open at its end, the outermost first."""
        return [pair for pair in self.scan(text).open_at(len(text)) if pair.start >= 0]

    def unclosed(self, text: str) -> list[Pair]:
        """The text's open pairs that the lines below do not close either, the innermost first.

        After them come those that the user has left open on this line, as the "(" of a call that takes the block.
        """
        opened = self.opened_by(text)
        if opened and opened[-1].is_quote:
            if self._ends_below(opened[-1].closer):
                return []
            return opened[::-1]
        if not opened:
            return []
        # One closer below may serve either the text's opener or one that the user has typed on this line.
        missing, pairs = self._missing_below(text, len(text), opened[0].indent, -len(self.line_start)), []
        for pair in self.scan(text).open_at(len(text))[::-1]:
            pairs += [pair] * (missing[pair.closer] > 0 and not pair.is_quote)
            missing[pair.closer] -= 1
        return pairs if pairs and pairs[0].start >= 0 else []

    def doubled_closer(self, text: str) -> int | None:
        """The offset of the first closer that closes nothing, or closes what the lines below already do."""
        scan = self.scan(text)
        offsets = [offset for offset in scan.strays if offset >= 0 and self.knows_language]
        replaced = {pair.start for pair in self.closers_after or ()}
        if closed := [pair for pair in scan.closed_in(len(text)) if not (pair.is_quote or pair.start in replaced)]:
            spare = self._missing_below(self.rest, 0, closed[-1].indent, None)
            spare.update(pair.closer for pair in self.opened_by(text))
            for pair in closed:
                spare[pair.closer] -= 1
                offsets += [pair.closer_start] * (spare[pair.closer] < 0)
        return min(offsets, default=None)

    def fits_before_rest(self, text: str, other: str = "") -> bool:
        """Whether the file is at least as balanced with this text before the rest of the line as with the other."""
        lines = (other + self.rest, text + self.rest)
        old, new = ([pair.closer for pair in self.scan(line).open_at(len(line))] for line in lines)
        if old == new:
            return self._faults(lines[1], None) <= self._faults(lines[0], None)
        # The lines below decide which of the two is right.
        closed = (pair for line in lines for pair in self.scan(line).closed_in(len(line)))
        indent = min([indent_of(self.line_start + text + self.rest), *(indent_of(pair.indent) for pair in closed)])
        if (block := self._block_below(indent)) is None:
            return False
        return self._faults(lines[1] + block, indent) <= self._faults(lines[0] + block, indent)

    def clean_beginning(self, text: str) -> str:
        """The longest beginning of a line after which a person could stop."""
        return next((text[:size] for size in range(len(text), 0, -1) if self.can_stop(text, size)), "")

    def can_stop(self, text: str, size: int) -> bool:
        """Whether a person could stop after `size` characters: not inside a word, a string or a new bracket."""
        head, scan = text[:size], self.scan(text)
        if not re.match(r"""[\w)\]}"'`;>]""", head[-1:]) or splits_word(head, text[size:]):
            return False
        still_open, lexeme = scan.open_at(size), scan.lexeme_at(size - 1)
        if any(pair.start >= 0 for pair in still_open) or lexeme.kind == "operator":
            return False
        if quote := next((pair for pair in still_open[::-1] if pair.is_quote), None):
            # A docstring or a comment is prose, where any word will do.
            return head[-1].isalnum() and (len(quote.closer) > 1 or quote.start < -len(self.line_start))
        if lexeme.kind == "comment" or (lexeme.kind in ("string", "literal") and "\n" in lexeme.text):
            return head[-1] not in "\"'`>"
        is_in_literal = lexeme.kind in ("string", "literal") and size < lexeme.start + len(lexeme.text)
        return not (is_in_literal or head[-1] == ">" or re.search(r"(?:\w|::|^\s*)</?(?:\w[^>]*)$", head))

    def _faults(self, text: str, indent: int | None) -> int:
        """How many marks match nothing. With an indent, the text is a block that must close only its own pairs."""
        scan, size = self.scan(text), len(text)
        faults = sum(offset >= 0 for offset in scan.strays)
        faults += sum(not pair.is_closed and 0 < pair.end <= size for pair in scan.pairs)
        if indent is not None:
            faults += sum(indent_of(pair.indent) >= indent for pair in scan.open_at(size))
            faults += sum(indent_of(pair.indent) < indent for pair in scan.closed_in(size))
        return faults

    def _missing_below(self, text: str, offset: int, indent: str, since: int | None) -> Counter[str]:
        """The closers that the block below lacks, of the pairs at this indent or deeper that are open at the offset."""
        if (block := self._block_below(indent_of(indent))) is None:
            # A body that long has its closer, but a call that the user has just begun is not what it belongs to.
            begun = (pair for pair in self.scan(text).open_at(offset) if -len(self.line_start) <= pair.start < 0)
            return Counter(pair.closer for pair in begun if since is None and pair.closer in ")]")
        return Counter(
            pair.closer
            for pair in self.scan(text + block).open_at(offset)
            if not pair.is_closed and indent_of(pair.indent) >= indent_of(indent)
            if since is None or pair.start >= since
        )

    def _block_below(self, indent: int) -> str | None:
        """The lines below, as far as one of them could close a block at this indent. None if that is too far."""
        size = 0
        for line in self._below.split("\n")[1:]:
            if size > MAX_LEXED_BELOW:
                return None
            is_last = indent_of(line) <= indent and not INSIDE_AT_ANY_INDENT.match(line)
            if is_last and indent_of(line) < indent:
                break
            size += 1 + len(line)
            if is_last and not (line.lstrip()[0] in ")]}" and line.rstrip()[-1] in "([{"):
                break
        return self._below[:size]

    def _ends_below(self, closer: str) -> bool:
        """Whether an open string or comment ends below. A lexer would mistake the next one's start for that end."""
        if closer == "*/":
            return "/*" not in (parts := self._below.partition("*/"))[0] and bool(parts[1])
        return closer in MULTI_LINE_QUOTES and self._below.count(closer) % 2 == 1
