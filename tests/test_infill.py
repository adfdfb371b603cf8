"""llm/infill, and how generation ends, on scripted models through the real server."""

from contextlib import closing

import pytest

from llm_ls.replay.lsp_client import LspError
from tests.editor import Session
from tests.ggufs import EOS, MIDDLE, write_random, write_scripted

CAT = "猫".encode()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Codestral's layout ends with the prefix, so the prefix's last character picks the script."""
    write_scripted(
        path := tmp_path_factory.mktemp("model") / "m.gguf",
        ["1", "ok ", "E", "ND", " more"],
        ["2", "i", "--", EOS],
        ["3", CAT[:2], CAT[2:], "!"],
        ["4", "la", "la"],
        ["5", "0", "<file_sep>", "util.py"],
        ["6", "Hi.", "\nUs", "er: hello"],
        ["7", "a ", "[PREFIX]"],
        ["8", ("often", 0.5)],
        markers=("[PREFIX]", "[SUFFIX]", "<file_sep>"),
    )
    with closing(Session({"model": str(path), "contextTokens": 128})) as session:
        yield session


@pytest.mark.parametrize(
    ("prefix", "options", "text", "reason", "generated"),
    [
        ("1", {}, "ok END more", "eos", 4),
        ("1", {"stop": ["END"]}, "ok ", "stop", 3),
        ("1", {"stop": ["k"]}, "o", "stop", 1),
        ("1", {"stop": ["END m", "N"]}, "ok E", "stop", 3),
        ("1", {"stop": ["D", "END"]}, "ok ", "stop", 3),
        ("1", {"stop": ["END"], "maxTokens": 3}, "ok ", "stop", 3),
        ("1", {"stop": ["END"], "maxTokens": 2}, "ok E", "length", 2),
        ("1", {"stop": ["1", "1o"]}, "ok END more", "eos", 4),
        ("1", {"maxTokens": 0}, "", "length", 0),
        ("2", {"stop": ["-->"]}, "i--", "eos", 2),
        ("2", {"stop": ["-->"], "maxTokens": 2}, "i--", "length", 2),
        ("2", {"onEos": "newline"}, "i--\n", "eos", 2),
        ("2", {"onEos": "newline", "reversePrompts": ["User:", "Me:"]}, "i--\nUser:", "eos", 2),
        ("2", {"onEos": "ignore", "maxTokens": 3}, "i--\0", "length", 3),
        ("3", {}, "猫!", "eos", 3),
        ("3", {"maxTokens": 1}, "", "length", 1),
        ("3", {"stop": ["猫"]}, "", "stop", 2),
        ("4", {"maxTokens": 5}, "la" * 5, "length", 5),
        ("4", {"maxTokens": 9999}, "la" * 123, "length", 123),
        ("5", {}, "0", "eos", 1),
        ("6", {"reversePrompts": ["User:"]}, "Hi.\nUser:", "reversePrompt", 3),
        ("6", {"reversePrompts": ["User:"], "stop": ["User:"]}, "Hi.\nUser:", "reversePrompt", 3),
        ("7", {}, "a ", "eos", 1),
    ],
)
def test_endings_streamed_and_whole(server, request, prefix, options, text, reason, generated):
    whole = server.infill(prefix, **options)
    assert (whole["text"], whole["finishReason"], whole["usage"]["generatedTokens"]) == (text, reason, generated)
    assert not whole["truncated"]
    streamed = server.infill(prefix, **options, partialResultToken=request.node.name)
    assert (streamed["text"], streamed["finishReason"]) == (text, reason)
    assert "".join(server.pieces(request.node.name)) == text


def test_pieces_come_as_they_are_made(server):
    server.infill("1", partialResultToken=0)
    assert server.pieces(0) == ["ok ", "E", "ND", " more"]


def test_output_room_is_reserved_first(server):
    result = server.infill("x" * 119 + "4", maxTokens=64)
    assert (result["text"], result["finishReason"], result["truncated"]) == ("la" * 64, "length", True)
    assert result["usage"]["promptTokens"] == 64


def test_only_what_the_cache_lacks_is_evaluated(server):
    server.infill("a first prefix 1", "a suffix")
    assert server.infill("a first prefix, 1", "a suffix")["usage"]["evaluatedTokens"] == 3


def test_sampling_follows_the_seed_and_the_filters(server):
    def sample(seed, **options):
        return server.infill("8", maxTokens=1, temperature=1, seed=seed, **options)["text"]

    unfiltered = [sample(seed, minP=0) for seed in range(20)]
    assert unfiltered == [sample(seed, minP=0) for seed in range(20)]
    assert 3 < unfiltered.count("often") < 17
    for only_the_best in ({}, {"minP": 0, "topK": 1}, {"minP": 0, "topP": 0.3}):
        assert {sample(seed, **only_the_best) for seed in range(20)} == {"often"}


@pytest.mark.parametrize(
    ("params", "field"),
    [
        (None, "prefix"),
        ({"prefix": "a"}, "suffix"),
        ({"prefix": 1, "suffix": ""}, "prefix"),
        *(
            ({"prefix": "", "suffix": "", field: value}, field)
            for field, value in [
                ("maxTokens", -1),
                ("maxTokens", 10**30),
                ("stop", "x"),
                ("stop", [""]),
                ("temperature", "hot"),
                ("temperature", float("nan")),
                ("onEos", "maybe"),
                ("seed", -5),
                ("max_tokens", 5),
                ("path", {"jsonrpc": "2.0"}),
            ]
        ),
    ],
)
def test_a_bad_parameter_is_named(server, params, field):
    with pytest.raises(LspError, match=field) as error:
        server.client.request("llm/infill", params)
    assert error.value.code == -32602
    assert server.infill("2")["text"] == "i--"


def test_lone_surrogates_are_survived(server):
    assert server.infill("\ud83d 2", "\udc00", stop=["\ud800"], path="\ud800.py")["text"] == "i--"


def test_the_stop_setting_applies_unless_the_request_replaces_it(scripted):
    session = scripted([MIDDLE, "a;", "b#", "c"], settings={"stop": [";"]})
    assert [session.infill(**options)["text"] for options in ({}, {"stop": ["#"]}, {"stop": []})] == [
        "a",
        "a;b",
        "a;b#c",
    ]


def test_repeat_penalty_breaks_a_loop(tmp_path, connect):
    write_random(path := tmp_path / "m.gguf")
    session = connect({"model": str(path)})
    plain, penalised = (session.infill("x", maxTokens=20, repeatPenalty=penalty)["text"] for penalty in (1, 50))
    assert len(set(plain)) < len(set(penalised))


@pytest.mark.parametrize("recurrent", [False, True])
def test_reusing_the_cache_never_changes_the_text(tmp_path, connect, recurrent):
    write_random(path := tmp_path / "m.gguf", recurrent)
    gaps = [("one two three", "tail"), ("one two three", "tail"), ("one two four", "tail"), ("one two four", "end")]
    warm = connect({"model": str(path)})
    results = [warm.infill(*gap, maxTokens=12) for gap in gaps]
    for threads, (gap, result) in enumerate(zip(gaps, results, strict=True)):
        warm.configure(threads=1 + threads % 2)  # a new host, with an empty cache
        cold = warm.infill(*gap, maxTokens=12)
        assert cold["usage"]["evaluatedTokens"] == cold["usage"]["promptTokens"]
        assert cold["text"] == result["text"]
    assert len({result["text"] for result in results}) == 3
    assert [result["usage"]["evaluatedTokens"] for result in results] == (
        [20, 20, 19, 18] if recurrent else [20, 1, 10, 4]
    )
