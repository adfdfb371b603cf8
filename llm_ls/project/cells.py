"""Jupyter cells. The model sees a notebook as one document."""

import copy
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from llm_ls.credentials.masks import mask_credentials
from llm_ls.project.document import START, Document, Point
from llm_ls.syntax.languages import is_prose, language_with_id

MAX_CELL_CHARACTERS = 20_000
# Each cell's masked text, with its revision. Every key in a notebook needs all of them.
MASKED_CELLS: WeakKeyDictionary[Document, tuple[int, str]] = WeakKeyDictionary()


def among_cells(cell: Document, cursor: Point) -> tuple[Document, Point]:
    """For a Jupyter cell, one document of all the cells, and the cursor in it. Others are returned as they are."""
    if cell not in cell.cells:
        return cell, cursor
    index = cell.cells.index(cell)
    above = "".join(f"{text}\n\n" for text in cell_texts(cell.cells[:index], cell.language))
    below = "".join(f"\n\n{text}" for text in cell_texts(cell.cells[index + 1 :], cell.language))
    whole = copy.copy(cell)
    whole.replace_all(above + cell.text() + below)
    return whole, Point(cursor.line + above.count("\n"), cursor.column)


def cell_texts(cells: Iterable[Document], language: str) -> Iterable[str]:
    for cell in cells:
        if text := masked_cell(cell).strip("\n"):
            comment = language_with_id(language).comment if is_prose(cell.language) else ""
            yield "\n".join(f"{comment} {line}".rstrip() for line in text.split("\n")) if comment else text


def masked_cell(cell: Document) -> str:
    if cell not in MASKED_CELLS or MASKED_CELLS[cell][0] != cell.revision:
        MASKED_CELLS[cell] = (cell.revision, mask_credentials(cell.after(START, MAX_CELL_CHARACTERS)))
    return MASKED_CELLS[cell][1]
