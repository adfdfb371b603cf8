"""A typist who makes real commits again, key by key, and does not wait: only a suggestion that is in time saves a key.

The typist opens the file and reads for 3 seconds. At each edit they delete the old text, think for a second, and type
five keys a second, with half a second after Enter and free indent. One key accepts a right line or word.
"""

import math
import statistics
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import psutil

from llm_ls.replay.commits import Commit
from llm_ls.replay.editor import Completer, Editor, added_by
from llm_ls.replay.typists import WORD, cpu_seconds, processes, wait_until_idle

READ_SECONDS, THINK_SECONDS, ENTER_SECONDS, KEY_SECONDS, FOREVER = 3.0, 1.0, 0.5, 0.2, 600


class Superseding:
    """A language server: every key sends a request, and only the newest one's reply is used."""

    def __init__(self, editor: Editor) -> None:
        self.completer = editor

    def suggest_by(self, deadline: float, text: str, cursor: int) -> str | None:
        reply = self.completer.start_request(text, cursor)[1]
        is_done = wait([reply], max(0, deadline - time.monotonic())).done
        return added_by(reply.result()["items"], text, cursor) if is_done else None


class OneAtATime:
    """llama.vim's way: a request runs to its end, and its reply still serves if the typing has followed it."""

    def __init__(self, completer: Completer) -> None:
        self.completer, self._pool = completer, ThreadPoolExecutor(1)
        self._running: tuple[Future[str], str, int] | None = None

    def suggest_by(self, deadline: float, text: str, cursor: int) -> str | None:
        while True:
            self._running = self._running or (self._pool.submit(self.completer.suggest, text, cursor), text, cursor)
            reply, old, at = self._running
            if not wait([reply], max(0, deadline - time.monotonic())).done:
                return None
            self._running, typed = None, text[at:cursor]
            if at <= cursor and old[:at] + typed + old[at:] == text and reply.result().startswith(typed):
                return reply.result()[len(typed) :]


class Committer:
    def __init__(self, completer: Completer, is_patient: bool) -> None:
        self._asker = Superseding(completer) if isinstance(completer, Editor) else OneAtATime(completer)
        self._completer, self._patience = completer, FOREVER * is_patient
        self._tally: Counter[str] = Counter()
        self._first_waits: list[float] = []
        self._arrived: float | None = None  # at a place that has had no reply yet

    def make(self, commit: Commit) -> None:
        self._completer.open(commit.name, text := commit.before)
        self._completer.settle(text, commit.edits[0].start)
        time.sleep(READ_SECONDS)
        for edit in commit.edits:
            before, after = text[: edit.start], text[edit.end :]
            self._arrived, gap = time.monotonic(), THINK_SECONDS
            for number, line in enumerate(edit.text.split("\n")):
                rest = line.lstrip() if number else line
                before += "\n" * bool(number) + line[: len(line) - len(rest)]
                self._completer.edit(before + after)
                if rest.strip():
                    self._type(before, rest, after, gap)
                    gap = ENTER_SECONDS
                before += rest
            if self._arrived and edit.text.strip():
                self._first_waits.append(math.inf)
            self._completer.edit(text := before + after)

    def _type(self, before: str, rest: str, after: str, gap: float) -> None:
        ghost = ""
        self._tally["characters"] += len(rest)
        while rest:
            deadline = time.monotonic() + gap
            reply = ghost or self._asker.suggest_by(deadline + self._patience, before + after, len(before))
            if not ghost and reply is not None:
                ghost = reply.split("\n")[0].rstrip()
                self._tally["offered"] += len(ghost)
                if self._arrived:
                    self._first_waits.append(1000 * (time.monotonic() - self._arrived))
                self._arrived = None
            time.sleep(max(0, deadline - time.monotonic()))
            accepted = next((offer for offer in (ghost, *WORD.findall(ghost)[:1]) if rest.startswith(offer)), "")
            typed = accepted or rest[0]
            self._tally.update(keys=1, accepted=len(accepted), answered=reply is not None)
            ghost = ghost[len(typed) :] if ghost.startswith(typed) else ""
            before, rest, gap = before + typed, rest[len(typed) :], KEY_SECONDS
            self._completer.edit(before + after)

    def report(self) -> dict[str, float | None]:
        tally, first = self._tally, statistics.median(self._first_waits or [math.inf])
        return {
            "saved": round(1 - tally["keys"] / max(1, tally["characters"]), 3),
            "right": round(tally["accepted"] / max(1, tally["offered"]), 3),
            "answered": round(tally["answered"] / max(1, tally["keys"]), 3),
            "first_ms": round(first) if math.isfinite(first) else None,
            "places": len(self._first_waits),
            "characters": tally["characters"],
        }


def make_commits(completer: Completer, commits: Iterable[Commit], is_patient: bool = False) -> dict[str, float | None]:
    """A patient typist waits for every reply, which shows what the suggestions would be worth if they took no time.

    `first_ms` is the median time from arriving at a place to the first reply there, empty or not, and None if at most
    places none came. `answered` is the share of keys before which the newest request had its reply.
    """
    committer, seconds = Committer(completer, is_patient), []
    completer.open("warm.py", "import ")
    completer.suggest("import ", 7, invoked=True)
    wait_until_idle()
    for commit in commits:
        began = cpu_seconds(completer)
        committer.make(commit)
        wait_until_idle()
        seconds.append(cpu_seconds(completer) - began)
    private_mb = sum(private_bytes(process) for process in processes(completer)) / 1e6
    return {**committer.report(), "cpu_s_a_commit": round(statistics.mean(seconds), 1), "private_mb": round(private_mb)}


def private_bytes(process: psutil.Process) -> int:
    """Resident memory without mapped files, such as the model's weights, where the system tells them apart."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
