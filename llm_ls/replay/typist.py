"""The simulated typist, who types with no mistakes, no auto-pairs and free auto-indent.

As in an editor, a suggestion stays while the typing matches it, and otherwise a new one is asked for at once. One key
accepts its first line if all of that is right, or else its next word if that is.
"""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from llm_ls.replay.askers import asker_for
from llm_ls.replay.editor import Completer
from llm_ls.replay.holes import Hole

WORD = re.compile(r"\s*(?:\w+|[^\w\s]+)")
# What came before a request: a jump to a new place, a new line, or a key.
Cause = Literal["jump", "line", "key"]
# A suggestion that is gone sooner is a flicker. It takes about this long to move the eyes to a word and read it.
READING_SECONDS = 0.3


@dataclass(frozen=True)
class Pace:
    """Times in seconds."""

    rests: Mapping[Cause, float] = field(default_factory=dict)  # before a line is begun
    gaps: Mapping[Cause, float] = field(default_factory=dict)  # from a request to the next key
    patience: float | None = None  # how much longer a key waits for a late reply; None waits for every reply
    reaction: float = 0  # from a reply to the next key


class Sighting(NamedTuple):
    """A suggestion's first line, as it came on the screen."""

    line_start: str
    text: str
    is_right: bool
    since: float


class Typist:
    def __init__(self, completer: Completer, pace: Pace) -> None:
        self.completer = completer
        self.pace = pace
        self.tally: Counter[str] = Counter()
        # In milliseconds, of the replies that showed something.
        self.waits: dict[Cause, list[float]] = defaultdict(list)
        # In milliseconds, from arriving at each place to the first reply there, empty or not.
        self.first_waits: list[float] = []
        self.sightings: list[Sighting] = []
        self._asker = asker_for(completer)
        self._hole = Hole("", "", (), "")
        self._arrived: float | None = None  # when, if this place has had no reply yet

    def retype(self, hole: Hole) -> None:
        """Opens the hole's file, and puts the cursor after the first line's indent."""
        self._hole = hole
        indent = leading_space(hole.lines[0])
        self.completer.open(hole.name, self.buffer(indent)[0])
        self.completer.settle(*self.buffer(indent))
        self.fill(hole, indent)

    def fill(self, hole: Hole, typed: str = "") -> None:
        """Types the hole's lines into the open file. `typed` is the part of the first line that is already there."""
        self._hole = hole
        self._arrived = time.monotonic()
        cause: Cause = "jump"
        for number, line in enumerate(hole.lines):
            rest = line.lstrip() if number else line.removeprefix(typed)
            if number:
                typed += "\n" + leading_space(line)
            time.sleep(self.pace.rests.get(cause, 0))
            self.completer.edit(self.buffer(typed)[0])
            if rest.strip():
                self._type_line(typed, rest, cause)
                cause = "line"
            typed += rest
        self.completer.edit(self.buffer(typed)[0])
        if self._arrived and "".join(hole.lines).strip():
            self.first_waits.append(math.inf)

    def _type_line(self, typed: str, rest: str, cause: Cause) -> None:
        ghost = ""
        sighting = None
        self.tally["characters"] += len(rest)
        while rest:
            deadline = time.monotonic() + self.pace.gaps.get(cause, 0)
            reply = ghost or self.ask(typed, cause, deadline)
            if reply and not ghost:
                line_start = (self._hole.before + typed).rpartition("\n")[2]
                sighting = Sighting(line_start, reply, rest.startswith(reply), time.monotonic())
                self.sightings.append(sighting)
            time.sleep(max(self.pace.reaction, deadline - time.monotonic()))
            ghost = reply or ""
            accepted = accepted_part(ghost, rest)
            new = accepted or self.press(typed, rest)
            self.tally.update(keys=1 if accepted else len(new), accepted=len(accepted), answered=reply is not None)
            ghost = ghost[len(new) :] if ghost.startswith(new) else ""
            typed += new
            rest = rest[len(new) :]
            if sighting and not (ghost and rest):
                self._note_gone(sighting)
                sighting = None
            cause = "key"
            self.completer.edit(self.buffer(typed)[0])

    def _note_gone(self, sighting: Sighting) -> None:
        if not sighting.is_right:
            self.tally.update(wrong=1, wrong_read=time.monotonic() - sighting.since >= READING_SECONDS)

    def press(self, typed: str, rest: str) -> str:
        """Returns what is typed by hand before the next look at the screen."""
        return rest[0]

    def pending(self, typed: str) -> str:
        """What the editor has put after the cursor."""
        return ""

    def buffer(self, typed: str) -> tuple[str, int]:
        """The text and the cursor."""
        hole = self._hole
        before = (hole.before + typed).replace("\n", hole.ending)
        after = (self.pending(typed) + hole.after).replace("\n", hole.ending)
        return before + after, len(before)

    def ask(self, typed: str, cause: Cause, deadline: float = 0) -> str | None:
        """The first line of a suggestion, or None if no reply came in time."""
        text, cursor = self.buffer(typed)
        began = time.perf_counter()
        if self.pace.patience is None:
            reply: str | None = self.completer.suggest(text, cursor)
        else:
            reply = self._asker.suggest_by(deadline + self.pace.patience, text, cursor)
        if reply is None:
            return None
        if self._arrived:
            self.first_waits.append(1000 * (time.monotonic() - self._arrived))
        self._arrived = None
        ghost = reply.split("\n")[0].rstrip()
        if ghost:
            self.waits[cause].append(1000 * (time.perf_counter() - began))
        self.tally.update(requests=1, shown=bool(ghost), offered=len(ghost))
        return ghost

    def wait(self, cause: Cause, quantile: float) -> float | None:
        waits = sorted(self.waits[cause])
        return round(waits[int(quantile * len(waits))], 1) if waits else None

    def share(self, part: str, whole: str) -> float:
        return self.tally[part] / max(1, self.tally[whole])

    def savings(self) -> dict[str, float]:
        saved = 1 - self.share("keys", "characters")
        return {"saved": round(saved, 3), "right": round(self.share("accepted", "offered"), 3)}


def accepted_part(ghost: str, rest: str) -> str:
    """What one key takes of a suggestion, where `rest` is what the typist means to write."""
    return next((offer for offer in (ghost, *WORD.findall(ghost)[:1]) if rest.startswith(offer)), "")


def leading_space(line: str) -> str:
    return line.removesuffix(line.lstrip())
