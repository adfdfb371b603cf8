"""Cuts from real files the lines that a typist is to type back."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from llm_ls.core.errors import LlmLsError

HOLE_LINES = 4
# A long file's holes have at least this many lines around them, to fill any completer's window.
ABOVE, BELOW = 120, 70


@dataclass(frozen=True)
class Hole:
    """Lines cut out of a file, with the text around them. All have LF endings."""

    name: str
    before: str
    lines: Sequence[str]
    after: str
    ending: str = "\n"  # the file's own


# The text to type, for a hole that starts at this line, and the column where it starts.
Shape = Callable[[Sequence[str], Sequence[bool], int], tuple[str, int] | None]


def plain_lines(lines: Sequence[str], is_code: Sequence[bool], at: int) -> tuple[str, int] | None:
    fits = at + HOLE_LINES <= len(lines) and all(is_code[at : at + HOLE_LINES])
    return ("\n".join(lines[at : at + HOLE_LINES]), 0) if fits else None


def code_lines(lines: Sequence[str]) -> Iterator[bool]:
    is_docstring = False
    for line in lines:
        quotes = line.count('"""')
        yield not is_docstring and not quotes and 0 < len(line.strip()) < 80 and line.strip()[0] not in "#/*-"
        is_docstring ^= quotes % 2 == 1


def cut_holes(files: Sequence[tuple[str, str]], count: int, seed: int, shape: Shape = plain_lines) -> list[Hole]:
    """Cuts `count` holes, from each file in turn. A file is given as its name and its text."""
    usable = []
    for name, text in files:
        lines = text.replace("\r\n", "\n").split("\n")
        is_code = list(code_lines(lines))
        cuts = [(at, *cut) for at in range(len(lines)) if (cut := shape(lines, is_code, at))]
        if cuts := [cut for cut in cuts if ABOVE <= cut[0] < len(lines) - BELOW] or cuts:
            usable.append((name, lines, cuts, "\r\n" if "\r\n" in text else "\n"))
    if not usable:
        raise LlmLsError("These files have no lines of code to retype. Name longer source files.")
    rng, holes = random.Random(seed), []
    for turn in range(count):
        name, lines, cuts, ending = usable[turn % len(usable)]
        at, typed, column = rng.choice(cuts)
        before = "".join(f"{line}\n" for line in lines[:at]) + lines[at][:column]
        after = "\n".join(lines)[len(before) + len(typed) :]
        holes.append(Hole(name, before, [line.rstrip() for line in typed.split("\n")], after, ending))
    return holes
