"""Lets typists take turns, hole by hole, on an idle machine."""

from collections.abc import Iterable, Mapping

import psutil

from llm_ls.replay.editor import Completer
from llm_ls.replay.holes import Hole
from llm_ls.replay.typists import Typist


def wait_until_idle() -> None:
    """Keeps one completer's background work out of the next one's timings."""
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
