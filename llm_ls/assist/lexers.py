"""Cuts source into tokens: with Pygments where its lexer is known to serve, and otherwise by a simple rule."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from llm_ls.core.languages import language_with_id

# A "literal" is a part of a string that never begins or ends it. A "quote" begins a string that does not end.
Kind = Literal["code", "keyword", "operator", "string", "literal", "quote", "comment"]


class Lexeme(NamedTuple):
    start: int
    kind: Kind
    text: str


Lexer = Callable[[str], Iterator[Lexeme]]

# An apostrophe in the text of a JSX element would start a string, and the "<" of a list of types would start a tag.
MISREAD_IN_JSX = re.compile(r"(?<=[A-Za-z])'(?=[a-z])|(?<=\w)<(?!/)")
SIMPLE = re.compile(
    r"""
    (?P<string> "{3}.*?"{3} | "(?!"{2})(?:\\.|[^"\\\n])*" | `[^`\n]*` | (?<![\w&<])'(?:\\.|[^'\\\n])*'(?!\w) )
    | (?P<quote> "{3} | " | (?<![\w&<])'(?=\w) ) | \w+ | [^\S\n]+ | .
    """,
    re.VERBOSE | re.DOTALL,
)


def simple_lexer(text: str) -> Iterator[Lexeme]:
    for match in SIMPLE.finditer(text):
        yield Lexeme(match.start(), "string" if match["string"] else "quote" if match["quote"] else "code", match[0])


@functools.cache
def lexer_for(language: str) -> Lexer:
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
        for start, type_, part in lexer.get_tokens_unprocessed(MISREAD_IN_JSX.sub("+", text) if "sx" in name else text):
            yield Lexeme(start, "quote" if type_ is token.Error and part in "\"'`" else kind_of(type_), part)

    return lex
