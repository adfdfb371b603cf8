"""What the rules need to know of code's structure: arguments, calls, blocks, and what is a string or a comment."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from llm_ls.assist.pairs import lexer_for, lexing_start
from llm_ls.core.languages import language_with_id
from llm_ls.core.text import indent_of

# These use atomic groups, since a possessive quantifier on a group is wrong in Python before 3.11.5.
STRING = r"""(?:"(?>(?:\\.|[^"\\\n])*)"|(?<![\w&<])'(?>(?:\\.|[^'\\\n])*)'|`[^`]{0,400}`)"""
MAX_DEPTH = 4
BRACKETED = "(?!)"
for _ in range(MAX_DEPTH):
    BRACKETED = rf"[(\[{{](?>(?:{STRING}|[^()\[\]{{}}]|{BRACKETED})*)[)\]}}]"
ARGUMENT = rf"(?![\s,])(?>{STRING}|[^()\[\]{{}},]|{BRACKETED})+?"
ARGUMENTS = rf"(?!\s)(?>{STRING}|[^()\[\]{{}}]|{BRACKETED})+?"
OPERAND = rf"(?:\w?{STRING}|(?<![\w.])\w+\b(?:\.\w+\b)*(?!\())"
NEXT_ARGUMENT = re.compile(rf"\s*({ARGUMENT})\s*(?:,|(?=\)))")
BRACKET_OR_STRING = re.compile(rf"{STRING}|([()\[\]{{}}])")
DEFINES = re.compile(r"\b(?:def|fn|func|function|fun|sub|class|struct|enum|trait|type|interface)\s+(?:\([^()]*\)\s*)?$")
# An arrow function has the name that it is assigned to.
CALLED = re.compile(r"\b[^\W\d]\w*(?=(?P<assigned> *= *(?:async *)?)?!?(?:<[^()]*>)?$)")
MAX_CALL, MAX_LEXED = 2000, 20_000  # characters

Region = Literal["code", "string", "comment"]


class Call(NamedTuple):
    """A call, or the head of a function's definition. Positions are offsets in the text."""

    name: str
    start: int
    arguments: list[tuple[int, int]]
    inside: tuple[int, int]  # all that is between the parentheses
    is_definition: bool


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    return end if (end := text.find("\n", offset)) >= 0 else len(text)


def offset_of_line(text: str, line: int) -> int:
    *above, _ = text.split("\n", line)
    return sum(map(len, above)) + len(above) if len(above) == line else len(text)


def line_at(text: str, offset: int) -> str:
    return text[line_start(text, offset) : line_end(text, offset)]


def unmatched_brackets(text: str) -> tuple[list[int], list[int]]:
    """The offsets of the closers that close nothing, and of the openers that stay open."""
    closers, openers = list[int](), list[int]()
    for mark in BRACKET_OR_STRING.finditer(text):
        if mark[1] and mark[1] in "([{":
            openers.append(mark.start())
        elif mark[1]:
            openers.pop() if openers else closers.append(mark.start())
    return closers, openers


def call_at(text: str, opener: int) -> Call | None:
    """The call whose opening parenthesis is at this offset."""
    head = text[max(line_start(text, opener), opener - 200) : opener]
    if text[opener] != "(" or not (name := CALLED.search(head)):
        return None
    arguments, at = [], opener + 1
    while argument := NEXT_ARGUMENT.match(text, at, opener + MAX_CALL):
        arguments.append(argument.span(1))
        at = argument.end()
    if not (closer := re.compile(r"\s*\)").match(text, at)):
        return None
    before, after = head[: name.start()], text[closer.end() : line_end(text, closer.end())]
    # A method in Java or TypeScript has no keyword, but a body follows it.
    is_method = re.fullmatch(r"[\w\s<>\[\],*&:]*", before) and re.fullmatch(r"(?::[^=;]+|[\w\s,]*)\s*\{\s*", after)
    is_statement = re.match(r"\s*(?:if|for|while|switch|match|catch|else|return)\b", head)
    is_definition = bool(DEFINES.search(before) or name["assigned"] or (is_method and not is_statement))
    if name["assigned"] and not re.match(r"(?::[^=]+)?\s*=>", after):
        return None
    return Call(name[0], opener - len(head) + name.start(), arguments, (opener + 1, closer.end() - 1), is_definition)


def enclosing_calls(text: str, offset: int) -> Iterator[Call]:
    """The calls around an offset, the innermost first."""
    start = line_start(text, max(0, offset - MAX_CALL))
    return filter(None, (call_at(text, start + at) for at in unmatched_brackets(text[start:offset])[1][::-1]))


def block_end(text: str, start: int, body: int) -> int:
    """Where the block ends whose first line holds `start`, and whose head goes on until `body`."""
    indent, end = indent_of(line_at(text, start)), line_end(text, body)
    for line in re.compile(r"\n([ \t]*)[^\s{]").finditer(text, end):
        if indent_of(line[1] + "x") <= indent:
            return line.start()
    return len(text)


class Regions:
    """Tells code from strings and comments, with the language's lexer. It lexes only near the offsets asked for."""

    def __init__(self, text: str, language: str) -> None:
        self._text, self._lex, self._comment = text, lexer_for(language), language_with_id(language).comment
        self._spans: list[tuple[int, int, Region]] = []

    def at(self, offset: int) -> Region:
        if not (self._spans and self._spans[0][0] <= offset < self._spans[-1][1]):
            first = line_start(self._text, max(0, offset - MAX_LEXED))
            first += lexing_start(self._text[first:offset])
            self._spans = []
            for start, kind, text in self._lex(self._text[first : offset + MAX_LEXED]):
                if first + start > line_end(self._text, offset):
                    break
                region: Region = "string" if kind in ("string", "literal", "quote") else "code"
                self._spans.append(
                    (first + start, first + start + len(text), "comment" if kind == "comment" else region)
                )
        # The simple lexer, for languages that have no other, knows no comments.
        if self._comment and line_at(self._text, offset).lstrip().startswith(f"{self._comment} "):
            return "comment"
        return next((region for start, _, region in self._spans[::-1] if start <= offset), "code")
