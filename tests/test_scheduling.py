"""Jobs that share one model, on real engines."""

from llm_ls.core.options import Options
from llm_ls.core.requests import Gap, Priority, Request
from llm_ls.core.wire import Done, Load
from llm_ls.engine.engine import Engine
from llm_ls.engine.loading import CPU_BATCH
from llm_ls.host.scheduler import Scheduler
from tests.ggufs import write_random


def random_scheduler(tmp_path, has_mail=bool):
    write_random(path := tmp_path / "m.gguf")
    events = []
    return Scheduler(Engine(path, Load(None, gpu_layers=0)), events.append, has_mail), events


def run(scheduler, events):
    while not scheduler.is_idle:
        scheduler.step()
    return {event.id: event.generation for event in events if isinstance(event, Done)}


def test_a_keystroke_goes_first_and_leaves_the_others_unharmed(tmp_path):
    scheduler, events = random_scheduler(tmp_path)
    sampled = Request(Gap("a story", ""), Options(max_tokens=30, temperature=1, seed=7), Priority.GENERATION)
    scheduler.submit(0, sampled)
    alone = run(scheduler, events)[0].text
    scheduler.submit(1, Request(Gap("later", ""), Options(max_tokens=3), Priority.PAUSE))
    scheduler.submit(2, sampled)
    for _ in range(10):
        scheduler.step()
    scheduler.submit(3, Request(Gap("a key", ""), Options(max_tokens=3), Priority.KEYSTROKE))
    done = run(scheduler, events)
    assert list(done) == [0, 3, 2, 1]
    assert done[2].text == alone


def test_a_step_is_one_batch_and_dropping_keeps_it(tmp_path):
    scheduler, events = random_scheduler(tmp_path)
    request = Request(Gap("x" * 1000, ""), Options(max_tokens=0), Priority.GENERATION)
    scheduler.submit(0, request)
    scheduler.step()
    scheduler.drop(0)
    scheduler.submit(1, request)
    ((request_id, generation),) = run(scheduler, events).items()
    assert (request_id, generation.usage.evaluated_tokens) == (1, 1003 - CPU_BATCH)


def test_background_work_yields_inside_a_batch_and_comes_to_the_same_text(tmp_path):
    mail = [True]
    scheduler, events = random_scheduler(tmp_path, lambda: bool(mail))
    scheduler.submit(0, Request(Gap("x" * 10, ""), Options(max_tokens=5), Priority.AHEAD))
    for _ in range(20):
        scheduler.step()
    assert not events
    mail.clear()
    scheduler.submit(1, Request(Gap("x" * 10, ""), Options(max_tokens=5), Priority.PAUSE))
    done = run(scheduler, events)
    assert (done[0].text, done[0].usage.evaluated_tokens) == (done[1].text, 13)
