"""The work that a key costs, on a real code model."""

import statistics
from pathlib import Path

import psutil
import pytest

from bench.waiting import wait_until
from llm_ls.replay.lsp_client import LspError

SAMPLE = (Path(__file__).parent.parent / "bench/sample.py").read_text()
HEAD, TAIL = SAMPLE[: SAMPLE.index("        if name not in")], SAMPLE[SAMPLE.index("\n\n    def total_value") :]
FILLER = "".join(f"def step_{number}(value):\n    return value + {number}\n\n\n" for number in range(400))


def type_keys(session, before, keys, after):
    """Returns the usage of each key that needed the model."""
    usages = []
    for count in range(1, len(keys) + 1):
        typed = keys[:count]
        closers = ")" * (typed.count("(") - typed.count(")"))  # as auto-pairs leave them
        session.ghost(f"{before}{typed}‸{closers}{after}")
        usages.append(session.last()["usage"])
    return [usage["evaluatedTokens"] for usage in usages if usage["promptTokens"]]


def test_a_real_model_fills_a_gap(connect, granite):
    session = connect({"model": granite})
    assert session.ghost("def add(a, b):\n    return a + b\n\n\ndef subtract(a, b):\n    ret‸\n") == "urn a - b"
    assert session.ghost("import os\nfrom collec‸ import deque\n") == "tions"


def test_a_typed_key_evaluates_at_most_4_tokens(connect, granite):
    session = connect({"model": granite})
    before, after = FILLER + HEAD, TAIL + FILLER
    session.ghost(f"{before}        ‸{after}")
    assert session.last()["usage"]["evaluatedTokens"] > 80
    keys = "gone = self.pick(name, zone=4)\n        audit(gone)\n        return gone"
    evaluated = type_keys(session, before + " " * 8, keys, after)
    assert len(evaluated) > 20
    assert statistics.median(evaluated) <= 2
    assert sum(count <= 4 for count in evaluated) > 0.95 * len(evaluated)
    assert max(evaluated) < 16  # no bracket or new line has cost the suffix

    session.ghost(f"{before}        gone = sq‸{after}")  # a long way of backspaces
    assert session.last()["usage"]["evaluatedTokens"] <= 4


def test_the_cursor_anchor_pays_for_the_suffix_at_each_key(connect, granite):
    assert min(type_keys(connect({"model": granite, "anchor": "cursor"}), HEAD + " " * 8, "zq", TAIL)) > 10


def test_moving_a_few_lines_keeps_the_prefix(scripted):
    session = scripted()
    lines = FILLER.split("\n")
    for line in (800, 804):
        session.ghost("\n".join([*lines[:line], "‸", *lines[line:]]))
    usage = session.last()["usage"]
    assert usage["evaluatedTokens"] < usage["promptTokens"] / 2


def test_cancelling_a_long_prompt_frees_the_model_and_keeps_its_work(connect, granite):
    session = connect({"model": granite, "contextTokens": 8192})
    expected = session.infill(HEAD, TAIL, maxTokens=4)["text"]
    host = psutil.Process(session.status()["hostPid"])
    began = host.cpu_times().user
    request_id, reply = session.client.start("llm/infill", {"prefix": FILLER, "suffix": ""})
    wait_until(lambda: host.cpu_times().user > began + 0.5)
    session.client.notify("$/cancelRequest", {"id": request_id})
    with pytest.raises(LspError):
        reply.result()
    # This prompt begins like the cancelled one. It would wait for that, and then find all of it cached.
    usage = session.infill(FILLER[:2500], maxTokens=0)["usage"]
    assert 10 < usage["evaluatedTokens"] < usage["promptTokens"] - 10
    assert session.infill(HEAD, TAIL, maxTokens=4)["text"] == expected


def test_memory_stays_small(connect, granite, no_forks):
    session = connect({"model": granite})
    session.ghost(f"{HEAD}‸{TAIL}")
    assert psutil.Process(session.pid).memory_info().rss < 150e6
