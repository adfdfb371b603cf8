"""The edit history, which joins keystrokes into the edits that a person would name."""

from collections.abc import Sequence
from dataclasses import dataclass

from llm_ls.core.text import common_prefix_length
from llm_ls.project.document import Document, LineChange

MAX_EDITS = 32
# A larger change is not worth keeping, and the older edits' lines mean nothing after it.
MAX_EDIT_LINES, MAX_EDIT_CHARACTERS, MAX_CHANGES_TOGETHER = 200, 20_000, 200
# Nobody types this much with one key.
BULK_CHARACTERS, BULK_LINES = 200, 2


@dataclass(eq=False)
class Edit:
    """A run of keystrokes at one place. From `line` on, the lines `old` have become the lines `new`."""

    document: Document
    line: int
    old: list[str]
    new: list[str]
    is_bulk: bool = False  # it began with a paste, a formatter or a reload, and says little about the user's plans
    has_deleted: bool = False  # whether it has at some time removed text that was there before it
    is_finished: bool = False  # later keys at its place begin a new edit

    @property
    def end(self) -> int:
        return self.line + len(self.new)

    @property
    def change(self) -> LineChange:
        return LineChange(self.line, self.old, self.new).trimmed()


class EditHistory:
    """The recent edits in all documents, the newest last. Their line numbers follow later edits."""

    def __init__(self) -> None:
        self.edits: list[Edit] = []
        self.latest: Edit | None = None  # the one that the last change went into, or None if that change was an undo

    def record_together(self, document: Document, changes: Sequence[LineChange]) -> None:
        """Records the changes of one message. If they are at several places, a program made them."""
        if len(changes) > MAX_CHANGES_TOGETHER:
            self.forget(document)
            self.latest = None
            return
        edits = {self.record(document, change) for change in changes} - {None}
        for edit in filter(None, edits if len(edits) > 1 else ()):
            edit.is_bulk = True

    def record(self, document: Document, change: LineChange) -> Edit | None:
        line, old, new = change.trimmed()
        if is_too_large(old, new):
            self.forget(document)
            self.latest = None
            return None
        if old == new:
            return None
        if not old and self.edits and (previous := self.edits[-1]).document is document and previous.end < line:
            # A diff puts a new empty line after the empty lines that were there, but Enter was pressed before them.
            is_same_text = line - previous.end < MAX_EDIT_LINES and {*document.lines(previous.end, line), *new} == {
                new[0]
            }
            line = previous.end if is_same_text else line
        edit, old_end = Edit(document, line, old, new), line + len(old)
        is_undo = any(
            (each.document, each.line, each.new, each.old) == (document, line, old, new) for each in self.edits
        )
        last = self.edits[-1] if self.edits else edit
        # Changing the next line is a new edit, but adding a line beside the last edit goes on with it.
        reach = not (old and last.new)
        is_beside = last.document is document and line - reach < last.end and last.line - reach < old_end
        if last is not edit and is_beside and not last.is_finished:
            edit = self.edits.pop()
            edit.line, edit.old, edit.new = (
                min(line, last.line),
                old[: max(0, last.line - line)] + last.old + old[max(0, last.end - line) :],
                last.new[: max(0, line - last.line)] + new + last.new[max(0, old_end - last.line) :],
            )
        edit.is_bulk |= is_bulk(old, new)
        edit.has_deleted = edit.has_deleted or not only_adds(edit.old, edit.new)
        for earlier in self.edits:
            if earlier.document is document and earlier.line >= old_end:
                earlier.line += len(new) - len(old)
        self.edits = [*self.edits, *[edit] * (edit.old != edit.new)][-MAX_EDITS:]
        self.latest = None if is_undo or edit.old == edit.new else edit
        return edit

    def forget(self, document: Document) -> None:
        self.edits = [edit for edit in self.edits if edit.document is not document]
        self.latest = self.latest if self.latest in self.edits else None

    def last_line(self, document: Document) -> int:
        """The last line of this document's latest edit, or -1."""
        return next((max(edit.line, edit.end - 1) for edit in self.edits[::-1] if edit.document is document), -1)


def is_too_large(old: list[str], new: list[str]) -> bool:
    return any(len(lines) > MAX_EDIT_LINES or sum(map(len, lines)) > MAX_EDIT_CHARACTERS for lines in (old, new))


def is_bulk(old: list[str], new: list[str]) -> bool:
    """Whether one change wrote more than a key could. Enter in the middle of a line makes two lines, but no text."""
    growth = len("".join("".join(new).split())) - len("".join("".join(old).split()))
    has_many_lines = sum(bool(line.strip()) for line in new) >= BULK_LINES
    return growth >= BULK_CHARACTERS or (has_many_lines and (growth != 0 or len(old) >= BULK_LINES))


def only_adds(old: list[str], new: list[str]) -> bool:
    """Whether the new lines are the old ones with text added at one place, white space aside."""
    was, now = ("".join("".join(lines).split()) for lines in (old, new))
    return len(was) <= len(now) and now.endswith(was[common_prefix_length(was, now) :])
