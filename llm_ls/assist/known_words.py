"""Where the model is unsure how a name goes on, the file often knows: it sees further than the model's window."""

import re
from collections import Counter

from llm_ls.assist.document import Document, Point

REACH = 40_000  # characters each way


def known_ending(document: Document, cursor: Point, line_start: str) -> str:
    """The ending that the word begun mostly has: after the same word as here, or else anywhere."""
    if not (match := re.search(r"(?<!\w)(?:\w+\W{1,4})?([^\W\d]\w*)$", line_start[-120:])):
        return ""
    before = document.before(cursor, REACH)
    text = f"{before[: -len(match[1])]}\n{document.after(cursor, REACH)}"
    for start in (match[0], match[1]):
        # With the look-behind after the literal, the search is a fast one.
        if endings := Counter(re.findall(rf"{re.escape(start)}(?<!\w.{{{len(start)}}})(\w*)", text)):
            ((ending, count),) = endings.most_common(1)
            return str(ending) if 2 * count > endings.total() else ""
    return ""
