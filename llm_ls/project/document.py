"""An open document. It is a list of lines, so that an edit costs the same in a file of any length."""

import copy
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.text import common_prefix_length

# Only LF, CRLF and CR end lines; str.splitlines knows more.
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]*\Z")
BOM = "\ufeff"
# A model's text ends at one of these: an editor could not show it, and might act on it.
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
BLOCK = 32  # lines that are joined at once
# For each position encoding but UTF-32: its codec, and the bytes in one unit.
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


class Point(NamedTuple):
    line: int
    column: int  # in code points

    def moved(self, columns: int) -> "Point":
        return Point(self.line, self.column + columns)

    def after(self, text: str) -> "Point":
        """Where a text with LF endings ends, if it starts here."""
        breaks = text.count("\n")
        return Point(self.line + breaks, len(text.rpartition("\n")[2])) if breaks else self.moved(len(text))


START = Point(0, 0)


class LineChange(NamedTuple):
    """From `line` on, the lines `old` were replaced by the lines `new`. Lines keep their endings."""

    line: int
    old: list[str]
    new: list[str]

    def trimmed(self) -> "LineChange":
        """The same change without the lines at each end that stayed as they were."""
        head = common_prefix_length(self.old, self.new)
        old, new = self.old[head:], self.new[head:]
        tail = common_prefix_length(old[::-1], new[::-1])
        return LineChange(self.line + head, old[: len(old) - tail], new[: len(new) - tail])


def split_lines(text: str) -> list[str]:
    """Splits a text into lines that keep their endings. The last line has none, and may be empty."""
    lines: list[str] = LINE.findall(text)
    return lines[:-1] if len(lines) > 1 and not ending_of(lines[-2]) else lines


def ending_of(line: str) -> str:
    return line[-2:] if line.endswith("\r\n") else line[-1:] if line.endswith(("\r", "\n")) else ""


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Document:
    """The text that its methods return has LF endings and no BOM, so that the model sees every file alike."""

    def __init__(self, text: str, path: str | None = None, language: str = "", encoding: str = "utf-32") -> None:
        self.path, self.language = path, language
        self.revision = 0
        self.version = 0  # the client's own number
        self.is_switched_off = False  # by the user, in the editor
        self.location: str | None = None  # the whole path of its URI
        self.file: Path | None = None  # where it would be on this machine
        self.is_on_disk = True  # false where `file` is only the path of a URI with another scheme
        self.cells: list[Document] = []  # those of its notebook, itself among them
        self.definitions: list[tuple[Path, int]] = []  # the file and line of names used here, the newest first
        self._codec = CODECS.get(encoding)
        self._lines, self.size = split_lines(text), len(text)

    @property
    def root(self) -> Path | None:
        """The folder that `path` starts from."""
        return self.file.parents[self.path.count("/")] if self.file and self.path and self.is_on_disk else None

    def point(self, line: int, character: int) -> Point:
        """The point that a client's position means. A position past the end of a line or file means that end."""
        if line >= len(self._lines):
            return self.line_end(len(self._lines) - 1)
        text = self._lines[line]
        if self._codec and not text.isascii():
            codec, unit = self._codec
            character = len(text[:character].encode(codec)[: character * unit].decode(codec, errors="ignore"))
        return min(Point(line, character), self.line_end(line))

    def character(self, point: Point) -> int:
        """The point's column in the client's units."""
        return self.units(self._lines[point.line][: point.column])

    def units(self, text: str) -> int:
        return len(text.encode(self._codec[0])) // self._codec[1] if self._codec else len(text)

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def lines(self, start: int, end: int) -> list[str]:
        """These lines as they are stored, with their own endings."""
        return self._lines[start:end]

    def line_end(self, line: int) -> Point:
        return Point(line, len(self._lines[line]) - len(ending_of(self._lines[line])))

    def line_ending(self, line: int) -> str:
        return ending_of(self._lines[line]) or ending_of(self._lines[line - 1]) or "\n"

    def replace_all(self, text: str) -> LineChange:
        self.revision += 1
        old, self._lines, self.size = self._lines, split_lines(text), len(text)
        return LineChange(0, old, self._lines)

    def replace(self, start: Point, end: Point, text: str) -> LineChange:
        self.revision += 1
        start, end = sorted((start, end))
        first = start.line
        joined = "".join((self._lines[first][: start.column], text, self._lines[end.line][end.column :]))
        if first and joined.startswith("\n") and self._lines[first - 1].endswith("\r"):
            first -= 1  # the edit has brought a CR and an LF together
            joined = self._lines[first] + joined
        lines = split_lines(joined) if first < start.line or "\n" in text or "\r" in text else [joined]
        if end.line < len(self._lines) - 1 and not lines[-1]:
            lines.pop()
        old, self._lines[first : end.line + 1] = self._lines[first : end.line + 1], lines
        self.size += len(joined) - sum(map(len, old))
        return LineChange(first, old, lines)

    def copy(self) -> "Document":
        other = copy.copy(self)
        other._lines = self._lines.copy()  # noqa: SLF001
        return other

    def with_inserted(self, point: Point, text: str) -> "Document":
        other = self.copy()
        other.replace(point, point, text)
        return other

    def text(self) -> str:
        """The whole text with LF endings. Unlike the other methods it keeps a BOM, so that columns stay right."""
        return with_lf("".join(self._lines))

    def before(self, point: Point, limit: int) -> str:
        """Up to `limit` characters that end at the point."""
        head = self._lines[point.line][max(0, point.column - limit) : point.column]
        blocks = (self._lines[max(0, end - BLOCK) : end] for end in range(point.line, 0, -BLOCK))
        return "".join(reversed(gather(head, blocks, limit))).removeprefix(BOM)[-limit:]

    def after(self, point: Point, limit: int) -> str:
        """Up to `limit` characters that start at the point."""
        head = self._lines[point.line][point.column : point.column + limit + 1]
        blocks = (self._lines[start : start + BLOCK] for start in range(point.line + 1, len(self._lines), BLOCK))
        text = "".join(gather(head, blocks, limit))
        return (text.removeprefix(BOM) if point == START else text)[:limit]

    def between(self, start: Point, end: Point, limit: int) -> str | None:
        """The text between two points, or None if they are out of order, gone, or more than `limit` apart."""
        if not (start <= end and end.line - start.line <= limit and start <= self.line_end(start.line)):
            return None
        size = sum(self.line_end(line).column + 1 for line in range(start.line, end.line)) - start.column + end.column
        if size > limit:
            return None
        return self.before(end, size) if size else ""


def gather(head: str, blocks: Iterable[list[str]], limit: int) -> list[str]:
    """Enough text, with LF endings, to hold `limit` characters and a BOM."""
    parts, size = [with_lf(head)], len(head) - 1
    for block in blocks:
        if size > limit:
            break
        parts.append(with_lf("".join(block)))
        size += len(parts[-1])
    return parts
