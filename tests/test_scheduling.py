"""Jobs that share one model, on real engines."""

import pytest

from llm_ls.core.options import Options
from llm_ls.core.requests import (
    AnchoredPrompt,
    ChatMessage,
    Continue,
    FimPrompt,
    Infill,
    Priority,
    StopRules,
    Suggest,
    TextPrompt,
    Tokenize,
)
from llm_ls.core.speed import Speed
from llm_ls.core.wire import Done, ModelSpec, Submit
from llm_ls.engine import jobs, pool
from llm_ls.engine.context import LlamaContext
from llm_ls.engine.engine import Engine
from llm_ls.host.budget import Budget
from llm_ls.host.scheduler import TOKENS_A_TURN, Scheduler
from llm_ls.tokens.tokenizer import Tokenizer
from tests.ggufs import write_random, write_scripted


class Client:
    def __init__(self):
        self.events = []
        self.send = self.events.append


def random_scheduler(tmp_path, has_mail=bool):
    write_random(path := tmp_path / "m.gguf")
    return Scheduler(Engine(path, ModelSpec(None, gpu_layers=0)), has_mail, Budget()), Client()


def submit(scheduler, client, request_id, request, stream=False):
    scheduler.submit(client, Submit(request_id, request, stream))


def run(scheduler, client):
    while not scheduler.seconds_until_due():
        scheduler.step()
    return {event.id: event.result for event in client.events if isinstance(event, Done)}


def test_a_keystroke_goes_first_and_leaves_the_others_unharmed(tmp_path):
    scheduler, client = random_scheduler(tmp_path)
    sampled = Infill(FimPrompt("a story", ""), Options(max_tokens=30, temperature=1, seed=7))
    submit(scheduler, client, 0, sampled)
    alone = run(scheduler, client)[0].text
    submit(scheduler, client, 1, Infill(FimPrompt("later", ""), Options(max_tokens=3), priority=Priority.IDLE))
    submit(scheduler, client, 2, sampled)
    for _ in range(10):
        scheduler.step()
    submit(scheduler, client, 3, Infill(FimPrompt("a key", ""), Options(max_tokens=3), priority=Priority.KEYSTROKE))
    done = run(scheduler, client)
    assert list(done) == [0, 3, 2, 1]
    assert done[2].text == alone


def test_a_key_goes_between_the_refusals_of_banned_words(tmp_path, monkeypatch):
    scheduler, client = random_scheduler(tmp_path)
    banned = (*"abcdefghijklmnopqrstuvwxy", *(f"word{number}" for number in range(999)))
    submit(scheduler, client, 0, Infill(FimPrompt("a ", ""), Options(max_tokens=1, banned_words=banned)))
    alone = run(scheduler, client)[0].text
    submit(scheduler, client, 1, Infill(FimPrompt("a ", ""), Options(max_tokens=1, banned_words=banned)))
    monkeypatch.setattr(jobs, "REFUSALS_A_STEP", 1)
    scheduler.step()
    submit(scheduler, client, 2, Infill(FimPrompt("a key", ""), Options(max_tokens=3), priority=Priority.KEYSTROKE))
    done = run(scheduler, client)
    assert list(done) == [0, 2, 1]
    assert done[1].text == alone and alone not in banned


@pytest.mark.parametrize(
    "text",
    [
        TextPrompt(("first", *["some text "] * 200_000, "last")),
        TextPrompt(
            messages=(*[ChatMessage("user", "first"), ChatMessage("assistant", "x" * 50)] * 100_000,), template="chatml"
        ),
    ],
    ids=["parts", "messages"],
)
def test_only_what_can_fit_is_tokenized(tmp_path, monkeypatch, text):
    sizes, encode = [], Tokenizer.encode
    monkeypatch.setattr(Tokenizer, "encode", lambda self, text: sizes.append(len(text)) or encode(self, text))
    scheduler, client = random_scheduler(tmp_path)
    submit(scheduler, client, 0, Tokenize(text, 256))
    listing = run(scheduler, client)[0]
    assert listing.truncated and b"first" in bytes(id for id in listing.ids[:30] if id < 256)
    assert sum(sizes) < 200_000


def test_a_step_is_one_batch_and_dropping_keeps_it(tmp_path):
    scheduler, client = random_scheduler(tmp_path)
    request = Infill(FimPrompt("x" * 1000, ""), Options(max_tokens=0))
    submit(scheduler, client, 0, request)
    scheduler.step()
    scheduler.cancel(client, 0)
    submit(scheduler, client, 1, request)
    ((request_id, generation),) = run(scheduler, client).items()
    assert (request_id, generation.usage.evaluated_tokens) == (1, 1003 - Speed(0.03, 0.005).batch_size)


def test_background_work_yields_inside_a_batch_and_comes_to_the_same_text(tmp_path):
    mail = [True]
    scheduler, client = random_scheduler(tmp_path, lambda: bool(mail))
    submit(scheduler, client, 0, Infill(FimPrompt("x" * 10, ""), Options(max_tokens=5), priority=Priority.PREFETCH))
    for _ in range(20):
        scheduler.step()
    assert not client.events
    mail.clear()
    submit(scheduler, client, 1, Infill(FimPrompt("x" * 10, ""), Options(max_tokens=5), priority=Priority.IDLE))
    done = run(scheduler, client)
    assert (done[0].text, done[0].usage.evaluated_tokens) == (done[1].text, 13)


def test_clients_take_turns_and_keep_their_caches(tmp_path):
    scheduler, first = random_scheduler(tmp_path)
    clients = [first, Client(), Client()]
    requests = [Infill(FimPrompt(letter * 300, ""), Options(max_tokens=40)) for letter in "xyz"]
    for client, request in zip(clients, requests, strict=True):
        submit(scheduler, client, 0, request, stream=True)
    for _ in range(3 * 5 + TOKENS_A_TURN):
        scheduler.step()
    assert all(client.events and not isinstance(client.events[-1], Done) for client in clients)
    shared = [run(scheduler, client)[0] for client in clients]
    assert [generation.usage.evaluated_tokens for generation in shared] == [303, 302, 302]
    for request, generation in zip(requests, shared, strict=True):
        scheduler, client = random_scheduler(tmp_path)
        submit(scheduler, client, 0, request)
        assert run(scheduler, client)[0].text == generation.text


def test_a_key_waits_for_one_batch_of_another_editors_prompt(tmp_path):
    scheduler, first = random_scheduler(tmp_path)
    submit(scheduler, first, 0, Infill(FimPrompt("x" * 2000, ""), Options(max_tokens=1), priority=Priority.KEYSTROKE))
    scheduler.step()
    submit(
        scheduler, second := Client(), 0, Infill(FimPrompt("y", ""), Options(max_tokens=1), priority=Priority.KEYSTROKE)
    )
    scheduler.step()
    assert (len(first.events), len(second.events)) == (0, 1)


def count_passes(monkeypatch):
    sizes, decode = [], LlamaContext.decode
    monkeypatch.setattr(
        LlamaContext, "decode", lambda self, entries: sizes.append(len(entries)) or decode(self, entries)
    )
    return sizes


def test_two_editors_generations_share_their_passes(tmp_path, monkeypatch):
    (scheduler, first), second, sizes = random_scheduler(tmp_path), Client(), count_passes(monkeypatch)
    for client, prefix in ((first, "x"), (second, "y")):
        submit(scheduler, client, 0, Continue(TextPrompt((prefix,)), Options(max_tokens=20)))
    assert [run(scheduler, client)[0].usage.generated_tokens for client in (first, second)] == [20, 20]
    assert sizes == [2] * 20


def test_alternatives_share_their_passes_and_stop_after_a_line(tmp_path, monkeypatch):
    lines = [
        ["=", (word, chance), f"({word})", "\n", "more"] for word, chance in (("aa", 0.5), ("bb", 0.2), ("cc", 0.1))
    ]
    write_scripted(path := tmp_path / "m.gguf", *lines)
    scheduler, client = Scheduler(Engine(path, ModelSpec(None, gpu_layers=0)), bool, Budget()), Client()
    sizes, rules = count_passes(monkeypatch), StopRules("scope", "x=", "", 0, waits_for_block=True, is_code=False)
    submit(scheduler, client, 0, Suggest(AnchoredPrompt("", "", "x="), Options(), rules, alternatives=2))
    assert [each.text for each in run(scheduler, client)[0].generations] == ["aa(aa)\nmore", "bb(bb)", "cc(cc)"]
    assert sizes == [1] * 5 + [2] * 2


def test_prompts_that_cannot_all_be_kept_still_finish(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "MAX_SWAPPED_SHARE", 0)
    scheduler, first = random_scheduler(tmp_path)
    clients = [first, Client(), Client(), Client()]
    for client, letter in zip(clients, "wxyz", strict=True):
        submit(scheduler, client, 0, Infill(FimPrompt(letter * 4000, ""), Options(max_tokens=2)))
    for _ in range(2000):
        if not scheduler.seconds_until_due():
            scheduler.step()
    assert all(isinstance(client.events[-1], Done) for client in clients)
