"""Whether the machine runs on its battery."""

import contextlib
import functools
import time

import psutil

# Some laptops take tens of milliseconds to read their battery.
FRESH_SECONDS = 30


def is_on_battery() -> bool:
    return read_battery(int(time.monotonic() / FRESH_SECONDS))


@functools.lru_cache(1)
def read_battery(_period: int) -> bool:
    with contextlib.suppress(AttributeError, OSError, ValueError):  # some systems have no such sensor
        battery = psutil.sensors_battery()
        return bool(battery and battery.power_plugged is False)
    return False
