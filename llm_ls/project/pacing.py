"""When the index's thread may work: in the pauses between keys, and for only a share of the time."""

import math
import threading
import time

from llm_ls.machine.power import is_on_battery

# Most keys have their answer within this time, and until then the model needs every core.
QUIET_SECONDS = 1.0
# The thread rests for a multiple of each stint's time by the clock, so it rests longer where it has to share a core.
STINT_SECONDS, MAX_STINT_SECONDS = 0.1, 1.0
RESTS, RESTS_ON_BATTERY = 1, 4


class Pacing:
    def __init__(self) -> None:
        self.is_awaited = threading.Event()  # while this is set, there is no rest
        self._last_key = -math.inf
        self._stint_began = -math.inf

    def note_key(self) -> None:
        self._last_key = time.monotonic()

    def give_way(self) -> None:
        """The thread calls this between small steps of its work."""
        worked = time.monotonic() - self._stint_began
        if worked > STINT_SECONDS:
            if worked < MAX_STINT_SECONDS:  # or else the last job has ended long ago
                self.is_awaited.wait(worked * (RESTS_ON_BATTERY if is_on_battery() else RESTS))
            self._stint_began = time.monotonic()
        while (seconds := self._last_key + QUIET_SECONDS - time.monotonic()) > 0:
            if self.is_awaited.wait(seconds):
                return
            self._stint_began = time.monotonic()
