import math
import time

FIRST_SECONDS, MOST_SECONDS = 2, 300


class Backoff:
    """How long to leave alone something that keeps failing."""

    def __init__(self) -> None:
        self.failures = 0
        self._until = 0.0

    def fail(self, at_least: float = 0) -> int:
        """Returns the seconds until the next try."""
        self.failures += 1
        seconds = min(MOST_SECONDS, max(at_least, FIRST_SECONDS * 2 ** min(self.failures - 1, 16)))
        self._until = time.monotonic() + seconds
        return math.ceil(seconds)

    def reset(self) -> None:
        self.failures, self._until = 0, 0

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._until
