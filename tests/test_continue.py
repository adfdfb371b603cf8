"""llm/continue, llm/tokenize and llm/nextWords."""

import pytest

from llm_ls.replay.lsp_client import LspError
from tests.editor import unmark
from tests.ggufs import EOS, write_random, write_scripted

CAT = "猫".encode()
STORY = "Once upon a time, there was a little girl who lived in a"


def texts(generation):
    return [span["text"] for span in generation["spans"]]


def streamed(session, prompt, **options):
    """The generation, after checking that its stream and its spans say the same."""
    session.client.messages.clear()
    result = session.go_on(prompt, partialResultToken="t", topProbs=2, **options)
    pieces = [params["value"] for params in session.client.received("$/progress")]
    assert "".join(piece["text"] for piece in pieces) == result["text"] == "".join(texts(result))
    assert [span for piece in pieces for span in piece["spans"]] == result["spans"]
    assert session.go_on(prompt, **options)["text"] == result["text"]
    return result


def test_probabilities_are_those_of_the_logits_sampled_from(scripted):
    result = streamed(scripted(["$", ("A1", 0.9), ("B1", 0.6)]), "$", temperature=0.1, seed=1, maxTokens=2)
    tokens = [token for span in result["spans"] for token in span["tokens"]]
    assert [token["probability"] for token in tokens] == pytest.approx([0.9, 0.6], abs=1e-3)
    assert [(each["text"], each["bytes"]) for each in tokens[0]["alternatives"]][:1] == [("A1", [65, 49])]
    assert len(tokens[0]["alternatives"]) == 2


def test_the_bytes_of_a_character_are_one_span(scripted):
    result = streamed(scripted(["$", CAT[:2], CAT[2:], "!"]), "$")
    assert texts(result) == ["猫", "!"]
    first, second = result["spans"][0]["tokens"]
    assert (first["bytes"], second["bytes"]) == ([231, 140], [171])
    assert "text" not in first["alternatives"][0]
    assert "text" not in second["alternatives"][0]


def test_spans_stay_aligned_with_stops(scripted):
    session = scripted(["$", "ok E", "N", "D!"])
    assert texts(streamed(session, "$", stop=["END"])) == ["ok "]
    assert texts(streamed(session, "$", stop=["ENDLESS"])) == ["ok E", "N", "D!"]
    assert texts(streamed(session, "$", stop=["END"], maxTokens=2)) == ["ok E", "N"]
    result = streamed(session, "$", reversePrompts=["END"])
    assert (texts(result), result["finishReason"]) == (["ok E", "N", "D"], "reversePrompt")


def test_text_that_ends_mid_word_is_healed_but_a_token_id_is_not(scripted):
    session = scripted(["$", " kitten", "s"], ["t", "!"])
    result = streamed(session, "$ kit")
    assert texts(result) == ["ten", "s"]
    assert result["spans"][0]["tokens"][0]["alternatives"][0]["text"] == "ten"
    assert session.go_on(["$ ki", ord("t")])["text"] == "!"


def test_an_end_token_stops_is_ignored_or_hands_the_turn_back(scripted):
    session = scripted(["$", "hi"], ["%", "bye\n"])
    assert (session.go_on("$")["text"], session.go_on("$")["finishReason"]) == ("hi", "eos")
    ignored = session.go_on("$", onEos="ignore", maxTokens=5)
    assert (ignored["finishReason"], ignored["usage"]["generatedTokens"]) == ("length", 5)
    result = streamed(session, "$", onEos="newline", reversePrompts=["User:", "Bob:"])
    assert (texts(result), result["finishReason"]) == (["hi", "\n", "User:"], "eos")
    assert [[token["id"] for token in span["tokens"]] for span in result["spans"][1:]] == [[10], []]
    assert session.go_on("%", onEos="newline", reversePrompts=["User:"])["text"] == "bye\nUser:"


def test_a_banned_word_is_never_completed(scripted):
    session = scripted(["$", (" C", 0.9), ("at", 0.9)], ["%", " con", "cat"])
    assert session.go_on("$", maxTokens=2)["text"] == " Cat"
    assert session.go_on("$", maxTokens=2, bannedWords=["cat"])["text"] != " Cat"
    assert session.go_on("%", bannedWords=["cat"])["text"] == " concat"


def test_dry_ends_a_loop(scripted):
    session = scripted(["$", ("a", 0.9), ("b", 0.9), ("c", 0.9), ("a", 0.9)])
    assert session.go_on("$", maxTokens=30)["text"] == "abc" * 10
    assert not session.go_on("$", maxTokens=30, dry=True)["text"].startswith("abc" * 5)


@pytest.fixture
def random_model(tmp_path, connect):
    write_random(path := tmp_path / "random.gguf")
    return lambda **settings: connect({"model": str(path), **settings})


def test_a_seed_repeats(random_model):
    session = random_model()
    first, again, other = (session.go_on("x", temperature=2, seed=seed, maxTokens=20)["text"] for seed in (1, 1, 2))
    assert first == again != other


def test_a_long_text_keeps_its_beginning_or_pin_and_moves_its_window_rarely(random_model):
    session = random_model(contextTokens=512)
    text = "TITLE\n" + "".join(f"line {number}\n" for number in range(300))

    def seen(**params):
        result = session.client.request("llm/tokenize", {"prompt": text, "maxTokens": 8, **params})
        assert result["truncated"]
        return bytes(result["ids"]).decode()

    assert seen().startswith("TITLE\nline 0\n")
    assert seen().endswith("line 298\nline 299\n")
    assert seen(pinned="line 100").startswith("line 100\nline 2")
    results = [session.go_on(text + "more\n" * count, maxTokens=8) for count in range(40)]
    assert all(result["truncated"] for result in results)
    assert sum(result["usage"]["evaluatedTokens"] > 8 for result in results[1:]) <= 2


def test_an_edit_near_the_end_evaluates_only_what_changed(random_model):
    session = random_model()
    session.go_on("word " * 200 + "one two", maxTokens=4)
    assert session.go_on("word " * 200 + "one six", maxTokens=4)["usage"]["evaluatedTokens"] == 3


def test_a_keystroke_is_served_during_a_continuation_which_goes_on_unharmed(connect, granite):
    session = connect({"model": granite})
    options = {"prompt": STORY, "seed": 3, "temperature": 0.5, "maxTokens": 60, "onEos": "ignore"}
    alone = session.client.request("llm/continue", options)["text"]
    _, reply = session.client.start("llm/continue", {**options, "partialResultToken": "t"})
    session.client.wait_for(lambda: session.pieces("t"))
    assert session.ghost("import os\nfrom collec‸ import deque\n") == "tions"
    assert not reply.done()
    assert reply.result()["text"] == alone


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({}, "prompt or messages"),
        ({"prompt": "a", "messages": [{"role": "user", "content": "b"}]}, "prompt or messages"),
        ({"prompt": [99999]}, "prompt"),
        ({"prompt": [-1]}, "prompt"),
        ({"prompt": [2**70]}, "prompt"),
        ({"prompt": [{"special": "<nope>"}]}, "<nope>"),
        ({"messages": [{"role": "user", "content": "b"}]}, "template"),
        ({"prompt": "a", "topProbs": -1}, "topProbs"),
    ],
)
def test_bad_parameters_are_named(scripted, params, named):
    with pytest.raises(LspError, match=named) as caught:
        scripted().client.request("llm/continue", params)
    assert caught.value.code == -32602


def test_special_tokens_are_tokens_only_when_asked_for(scripted):
    session = scripted()
    assert session.client.request("llm/tokenize", {"prompt": ["a", {"special": EOS}, 98]})["ids"] == [97, 256, 98]
    assert session.client.request("llm/tokenize", {"prompt": EOS})["ids"] == [*EOS.encode()]


def test_the_notebook_model_loads_on_first_use(tmp_path, scripted):
    write_scripted(prose := tmp_path / "prose.gguf", ["$", "prose"], markers=())
    session = scripted(["$", "code"], settings={"notebook": {"model": str(prose), "contextTokens": 128}})
    assert session.ghost("$‸") == "code"
    assert "notebook" not in session.status()
    assert (session.go_on("$")["text"], session.go_on("x" * 200 + "$")["truncated"]) == ("prose", True)
    status = session.status()
    assert status["notebook"]["hostPid"] not in (None, status["hostPid"])
    assert session.shown_messages() == []  # prose needs no FIM
    session.configure(**{"notebook.model": None, "notebook.contextTokens": None})
    assert session.go_on("$")["text"] == "code"


def test_the_chat_model_answers_through_its_own_template(connect, granite):
    session = connect({"model": granite})
    result = session.go_on(messages=[{"role": "user", "content": "What is the capital of France?"}])
    assert "Paris" in result["text"]
    assert result["finishReason"] == "eos"


def test_next_words_are_whole_words_for_prose_only(connect, granite):
    session = connect({"model": granite})

    def words(marked, name="a.txt"):
        text, cursor = unmark(marked)
        session.open(name, text)
        return session.client.request("llm/nextWords", session.place(cursor))["words"]

    assert "time" in [word["text"] for word in words("Once upon a ‸")]
    found = words("🚀 She opened the door and walked into the kit‸\nThe end.")
    assert (found[0]["text"], found[0]["range"]["start"]["character"]) == ("kitchen", 43)
    found = words(f"{STORY} ‸")
    assert len(found) == 5
    assert all(word["text"].isalpha() for word in found)
    assert [word["probability"] for word in found] == sorted((word["probability"] for word in found), reverse=True)
    assert words("Once upon a ‸time") == words("Once upon a ‸", "a.py") == words("a ‸", "secrets.txt") == []
