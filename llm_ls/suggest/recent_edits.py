"""Tells the model what the user has just changed in this file, as a diff in comments.

The next edit usually echoes the last one, and deleted text says much about what replaces it. The diff goes right after
the anchor, so it costs a new place only its own tokens, and it stays the same while the user types there.
"""

from llm_ls.core.text import leading_space
from llm_ls.credentials.masks import mask_between
from llm_ls.project.document import BOM, Document, Point, with_lf
from llm_ls.project.history import EditHistory
from llm_ls.syntax.comments import as_comment

MAX_LINES, MAX_LINE_LENGTH = 2, 120
# The model sees so many lines above the cursor anyway.
IN_SIGHT = 8
# So many characters of each line, and of the text above it, are searched for credentials.
SCANNED = 1000


def describe_recent_edits(history: EditHistory, document: Document, cursor: Point) -> str:
    """The last edit elsewhere, and the lines that the edit at the cursor replaces. Each follows a line break."""
    edits = [edit for edit in history.edits if edit.document is document]
    current = edits.pop() if edits and edits[-1].line <= cursor.line <= edits[-1].end - bool(edits[-1].new) else None
    line, diff = current.line if current else cursor.line, list[tuple[str, list[str]]]()
    for last in edits[-1:]:
        start, old, new = last.change
        if (
            not last.is_bulk
            and "".join(old).split() != "".join(new).split()
            and (old or not 0 <= line - start <= IN_SIGHT)
        ):
            diff += [("-", first_lines(document, start, old)), ("+", first_lines(document, start, new))]
    if current and current.has_deleted and not current.is_bulk:
        diff.append(("-", first_lines(document, current.line, current.old)))
    indent = leading_space("".join(document.lines(max(0, line - 1), line)).rstrip())
    texts = (f"{sign} {text[:MAX_LINE_LENGTH]}" for sign, lines in diff for text in lines)
    comments = (as_comment(document.language, text) for text in texts)
    return "".join(f"\n{indent}{comment}" for comment in comments if comment)


def has_typed_here(history: EditHistory, document: Document, cursor: Point) -> bool:
    """Whether the user's last edit has added text before the cursor on its line, and has not only deleted some."""
    edit = history.edits[-1] if history.edits else None
    if not (edit and edit.document is document and edit.line <= cursor.line < edit.end):
        return False
    line_start = edit.new[cursor.line - edit.line][: cursor.column]
    return not any(old.startswith(line_start) for old in edit.old)


def first_lines(document: Document, line: int, lines: list[str]) -> list[str]:
    """The first of these lines that have text, with credentials masked as they would be at that line of the file."""
    texts = [with_lf(each[:SCANNED]).removeprefix(BOM).rstrip() for each in lines]
    shown = [*filter(None, texts)][:MAX_LINES]
    if not shown:
        return []
    above = document.before(Point(min(line, document.line_count - 1), 0), SCANNED)
    return [each.strip() for each in mask_between(above, "\n".join(shown)).split("\n")]
