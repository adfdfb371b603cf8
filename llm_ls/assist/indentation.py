"""A file's way of indenting, and suggestions made to follow it."""

import itertools
import re
from collections import Counter
from collections.abc import Callable

from llm_ls.core.languages import language_with_id
from llm_ls.core.text import first_word, indent_of, leading_space

INDENT = re.compile(r"^(?:\t+| +)(?=[^\s*])", re.MULTILINE)  # not the star of a block comment
# Only these are changed: a mix of tabs and spaces is alignment.
PURE_INDENT = re.compile(r"^(?:\t+|(?:  )+)(?=\S)", re.MULTILINE)
HEREDOC, HEREDOC_REACH = re.compile(r"""<<[-~<]? ?['"\\]?[A-Za-z_]+['"]?(?:$| *[>|])""", re.MULTILINE), 4000
BRANCH_OF = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}


def indent_unit(text: str) -> str | None:
    """A tab, or so many spaces. None if the text does not show."""
    indents = INDENT.findall(text)
    if 2 * sum(indent[0] == "\t" for indent in indents) > len(indents):
        return "\t"
    widths = [0, *(len(indent) for indent in indents if indent[0] == " ")]
    steps = Counter(new - old for old, new in itertools.pairwise(widths) if 1 < new - old <= 8)
    return " " * steps.most_common(1)[0][0] if steps else None


def has_meaningful_tabs(language: str, text: str) -> bool:
    """Whether the text may end in a recipe or a here-document. A lexer sees the latter only once it is finished."""
    return language_with_id(language).needs_tabs or bool(HEREDOC.search(text[-HEREDOC_REACH:]))


def reindent(text: str, line_start: str, unit: str, is_in_string: Callable[[int], bool]) -> str:
    """Turns tabs to spaces or spaces to tabs. What is typed stays, and so do the lines of a string."""
    kept = len(text.partition("\n")[0]) if line_start else 0
    found = [each for each in PURE_INDENT.finditer(text) if each.start() >= kept and not is_in_string(each.start())]
    width = 4 if all(len(match[0]) % 4 == 0 for match in found if match[0][0] == " ") else 2
    for match in found[::-1]:
        if match[0][0] != unit[0]:
            levels = len(match[0]) // width if unit == "\t" else len(match[0])
            text = text[: match.start()] + unit * levels + text[match.end() :]
    return text


def branch_indent(line: str, above: str) -> str | None:
    """The indent of the statement that a Python branch belongs to, if that is further left than the line stands."""
    if not (headers := BRANCH_OF.get(first_word(line))) or not re.match(r"\s*(?:else:|elif|except|finally:)", line):
        return None
    reach = indent_of(line) + 1
    for other in above.split("\n")[::-1]:
        if other.strip() and indent_of(other) < reach and first_word(other) not in ("#", ")"):
            if first_word(other) in headers:
                return leading_space(other) if indent_of(other) < indent_of(line) else None
            reach = indent_of(other)
    return None
