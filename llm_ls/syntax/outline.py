"""What a file defines, and which of its text only explains that."""

import re
from typing import NamedTuple

from llm_ls.core.text import Span, line_start
from llm_ls.syntax.code import Code
from llm_ls.syntax.trees import Capture

# For a language with no grammar.
DEFINITION = re.compile(
    r"""
    [ \t]{0,4}(?:(?:export|default|pub|pub\(\w+\)|async|local|static|abstract|public|typedef)\ )*
        (?:def|class|function|type|interface|enum|struct|trait|fn|func|\#define)\ +(?:\([^()]*\)\ )?(?:\w+[.:])*(\w+)
    | (?:(?:export|const|let|var|local)\ )*(?:\w+\.)*(\w+)\ *[:=]
    | \w[\w *]*?[ *](\w+)\(
    """,
    re.VERBOSE,
)
COMMENT = re.compile(r"\s*(?:# |//|/\*|\* |\*/|--)")
CAPTURES = {"comment", "docstring", "scope.function", "function", "scope.name", "define", "assign"}
MAX_LINE_LENGTH = 200
WORD = re.compile(r"\w+")


class Outline(NamedTuple):
    """Lines count from zero."""

    definitions: dict[int, str]  # the functions, types and top-level variables, by the line of the name
    documentation: set[int]  # the lines that hold only a comment or a docstring


def outline_of(code: Code) -> Outline:
    if not code.tree:
        return outline_by_pattern(code.text)
    text = code.text
    outline = Outline({}, set())
    body_end = 0  # of the outermost function so far
    for capture in code.tree.captures(code.tree.span, CAPTURES):
        first = code.line_of(capture.span.start)
        if capture.name in ("comment", "docstring"):
            last = code.line_of(capture.span.end - 1)
            if is_alone(text, capture.span, code.start_of_line(first), code.start_of_line(last + 1)):
                outline.documentation.update(range(first, last + 1))
        elif capture.name == "scope.function":
            body_end = max(body_end, capture.span.end)
        elif first not in outline.definitions and is_outlined(code, capture, capture.span.start < body_end):
            outline.definitions[first] = capture.span.of(text)
    return outline_by_pattern(text) if code.tree.has_given_up else outline


def is_alone(text: str, span: Span, first: int, last: int) -> bool:
    is_short = span.start - first < MAX_LINE_LENGTH and last - span.end < MAX_LINE_LENGTH
    return is_short and not (text[first : span.start] + text[span.end : last]).strip()


def is_outlined(code: Code, capture: Capture, is_in_function: bool) -> bool:
    start = capture.span.start
    if not WORD.fullmatch(code.text, *capture.span) or start - line_start(code.text, start) > MAX_LINE_LENGTH:
        return False
    if capture.name in ("function", "scope.name"):
        return not code.text.startswith("::", capture.span.end)  # in `A::f`, only the method is defined
    is_indented = code.text[line_start(code.text, start)].isspace()
    name = None if is_in_function or is_indented else code.name_at(start)
    return bool(name and name.effect in ("define", "assign") and name.home.kind == "file")


def outline_by_pattern(text: str) -> Outline:
    outline = Outline({}, set())
    for number, line in enumerate(text.split("\n")):
        if COMMENT.match(line):
            outline.documentation.add(number)
        elif match := DEFINITION.match(line[:MAX_LINE_LENGTH]):
            outline.definitions[number] = next(filter(None, match.groups()))
    return outline
