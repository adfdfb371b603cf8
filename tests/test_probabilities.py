"""Each token's probability is the one that a plain pass of llama.cpp gives it."""

import functools
from array import array
from pathlib import Path

import llama_cpp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_ls.core.options import Options
from llm_ls.core.requests import Continue, Score, TextPrompt, Tokenize
from llm_ls.core.wire import ModelSpec
from llm_ls.engine.engine import Engine
from llm_ls.engine.sampling import Distribution
from llm_ls.engine.suggest import LogitsCache
from tests.ggufs import write_random, write_sentencepiece
from tests.test_notebook import Notebook

CONTEXT = 128
WRITERS = {
    "no BOS": write_random,
    "BOS": functools.partial(write_random, add_bos=True),
    "recurrent": functools.partial(write_random, recurrent=True),
    "SentencePiece": write_sentencepiece,
}


class Pair:
    """Our engine, and llama-cpp-python's own class on the same file."""

    def __init__(self, path):
        self.engine = Engine(path, ModelSpec(str(path), context_tokens=CONTEXT, gpu_layers=0, threads=1))
        threads = {"n_threads": 1, "n_threads_batch": 1}
        self.plain = llama_cpp.Llama(str(path), n_ctx=256, logits_all=True, verbose=False, **threads)
        self.bos = self.plain.tokenize(b"")

    def spans(self, request):
        job, spans = self.engine.new_job(request, self.engine.new_planner()), []
        while not job.result():
            self.engine.step([job])
            chunk = job.take_chunk()
            if chunk:
                assert "".join(span.text for span in chunk.spans) == chunk.text
                spans += chunk.spans
        return spans

    def plain_probabilities(self, ids):
        """Of each token but the first."""
        self.plain.reset()
        self.plain.eval(ids)
        weights = np.exp(self.plain.scores[: len(ids) - 1].astype(np.float64))
        return [row[token] / row.sum() for row, token in zip(weights, ids[1:], strict=True)]

    def expected(self, ids):
        """Of the tokens of a whole text. With no BOS, the first is judged as the start of a line."""
        if self.bos:
            return self.plain_probabilities(self.bos + ids)
        return self.plain_probabilities(self.plain.tokenize(b"\n") + ids[:1]) + self.plain_probabilities(ids)


@pytest.fixture(scope="module", params=WRITERS)
def pair(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.gguf"
    WRITERS[request.param](path)
    return Pair(path)


def tokens_in(spans):
    return [token for span in spans for token in span.tokens]


def assert_close(tokens, expected, tolerance=0.05):
    assert [token.probability for token in tokens] == pytest.approx(expected, rel=tolerance)


@settings(max_examples=25)
@given(st.text("abc é\n", max_size=12), st.text("abc é\n", min_size=1, max_size=30))
def test_scoring_equals_a_plain_pass(pair, context, text):
    context = context and f"{context}\n"
    spans = pair.spans(Score(context, text, 1))
    assert "".join(span.text for span in spans) == text
    tokens = tokens_in(spans)
    ids = pair.plain.tokenize((context + text).encode(), add_bos=False)
    assert [token.id for token in tokens] == ids[-len(tokens) :]
    assert_close(tokens, pair.expected(ids)[-len(tokens) :])


def test_each_window_of_a_long_text_starts_as_the_model_expects(pair):
    text = "".join(np.random.default_rng(0).choice([*"defghijklmnop"], 3 * CONTEXT))
    spans = pair.spans(Score("", text, 1))
    assert "".join(span.text for span in spans) == text
    tokens = tokens_in(spans)
    ids = [token.id for token in tokens]
    windows = (pair.bos + ids[-size:] for size in range(CONTEXT // 2, CONTEXT + 1))
    found = pytest.approx([token.probability for token in tokens[-8:]], rel=0.02)
    assert any(pair.plain_probabilities(window)[-8:] == found for window in windows)


def test_a_continuation_of_nothing_equals_a_plain_pass(pair):
    options = Options(max_tokens=12, top_probs=1, on_eos="ignore")
    tokens = tokens_in(pair.spans(Continue(TextPrompt(("",)), options)))
    assert len(tokens) == 12
    assert_close(tokens, pair.expected([token.id for token in tokens]))


def test_an_empty_prompt_has_a_bos_only_if_the_model_uses_one(pair):
    job = pair.engine.new_job(Tokenize(TextPrompt(("",))), pair.engine.new_planner())
    assert list(job.result().ids) == pair.bos


def test_each_alternative_to_the_first_token_can_be_chosen(pair):
    first = tokens_in(pair.spans(Score("", "abc", 40)))[0]
    alternatives = [each for each in first.alternatives if each.text]
    assert alternatives
    for each in alternatives:
        (span,) = pair.spans(Continue(TextPrompt(("",)), Options(max_tokens=1, top_probs=1), each.forced))
        assert span.text == each.text and not span.text.startswith(" ")


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(0.5, 10), st.sampled_from([300, 20_000]))
def test_cached_logits_give_the_probabilities_of_the_whole_row(seed, spread, size):
    row = np.random.default_rng(seed).normal(0, spread, size).astype(np.float32)
    cache, key = LogitsCache(), array("i", [1])
    cache.put(key, row, keeps_whole=False)
    whole, cached = Distribution(row, None), Distribution(cache.get(key), None)
    likeliest = whole.likeliest(8)
    assert cached.likeliest(8) == likeliest
    assert cached.probabilities(likeliest) == pytest.approx(whole.probabilities(likeliest), rel=1e-3)


def test_granite_at_the_start_of_a_document(granite, connect):
    plain = Pair(Path(granite))
    session = connect({"model": granite})
    text = "The quick brown fox"
    book = Notebook(session, f"‸{text}")
    book.ask("score")
    found = [book.ask("token", text.index(word) + 1) for word in text.split()]
    expected = plain.expected(plain.plain.tokenize(text.encode()))
    assert [each["probability"] for each in found] == pytest.approx(expected, rel=0.25)
    assert found[-1]["probability"] > 0.9 and found[-1]["alternatives"][0]["label"] == "␣fox"

    # Healing takes a prompt's only word back, and so leaves that prompt empty too.
    for prompt in ("", "The"):
        spans = session.go_on(prompt, maxTokens=5, topProbs=1)["spans"]
        tokens = [token for span in spans for token in span["tokens"]]
        ids = plain.plain.tokenize((prompt + "".join(span["text"] for span in spans)).encode())
        assert [token["probability"] for token in tokens[-4:]] == pytest.approx(plain.expected(ids)[-4:], rel=0.25)
