"""A cell of a Jupyter notebook, seen among the others."""

import copy
from collections.abc import Iterable

from llm_ls.assist.document import Document, Point
from llm_ls.core.languages import is_prose, language_with_id

MAX_CELL_CHARACTERS = 20_000


def among_cells(cell: Document, cursor: Point) -> tuple[Document, Point]:
    """One document of them all, and the cursor in it. Any other document is returned as it is."""
    if cell not in cell.cells:
        return cell, cursor
    index = cell.cells.index(cell)
    above = "".join(f"{text}\n\n" for text in texts(cell.cells[:index], cell.language))
    below = "".join(f"\n\n{text}" for text in texts(cell.cells[index + 1 :], cell.language))
    whole = copy.copy(cell)
    whole.replace_all(above + cell.text() + below)
    return whole, Point(cursor.line + above.count("\n"), cursor.column)


def texts(cells: Iterable[Document], language: str) -> Iterable[str]:
    for cell in cells:
        if text := cell.after(Point(0, 0), MAX_CELL_CHARACTERS).strip("\n"):
            comment = language_with_id(language).comment if is_prose(cell.language) else ""
            yield "\n".join(f"{comment} {line}".rstrip() for line in text.split("\n")) if comment else text
