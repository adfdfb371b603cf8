"""What the rules need to know of code's structure: arguments, calls, blocks, and what is a string or a comment."""

import functools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from llm_ls.assist.pairs import lexer_for, lexing_start
from llm_ls.core.languages import language_with_id
from llm_ls.core.text import indent_of

# These use atomic groups, since a possessive quantifier on a group is wrong in Python before 3.11.5.
# An escaped quote starts no string, or a line of them would be searched to its end from each one.
STRING = r"""(?:(?<!\\)"(?>(?:\\.|[^"\\\n])*)"|(?<![\w&<\\])'(?>(?:\\.|[^'\\\n])*)'|`[^`]{0,400}`)"""
MAX_DEPTH = 4
BRACKETED = GENERIC = "(?!)"
for _ in range(MAX_DEPTH):
    GENERIC = rf"(?<=[\w:])<(?>(?:[-=]>|[\w\s,.:&'*?|+\[\]]|\([^()]*\)|{GENERIC})*)>"
    BRACKETED = rf"[(\[{{](?>(?:{STRING}|[^()\[\]{{}}]|{BRACKETED})*)[)\]}}]"
# A comma in a list of types, or among a closure's parameters, does not end an argument.
ARGUMENT = rf"(?![\s,])(?>(?:move )?\|[^|]*\||)(?>{STRING}|{GENERIC}|\blambda\b[^:]*|[^()\[\]{{}},]|{BRACKETED})+?"
ARGUMENTS = rf"(?!\s)(?>{STRING}|[^()\[\]{{}}]|{BRACKETED})+?"
OPERAND = rf"(?:\w?{STRING}|(?<![\w.])\w+\b(?:\.\w+\b)*(?!\())"
NEXT_ARGUMENT = re.compile(rf"\s*({ARGUMENT})\s*(?:,|(?=\)))")
BRACKET_OR_STRING = re.compile(rf"{STRING}|([()\[\]{{}}])")
DEFINES = re.compile(r"\b(?:def|fn|func|function|fun|sub|class|struct|enum|trait|type|interface)\s+(?:\([^()]*\)\s*)?$")
# An arrow function has the name that it is assigned to.
CALLED = re.compile(r"\b[^\W\d]\w*(?=(?P<assigned> *= *(?:async *)?)?!?(?:(?:::)?<[^()]*>|(?P<types>\[[^()]*\]))?$)")
ANONYMOUS = re.compile(r"\b(?:func|function)\*? *$")
STATEMENT = re.compile(r"\s*(?:if|for|while|switch|match|catch|else|return|case|new|await|throw|yield|go|defer)\b")
# Two dots are a range or a spread.
AFTER_OWNER = re.compile(r"(?:(?<!\.)\.|::|->)$")
TYPE_COMES_FIRST = ("c", "cpp", "cuda", "cuda-cpp", "java", "csharp", "cs", "dart")
MAX_CALL, MAX_LEXED = 2000, 20_000  # characters
# A longer line is data or generated code, and is offered no edit.
MAX_LINE_LENGTH = 1000
MAX_OPENERS = 16

Region = Literal["code", "string", "comment"]


class Call(NamedTuple):
    """A call, or the head of a function's definition. Positions are offsets in the text."""

    name: str  # empty for an anonymous function
    start: int
    arguments: list[tuple[int, int]]
    inside: tuple[int, int]  # all that is between the parentheses
    is_definition: bool


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    return end if (end := text.find("\n", offset)) >= 0 else len(text)


def start_above(text: str, offset: int, reach: int) -> int:
    """The start of the line that lies `reach` characters before an offset, or a place in it if it is very long."""
    place = max(0, offset - reach)
    return max(line_start(text, place), place - MAX_LINE_LENGTH)


def offset_of_line(text: str, line: int) -> int:
    *above, _ = text.split("\n", line)
    return sum(map(len, above)) + len(above) if len(above) == line else len(text)


def line_at(text: str, offset: int) -> str:
    return text[line_start(text, offset) : line_end(text, offset)]


def head_of(text: str, offset: int) -> str:
    """The line up to an offset, or its last 200 characters."""
    return text[max(line_start(text, offset), offset - 200) : offset]


def role_at(text: str, offset: int) -> Literal["member", "definition", "plain"]:
    """What the text before a name makes of it."""
    head = head_of(text, offset)
    return "member" if AFTER_OWNER.search(head) else "definition" if DEFINES.search(head) else "plain"


@functools.cache
def strings_and_comments(language: str) -> re.Pattern[str]:
    mark = language_with_id(language).comment
    comment = r"//.*|/\*[\s\S]*?(?:\*/|\Z)" if mark == "//" else rf"(?<!\S){re.escape(mark)}.*" if mark else "(?!)"
    return re.compile(rf"""(?P<string>"{{3}}[\s\S]*?"{{3}}|'{{3}}[\s\S]*?'{{3}}|{STRING})|{comment}""")


def blanked(text: str, language: str) -> str:
    """The text with its comments and the insides of its strings turned into spaces, so that offsets still hold."""
    return strings_and_comments(language).sub(
        lambda found: f'"{" " * (len(found[0]) - 2)}"' if found["string"] else " " * len(found[0]), text
    )


def without_brackets(code: str) -> str:
    """An expression's outermost level: its strings and all that is in brackets are left out."""
    return re.sub(f"{STRING}|{BRACKETED}", "", code)


def unmatched_brackets(text: str) -> tuple[list[int], list[int]]:
    """The offsets of the closers that close nothing, and of the openers that stay open."""
    closers, openers = list[int](), list[int]()
    for mark in BRACKET_OR_STRING.finditer(text):
        if mark[1] and mark[1] in "([{":
            openers.append(mark.start())
        elif mark[1]:
            openers.pop() if openers else closers.append(mark.start())
    return closers, openers


def call_at(text: str, opener: int, language: str) -> Call | None:
    """The call whose opening parenthesis is at this offset."""
    if text[opener : opener + 1] != "(":
        return None
    code, arguments, at = blanked(text[opener : opener + MAX_CALL], language), [], 1
    while argument := NEXT_ARGUMENT.match(code, at):
        arguments.append((opener + argument.start(1), opener + argument.end(1)))
        at = argument.end()
    if not (closer := re.compile(r"\s*\)").match(code, at)):
        return None
    head, after = head_of(text, opener), code[closer.end() : line_end(code, closer.end())]
    name, inside = CALLED.search(head), (opener + 1, opener + closer.end() - 1)
    is_arrow = bool(re.match(r"(?::[^=]+)?\s*=>", after))
    if ANONYMOUS.search(head) or (is_arrow and not name):
        return Call("", opener, arguments, inside, True)
    if not name or (name["assigned"] and not is_arrow):
        return None
    before = head[: name.start()]
    is_method = not STATEMENT.match(head) and is_signature(before, code[1 : closer.end() - 1], after, language)
    is_definition = bool(DEFINES.search(before) or name["assigned"] or is_method)
    if name["types"] and not is_definition:  # it calls an item of a list
        return None
    return Call(name[0], opener - len(head) + name.start(), arguments, inside, is_definition)


def is_signature(before: str, inside: str, after: str, language: str) -> bool:
    """Whether a name and parentheses with this text on either side are a method, which has no keyword before it."""
    if not re.fullmatch(r"[\w\s<>\[\],*&:]*", before):
        return False
    if re.match(r"(?::[^=;]+|[\w\s,]*)\s*\{", after):
        return True
    # In an interface, it has a type and no body.
    if language in TYPE_COMES_FIRST:
        # `Lock lock(mutex);` makes an object.
        has_types = re.search(r"\bvoid\b", before) or re.match(r"\s*(?:$|[\w:]+(?:<.*>|\[\])?[*&]* +[*&]*\w)", inside)
        return bool(has_types and re.search(r"[\w>\]][*&]* +[*&]*$", before) and after.strip() == ";")
    if language == "go":
        return bool(not before.strip() and re.match(r" +(?:[\w(\[]|\*\w)", after))
    return is_javascript(language) and bool(re.fullmatch(r"[\w\s]*", before) and re.match(r": *\S", after))


def is_javascript(language: str) -> bool:
    return language_with_id(language).lexer in ("jsx", "typescript", "tsx")


def openers_around(text: str, offset: int, language: str) -> list[int]:
    """The offsets of the brackets that are open at an offset, the innermost first."""
    start = start_above(text, offset, MAX_CALL)
    _, openers = unmatched_brackets(blanked(text[start:offset], language))
    return [start + at for at in reversed(openers[-MAX_OPENERS:])]


def enclosing_calls(text: str, offset: int, language: str) -> Iterator[Call]:
    """The calls around an offset, the innermost first."""
    return filter(None, (call_at(text, opener, language) for opener in openers_around(text, offset, language)))


def block_heads(text: str, offset: int, language: str) -> Iterator[int]:
    """The starts of the lines that open the blocks around an offset, the innermost first. Indents tell."""
    first = start_above(text, offset, MAX_LEXED)
    indent = indent_of(line_at(text, offset))
    # A long signature ends with a line that starts with a bracket.
    lines = re.finditer(r"(?m)^[ \t]*(?!where\b)[^\s{)\]]", blanked(text[first : line_start(text, offset)], language))
    for line in [*lines][::-1]:
        if indent_of(line[0]) < indent:
            indent = indent_of(line[0])
            yield first + line.start()


def enclosing_head(text: str, offset: int, language: str) -> str:
    """The line that opens the innermost block around an offset. It is empty at the top level."""
    return next((line_at(text, start) for start in block_heads(text, offset, language)), "")


def block_end(text: str, start: int, body: int, language: str) -> int:
    """Where the block ends whose first line holds `start`, and whose head goes on until `body`."""
    indent, end = indent_of(line_at(text, start)), line_end(text, body)
    for line in re.finditer(r"\n([ \t]*)(?!where\b)[^\s{]", blanked(text[end : end + MAX_LEXED], language)):
        if indent_of(line[1] + "x") <= indent:
            return end + line.start()
    return min(len(text), end + MAX_LEXED)


class Regions:
    """Tells code from strings and comments, with the language's lexer. It lexes only near the offsets asked for."""

    def __init__(self, text: str, language: str) -> None:
        self._text, self._lex, self._comment = text, lexer_for(language), language_with_id(language).comment
        self._spans: list[tuple[int, int, Region]] = []
        self._is_rust = language == "rust"

    def at(self, offset: int) -> Region:
        if self._is_rust and re.match(r"\{\w+[:}]", self._text[max(0, offset - 1) : offset + 80]):
            return "code"  # a name in a format string
        if not (self._spans and self._spans[0][0] <= offset < self._spans[-1][1]):
            first = start_above(self._text, offset, MAX_LEXED)
            first += lexing_start(self._text[first:offset])
            self._spans = []
            last = line_end(self._text, offset)
            for start, kind, text in self._lex(self._text[first : offset + MAX_LEXED]):
                if first + start > last:
                    break
                region: Region = "string" if kind in ("string", "literal", "quote") else "code"
                self._spans.append(
                    (first + start, first + start + len(text), "comment" if kind == "comment" else region)
                )
        # The simple lexer, for languages that have no other, knows no comments.
        if self._comment and line_at(self._text, offset).lstrip().startswith(f"{self._comment} "):
            return "comment"
        return next((region for start, _, region in self._spans[::-1] if start <= offset), "code")
