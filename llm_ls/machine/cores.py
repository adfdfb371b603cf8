"""How many cores the model may use, and how many of them other programs leave free.

llama.cpp's threads meet at a barrier after every operation, so one thread that has to share its core holds up all.
"""

import contextlib
import math
import os
import platform
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import psutil

# A pass over a small model is bound by memory, and more threads only wait on each other.
MAX_THREADS = 16
CGROUP = Path("/sys/fs/cgroup")
# The system counts processor time in hundredths of a second, so a shorter look is mostly noise.
LOOK_SECONDS = 0.25
# A language server's burst after a key must not count as a build, so busyness is averaged over about this time.
BUSY_SECONDS = 2.0
# A user is waiting, so the model uses this share of the cores whatever else runs.
MIN_SHARE = 1 / 4
# The machine is busy when less than this is left of those cores, and stays so until more than the second share is.
BUSY_BELOW, BUSY_UNTIL = 0.55, 0.7
MIN_IDLE_SHARE = 1 / 4


def performance_cores(devices: Path = Path("/sys/devices")) -> int | None:
    """The number of fast cores, if the CPU also has efficiency cores. A thread on one of those holds up all others."""
    with contextlib.suppress(OSError, ValueError):
        if platform.system() == "Darwin":
            return int(subprocess.run(["sysctl", "-n", "hw.perflevel0.physicalcpu"], capture_output=True).stdout)
        spans = (part.split("-") for part in (devices / "cpu_core/cpus").read_text().split(","))
        cpus = (devices / f"system/cpu/cpu{cpu}" for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1))
        return len({(cpu / "topology/thread_siblings_list").read_text() for cpu in cpus})
    return None


def allowed_cpus() -> list[int]:
    """macOS has no affinity."""
    if hasattr(psutil.Process, "cpu_affinity"):
        return list(psutil.Process().cpu_affinity())
    return list(range(os.cpu_count() or 1))


class Quota(NamedTuple):
    """A container's limit, and the processor time that its programs have used so far."""

    cores: float
    used_seconds: float


def container_quota(cgroup: Path = CGROUP) -> Quota | None:
    """With no limit, version 2 of cgroups says "max", and version 1 says -1."""
    with contextlib.suppress(OSError, ValueError, KeyError):
        quota, period = map(int, (cgroup / "cpu.max").read_text().split())
        counts = dict(line.split() for line in (cgroup / "cpu.stat").read_text().splitlines())
        return Quota(quota / period, int(counts["usage_usec"]) / 1e6)
    with contextlib.suppress(OSError, ValueError):
        quota, period = (int((cgroup / f"cpu/cpu.cfs_{name}_us").read_text()) for name in ("quota", "period"))
        if quota > 0:
            return Quota(quota / period, int((cgroup / "cpuacct/cpuacct.usage").read_text()) / 1e9)
    return None


def usable_cores(cgroup: Path = CGROUP) -> int:
    """The number of physical performance cores, or fewer if affinity or a container's quota allows fewer."""
    physical = performance_cores() or psutil.cpu_count(logical=False) or os.cpu_count() or 1
    quota = container_quota(cgroup)
    return min(MAX_THREADS, physical, len(allowed_cpus()), math.ceil(quota.cores) if quota else MAX_THREADS)


class Reading(NamedTuple):
    """The counters at one moment, in seconds."""

    clock: float
    own: float
    by_cpu: dict[int, float]  # how long each CPU that we may use has been busy
    quota: Quota | None

    @staticmethod
    def now() -> "Reading":
        allowed = allowed_cpus()
        times = enumerate(psutil.cpu_times(percpu=True))
        by_cpu = {cpu: each.user + each.system + getattr(each, "nice", 0) for cpu, each in times if cpu in allowed}
        return Reading(time.monotonic(), time.process_time(), by_cpu, container_quota())

    def free_cores_since(self, earlier: "Reading") -> float:
        """The cores that were idle, and those that this process used."""
        seconds = self.clock - earlier.clock
        own = self.own - earlier.own
        busy = sum(used - earlier.by_cpu.get(cpu, used) for cpu, used in self.by_cpu.items())
        free = len(self.by_cpu or allowed_cpus()) - (busy - own) / seconds
        if self.quota and earlier.quota:
            used = self.quota.used_seconds - earlier.quota.used_seconds
            free = min(free, self.quota.cores - (used - own) / seconds)
        return max(0, free)


class FreeCores:
    """The system's own counters show a build before any pass has been slow, and show at once that it has ended."""

    def __init__(self, usable: int, first: Reading) -> None:
        self._usable = usable
        self._fewest = math.ceil(usable * MIN_SHARE)
        self._last = first
        self._share_left = 1.0  # of the fewest cores, on average
        self.threads = usable
        self.is_busy = False  # whether other programs want all the cores

    def look(self) -> None:
        if time.monotonic() - self._last.clock >= LOOK_SECONDS:
            self.record(Reading.now())

    def record(self, reading: Reading) -> None:
        free = reading.free_cores_since(self._last)
        seconds = reading.clock - self._last.clock
        idle = free - (reading.own - self._last.own) / seconds
        self._last = reading
        self.threads = max(self._fewest, min(self._usable, round(free)))
        # A container may have less than one core, with nothing else running in it.
        wanted = min(self._fewest, reading.quota.cores) if reading.quota else self._fewest
        share = min(free / wanted, 1)
        # What the model takes on a machine with no idle core, it may be taking from a build.
        if share < self._share_left or idle > MIN_IDLE_SHARE * wanted:
            self._share_left += min(1, seconds / BUSY_SECONDS) * (share - self._share_left)
        self.is_busy = self._share_left < (BUSY_UNTIL if self.is_busy else BUSY_BELOW)
