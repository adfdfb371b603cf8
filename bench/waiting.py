import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
POLL_SECONDS = 0.01
# It only ends a wait that would never end. A busy machine must not come near it.
PATIENCE_SECONDS = 180


def wait_until(condition: Callable[[], T], timeout: float = PATIENCE_SECONDS) -> T:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition was never met")
        time.sleep(POLL_SECONDS)
    return result
