"""Checks that code which was sound before a rewrite is still sound after it."""

import math

from llm_ls.notebook.rewrite.selection import Selection, TurnedDownError
from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.pairs import Scan
from llm_ls.syntax.validity import has_errors

UNBALANCED = "it leaves a bracket or a string open, or closes one too many"
DOES_NOT_PARSE = "the file would no longer parse"
MAX_LEXED_CHARACTERS = 300_000


def check_soundness(new: str, selection: Selection) -> None:
    """`selection` holds the whole file. This may take a moment, so call it in a thread."""
    if selection.is_prose:
        return
    before, old, after, language = selection
    if has_errors(before + old + after, language) is False:
        if has_errors(before + new + after, language):
            raise TurnedDownError(DOES_NOT_PARSE)
    elif loose_ends(selection.scan(new), language) != loose_ends(selection.scan(old), language):
        # The rewrite may have mended the file, which only the text after it can show.
        old_count, new_count = (
            len(loose_ends(selection.scan(text + after[:MAX_LEXED_CHARACTERS]), language)) for text in (old, new)
        )
        if new_count >= old_count:
            raise TurnedDownError(UNBALANCED)


def loose_ends(scan: Scan, language: str) -> list[str]:
    """The closers that are still owed, and a mark for each that closes nothing."""
    owed = [pair for pair in scan.pairs if not pair.is_closed and pair.end > 0]
    if language_with_id(language).lexer:
        return [pair.closer for pair in owed] + ["stray" for _ in scan.strays]
    # Without a lexer, the apostrophes and the "1)" of a comment would count.
    return [pair.closer for pair in owed if not pair.is_quote and pair.end == math.inf]
