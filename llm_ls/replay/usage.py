"""The processor time and memory that a completer uses."""

import psutil

from llm_ls.replay.editor import Completer


def wait_until_idle() -> None:
    """Waits for the machine to be idle, so that one completer's background work is not in another's timings."""
    for _ in range(50):
        if sum(psutil.cpu_percent(0.2, percpu=True)) < 30:
            return


def warm_up(completer: Completer) -> None:
    completer.open("warm.py", "import ")
    completer.suggest("import ", 7, invoked=True)


def processes(completer: Completer) -> list[psutil.Process]:
    return [psutil.Process(pid) for pid in completer.pids()]


def cpu_seconds(completer: Completer) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes(completer))


def private_bytes(process: psutil.Process) -> int:
    """Resident memory without mapped files, such as the model's weights, where the system tells them apart."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
