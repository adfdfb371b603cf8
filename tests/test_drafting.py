"""A draft from the text that is being copied saves passes, and changes no output."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from llm_ls.core.options import Options
from llm_ls.core.requests import Continue, TextPrompt
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.drafting import Drafter
from llm_ls.engine.engine import Engine
from llm_ls.notebook.rewrite.rewriter import Rewriter
from llm_ls.notebook.rewrite.selection import Selection
from tests.ggufs import write_random, write_sliding_window

FUNCTION = '''def total_price(items, tax):
    """The price of the items that are in stock."""
    total = 0
    for item in items:
        if item.count > 0 and not item.is_withdrawn:
            total += item.count * item.price
    return round(total * (1 + tax), 2)'''


def generate(engine, request):
    """The result, and the number of passes."""
    job = engine.new_job(request, engine.new_planner())
    passes = 0
    while not job.result():
        passes += bool(engine.step([job]))
    return job.result(), passes


@pytest.fixture(scope="module", params=["plain", "sliding window", "recurrent"])
def engine(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.gguf"
    if request.param == "sliding window":
        write_sliding_window(path)
    else:
        write_random(path, recurrent=request.param == "recurrent")
    return Engine(path, ModelSpec(None, context_tokens=256, gpu_layers=0, threads=1))


@settings(max_examples=15)
@given(st.lists(st.integers(0, 59), max_size=6), st.sampled_from([0, 1.0]), st.sampled_from([7, 60, 999]))
def test_the_output_is_the_same_wherever_the_draft_is_wrong(engine, mistakes, temperature, max_tokens):
    request = Continue(TextPrompt(("once upon",)), Options(max_tokens=max_tokens, temperature=temperature, seed=3))
    alone, _ = generate(engine, request)
    source = "".join("#" if index in mistakes else letter for index, letter in enumerate(alone.text)) + "and more"
    drafted, _ = generate(engine, replace(request, draft_source=source))
    assert (drafted.text, drafted.finish_reason) == (alone.text, alone.finish_reason)


def test_a_draft_goes_on_after_a_change_and_from_the_next_of_equal_places():
    drafter = Drafter([1, 2, 3, 4, 9, 1, 2, 5, 6, 7])
    assert drafter.draft([1]) == [2, 3, 4]
    assert drafter.draft([1, 2, 3, 8]) == []
    assert drafter.draft([1, 2, 3, 8, 4, 9]) == [1, 2, 5]
    assert drafter.draft([8, 1, 2]) == [5, 6, 7]


def test_a_real_rewrite_takes_under_half_the_passes(granite):
    engine = Engine(Path(granite), ModelSpec(None, context_tokens=1024, gpu_layers=0, threads=1))
    rewriter = Rewriter(Selection("", FUNCTION, "\n", "python"), "Rename tax to rate.", is_remote=False)
    request = rewriter._request(temperature=0, seed=None)
    request = replace(request, options=replace(request.options, stop=("```",)))
    result, passes = generate(engine, request)
    assert "total += item.count * item.price" in result.text
    assert passes < result.usage.generated_tokens / 2
