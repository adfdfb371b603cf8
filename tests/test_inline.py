"""Inline suggestions on scripted models, through the real server."""

import pytest

from tests.editor import INLINE
from tests.ggufs import STARCODER2


@pytest.mark.parametrize(
    ("marked", "script", "invoked", "accepted"),
    [
        ("abs(‸)", ["(", "delta", ")"], False, "abs(delta)"),
        ("abs(‸)", ["(", "f(x)"], False, "abs(f(x))"),
        ("def f(‸)", ["(", "a, b", "):"], False, "def f(a, b):"),
        ("f(a, ‸, c)", [",", " b", ", c)"], True, "f(a, b, c)"),
        ('f("‸")', ['"', "hi", '")', "\n", "more"], True, 'f("hi")'),
        ("import collec‸", ["t", " collections"], False, "import collections"),
        ("\t\tret‸", ["\t", "return"], False, "\t\treturn"),
        ("x = ‸", ["=", " 42"], False, "x = 42"),
        ("if ok:\n    ‸\n", [" ", "a()", "\n    b()"], False, "if ok:\n    a()\n"),
        (
            "if ok:\n    ‸\n",
            [" ", "a()", "\n    b()", "\n\n    c()", "\nout()"],
            True,
            "if ok:\n    a()\n    b()\n\n    c()\n",
        ),
        ("f() {‸}", ["{", "\n  go();", "\n}"], True, "f() {\n  go();\n}"),
        ("w = ‸\nh = 3", ["=", " 2", "\nh = 3"], True, "w = 2\nh = 3"),
        ("a = 1\n‸\nh = 3", ["\n", "h = 3"], False, "a = 1\n\nh = 3"),
        ("f() {\n  if (x) {‸\n}", ["{", "\n    go();", "\n  }", "\n}"], True, "f() {\n  if (x) {\n    go();\n  }\n}"),
    ],
)
def test_accepting(scripted, marked, script, invoked, accepted):
    assert scripted(script).accept(marked, invoked) == accepted


RICH = {"experimental": {"llmLsRichItems": True}}
IN_BLOCK = "func f() {\n\tif a {\n\t\tb()\n\t\t‸\n}\n"


@pytest.mark.parametrize("script", [["\n", "\t}", "\nmore"], ["\t", "}", "\nmore"]])
def test_a_closer_gets_its_indent_only_from_a_client_that_opted_in(scripted, script):
    rich, plain = scripted(script, capabilities=RICH), scripted(script)
    for session in (rich, plain):
        session.open("a.go", "")
    assert rich.accept(IN_BLOCK) == IN_BLOCK.replace("\t‸", "}")
    assert plain.accept(IN_BLOCK) == IN_BLOCK.replace("‸", "")


def test_the_model_chooses_which_statement_an_else_belongs_to(scripted):
    session, head = scripted(["\n", "else:"], capabilities=RICH), "if a:\n  if b:\n    c()\n"
    assert session.accept(f"{head}    ‸") == f"{head}else:"
    assert session.accept(f"{head}    el‸") == f"{head}else:"


def test_asking_for_a_dedent_costs_one_token_when_none_comes(scripted):
    session = scripted(["\n", "\t\tc", "()", "\nmore"], capabilities=RICH)
    session.open("a.go", "")
    assert session.ghost(IN_BLOCK) == "c()"
    assert session.last()["usage"]["generatedTokens"] == 1 + 3


def test_a_rich_item_counts_in_the_clients_units_and_line_endings(scripted):
    session = scripted(["=", " f('🚀', {"], capabilities=RICH)
    session.open("a.js", "a\r\nb =")
    (item,) = session.items_at(1, 3, invoked=False)
    assert item["insertText"] == " f('🚀', {\r\n    \r\n})"
    closers = [(3, 6, "'"), (9, 18, "\r\n}"), (2, 19, ")")]
    (details,) = item["command"]["arguments"]
    assert (details["cursor"], [tuple(closer.values()) for closer in details["closers"]]) == (16, closers)


def test_an_alternative_is_finished_on_request(scripted):
    session = scripted(["Y", ("es:\n", 0.5), "  a()"], ["Y", ("ou:\n", 0.4), "  b()"], capabilities=RICH)
    first, other = session.items("Y", 1, invoked=True)
    assert (first["insertText"], other["insertText"]) == ("es:\n  a()", "ou:")
    params = {**session.place(1), "unfinished": other["command"]["arguments"][0]["unfinished"]}
    assert session.client.request("llm/finishItem", params)["items"][0]["insertText"] == "ou:\n  b()"
    assert session.client.request("llm/finishItem", {**params, "unfinished": "other"}) == {"items": []}


def test_the_start_of_a_word_gets_suggestions(scripted):
    assert scripted([" ", "Map, "]).accept("import { ‸Element }") == "import { Map, Element }"


def test_tokens_that_end_the_line_alike_count_together(scripted):
    session = scripted(["f", "(a", (")", 0.25), "\n"], ["(a", (")\n", 0.24)], ["(a", (")\n\n", 0.23)])
    assert session.ghost("f‸") == "(a)"


def test_healing_forces_the_typed_word(scripted):
    session = scripted(["c", ", os"], ["t", " collections"])
    assert session.infill("import collec")["text"] == ""
    assert session.ghost("import collec‸") == "tions"
    assert session.last()["usage"]["generatedTokens"] == 1


def test_the_typed_indent_is_never_doubled_or_changed(scripted):
    session = scripted(["n", "\nprint(t)"], [" ", "print(t)"], ["\n", "    t *= 2"])
    assert session.accept("for n in ns:\n    t += n\n    ‸") == "for n in ns:\n    t += n\n    t *= 2"


def test_decoding_stops_once_the_suffix_is_repeated(scripted):
    session = scripted(["=", " 2", "\n", "h = 3", "\nshow(w, h)", "\nmore", "\nmore"])
    assert session.ghost("w = ‸\nh = 3\nshow(w, h)", invoked=True) == "2"
    assert session.last()["usage"]["generatedTokens"] == 4


def test_an_automatic_request_stops_decoding_at_the_end_of_the_line(scripted):
    session = scripted(["=", " 2", "\nmore", "\nmore"])
    assert session.ghost("w = ‸") == "2"
    assert session.last()["usage"]["generatedTokens"] == 2


def test_any_marker_ends_a_suggestion(scripted):
    assert scripted(["=", " 0", "<file_sep>", "util.py"], markers=STARCODER2).ghost("n = ‸", invoked=True) == "0"


def test_line_endings_and_a_bom_change_neither_prompt_nor_text(scripted):
    session = scripted([" ", "go()", "\n    end()"])
    for number, (start, ending) in enumerate([("", "\n"), ("", "\r\n"), ("", "\r"), ("\ufeff", "\r\n")]):
        session.open("a.py", start + ending.join(["a", "b", "if ok:", "    ", "c"]))
        at = {"line": 3, "character": 4}
        assert session.items_at(3, 4)[0] == {"insertText": f"go(){ending}    end()", "range": {"start": at, "end": at}}
        assert (session.last()["usage"]["evaluatedTokens"] == 0) == (number > 0)


@pytest.mark.parametrize(("encoding", "cursor"), [("utf-8", 10), ("utf-16", 6), ("utf-32", 5)])
def test_ranges_are_in_the_agreed_encoding(scripted, encoding, cursor):
    session = scripted(["(", "a):"], capabilities={"general": {"positionEncodings": [encoding]}})
    assert session.server["capabilities"]["positionEncoding"] == encoding
    session.open("a.py", "🚀猫 f()")
    span = {"start": {"line": 0, "character": cursor}, "end": {"line": 0, "character": cursor + 1}}
    assert session.items_at(0, cursor) == [{"insertText": "a):", "range": span}]


def test_positions_past_the_end_are_clamped(scripted):
    session = scripted(["=", " 1"], ["<|fim_middle|>", "import os"])
    for text, line, character, expected in [("k = ", 0, 99, "1"), ("k = ", 9, 99, "1"), ("", 9, 99, "import os")]:
        session.open("a.py", text)
        at = {"line": 0, "character": len(text)}
        assert session.items_at(line, character) == [{"insertText": expected, "range": {"start": at, "end": at}}]


def test_a_byte_that_is_not_utf8_keeps_positions_right(scripted):
    session = scripted(["=", " 1"], capabilities={"general": {"positionEncodings": ["utf-8"]}})
    item = b'{"uri":"%s","languageId":"c","version":1,"text":"caf\xe9 = "}' % session.uri.encode()
    body = b'{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{"textDocument":%s}}' % item
    session.client.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    (item,) = session.items_at(0, 7)
    assert (item["insertText"], item["range"]["start"]["character"]) == ("1", 7)
    assert session.shown_messages() == []


def test_a_60_kb_line_is_capped(scripted):
    session = scripted(["=", " 1"], pre="qwen2")
    assert session.ghost("A" * 60_000 + "\nn = ‸") == "1"
    assert session.ghost("A" * 60_000 + " m = ‸") == "1"
    assert session.last()["usage"]["promptTokens"] < 1280


def test_every_empty_answer_has_a_reason(scripted):
    session = scripted(["_", "current_"], ["?", ("guess", 0.05)], ["!", "# note"], settings={"stop": ["#"]})
    for marked, reason in [
        ("get_‸user(id)", "inside a word"),
        ("x‸", "nothing to add"),
        ("?‸", "unsure"),
        ("!‸", "stop"),
    ]:
        assert session.ghost(marked) == ""
        assert reason in session.last()["reason"]
    assert session.ghost("get_‸user(id)", invoked=True) == "current_"
    assert "reason" not in session.last()
    session.uri = "file:///never/opened.py"
    assert session.items_at(0, 0) == []
    assert "not opened" in session.last()["reason"]


def test_a_suggestion_ends_at_a_whole_word_where_confidence_falls(scripted):
    session = scripted(["=", (" first", 0.7), (" sec", 0.7), ("ond", 0.5), " third"])
    assert session.ghost("a =‸") == " first"
    assert session.last()["usage"]["generatedTokens"] == 3
    assert session.ghost("b =‸", invoked=True) == " first second third"
    session.configure(minConfidence=0)
    assert session.ghost("a =‸") == " first second third"


def test_a_partly_typed_token_is_weighed_among_those_allowed(scripted):
    assert scripted(["\n", ("return", 0.09)]).ghost("\nretur‸") == "n"


def test_the_stop_setting_applies_by_language(scripted):
    session = scripted(["=", " 1", " #", " a", " //", " b"], settings={"stop": {"python": ["#"], "*": ["//"]}})
    assert session.ghost("x =‸") == " 1"
    session.open("a.c", "")
    assert session.ghost("x =‸") == " 1 # a"


def test_typing_along_and_deleting_back_need_no_model(scripted):
    session = scripted(["\n", "print", "(", "a, b", ")"])
    assert session.ghost("\npri‸") == "nt(a, b)"
    for marked in ("\nprin‸", "\nprint(‸)", "\nprint(a,‸)", "\nprint(a‸)", "\nprint(a, b)‸"):
        assert session.accept(marked) == "\nprint(a, b)"
        assert session.last()["usage"]["promptTokens"] == 0


@pytest.mark.parametrize("changed", ["top\nprix‸\nend", "toP\nprin‸\nend", "top\nprin‸\nenD"])
def test_memory_is_not_used_for_other_text(scripted, changed):
    session = scripted(["\n", "print", "()"])
    assert session.ghost("top\npri‸\nend") == "nt()"
    session.ghost(changed)
    assert session.last()["usage"]["promptTokens"] > 0


def test_only_the_last_of_ten_requests_finishes(scripted):
    session, requests = scripted(["\n", "return_value"]), []
    with session.model_held():
        for count in range(10):
            requests.append(session.start_inline(f"\n{'return_val'[: count + 1]}‸\n"))
            if count < 9 and count % 2:
                session.client.notify("$/cancelRequest", {"id": requests[-1][0]})
    assert requests[-1][1].result()["items"][0]["insertText"] == "ue"
    for count, (_, reply) in enumerate(requests[:9]):
        assert reply.exception(0).code == -32800 if count % 2 else reply.result(0) == {"items": []}
    session.status()
    answered = [message["id"] for message in session.client.messages if "method" not in message]
    assert len(answered) == len(set(answered))


def test_a_reply_for_text_that_has_changed_is_empty_but_remembered(scripted):
    session = scripted(["\n", "return", " value"])
    with session.model_held():
        _, reply = session.start_inline("\nret‸\n")
        session.edit("\nretu\n")
    assert reply.result() == {"items": []}
    assert session.ghost("\nretu‸\n") == "rn value"
    assert session.last()["usage"]["promptTokens"] == 0


def test_a_model_without_fim_works_and_says_so_once(scripted):
    session = scripted(["t", " collections"], markers=())
    assert [session.ghost(f"{n}\nimport collec‸\nrest") for n in range(2)] == ["tions"] * 2
    (message,) = session.shown_messages()
    assert "no fill-in-the-middle tokens" in message
    assert session.status()["message"] == message


def test_the_cursor_anchor_does_not_double_whitespace(scripted):
    session = scripted(["<|fim_middle|>", " 42"], settings={"anchor": "cursor"})
    assert session.accept("x = ‸") == "x = 42"


@pytest.mark.parametrize(("item", "texts"), [("total", ["total(x)"]), ("Total", []), ("tot\nal", [])])
def test_a_suggestion_extends_the_item_selected_in_a_menu(scripted, item, texts):
    session = scripted(["l", "(x)"])
    session.open("a.py", "y = to")
    span = {"start": {"line": 0, "character": 4}, "end": {"line": 0, "character": 6}}
    context = {"triggerKind": 2, "selectedCompletionInfo": {"range": span, "text": item}}
    items = session.client.request(INLINE, {**session.place(6), "context": context})["items"]
    assert items == [{"insertText": text, "range": span} for text in texts]
