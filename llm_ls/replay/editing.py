"""Has the typist make real commits again without waiting, so that only a suggestion that is in time saves a key.

The typist opens the file and reads for 3 seconds. At each edit they delete the old text, think for a second, and type
five keys a second, with half a second after Enter.
"""

import math
import statistics
import time
from collections.abc import Iterable

from llm_ls.replay.commits import Commit
from llm_ls.replay.editor import Completer
from llm_ls.replay.holes import Hole
from llm_ls.replay.typist import Pace, Typist
from llm_ls.replay.usage import cpu_seconds, private_bytes, processes, wait_until_idle, warm_up

READ_SECONDS = 3
PATIENT_SECONDS = 600


def editing_pace(is_patient: bool = False) -> Pace:
    return Pace(gaps={"jump": 1, "line": 0.5, "key": 0.2}, patience=PATIENT_SECONDS if is_patient else 0)


def make_commit(typist: Typist, commit: Commit) -> None:
    text = commit.before
    typist.completer.open(commit.path or commit.name, text)
    typist.completer.settle(text, commit.edits[0].start)
    time.sleep(READ_SECONDS)
    for edit in commit.edits:
        hole = Hole(commit.name, text[: edit.start], edit.text.split("\n"), text[edit.end :])
        typist.fill(hole)
        text = hole.before + edit.text + hole.after


def make_commits(completer: Completer, commits: Iterable[Commit], is_patient: bool = False) -> dict[str, float | None]:
    """A patient typist waits for every reply, which shows what the suggestions would be worth if they took no time.

    `first_ms` is the median time from arriving at a place to the first reply there, empty or not, and None if at most
    places none came. `answered` is the share of keys before which the newest request had its reply.
    """
    typist = Typist(completer, editing_pace(is_patient))
    warm_up(completer)
    wait_until_idle()
    seconds = []
    for commit in commits:
        began = cpu_seconds(completer)
        make_commit(typist, commit)
        wait_until_idle()
        seconds.append(cpu_seconds(completer) - began)
    first_wait = statistics.median(typist.first_waits or [math.inf])
    return {
        **typist.savings(),
        "answered": round(typist.share("answered", "keys"), 3),
        "first_ms": round(first_wait) if math.isfinite(first_wait) else None,
        "places": len(typist.first_waits),
        "characters": typist.tally["characters"],
        "cpu_s_a_commit": round(statistics.mean(seconds), 1),
        "private_mb": round(sum(map(private_bytes, processes(completer))) / 1e6),
    }
