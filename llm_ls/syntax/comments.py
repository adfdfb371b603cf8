"""Writes comments, and tells whether a place is in one. It uses only a lexer, so a keystroke may ask."""

import re

from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.pairs import Scanner, lexer_for

MAX_LINE, MAX_LEXED_BELOW = 1000, 3000


def is_in_comment(language_id: str, before: str, after: str) -> bool:
    """Whether a letter that is typed between these two texts would be part of a comment."""
    language = language_with_id(language_id)
    line = before.rpartition("\n")[2]
    above = before.removesuffix(line) if len(line) <= MAX_LINE else ""
    line = line[-MAX_LINE:]
    if language.lexer:
        rest, _, below = after[:MAX_LEXED_BELOW].partition("\n")
        scan = Scanner(language_id, above, line, f"\n{below}").scan(f"x{rest}")
        # Some lexers take the quote of an unfinished string for code, and the slashes of a URL in it for a comment.
        on_line = (each for each in scan.lexemes if -len(line) <= each.start < 0)
        is_in_string = any(each.kind in ("code", "quote") and each.text in ("'", '"') for each in on_line)
        return scan.kind_at(0) == "comment" and not is_in_string
    if language.block_comment:
        opener, closer = language.block_comment
        # An opener that touches a word is more often part of a path or a pattern.
        openers = [match.end() for match in re.finditer(rf"(?<![\w\"'*/.]){re.escape(opener)}", before)]
        if openers and closer not in before[openers[-1] :]:
            return True
    return bool(language.comment) and has_line_comment(line, language_id)


def as_comment(language_id: str, line: str) -> str:
    """One line of text as a comment. It is empty if we know of no comments in the language."""
    language = language_with_id(language_id)
    if language.comment:
        return f"{language.comment} {line}"
    if not language.block_comment:
        return ""
    opener, closer = language.block_comment
    for mark in (opener, closer):  # the text's own would end the comment early, or nest
        line = line.replace(mark, f"{mark[0]} {mark[1:]}")
    return f"{opener} {line} {closer}"


def has_line_comment(line: str, language_id: str) -> bool:
    """For a language with no lexer. The mark counts at the line's start, or after a space outside any string."""
    mark = language_with_id(language_id).comment.replace(";;", ";")  # the second is only a custom
    if line.lstrip().startswith(mark):
        return True
    for start, kind, _ in lexer_for(language_id)(line):
        if kind == "quote":
            return False
        if kind == "code" and line.startswith(mark, start) and line[start - 1].isspace():
            return True
    return False
