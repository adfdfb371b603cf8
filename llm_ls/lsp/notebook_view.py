"""The answer to llm/notebook/view: the edit that the editor is to make, and all that it is to draw."""

from lsprotocol import types

from llm_ls.lsp.methods import range_of
from llm_ls.notebook.changes import Hunk, hunks_between
from llm_ls.notebook.session import NotebookSession
from llm_ls.notebook.view import highlights


def range_in(session: NotebookSession, start: int, end: int) -> types.Range:
    return range_of(session.document, session.annotated.point_of(start), session.annotated.point_of(end))


def view_of(session: NotebookSession, first_line: int, last_line: int) -> dict[str, object]:
    document, run = session.document, session.current
    view: dict[str, object] = {"version": document.version}
    if edit := session.annotated.pending_edit():
        span = range_in(session, edit.start, edit.end)
        text = edit.text.replace("\n", document.line_ending(span.start.line))
        view["edit"] = {"range": span, "newText": text, "joinsUndo": edit.joins_undo}
    elif answer := session.answer:
        span = range_in(session, answer.run.start, answer.run.end)
        view["answer"] = {"range": span, "lines": answer.so_far().split("\n")}
    elif run and run.number and len(run.choices) > 1 and run in session.annotated.runs:
        view["label"] = {
            "position": range_in(session, run.end, run.end).end,
            "text": f"{run.number} of {len(run.choices)}",
        }
        if session.shows_changes and run.rewrite and not run.shown.is_the_users:
            view["changes"] = changes_in(session, run.start, run.end, run.rewrite.source)
    first, last = document.point(first_line, 0), document.point(last_line + 1, 0)
    marks = highlights(session.annotated, first, last, edit, document.units)
    return view | {"marks": [[*mark] for mark in marks]}


def changes_in(session: NotebookSession, start: int, end: int, old: str) -> list[dict[str, object]]:
    """How the text in this range differs from the old one."""
    text = session.annotated.text
    first = text.rfind("\n", 0, start) + 1
    last = (text + "\n").find("\n", end)

    def described(hunk: Hunk) -> dict[str, object]:
        parts = [
            {"range": range_in(session, min(first + part.start, last), min(first + part.end, last)), "old": part.old}
            for part in hunk.parts
        ]
        line = text.count("\n", 0, first) + text[first:last].count("\n", 0, hunk.start) + (first + hunk.start > last)
        return {"line": line, "oldLines": hunk.old_lines, "parts": parts}

    return [*map(described, hunks_between(text[first:start] + old + text[end:last], text[first:last]))]
