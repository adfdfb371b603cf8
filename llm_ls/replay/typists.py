"""Typists, who retype holes at ten keys a second, with free auto-indent.

As in an editor, a suggestion stays while the typing matches it; otherwise a new one is asked for at once and waited
on. One key accepts its first line if all of that is right, or else its next word if that is.
"""

import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import psutil

from llm_ls.replay.editor import Completer
from llm_ls.replay.holes import Hole, Shape, plain_lines

KEY_GAP, LINE_GAP, JUMP_GAP = 0.1, 0.3, 0.5
WORD = re.compile(r"\s*(?:\w+|[^\w\s]+)")


class Typist:
    """Retypes holes with no mistakes and no auto-pairs, and records the waits."""

    shape: Shape = staticmethod(plain_lines)

    def __init__(self, completer: Completer, rest: float = JUMP_GAP) -> None:
        self.completer, self._rest, self._rng = completer, rest, random.Random(0)
        # Of the replies that showed something, by what came before: a key, a new line or a jump.
        self.waits: dict[str, list[float]] = defaultdict(list)
        self.tally: Counter[str] = Counter()
        self._hole = Hole("", "", (), "")

    def retype(self, hole: Hole) -> None:
        self._hole, typed = hole, ""
        for number, line in enumerate(hole.lines):
            typed += line[: len(line) - len(line.lstrip())]
            if not number:
                self.completer.open(hole.name, self.buffer(typed)[0])
                self.completer.settle(*self.buffer(typed))
            time.sleep(LINE_GAP if number else self._rest)
            self.tally["characters"] += len(line.strip())
            self._type_line(typed, line.strip(), "line" if number else "jump")
            typed += line.strip() + "\n"

    def _type_line(self, typed: str, rest: str, cause: str) -> None:
        ghost = ""
        while rest:
            ghost = ghost or self.ask(typed, cause)
            time.sleep(KEY_GAP)
            accepted = next((offer for offer in [ghost, *WORD.findall(ghost)[:1]] if rest.startswith(offer)), "")
            new = accepted or self.press(typed, rest)
            self.tally.update(keys=1 if accepted else len(new), accepted=len(accepted))
            ghost = ghost[len(new) :] if ghost.startswith(new) else ""
            typed, rest, cause = typed + new, rest[len(new) :], "key"
            if ghost or not rest:
                self.completer.edit(self.buffer(typed)[0])

    def press(self, typed: str, rest: str) -> str:
        """Returns what is typed by hand before the next look at the screen."""
        return rest[0]

    def pending(self, typed: str) -> str:
        """What the editor has put after the cursor."""
        return ""

    def buffer(self, typed: str) -> tuple[str, int]:
        """The text and the cursor."""
        hole = self._hole
        before, after = (
            part.replace("\n", hole.ending) for part in (hole.before + typed, self.pending(typed) + hole.after)
        )
        return before + after, len(before)

    def ask(self, typed: str, cause: str) -> str:
        text_and_cursor = self.buffer(typed)
        began = time.perf_counter()
        ghost = self.completer.suggest(*text_and_cursor).split("\n")[0].rstrip()
        if ghost:
            self.waits[cause].append(1000 * (time.perf_counter() - began))
        self.tally.update(requests=1, shown=int(bool(ghost)), offered=len(ghost))
        return ghost

    def wait(self, cause: str, quantile: float) -> float | None:
        waits = sorted(self.waits[cause])
        return round(waits[int(quantile * len(waits))], 1) if waits else None

    def report(self) -> dict[str, float | None]:
        tally = self.tally
        return {
            "key_p50_ms": self.wait("key", 0.5),
            "key_p95_ms": self.wait("key", 0.95),
            "line_p50_ms": self.wait("line", 0.5),
            "jump_p50_ms": self.wait("jump", 0.5),
            "saved": round(1 - tally["keys"] / tally["characters"], 3),
            "right": round(tally["accepted"] / max(1, tally["offered"]), 3),
            "shown": round(tally["shown"] / tally["requests"], 3),
            "mean_length": round(tally["offered"] / max(1, tally["shown"]), 1),
            "requests": tally["requests"],
        }


def wait_until_idle() -> None:
    """Waits for the machine to be idle, so that one completer's background work is not in another's timings."""
    for _ in range(50):
        if sum(psutil.cpu_percent(0.2, percpu=True)) < 30:
            return


def processes(completer: Completer) -> list[psutil.Process]:
    return [psutil.Process(pid) for pid in completer.pids()]


def cpu_seconds(completer: Completer) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes(completer))


def take_turns(typists: Mapping[str, Typist], holes: Iterable[Hole]) -> dict[str, dict[str, object]]:
    for typist in typists.values():
        typist.completer.open("warm.py", "import ")
        typist.completer.suggest("import ", 7, invoked=True)
    wait_until_idle()
    began = {name: cpu_seconds(typist.completer) for name, typist in typists.items()}
    for hole in holes:
        for typist in typists.values():
            typist.retype(hole)
            typist.completer.leave()
            wait_until_idle()
    return {
        name: {
            **typist.report(),
            "cpu_ms_a_key": round(1000 * (cpu_seconds(typist.completer) - began[name]) / typist.tally["keys"]),
            "resident_mb": [round(each.memory_info().rss / 1e6) for each in processes(typist.completer)],
        }
        for name, typist in typists.items()
    }
