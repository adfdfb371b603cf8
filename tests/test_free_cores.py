"""How many threads the model gets, beside other programs and within limits."""

import os
import platform
import subprocess
import sys

import pytest

from bench.load import busy_cores
from bench.waiting import wait_until
from llm_ls.machine.cores import (
    FreeCores,
    Quota,
    Reading,
    allowed_cpus,
    container_quota,
    performance_cores,
    usable_cores,
)


class Machine:
    """Feeds the counters of a made-up machine to `FreeCores`."""

    def __init__(self, cpus, quota=None):
        self.reading = Reading(0, 0, dict.fromkeys(range(cpus), 0), quota and Quota(quota, 0))
        self.cores = FreeCores(min(cpus, quota or cpus), self.reading)

    def run(self, seconds, others, own=0, outside=0):
        """So many cores are used by other programs, by the model, and outside the container."""
        for _ in range(4 * seconds):
            clock, used, by_cpu, quota = self.reading
            by_cpu = {cpu: busy + (others + own + outside) / 4 / len(by_cpu) for cpu, busy in by_cpu.items()}
            quota = quota and Quota(quota.cores, quota.used_seconds + (others + own) / 4)
            self.reading = Reading(clock + 1 / 4, used + own / 4, by_cpu, quota)
            self.cores.record(self.reading)
        return self.cores.threads, self.cores.is_busy


def test_the_threads_follow_a_build_and_come_back():
    machine = Machine(2)
    assert machine.run(3, others=0.2, own=1.8) == (2, False)
    assert machine.run(3, others=1.1, own=0.9) == (1, False)
    assert machine.run(3, others=1.7, own=0.3) == (1, True)
    assert machine.run(3, others=1, own=1) == (1, True)
    assert machine.run(3, others=0.1) == (2, False)


def test_a_short_burst_is_no_build():
    machine = Machine(2)
    assert machine.run(1, others=2) == (1, False)


def test_a_large_machine_keeps_a_quarter_of_its_cores_for_the_model():
    machine = Machine(16)
    assert machine.run(3, others=6, own=10) == (10, False)
    assert machine.run(3, others=15, own=1) == (4, True)


def test_in_a_container_only_its_own_programs_use_up_the_quota():
    machine = Machine(64, quota=2)
    assert machine.run(3, others=0, own=2, outside=40) == (2, False)
    assert machine.run(3, others=2) == (1, True)


def test_a_container_with_less_than_a_core_is_not_always_busy():
    first = Reading(0, 0, {0: 0}, Quota(0.4, 0))
    cores = FreeCores(1, first)
    cores.record(Reading(10, 4, {0: 4}, Quota(0.4, 4)))
    assert not cores.is_busy


def test_the_status_says_why_it_is_slow_for_as_long_as_all_cores_are_busy(scripted, monkeypatch):
    monkeypatch.delenv("LLM_LS_TEST_SPEED")
    session = scripted(["a", "bc"])

    def says_busy():
        assert session.ghost("a‸", invoked=True) == "bc"
        return "using all the cores" in session.status().get("message", "")

    with busy_cores(len(allowed_cpus()) + 1):
        wait_until(says_busy)


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"cpu.max": "50000 100000\n", "cpu.stat": "usage_usec 3000000\nuser_usec 1\n"}, Quota(0.5, 3)),
        ({"cpu.max": "max 100000\n", "cpu.stat": "usage_usec 3000000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpuacct/cpuacct.usage": "3000000000\n"}, Quota(0.5, 3)),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpuacct/cpuacct.usage": "3000000000\n"}, None),
    ],
)
def test_threads_follow_a_container_quota(tmp_path, files, quota):
    for name, text in (files | {"cpu/cpu.cfs_period_us": "100000\n"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert container_quota(tmp_path) == quota
    assert usable_cores(tmp_path) == (1 if quota else usable_cores(tmp_path / "absent"))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_threads_follow_affinity():
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    code += "from llm_ls.machine.cores import *; print(usable_cores(), len(Reading.now().by_cpu))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 1\n"


def test_only_performance_cores_count(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    assert performance_cores(tmp_path) is None
    (tmp_path / "cpu_core").mkdir()
    (tmp_path / "cpu_core/cpus").write_text("0-3,8\n")
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3", "4", "5", "6", "7", "8"]):
        (topology := tmp_path / f"system/cpu/cpu{cpu}/topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(f"{siblings}\n")
    assert performance_cores(tmp_path) == 3
