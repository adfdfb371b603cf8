"""How much the model reads for the first suggestion at a place, and how its window grows. A token here is a byte."""

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.waiting import wait_until
from llm_ls.core.options import Options
from llm_ls.core.requests import AnchoredPrompt, Priority, StopRules, Suggest
from llm_ls.core.speed import Speed
from llm_ls.suggest.prefetch import PAUSE_SECONDS
from llm_ls.tokens.planner import PromptPlanner, WindowSizes
from tests.editor import unmark
from tests.test_prompts import CODE, sides, starcoder  # noqa: F401 - a fixture

LINES = [f"step({number})" for number in range(100, 500)]
FAST, SLOW = "0.004 0.0001", "0.2 0.03"


def at(line, typed="", lines=LINES):
    return "\n".join([*lines[:line], f"{lines[line]}{typed}‸", *lines[line + 1 :]])


def usage(session, marked, invoked=False):
    """The prompt's tokens, and how many of them the model had to read."""
    session.ghost(marked, invoked)
    return session.last()["usage"]["promptTokens"], session.last()["usage"]["evaluatedTokens"]


def settle(session, marked, **more):
    text, cursor = unmark(marked)
    session.edit(text)
    session.client.notify("llm/cursor", session.place(cursor) | more)


def test_the_first_window_is_short_and_a_pause_makes_it_full_at_no_cost_to_a_key(scripted):
    session, typed = scripted(), [""]
    sizes = [usage(session, at(200))]
    assert 64 < sizes[0][0] <= 170

    def type_after_a_pause():
        session.wait_until_idle(PAUSE_SECONDS + 0.5)
        typed.append(f"{typed[-1]}x")
        sizes.append(usage(session, at(200, typed[-1])))
        return sizes[-1][0] > 600

    wait_until(type_after_a_pause)
    assert all(evaluated <= 1 for _, evaluated in sizes[1:])


def test_after_a_pause_the_prompt_is_the_one_that_the_full_window_gives(scripted, monkeypatch):
    def prompt(session, invoked=False):
        session.ghost(at(200), invoked)
        return session.client.request("llm/lastPrompt", {})["text"]

    slow = scripted(settings={"contextTokens": 1024})
    first = prompt(slow)
    monkeypatch.setenv("LLM_LS_TEST_SPEED", FAST)
    full = prompt(scripted(settings={"contextTokens": 1024}))
    assert first != full
    wait_until(lambda: slow.wait_until_idle(PAUSE_SECONDS + 0.5) or prompt(slow, invoked=True) == full)


def test_a_key_does_not_wait_for_a_window_that_is_half_read(connect, granite):
    session, lines = connect({"model": granite}), LINES * 3
    size = usage(session, at(900, lines=lines))[0]
    host = psutil.Process(session.status()["hostPid"])
    session.wait_until_idle()
    began = host.cpu_times().user
    wait_until(lambda: host.cpu_times().user > began + 0.5)  # the pause has begun to read more
    prompt, evaluated = usage(session, at(900, "#", lines))
    assert evaluated <= 2 and prompt < size + 400


def test_by_hand_and_without_work_ahead_the_first_window_is_larger(scripted):
    assert 300 < usage(scripted(), at(200), invoked=True)[0] < 450
    assert 300 < usage(scripted(settings={"workAhead": False}), at(300))[0] < 450


@pytest.mark.parametrize("line", [178, 190, 212, 225])
def test_a_jump_within_the_screen_reads_only_the_suffix_and_the_run_up(scripted, line):
    session = scripted()
    session.wait_for_state("ready")
    settle(
        session, at(200), visibleRange={"start": {"line": 175, "character": 0}, "end": {"line": 225, "character": 0}}
    )
    session.wait_until_idle()
    prompt, evaluated = usage(session, at(line))
    assert evaluated <= 45 and prompt > 100


@pytest.mark.parametrize("screen", [{}, {"visibleRange": None}, {"visibleRange": {"start": {"line": -1}}}])
def test_a_cursor_without_a_usable_screen_is_still_read(scripted, screen):
    session = scripted()
    session.wait_for_state("ready")
    settle(session, at(200), **screen)
    session.wait_until_idle()
    assert usage(session, at(200))[1] == 0
    assert usage(session, at(225))[1] > 64


def test_an_edit_above_the_cursor_keeps_what_was_read_before_it(scripted):
    session, edited = scripted(settings={"workAhead": False}), [*LINES[:195], "other()", *LINES[196:]]
    usage(session, at(200))
    prompt, evaluated = usage(session, at(200, lines=edited))
    assert prompt - evaluated > 250 and evaluated < 100


def test_a_fast_machine_gets_the_whole_context_and_blocks_at_once(scripted, monkeypatch):
    monkeypatch.setenv("LLM_LS_TEST_SPEED", FAST)
    session = scripted([" ", "a()", "\n    b()", "\nout()"])
    assert usage(session, at(380))[0] > 2500
    assert session.ghost("if ok:\n    ‸\n") == "a()\n    b()"
    assert session.shown_messages() == []


def test_a_slow_machine_is_told_once_and_its_window_stays_smaller(scripted, monkeypatch, tmp_path):
    monkeypatch.setenv("LLM_LS_TEST_SPEED", SLOW)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    first = scripted()
    assert "is slow on this machine" in first.wait_for_state("ready")["message"]
    assert ["smaller model" in message for message in first.shown_messages()] == [True]
    second = scripted()
    assert "is slow" in second.wait_for_state("ready")["message"] and second.shown_messages() == []
    usage(second, at(200))
    second.wait_until_idle(PAUSE_SECONDS + 0.5)
    assert 200 < usage(second, at(200, "x"))[0] <= 448


@given(
    st.lists(st.tuples(CODE, CODE, CODE, st.sampled_from([Priority.KEYSTROKE, Priority.IDLE])), max_size=5),
    st.booleans(),
)
def test_a_prompt_of_any_size_only_ever_truncates(starcoder, requests, shares_top):  # noqa: F811
    planner, sizes = PromptPlanner(starcoder, 999, len), WindowSizes(400, 400, 0)
    for prefix, suffix, typed, priority in requests:
        prefix = requests[0][0] * shares_top + prefix
        request = Suggest(
            AnchoredPrompt(prefix, suffix, typed), Options(), StopRules("line", "", "", 0), priority=priority
        )
        prompt = planner.plan(request, Speed(0.03, 0.005), sizes)
        kept_prefix, kept_suffix, kept_typed = sides(starcoder, prompt)
        assert len(prompt.tokens) <= 400
        assert (prefix + typed).endswith(kept_prefix + kept_typed) and suffix.startswith(kept_suffix)
        assert prompt.truncated == ((kept_prefix, kept_suffix, kept_typed) != (prefix, suffix, typed))
