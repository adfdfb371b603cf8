"""What every source of next edits yields: rules, each of which finds the places for one kind of change."""

import enum
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from llm_ls.core.text import Span, line_end, line_start
from llm_ls.next_edit.example import Example
from llm_ls.project.view import ProjectView
from llm_ls.syntax.code import Code

Kind = Literal["replace", "rename", "variant", "argument", "field", "add line", "delete line"]
# A longer line is data or generated code, and is offered no edit.
MAX_LINE_LENGTH = 1000
MAX_LINES_SEARCHED = 500
# A pattern with fewer letters matches by chance.
MIN_LETTERS = 3


class Splice(NamedTuple):
    start: int
    end: int
    text: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


class Need(enum.IntEnum):
    """How sure it is that the code stays broken until a change is made."""

    UNKNOWN = 0
    LIKELY = 1  # it is, unless the place means something else of the same name
    CERTAIN = 2


class Guess(NamedTuple):
    """A value in a splice's text that only its type speaks for."""

    parameter: str
    span: Span


class Match(NamedTuple):
    anchor: int  # the offset of the word that it was found by, which tells whether it is in code
    splice: Splice
    need: Need = Need.UNKNOWN
    kept: tuple[Span, ...] = ()  # the expressions that the splice's text has moved, and that must stay whole
    guesses: tuple[Guess, ...] = ()


class Target(NamedTuple):
    """A text to find next edits in."""

    code: Code
    cursor: int
    is_own_file: bool  # whether the user's edit was made in it
    file: Path | None = None
    view: ProjectView | None = None
    done_lines: frozenset[int] = frozenset()  # those that this change has already been made in
    values: Mapping[str, str] = {}  # what other calls were given for a new parameter, by its name
    referring_lines: frozenset[int] = frozenset()  # those that use the renamed member, by the user's language server


@dataclass(frozen=True, eq=False)
class Rule:
    kind: Kind
    anchor: int  # where the user's own edit had the word that matches are found by
    find: Callable[[Target], Iterable[list[Match]]]  # yields the matches of one line at a time, the nearest first
    letters: int  # how many letters a match has in common with the user's edit
    has_holes: bool = False
    is_loose: bool = False  # it inserts text, and looks at only one side of the place
    bonus: float = 0  # evidence that commits do not show
    words: tuple[str, ...] = ()  # a file that is not open is searched if it has one of these
    is_anywhere: bool = False  # its matches are in code, whatever stands at its anchor
    teaches: bool = False  # once a match is taken, more follows from it, as if the user had typed it


class Inference(NamedTuple):
    """What one source makes of an edit."""

    rules: Sequence[Rule] = ()
    is_complete: bool = False  # it explains the edit, so places that only look alike are to be left alone
    follow_up: "FollowUp | None" = None


# What to make of the user's next edit, if that goes on with the same change. Otherwise it finds no rules.
FollowUp = Callable[[Example], Inference]


def join(text: str, matches: Sequence[Match]) -> Match:
    """All the matches of one line as one change, since nobody wants half a line renamed."""
    start = end = matches[0].splice.start
    new = ""
    kept: list[Span] = []
    guesses: list[Guess] = []
    for match in matches:
        if match.splice.start >= end:
            new += text[end : match.splice.start]
            kept += [part.moved(len(new)) for part in match.kept]
            guesses += [guess._replace(span=guess.span.moved(len(new))) for guess in match.guesses]
            new += match.splice.text
            end = match.splice.end
    need = max(match.need for match in matches)
    return Match(matches[0].anchor, Splice(start, end, new), need, tuple(kept), tuple(guesses))


def by_line(target: Target, matches: Iterable[Match]) -> list[list[Match]]:
    """Matches in any order, as `Rule.find` yields them."""
    text = target.code.text
    lines: dict[int, list[Match]] = {}
    for match in sorted(set(matches), key=lambda match: match.splice):
        lines.setdefault(line_start(text, match.anchor), []).append(match)
    here = line_start(text, target.cursor)
    starts = sorted(lines, key=lambda start: abs(start - here))
    return [lines[start] for start in starts if line_end(text, start) - start <= MAX_LINE_LENGTH]


def lines_with(needle: str, target: Target) -> Iterator[Span]:
    """The lines that hold a text, the nearest to the cursor first."""
    text = target.code.text
    here = line_start(text, target.cursor)

    def downwards(at: int) -> Iterator[int]:
        while (at := text.find(needle, at)) >= 0:
            yield line_start(text, at)
            at = line_end(text, at)

    def upwards(at: int) -> Iterator[int]:
        while (at := text.rfind(needle, 0, at)) >= 0:
            at = line_start(text, at)
            yield at

    starts = heapq.merge(downwards(here), upwards(here), key=lambda start: abs(start - here))
    lines = (Span(start, line_end(text, start)) for start in itertools.islice(starts, MAX_LINES_SEARCHED))
    return (line for line in lines if line.end - line.start <= MAX_LINE_LENGTH)
