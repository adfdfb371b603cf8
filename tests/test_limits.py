"""Input past the limits, and fuzzed input."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.soak import soak
from bench.waiting import PATIENCE_SECONDS
from llm_ls.core import wire
from llm_ls.core.options import MAX_STRING_LENGTH, MAX_STRINGS, Options
from llm_ls.core.requests import FimPrompt, Infill
from llm_ls.lsp.documents import MAX_DOCUMENT_CHARACTERS
from llm_ls.lsp.transport import MAX_MESSAGE_BYTES, read_bodies
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import MIDDLE


def test_an_oversized_message_is_refused_and_the_next_is_read(scripted):
    session = scripted([MIDDLE, "ok"])
    with pytest.raises(LspError, match="64 MB"):
        session.infill("x" * MAX_MESSAGE_BYTES)
    change = {
        "textDocument": {"uri": session.uri, "version": 2},
        "contentChanges": [{"text": "x" * MAX_MESSAGE_BYTES}],
    }
    session.client.notify("textDocument/didChange", change)
    assert session.items_at(0, 0) == []
    assert "too large" in session.last()["reason"]
    assert session.infill()["text"] == "ok"


def test_one_request_too_many_is_refused_and_the_others_are_answered(scripted):
    session = scripted()
    with session.model_held():
        *waiting, extra = (session.client.start("llm/tokenize", {"prompt": "a"})[1] for _ in range(4097))
    assert "4,096" in str(extra.exception(PATIENCE_SECONDS))
    assert all(reply.result(PATIENCE_SECONDS)["ids"] for reply in waiting)


def test_a_document_that_grows_too_large_is_refused(scripted):
    session = scripted(["=", " 1"])
    session.open("a.py", "x" * (MAX_DOCUMENT_CHARACTERS - 4) + "\na =")
    assert session.items_at(1, 3)[0]["insertText"] == " 1"
    at = {"line": 0, "character": 0}
    change = {"range": {"start": at, "end": at}, "text": "x"}
    session.client.notify(
        "textDocument/didChange", {"textDocument": {"uri": session.uri, "version": 2}, "contentChanges": [change]}
    )
    assert session.items_at(1, 3) == []
    assert f"{MAX_DOCUMENT_CHARACTERS:,}" in session.last()["reason"]


def test_options_at_their_limits_work_and_past_them_are_named(scripted):
    session = scripted([MIDDLE, "a", "a"])
    stops = ["a" * (MAX_STRING_LENGTH - 4) + f"{number:04}" for number in range(MAX_STRINGS)]
    assert session.infill(stop=stops, topProbs=100, maxTokens=50)["text"] == "a" * 50
    past = {
        "stop": [*stops, "x"],
        "reversePrompts": ["x" * (MAX_STRING_LENGTH + 1)],
        "topProbs": 101,
        "maxTokens": 2**31,
    }
    for name, value in past.items():
        with pytest.raises(LspError, match=rf"<= \d+.*{name}"):
            session.infill(**{name: value})


@given(st.lists(st.tuples(st.binary(max_size=40), st.sampled_from([b"", b"junk", b"X-Other: 1\r\n", b"\r\n"]))))
def test_bodies_are_found_among_junk(messages):
    stream = b"".join(b"%sContent-Length: %d\r\n\r\n%s" % (junk, len(body), body) for body, junk in messages)
    assert list(read_bodies(io.BytesIO(stream))) == [body for body, _ in messages]


@given(st.lists(st.text(max_size=20), max_size=4), st.integers(0, 2000))
def test_the_wire_gives_whole_messages_wherever_it_is_cut(texts, size):
    sent = [wire.Submit(1, Infill(FimPrompt(text, text), Options(stop=(f"{text}!",)))) for text in texts]
    frames = [wire.frame(message) for message in sent]
    whole = [message for count, message in enumerate(sent, 1) if len(b"".join(frames[:count])) <= size]
    assert [wire.COMMANDS.decode(body) for body in wire.read_frames(io.BytesIO(b"".join(frames)[:size]))] == whole


METHODS = ["textDocument/inlineCompletion", "llm/infill", "llm/continue", "llm/tokenize", "llm/nextWords", "llm/status"]
METHODS += [f"llm/notebook/{name}" for name in ("run", "retry", "cycle", "token", "choose", "score", "pin", "view")]
NOTIFICATIONS = [
    "textDocument/didChange",
    "notebookDocument/didChange",
    "llm/cursor",
    "llm/dismissed",
    "$/cancelRequest",
]
FIELDS = (
    "prefix suffix prompt messages special stop seed options id step firstLine lastLine context position pinned dry"
)
NAMES = st.sampled_from(FIELDS.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text("a\n\0\ud800🚀", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)


def test_any_request_is_answered_without_an_internal_error(scripted):
    session = scripted([MIDDLE, "ok"], settings={"notebook.options": {"maxTokens": 4}})
    place = session.place(0)
    span = {"start": place["position"], "end": place["position"]}
    bases = [{}, {"prefix": "", "suffix": ""}, {"prompt": "a"}]
    bases.append({**place, "range": span, "context": {"triggerKind": 1}, "firstLine": 0, "lastLine": 0, "id": 0})

    @settings(max_examples=400)
    @given(
        st.sampled_from(METHODS + NOTIFICATIONS) | JSON,
        st.sampled_from(bases),
        st.dictionaries(NAMES, JSON, max_size=2) | JSON,
    )
    def check(method, base, change):
        params = {**base, **change} if isinstance(change, dict) else change
        if method in NOTIFICATIONS:
            session.client.notify(method, params)
        elif error := session.client.start(method, params)[1].exception():
            assert error.code != -32603, json.dumps([method, params])

    check()
    assert session.client.start("initialized", {})[1].exception().code == -32600
    assert session.infill()["text"] == "ok"


def test_a_short_soak():
    report = soak(800)
    assert [report[name] for name in ("unanswered", "doubled", "stale", "hosts")] == [0, 0, 0, 1]
    assert report["answered_with_text"] > 100
