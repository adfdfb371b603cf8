"""Matches the pairs around a cursor: brackets, quotes, block comments, and blocks that end with a keyword.

Source is cut into lexemes by Pygments where the table of languages names a lexer, and otherwise by a simple rule.
"""

import functools
import math
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple

from llm_ls.core.text import first_word, leading_space
from llm_ls.syntax.languages import language_with_id

# A "literal" is a part of a string that never begins or ends it. A "quote" begins a string that does not end.
Kind = Literal["code", "keyword", "operator", "string", "literal", "quote", "comment"]
BRACKETS = {"(": ")", "[": "]", "{": "}"}
BRACKET = re.compile(r"[()\[\]{}]")
MARK_IN_TEXT = re.compile(r"""[()\[\]{}"`]|(?<!\w)'|'(?!\w)""")
OPENING_QUOTE = re.compile(r"""[A-Za-z$@]{0,3}#*(\"\"\"|'''|["'`])""")
MULTI_LINE_QUOTES = ('"""', "'''", "`", "*/")
# Lexing starts at a definition, where no string can be open. In a short file it starts at the top.
DEFINITION = re.compile(
    r"\n\n([ \t]*)(?:@|(?:def|class|fn|pub|func|function|export|impl|local|public|private|static|async) )"
)
SHORT_FILE, MIN_LEAD, RECENT_STATES = 8000, 2000, 4
MAX_INDENT = 400
# Some lexers take quadratic time on one line. The ends of a very long one show whether a string starts or stops there.
LONG_LINE_MIDDLE = re.compile(r"^(.{100})(.{3000,})(?=.{100})", re.MULTILINE)


class Lexeme(NamedTuple):
    start: int
    kind: Kind
    text: str


Lexer = Callable[[str], Iterator[Lexeme]]
# An apostrophe in the text of a JSX element would start a string, and the "<" of a list of types would start a tag.
MISREAD_IN_JSX = re.compile(r"(?<=[A-Za-z])'(?=[a-z])|(?<=\w)<(?!/)")
# An escaped quote starts no string, or a line of them would be searched to its end from each one.
SIMPLE = re.compile(
    r"""
    (?P<string> "{3}.*?"{3} | (?<!\\)"(?!"{2})(?:\\.|[^"\\\n])*" | `[^`\n]*`
    | (?<![\w&<\\])'(?:\\.|[^'\\\n])*'(?!\w) )
    | (?P<quote> "{3} | " | (?<![\w&<])'(?=\w) ) | \w+ | [^\S\n]+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
# The same rule where apostrophes enclose at most one character.
SIMPLE_WITH_LONE_APOSTROPHES = re.compile(
    r"""
    (?P<string> "{3}.*?"{3} | (?<!\\)"(?!"{2})(?:\\.|[^"\\\n])*" | (?<!\w)'(?:\\.|[^'\\\n])'(?![\w(]) | [#?]\\\S )
    | (?P<quote> "{3} | " ) | \w+ | [^\S\n]+ | .
    """,
    re.VERBOSE | re.DOTALL,
)


def without_long_lines(text: str) -> str:
    """The text with the middle of each very long line turned into spaces, so that offsets still hold."""
    return LONG_LINE_MIDDLE.sub(lambda line: line[1] + " " * len(line[2]), text)


def simple_lexer(text: str, rule: re.Pattern[str] = SIMPLE) -> Iterator[Lexeme]:
    for match in rule.finditer(without_long_lines(text)):
        yield Lexeme(match.start(), "string" if match["string"] else "quote" if match["quote"] else "code", match[0])


@functools.cache
def lexer_for(language: str) -> Lexer:
    if language_with_id(language).has_lone_apostrophes:
        return functools.partial(simple_lexer, rule=SIMPLE_WITH_LONE_APOSTROPHES)
    if not (name := language_with_id(language).lexer):
        return simple_lexer
    from pygments import token
    from pygments.lexers import get_lexer_by_name

    kinds: dict[tuple[str, ...], Kind] = {
        token.Comment.Preproc: "code",
        token.Comment: "comment",
        token.String.Doc: "comment" if name == "rust" else "string",
        token.String.Interpol: "code",
        token.String.Escape: "literal",
        token.String.Regex: "literal",
        token.String: "string",
        token.Keyword: "keyword",
        token.Operator.Word: "operator",
    }
    lexer = get_lexer_by_name(name)

    @functools.cache
    def kind_of(type_: tuple[str, ...]) -> Kind:
        return next((kind for parent, kind in kinds.items() if type_[: len(parent)] == parent), "code")

    def lex(text: str) -> Iterator[Lexeme]:
        text = without_long_lines(text)
        for start, type_, part in lexer.get_tokens_unprocessed(MISREAD_IN_JSX.sub("+", text) if "sx" in name else text):
            yield Lexeme(start, "quote" if type_ is token.Error and part in "\"'`" else kind_of(type_), part)

    return lex


@dataclass
class Pair:
    """An opener and its closer. Offsets count from the cursor, so a pair that the user opened starts below zero."""

    start: int
    closer: str
    indent: str  # that of the statement which opens it, and so of a line that closes it
    is_quote: bool = False
    end: float = math.inf  # just after the closer, or after the place where the pair was given up
    is_closed: bool = False

    @property
    def closer_start(self) -> int:
        return int(self.end) - len(self.closer)


@dataclass
class Scan:
    """What the lexer makes of a text that is put at the cursor."""

    pairs: list[Pair] = field(default_factory=list)  # in the order of their starts
    strays: list[int] = field(default_factory=list)  # the offsets of closing brackets that close nothing
    lexemes: list[Lexeme] = field(default_factory=list)

    def open_at(self, offset: int) -> list[Pair]:
        return [pair for pair in self.pairs if pair.start < offset < pair.end]

    def closed_in(self, size: int) -> list[Pair]:
        """The pairs from before the cursor that the text's first characters close, the innermost first."""
        return [pair for pair in self.pairs[::-1] if pair.start < 0 and pair.is_closed and 0 < pair.end <= size]

    def pairs_in_text(self, start: int, end: int) -> list[Pair]:
        """The closed brackets and quotes within strings and comments. Auto-pairs close these like any other."""
        own_marks = {
            at + i for p in self.pairs for at in (p.start, p.end - len(p.closer)) for i in range(len(p.closer))
        }
        stack, closed = list[Pair](), []
        for lexeme in self.lexemes:
            for mark in MARK_IN_TEXT.finditer(lexeme.text) if lexeme.kind in ("string", "comment") else ():
                if (offset := lexeme.start + mark.start()) in own_marks or not start <= offset < end:
                    continue
                if any(pair.closer == mark[0] for pair in stack):
                    while (pair := stack.pop()).closer != mark[0]:
                        pass  # in text, a quote may well stand alone
                    closed.append(replace(pair, end=offset + 1, is_closed=True))
                elif mark[0] not in BRACKETS.values():
                    stack.append(Pair(offset, BRACKETS.get(mark[0], mark[0]), ""))
        return closed

    def lexeme_at(self, offset: int) -> Lexeme:
        return next((each for each in self.lexemes[::-1] if each.start <= offset), Lexeme(offset, "code", ""))

    def kind_at(self, offset: int) -> Kind:
        return self.lexeme_at(offset).kind


class LexerState(NamedTuple):
    """The start of a line that lies in no string or comment, so that lexing can resume there."""

    language: str
    above: str
    still_open: tuple[Pair, ...]


class Matcher:
    """Reads lexemes in order, and keeps the stack of the pairs that are open."""

    def __init__(self, text: str, origin: int, state: LexerState) -> None:
        self._text, self._origin, self._language = text, origin, language_with_id(state.language)
        # A pair from before the checkpoint needs only a start of its own that lies before the text.
        older = enumerate(state.still_open, -origin - len(state.still_open))
        self.stack = [replace(pair, start=start, end=math.inf, is_closed=False) for start, pair in older]
        self.scan = Scan(self.stack.copy())
        self._continued = -1, ""  # a line that closes a bracket of an earlier one, and that statement's indent
        self._is_in_unended_string = False

    def read(self, lexeme: Lexeme) -> None:
        start, kind, text = lexeme
        quote = self.stack[-1] if self.stack and self.stack[-1].is_quote else None
        is_text = kind in ("string", "literal") and not self._is_in_unended_string
        if quote and quote.closer not in MULTI_LINE_QUOTES and "\n" in text and not is_text:
            self.stack.pop().end = start + text.index("\n") + 1 - self._origin
            self._is_in_unended_string = False
        elif self._is_in_unended_string:
            kind = "literal"
        elif kind == "string":
            self._read_string(start, text, quote)
        elif kind == "quote" and not quote:
            self._open(start, text, is_quote=True)
            self._is_in_unended_string = True
        elif kind == "comment" and text.startswith("/*"):
            self._open(start, "*/", is_quote=True)
            self._close(start + len(text) - 2, "*/")
        elif kind == "keyword" and self._language.block_keywords and text.strip().isalpha():
            self._read_keyword(start, text.strip())
        elif kind in ("code", "keyword"):
            for mark in BRACKET.finditer(text):
                if mark[0] in BRACKETS:
                    self._open(start + mark.start(), BRACKETS[mark[0]])
                else:
                    self._close(start + mark.start(), mark[0])
        self.scan.lexemes.append(Lexeme(start - self._origin, kind, text))

    def _read_string(self, start: int, text: str, quote: Pair | None) -> None:
        """A lexer may give a string as one lexeme or as several."""
        if quote:
            body = text.removesuffix(quote.closer)
            if body != text and (len(body) - len(body.rstrip("\\"))) % 2 == 0:
                self._close(start + len(body), quote.closer)
        elif opening := OPENING_QUOTE.match(text):
            self._open(start + opening.start(1), opening[1], is_quote=True)
            if (rest := text[opening.end() :].rstrip("#")).endswith(opening[1]):
                self._close(start + opening.end() + len(rest) - len(opening[1]), opening[1])

    def _read_keyword(self, start: int, word: str) -> None:
        closers, leader = self._language.block_keywords, first_word(self._text[self._line_start(start) : start])
        is_branch = word == "then" and leader in ("elif", "elseif")
        # In Ruby, these words open no block after a statement, and "while x do" opens only one.
        is_modifier = (
            self._language.lexer == "ruby" and leader and (word in ("if", "unless", "while") or leader == "while")
        )
        if word in closers.values():
            self._close(start, word)
        elif word in closers and not (is_branch or is_modifier):
            self._open(start, closers[word])

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _open(self, start: int, closer: str, is_quote: bool = False) -> None:
        line_start = self._line_start(start)
        line, indent = self._continued
        if line != line_start:
            indent = leading_space(self._text[line_start : min(start, line_start + MAX_INDENT)])
        self.stack.append(pair := Pair(start - self._origin, closer, indent, is_quote))
        self.scan.pairs.append(pair)

    def _close(self, start: int, closer: str) -> None:
        if self._language.lexer == "bash" and closer == ")" and not (self.stack and self.stack[-1].closer == ")"):
            return  # it ends a pattern of a case statement
        if all(pair.closer != closer for pair in self.stack):
            self.scan.strays += [start - self._origin] * (not closer.isalpha())
            return
        while (pair := self.stack.pop()).closer != closer:
            pair.end = start + 1 - self._origin
        pair.end, pair.is_closed = start + len(closer) - self._origin, True
        if pair.start + self._origin < (line_start := self._line_start(start)):
            self._continued = line_start, pair.indent


class Scanner:
    """Scans any text as if it stood at one cursor. Only the lines since the last checkpoint are lexed each time."""

    _recent: ClassVar[deque[LexerState]] = deque(maxlen=RECENT_STATES)

    def __init__(self, language: str, above: str, line_start: str, below: str) -> None:
        """`above` ends with a line break, and `below` starts with one."""
        # A lexer recognises some comments and strings only when it can see their ends.
        self._lex, self._lookahead = lexer_for(language), f"{below}\n*/\n"
        above = above[lexing_start(above) :]
        known = (each for each in self._recent if each.language == language and above.startswith(each.above))
        self._state = max(known, key=lambda each: len(each.above), default=LexerState(language, "", ()))
        self._advance(above, line_start)
        self._lead = above[len(self._state.above) :] + line_start

    def scan(self, text: str) -> Scan:
        """Nothing after the text is matched, but for the end of a string or comment that starts in it."""
        source = self._lead + text
        matcher = Matcher(source, len(self._lead), self._state)
        for lexeme in self._lex(source + self._lookahead):
            if lexeme.start >= len(source):
                break
            matcher.read(lexeme)
        return matcher.scan

    def _advance(self, above: str, line_start: str) -> None:
        start = self._state
        text = above[len(start.above) :]
        matcher, last = Matcher(text, len(text), start), None
        for lexeme in self._lex(text + line_start + self._lookahead):
            if lexeme.start >= len(text):
                break
            matcher.read(lexeme)
            is_plain_break = lexeme.kind == "code" and "\n" in lexeme.text and lexeme.text.isspace()
            if is_plain_break and not any(pair.is_quote for pair in matcher.stack):
                last = min(len(text), lexeme.start + lexeme.text.rindex("\n") + 1), tuple(matcher.stack)
        if last:
            self._state = LexerState(start.language, start.above + text[: last[0]], last[1])
            self._recent.append(self._state)


class Unmatched(NamedTuple):
    closers: list[int]  # the offsets of the brackets that close nothing
    openers: list[int]  # the offsets of those that stay open


def scan_alone(text: str) -> Scan:
    """Scans a scrap of code in any language."""
    matcher = Matcher(text, 0, LexerState("", "", ()))
    for lexeme in simple_lexer(text):
        # With no language, a lone apostrophe is more often a lifetime or prose than the start of a string.
        matcher.read(lexeme._replace(kind="code") if lexeme.text == "'" else lexeme)
    return matcher.scan


def unmatched_brackets(text: str) -> Unmatched:
    scan = scan_alone(text)
    return Unmatched(scan.strays, [pair.start for pair in scan.pairs if not (pair.is_closed or pair.is_quote)])


def lexing_start(above: str) -> int:
    """The last of the outermost definitions that start well above the cursor."""
    if len(above) <= SHORT_FILE:
        return 0
    definitions = [*DEFINITION.finditer(above, 0, len(above) - MIN_LEAD)]
    return min(definitions[::-1], key=lambda each: len(each[1])).start(1) if definitions else 0
