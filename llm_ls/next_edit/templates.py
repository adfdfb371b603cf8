"""A stretch of code as a pattern. What an edit only kept or moved is a hole, which any operand or argument fills."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from llm_ls.core.text import Span
from llm_ls.next_edit.example import WORD
from llm_ls.next_edit.rules import MIN_LETTERS
from llm_ls.syntax.calls import items_after, items_from
from llm_ls.syntax.code import Code

HoleKind = Literal["operand", "argument", "arguments"]
DOTTED_WORDS = re.compile(r"(?<![\w.])\w+(?:\.\w+)*")
HOLE_START = re.compile(r"(?<!\w)\S")
LINE_BREAK = re.compile(r"\s*\n\s*")
MAX_FILLING = 2000  # characters


class Hole(NamedTuple):
    span: Span  # what filled it in the user's edit
    kind: HoleKind


class Slot(NamedTuple):
    kind: HoleKind
    key: str  # the text that filled it in the user's edit. Slots with one key must be filled alike.


class Found(NamedTuple):
    span: Span
    fillings: dict[str, Span]  # by their slots' keys


class Template:
    def __init__(self, text: str, span: Span, holes: Sequence[Hole]) -> None:
        self._parts: list[re.Pattern[str] | Slot] = []
        literals = []
        at = span.start
        for hole in holes:
            literals.append(text[at : hole.span.start])
            self._parts += [pattern_for(literals[-1]), Slot(hole.kind, hole.span.of(text))]
            at = hole.span.end
        literals.append(text[at : span.end])
        self._parts.append(pattern_for(literals[-1]))
        self.holes = holes
        self.letters = sum(len(word) for literal in literals for word in WORD.findall(literal))
        self._marks = len("".join("".join(literals).split())) - self.letters
        # A word, or else a run of marks, that the first line of every match holds.
        first_line = " ".join(literals).partition("\n")[0]
        self.needle: str = max(WORD.findall(first_line) or first_line.split(), key=len, default="")
        opening = LINE_BREAK.split(literals[0])[0]
        self._starts = re.compile(f"(?={bounded(opening)})") if literals[0] else HOLE_START

    @property
    def is_distinct(self) -> bool:
        """Whether enough is left beside the holes to find its likes by."""
        return bool(self.needle) and max(self.letters, self._marks) >= MIN_LETTERS

    def find(self, code: Code, line: Span) -> Iterator[Found]:
        """The matches that begin in a line."""
        end = line.start
        for start in (each.start() for each in self._starts.finditer(code.text, *line)):
            found = next(self._match(code, start, 0, Found(Span(start, start), {})), None) if start >= end else None
            if found:
                end = found.span.end
                yield found

    def _match(self, code: Code, at: int, index: int, so_far: Found) -> Iterator[Found]:
        if index == len(self._parts):
            yield Found(Span(so_far.span.start, at), so_far.fillings)
            return
        part = self._parts[index]
        if not isinstance(part, Slot):
            if match := part.match(code.text, at):
                yield from self._match(code, match.end(), index + 1, so_far)
            return
        for end in ends_of(code, at, part.kind):
            filling = Span(at, end)
            is_alike = so_far.fillings.get(part.key, filling).of(code.text) == filling.of(code.text)
            if is_alike and end - at <= MAX_FILLING:
                filled = Found(so_far.span, {**so_far.fillings, part.key: filling})
                yield from self._match(code, end, index + 1, filled)


def pattern_for(literal: str) -> re.Pattern[str]:
    """Any indent matches after a line break."""
    return re.compile(LINE_BREAK.pattern.join(map(bounded, LINE_BREAK.split(literal))))


def bounded(text: str) -> str:
    """A pattern for this text, which does not match inside a longer name, number or comparison."""
    starts = {r"\w": r"(?<!\w)", r"\d": r"(?<!\d\.)", "=": "(?<![=!<>])"}
    ends = {r"\w": r"(?!\w)", r"\d": r"(?!\.\d)", "=": "(?!=)"}
    start = "".join(guard for first, guard in starts.items() if re.match(first, text))
    return start + re.escape(text) + "".join(guard for last, guard in ends.items() if re.match(last, text[-1:]))


def ends_of(code: Code, start: int, kind: HoleKind) -> list[int]:
    """Where a filling that starts here may end, the longest first."""
    if kind != "operand":
        items = items_from(code, start)
        return [item.end for item in (items[:1] if kind == "argument" else items[::-1])]
    if string := code.string_from(start):
        return [string.end]
    words = DOTTED_WORDS.match(code.text, start)
    ends = [word.end() for word in WORD.finditer(code.text, *words.span())] if words else []
    return [end for end in reversed(ends) if not code.text.startswith("(", end)]


def kept_parts(code: Code, span: Span, new: str) -> list[Hole]:
    """The arguments and operands in a span that the new text still has."""
    kept: list[Hole] = []
    for hole in (*arguments_in(code, span, new), *operands_in(code, span)):
        is_apart = all(hole.span.end <= each.span.start or each.span.end <= hole.span.start for each in kept)
        if is_apart and span.covers(hole.span) and re.search(bounded(hole.span.of(code.text)), new):
            kept.append(hole)
    return sorted(kept)


def arguments_in(code: Code, span: Span, new: str) -> Iterator[Hole]:
    for opener in re.compile(r"\(").finditer(code.text, *span):
        if items := items_after(code, opener.start()):
            whole = Span(items[0].start, items[-1].end)
            if len(items) > 1 or f"({whole.of(code.text)})" in new:
                yield Hole(whole, "arguments")
            yield from (Hole(item, "argument") for item in items)


def operands_in(code: Code, span: Span) -> Iterator[Hole]:
    """The strings, numbers and dotted names. Only a grammar tells a name from a keyword."""
    for start in (each.start() for each in HOLE_START.finditer(code.text, *span)) if code.tree else ():
        for end in [end for end in ends_of(code, start, "operand") if end <= span.end][:1]:
            is_word = code.name_at(end - 1) or (code.text[start].isdigit() and code.region_at(start) == "code")
            if is_word or code.string_from(start):
                yield Hole(Span(start, end), "operand")
