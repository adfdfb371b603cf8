"""Converts between lines and offsets in a text with LF endings."""

from llm_ls.project.document import Point


class LineFinder:
    """Walks from the line last asked about, which is nearly always close."""

    def __init__(self) -> None:
        self._line = self._start = 0

    def forget_from(self, offset: int) -> None:
        """Notes that the text has changed from this offset on."""
        if offset < self._start:
            self._line = self._start = 0

    def offset_of(self, text: str, point: Point) -> int:
        while self._line > point.line:
            self._line, self._start = self._line - 1, text.rfind("\n", 0, self._start - 1) + 1
        while self._line < point.line:
            if (end := text.find("\n", self._start)) < 0:
                return len(text)
            self._line, self._start = self._line + 1, end + 1
        return self._start + point.column

    def point_of(self, text: str, offset: int) -> Point:
        line = self._line + text.count("\n", self._start, offset) - text.count("\n", offset, self._start)
        self._line, self._start = line, text.rfind("\n", 0, offset) + 1
        return Point(line, offset - self._start)
