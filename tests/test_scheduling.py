"""Jobs that share one model, on real engines."""

import asyncio

from llm_ls.assist import inline
from llm_ls.assist.document import Document
from llm_ls.backends.local import LocalBackend
from llm_ls.core.options import Options
from llm_ls.core.requests import Gap, Priority, Request
from llm_ls.core.settings import Settings
from llm_ls.core.wire import Done, Load
from llm_ls.engine.engine import CPU_BATCH, Engine
from llm_ls.host.scheduler import Scheduler
from llm_ls.models.loads import code_load
from tests.ggufs import write_random, write_scripted


def random_scheduler(tmp_path):
    write_random(path := tmp_path / "m.gguf")
    events = []
    return Scheduler(Engine(path, Load(None, gpu_layers=0)), events.append), events


def run(scheduler, events):
    while not scheduler.is_idle:
        scheduler.step()
    return {event.id: event.generation for event in events if isinstance(event, Done)}


def test_a_keystroke_goes_first_and_leaves_the_others_unharmed(tmp_path):
    scheduler, events = random_scheduler(tmp_path)
    sampled = Request(Gap("a story", ""), Options(max_tokens=30, temperature=1, seed=7), Priority.GENERATION)
    scheduler.submit(0, sampled)
    alone = run(scheduler, events)[0].text
    scheduler.submit(1, Request(Gap("later", ""), Options(max_tokens=3), Priority.BACKGROUND))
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


def test_a_long_middle_is_folded_during_a_pause(tmp_path, monkeypatch):
    write_scripted(path := tmp_path / "m.gguf")
    monkeypatch.setattr(inline, "FOLD_PAUSE", 0)
    settings, document = Settings(model=str(path), context_tokens=4096), Document("head\n\n\n\ntail")

    async def type_a_long_middle():
        backend = LocalBackend(lambda _: None)
        backend.configure(code_load(settings))
        suggester = inline.Suggester(backend, settings)

        async def type_at(line, text):
            document.replace(end := document.line_end(line), end, text)
            return await suggester.suggest(document, document.line_end(line + text.count("\n")), invoked=False)

        await type_at(3, "a")
        await type_at(3, "a line of text\n" * 60)
        assert suggester._anchor.point.line == 0
        await suggester._folding
        usage = (await type_at(63, "z")).usage
        await backend.close()
        return suggester._anchor.point.line, usage.evaluated_tokens

    assert asyncio.run(type_a_long_middle()) == (61, 1)
