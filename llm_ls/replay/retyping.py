"""Has typists fill holes at ten keys a second, waiting for every reply, and reports the waits."""

from collections.abc import Iterable, Mapping

from llm_ls.replay.holes import Hole
from llm_ls.replay.typist import Pace, Typist
from llm_ls.replay.usage import cpu_seconds, processes, wait_until_idle, warm_up

JUMP_SECONDS = 0.5


def waiting_pace(jump_seconds: float = JUMP_SECONDS) -> Pace:
    return Pace(rests={"jump": jump_seconds, "line": 0.3}, reaction=0.1)


def take_turns(typists: Mapping[str, Typist], holes: Iterable[Hole]) -> dict[str, dict[str, object]]:
    for typist in typists.values():
        warm_up(typist.completer)
    wait_until_idle()
    began = {name: cpu_seconds(typist.completer) for name, typist in typists.items()}
    for hole in holes:
        for typist in typists.values():
            typist.retype(hole)
            typist.completer.leave()
            wait_until_idle()
    return {name: report(typist, cpu_seconds(typist.completer) - began[name]) for name, typist in typists.items()}


def report(typist: Typist, seconds_of_cpu: float) -> dict[str, object]:
    return {
        "key_p50_ms": typist.wait("key", 0.5),
        "key_p95_ms": typist.wait("key", 0.95),
        "line_p50_ms": typist.wait("line", 0.5),
        "jump_p50_ms": typist.wait("jump", 0.5),
        **typist.savings(),
        "shown": round(typist.share("shown", "requests"), 3),
        "mean_length": round(typist.share("offered", "shown"), 1),
        "requests": typist.tally["requests"],
        "cpu_ms_a_key": round(1000 * seconds_of_cpu / typist.tally["keys"]),
        "resident_mb": [round(each.memory_info().rss / 1e6) for each in processes(typist.completer)],
    }
