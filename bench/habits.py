"""The typist's habits, for `bench.replay --typist`, and the holes that suit each."""

import random
import re
import time
from collections.abc import Sequence
from functools import cached_property

from llm_ls.core.text import indent_of
from llm_ls.replay.holes import Shape, plain_lines
from llm_ls.replay.typist import Typist

MAX_BLOCK_LINES = 6
PAIRS = {"(": ")", "[": "]", "{": "}"}
# An escaped character, a bracket, or a quote. An apostrophe in a word or a Rust lifetime opens no string.
MARK = re.compile(r"""\\.|"{3}|[()\[\]{}"`]|(?<![\w&<])'|(?<=[^\w][rbf])'|(?P<only_closes>')""")
ARGUMENT = re.compile(r"\w\(([\w.]{3,})(?=, )")


def bracketed_block(lines: Sequence[str], is_code: Sequence[bool], at: int) -> tuple[str, int] | None:
    if not lines[at].endswith(("{", "(", "[")):
        return None
    below = range(at + 2, min(len(lines), at + MAX_BLOCK_LINES))
    end = next((line for line in below if indent_of(lines[line]) <= indent_of(lines[at])), None)
    fits = end and all(is_code[at : end + 1]) and lines[end].strip()[0] in ")]}"
    return ("\n".join(lines[at : end + 1]), 0) if end and fits else None


def first_argument(lines: Sequence[str], is_code: Sequence[bool], at: int) -> tuple[str, int] | None:
    return (match[1], match.start(1)) if is_code[at] and (match := ARGUMENT.search(lines[at])) else None


def closers_for(text: str) -> list[tuple[int, str]]:
    """For each bracket or quote that an editor's auto-pairs would hold open, its place and closer, innermost first."""
    stack: list[tuple[int, str]] = []
    for mark in MARK.finditer(text):
        closers = [closer for _, closer in stack]
        quotes = [closer for closer in closers if closer not in PAIRS.values()]
        if mark[0] in quotes or closers[-1:] == [mark[0]]:
            del stack[len(closers) - 1 - closers[::-1].index(mark[0]) :]
        elif mark[0] in PAIRS or (mark[0][0] in "\"'`" and not quotes and not mark["only_closes"]):
            stack.append((mark.start(), PAIRS.get(mark[0], mark[0])))
    return stack[::-1]


class AutoPairing(Typist):
    """The editor closes each bracket or quote that is opened."""

    def pending(self, typed: str) -> str:
        return "".join(closer for _, closer in closers_for(typed.rpartition("\n")[2]))


class Splitting(Typist):
    """Presses Enter between auto-paired brackets, which puts the closer on a line of its own."""

    def pending(self, typed: str) -> str:
        def own_line(place: int) -> str:
            line = typed[typed.rfind("\n", 0, place) + 1 : place + 1]
            return "\n" + line[: len(line) - len(line.lstrip())] if typed[place + 1 : place + 2] == "\n" else ""

        return "".join(own_line(place) + closer for place, closer in closers_for(typed))


class Erratic(Typist):
    @cached_property
    def chance(self) -> random.Random:
        return random.Random(0)


class Mistyping(Erratic):
    """Every third key that is typed by hand is wrong, and is deleted. By chance, a short replay might have none."""

    def press(self, typed: str, rest: str) -> str:
        self.tally["by hand"] += 1
        if self.tally["by hand"] % 3 == 1:
            for state in (typed + self.chance.choice("etaoinsr"), typed):
                self.ask(state, "key")
                time.sleep(self.pace.reaction)
        return rest[0]


class Hasty(Erratic):
    """Types up to four keys without waiting for replies, and then waits for the last."""

    def press(self, typed: str, rest: str) -> str:
        keys = rest[: self.chance.randint(2, 4)]
        for count in range(1, len(keys)):
            self.completer.ask_without_waiting(*self.buffer(typed + keys[:count]))
            time.sleep(self.pace.reaction)
        return keys


HABITS: dict[str, tuple[type[Typist], Shape]] = {
    "neat": (Typist, plain_lines),
    "pairs": (AutoPairing, plain_lines),
    "braces": (Splitting, bracketed_block),
    "typos": (Mistyping, plain_lines),
    "argument": (Typist, first_argument),  # with the rest of the line after the cursor
    "hasty": (Hasty, plain_lines),
}
