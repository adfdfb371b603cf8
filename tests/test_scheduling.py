"""Jobs that share one model, on real engines."""

import pytest

from llm_ls.core.options import Options
from llm_ls.core.requests import ChatMessage, FimPrompt, Priority, Request, TextPrompt
from llm_ls.core.wire import Done, ModelSpec
from llm_ls.engine import job
from llm_ls.engine.engine import Engine
from llm_ls.engine.loading import CPU_BATCH
from llm_ls.host.scheduler import TOKENS_A_TURN, Scheduler
from llm_ls.tokens.tokenizer import Tokenizer
from tests.ggufs import write_random


class Client:
    def __init__(self):
        self.events = []
        self.send = self.events.append


def random_scheduler(tmp_path, has_mail=bool):
    write_random(path := tmp_path / "m.gguf")
    return Scheduler(Engine(path, ModelSpec(None, gpu_layers=0)), has_mail), Client()


def run(scheduler, client):
    while not scheduler.is_idle:
        scheduler.step()
    return {event.id: event.generation for event in client.events if isinstance(event, Done)}


def test_a_keystroke_goes_first_and_leaves_the_others_unharmed(tmp_path):
    scheduler, client = random_scheduler(tmp_path)
    sampled = Request(FimPrompt("a story", ""), Options(max_tokens=30, temperature=1, seed=7), Priority.GENERATION)
    scheduler.submit(client, 0, sampled)
    alone = run(scheduler, client)[0].text
    scheduler.submit(client, 1, Request(FimPrompt("later", ""), Options(max_tokens=3), Priority.IDLE))
    scheduler.submit(client, 2, sampled)
    for _ in range(10):
        scheduler.step()
    scheduler.submit(client, 3, Request(FimPrompt("a key", ""), Options(max_tokens=3), Priority.KEYSTROKE))
    done = run(scheduler, client)
    assert list(done) == [0, 3, 2, 1]
    assert done[2].text == alone


def test_a_key_goes_between_the_refusals_of_banned_words(tmp_path, monkeypatch):
    scheduler, client = random_scheduler(tmp_path)
    banned = (*"abcdefghijklmnopqrstuvwxy", *(f"word{number}" for number in range(999)))
    scheduler.submit(
        client, 0, Request(FimPrompt("a ", ""), Options(max_tokens=1, banned_words=banned), Priority.GENERATION)
    )
    alone = run(scheduler, client)[0].text
    scheduler.submit(
        client, 1, Request(FimPrompt("a ", ""), Options(max_tokens=1, banned_words=banned), Priority.GENERATION)
    )
    monkeypatch.setattr(job, "REFUSALS_A_STEP", 1)
    scheduler.step()
    scheduler.submit(client, 2, Request(FimPrompt("a key", ""), Options(max_tokens=3), Priority.KEYSTROKE))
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
    scheduler.submit(client, 0, Request(text, Options(), Priority.KEYSTROKE, wants="ids"))
    listing = run(scheduler, client)[0]
    assert listing.truncated and b"first" in bytes(id for id in listing.ids[:30] if id < 256)
    assert sum(sizes) < 200_000


def test_a_step_is_one_batch_and_dropping_keeps_it(tmp_path):
    scheduler, client = random_scheduler(tmp_path)
    request = Request(FimPrompt("x" * 1000, ""), Options(max_tokens=0), Priority.GENERATION)
    scheduler.submit(client, 0, request)
    scheduler.step()
    scheduler.drop(client, 0)
    scheduler.submit(client, 1, request)
    ((request_id, generation),) = run(scheduler, client).items()
    assert (request_id, generation.usage.evaluated_tokens) == (1, 1003 - CPU_BATCH)


def test_background_work_yields_inside_a_batch_and_comes_to_the_same_text(tmp_path):
    mail = [True]
    scheduler, client = random_scheduler(tmp_path, lambda: bool(mail))
    scheduler.submit(client, 0, Request(FimPrompt("x" * 10, ""), Options(max_tokens=5), Priority.PREFETCH))
    for _ in range(20):
        scheduler.step()
    assert not client.events
    mail.clear()
    scheduler.submit(client, 1, Request(FimPrompt("x" * 10, ""), Options(max_tokens=5), Priority.IDLE))
    done = run(scheduler, client)
    assert (done[0].text, done[0].usage.evaluated_tokens) == (done[1].text, 13)


def test_clients_take_turns_and_keep_their_caches(tmp_path):
    scheduler, first = random_scheduler(tmp_path)
    clients = [first, Client(), Client()]
    requests = [
        Request(FimPrompt(letter * 300, ""), Options(max_tokens=40), Priority.GENERATION, stream=True)
        for letter in "xyz"
    ]
    for client, request in zip(clients, requests, strict=True):
        scheduler.submit(client, 0, request)
    for _ in range(3 * (3 + TOKENS_A_TURN)):
        scheduler.step()
    assert all(client.events and not isinstance(client.events[-1], Done) for client in clients)
    shared = [run(scheduler, client)[0] for client in clients]
    assert [generation.usage.evaluated_tokens for generation in shared] == [303, 302, 302]
    for request, generation in zip(requests, shared, strict=True):
        scheduler, client = random_scheduler(tmp_path)
        scheduler.submit(client, 0, request)
        assert run(scheduler, client)[0].text == generation.text


def test_a_key_waits_for_one_batch_of_another_editors_prompt(tmp_path):
    scheduler, first = random_scheduler(tmp_path)
    scheduler.submit(first, 0, Request(FimPrompt("x" * 2000, ""), Options(max_tokens=1), Priority.KEYSTROKE))
    scheduler.step()
    scheduler.submit(second := Client(), 0, Request(FimPrompt("y", ""), Options(max_tokens=1), Priority.KEYSTROKE))
    scheduler.step()
    assert (len(first.events), len(second.events)) == (0, 1)
