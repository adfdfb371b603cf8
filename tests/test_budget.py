"""Work that nobody waits for has a budget. The clocks here are made up."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from llm_ls.core.options import Options
from llm_ls.core.requests import FimPrompt, Infill, Priority
from llm_ls.host import budget as budget_module
from llm_ls.host.budget import Budget
from tests.test_scheduling import random_scheduler, run, submit

KEY = Infill(FimPrompt("a", ""), Options(max_tokens=2), priority=Priority.KEYSTROKE)
AHEAD = replace(KEY, priority=Priority.IDLE)
READER = replace(KEY, priority=Priority.CURSOR, is_for_reader=True)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, used=0.0)
    clocks = SimpleNamespace(monotonic=lambda: clock.now, process_time=lambda: clock.used)
    monkeypatch.setattr(budget_module, "time", clocks)
    return clock


def cores_used(clock, budget, request, is_busy=False, is_on_battery=False):
    """Over a minute in which there is always such work to do, on two cores."""
    began = clock.used
    for _ in range(600):
        budget.earn(is_busy, is_on_battery)
        if not budget.wait_for(request):
            with budget.spending(request):
                clock.used += 0.2
        clock.now += 0.1
    return (clock.used - began) / 60


def test_reading_costs_under_a_tenth_of_a_core_and_a_key_is_never_held_back(clock):
    budget = Budget()
    assert 0.04 < cores_used(clock, budget, READER) < 0.1
    assert cores_used(clock, budget, KEY, is_busy=True) == pytest.approx(2)


def test_a_battery_and_a_build_cut_the_work_ahead(clock):
    usual = cores_used(clock, Budget(), AHEAD)
    assert cores_used(clock, Budget(), AHEAD, is_on_battery=True) < usual / 2
    assert cores_used(clock, Budget(), AHEAD, is_busy=True) < usual / 10


def test_the_screen_leaves_enough_for_the_next_place_and_typing_earns_more(clock):
    budget = Budget()
    cores_used(clock, budget, replace(READER, priority=Priority.PREFETCH))
    assert not budget.wait_for(READER)
    with budget.spending(READER):
        clock.used += 2
    assert budget.wait_for(READER)
    for _ in range(10):
        budget.note_key()
    assert not budget.wait_for(READER)


def test_work_that_is_over_its_budget_waits_and_lets_less_urgent_work_by(tmp_path, clock):
    scheduler, client = random_scheduler(tmp_path)
    with scheduler._budget.spending(READER):
        clock.used += 9
    submit(scheduler, client, 0, READER)
    submit(scheduler, client, 1, AHEAD)
    assert list(run(scheduler, client)) == [1]
    clock.now += scheduler.seconds_until_due() + 1
    scheduler._budget.earn(is_busy=False, is_on_battery=False)
    assert list(run(scheduler, client)) == [1, 0]
