"""Repairs of what the user has just written: the import that a name lacks, or the name that a slip was meant to be."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from llm_ls.core.text import Span
from llm_ls.next_edit.rules import Splice, Target
from llm_ls.project.document import Document
from llm_ls.project.language_server import LanguageServer
from llm_ls.project.view import ProjectView


class Written(NamedTuple):
    document: Document  # a copy, whose text the target has
    target: Target
    lines: Sequence[Span]  # what the user has lately typed or accepted there, the newest first


class Repair(NamedTuple):
    kind: Literal["import", "correction"]
    splice: Splice
    summary: str  # one line for the hint


async def find_repairs(written: Written, view: ProjectView, server: LanguageServer | None) -> list[Repair]:
    """The sure repairs, the most pressing first. Each stands alone, against the text as it is."""
    return []
