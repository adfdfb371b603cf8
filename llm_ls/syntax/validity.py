"""Whether a whole text parses."""

import pkgutil
import warnings

from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_with_id

# A strict parser holds up every other thread while it runs.
MAX_STRICTLY_PARSED = 300_000  # characters


def has_errors(text: str, language_id: str) -> bool | None:
    """None if that cannot be told: the language has no parser, or the text is huge. Call it in a thread."""
    strict_parser = language_with_id(language_id).strict_parser
    if not strict_parser or len(text) > MAX_STRICTLY_PARSED:
        tree = Code(text, language_id).tree
        return tree.parsed.root_node.has_error if tree and tree.span.end == len(text) else None
    with warnings.catch_warnings(action="ignore"):  # a warning would quote the user's text in the log
        try:
            pkgutil.resolve_name(strict_parser)(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return True
    return False
