"""The snooze, the delay and silence in comments, through the real server."""

import pytest

from bench.waiting import wait_until
from llm_ls.syntax.comments import is_in_comment
from tests.editor import unmark

SCRIPT = ["=", " compute", "(a)"]
NEVER = 60_000  # a delay that no test outlasts


def snooze(session, **params):
    return session.client.request("llm/snooze", params)["message"]


def next_edits(session, marked):
    text, cursor = unmark(marked)
    session.edit(text)
    return session.client.request("textDocument/copilotInlineEdit", session.place(cursor))["edits"]


def test_a_snooze_silences_all_but_a_request_by_hand_until_it_ends(scripted):
    session = scripted(SCRIPT)
    assert session.ghost("x =‸") == " compute(a)"
    message = snooze(session)
    assert "snoozed until" in message
    assert session.status()["why"] == session.client.received("llm/status")[-1]["why"] == message
    assert session.ghost("x = c‸") == ""
    assert session.ghost("y =‸", invoked=True) == " compute(a)"
    assert snooze(session, minutes=0) == "Suggestions are on again."
    assert "snoozed" not in session.status()["why"]
    assert session.ghost("z =‸") == " compute(a)"

    snooze(session, minutes=0.002)
    wait_until(lambda: "is over" in session.client.received("llm/status")[-1]["why"])
    assert session.ghost("w =‸") == " compute(a)"
    for minutes in (-1, "ten", 1e30):
        with pytest.raises(Exception, match="Bad parameters for llm/snooze"):
            snooze(session, minutes=minutes)


def test_a_snooze_loads_no_model_and_offers_no_next_edit(scripted):
    session = scripted(SCRIPT)
    snooze(session, minutes=5)
    session.open("b.py", "def f(size):\n    return size\n")
    session.client.notify("llm/cursor", {})
    session.settle(session.text, 0)
    renamed = "def f(count‸):\n    return size\n"
    assert next_edits(session, renamed) == []
    assert session.status()["state"] == "idle"
    snooze(session, minutes=0)
    session.open("c.py", "def f(size):\n    return size\n")
    assert [edit["text"] for edit in next_edits(session, renamed)] == ["count"]


def test_a_snooze_silences_next_words(scripted):
    session = scripted([" ", "rain", " "])
    session.open("a.md", "The ")
    assert session.client.request("llm/nextWords", session.place(4))["words"]
    snooze(session)
    assert session.client.request("llm/nextWords", session.place(4))["words"] == []


def test_a_delayed_suggestion_is_superseded_and_typing_along_is_not_delayed(scripted):
    session = scripted(SCRIPT, settings={"delay": NEVER})
    reply = session.start_inline("x =‸")[1]
    wait_until(lambda: "x =" in session.client.request("llm/lastPrompt")["text"])  # the model works meanwhile
    session.wait_until_idle()
    assert not reply.done()
    assert session.ghost("x =‸", invoked=True) == " compute(a)"
    assert reply.result(30)["items"] == []
    assert session.ghost("x = co‸") == "mpute(a)"
    session.configure(delay=20)
    assert session.ghost("y =‸") == " compute(a)"


def test_comments_can_be_kept_silent(scripted):
    session = scripted(SCRIPT)
    assert session.ghost("# x =‸") == " compute(a)"
    session.configure(inComments=False)
    assert session.ghost("# y =‸") == ""
    assert "inComments" in session.status()["why"]
    assert session.ghost("# y =‸", invoked=True) == " compute(a)"
    assert session.ghost("# y\nz =‸") == " compute(a)"


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        ("python", "x = 1  #‸", True),
        ("python", "x = '# ‸'", False),
        ("python", "x = ‸  # why", False),
        ("python", "‸# why", False),
        ("c", "// why\n‸", False),
        ("c", "#include <‸", False),
        ("c", "/* why\n * ‸\n */", True),
        ("go", "/* why ‸", True),
        ("go", "f(/* why */‸", False),
        ("rust", "/// Adds ‸\nfn add() {}", True),
        ("javascript", "a = 'http://‸", False),
        ("css", "a { /* ‸ */ }", True),
        ("lua", "--[[ why\n‸\n]]", True),
        ("yaml", "a: 1 # ‸", True),
        ("yaml", 'a: "b # ‸', False),
        ("yaml", "a: b#‸", False),
        ("php", "/**\n * ‸", True),
        ("php", "glob('lib/*');\n‸", False),
        ("html", "<!-- why\n‸", True),
        ("html", "<!-- why --> ‸", False),
        ("lisp", "(car a) ; ‸", True),
        ("vim", '  " ‸', True),
        ("vim", 'echo "‸', False),
        ("markdown", "# Title ‸", False),
    ],
)
def test_what_counts_as_a_comment(language, marked, expected):
    assert is_in_comment(language, *marked.split("‸")) is expected
