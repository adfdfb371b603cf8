import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
# A look at an editor takes CPU time from what is awaited, so looks grow rarer as a wait goes on.
POLL_SECONDS, LONGEST_POLL_SECONDS, POLL_GROWTH = 0.01, 0.1, 1.3
# It only ends a wait that would never end. A busy machine must not come near it.
PATIENCE_SECONDS = 180


def wait_until(condition: Callable[[], T], timeout: float = PATIENCE_SECONDS, growth: float = POLL_GROWTH) -> T:
    deadline = time.monotonic() + timeout
    pause = POLL_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition was never met")
        time.sleep(pause)
        pause = min(pause * growth, LONGEST_POLL_SECONDS)
    return result
