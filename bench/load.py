"""Other programs that want the processor while a benchmark runs."""

import contextlib
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator


@contextlib.contextmanager
def busy_cores(count: int) -> Iterator[None]:
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def time_build(command: str) -> float:
    began = time.monotonic()
    subprocess.run(shlex.split(command), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


@contextlib.contextmanager
def building(command: str | None, seconds: list[float]) -> Iterator[None]:
    """Runs the build again and again, and adds the time of each that ends within the block to `seconds`."""
    is_over = threading.Event()

    def build() -> None:
        while command and not is_over.is_set():
            taken = time_build(command)
            if not is_over.is_set():
                seconds.append(taken)

    thread = threading.Thread(target=build)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
