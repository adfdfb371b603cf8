"""What stays on the screen, what is held back, and the bodies that come in a pause, through the real server."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llm_ls.project.document import START, Document, Point
from llm_ls.project.history import EditHistory
from llm_ls.suggest.bodies import LINE_TOKENS, is_in_empty_block, parses
from llm_ls.suggest.dismissals import Dismissals
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.misses import PAUSE_SECONDS, Misses
from llm_ls.suggest.recent_edits import describe_recent_edits
from llm_ls.suggest.shown import Shown
from tests.editor import unmark
from tests.test_fitting import NESTED, place_at

RICH = {"experimental": {"llmLsRichItems": True}}


def dismiss(session, marked):
    text, cursor = unmark(marked)
    session.edit(text)
    session.client.notify("llm/dismissed", session.place(cursor))


def test_a_suggestion_that_is_typed_along_outlasts_a_new_prompt(scripted):
    session = scripted(["=", " compute", "(a)"])
    assert session.ghost("top\nx =‸") == " compute(a)"
    assert session.ghost("top\nx = c‸") == "ompute(a)"
    session.edit("import a\ntop\nx = c")
    assert session.ghost("import a\ntop\nx = co‸") == "mpute(a)"
    assert session.last()["usage"]["promptTokens"] == 0  # the model was not asked again
    assert session.accept("import a\ntop\nx = compute(‸)") == "import a\ntop\nx = compute(a)"


@given(NESTED, st.booleans())
def test_typing_along_leads_to_the_same_line_with_or_without_auto_pairs(line, has_auto_pairs):
    suggestion = place_at("x = f(‸)", "javascript").fit(f"{line});", "line")
    shown = Shown(Document("x = f()"), Point(0, 6), suggestion)
    for size in range(len(line)):
        typed = line[:size]
        closers = [each for each in suggestion.closers if each.opens < size <= each.closes]
        rest = "".join(each.text.strip() for each in closers) if has_auto_pairs else ")"
        if left := shown.remainder(Document(f"x = f({typed}{rest}"), Point(0, 6 + size)):
            assert typed + left.text + rest[left.replaces :] == f"{line});"
        else:
            assert not line[size:].strip(" )]}")


def test_after_two_misses_short_guesses_wait_until_the_model_foresees_a_key(scripted):
    session = scripted(["a", "11"], ["b", "22"], ["c", "33"], ["d", "44"], ["e", "_long_name"])
    assert [session.ghost(f"{typed}‸") for typed in ("a", "ab", "abc", "abcd")] == ["11", "22", "", ""]
    assert "typed past" in session.status()["why"]
    assert session.ghost("abcd4‸") == "4"
    assert session.ghost("abcd4c‸") == ""
    assert session.ghost("abcd4ce‸") == "_long_name"
    assert session.ghost("abcd4cec‸") == ""
    assert session.ghost("abcd4cec\na‸") == "11"


def test_misses_are_forgotten_in_a_pause():
    now = [0]
    misses = Misses(lambda: now[0])
    document = Document("ab")
    for _ in range(2):
        misses.add(document, 0)
    misses.note_request(document, Point(0, 2))
    assert misses.withholds(document, Point(0, 2), Suggestion("c"))
    now[0] += PAUSE_SECONDS + 1
    misses.note_request(document, Point(0, 2))
    assert not misses.withholds(document, Point(0, 2), Suggestion("c"))


def test_a_dismissal_outlasts_backspacing_moved_lines_and_new_settings(scripted):
    session = scripted(["=", " sum", "(xs)"], ["l", " =", " sum"])
    assert session.ghost("one\ntotal =‸\ntwo\n") == " sum(xs)"
    dismiss(session, "one\ntotal =‸\ntwo\n")
    assert session.ghost("one\ntotal‸\ntwo\n") == ""
    assert session.ghost("one\ntotal =‸\ntwo\n") == ""
    assert session.ghost("new\nlines\ntotal =‸\ntwo\n") == ""
    session.edit("new\nlines\ntwo\n")
    assert session.ghost("new\nlines\ntwo\ntotal =‸\n") == ""
    session.configure(minConfidence=0.2)
    assert session.ghost("new\nlines\ntwo\ntotal =‸\n") == ""
    assert "dismissed" in session.status()["why"]
    assert session.ghost("new\nlines\ntwo\ntotal =\ntotal =‸\n") == " sum(xs)"


@pytest.mark.parametrize(
    ("line", "text", "is_covered"),
    [
        ("x = ", "load(path).read()", True),
        ("x = lo", "ad", True),
        ("\tx", " = load(path)", True),
        ("x = self.", "load(path)", True),
        ("x", " =", False),
        ("x = load(", "name)", False),
        ("x = load(path)", ".read()", False),
    ],
)
def test_what_counts_as_the_dismissed_text(line, text, is_covered):
    document = Document("x = ")
    dismissals = Dismissals()
    dismissals.add(document, Point(0, 4), "load(path)")
    dismissals.follow(document, [document.replace_all(line)])
    assert dismissals.covers(document, Point(0, len(line)), text) is is_covered


EMPTY = "def test_cache():\n    ‸\n\n\ndef other(): ...\n"


def test_a_body_comes_in_a_pause_as_far_as_it_parses(scripted):
    script = [" ", ("cache", 0.05), " = make()", "\n    assert cache", "\n    cache is is", "\nout"]
    session = scripted(script, capabilities=RICH)
    held = session.start_inline(EMPTY)[1]
    assert session.ghost(EMPTY.replace("‸", "q‸")) == ""
    assert held.result(30)["items"] == []
    assert session.ghost(EMPTY) == "cache = make()\n    assert cache"
    assert session.ghost(EMPTY.replace("‸", "ca‸")) == "che = make()\n    assert cache"
    dismiss(session, EMPTY.replace("‸", "ca‸"))
    assert session.ghost(EMPTY) == ""
    for number, settings in enumerate([{"workAhead": False}, {"minConfidence": 0.9}]):
        session.configure(**settings)
        session.open(f"{number}.py", "")
        assert session.ghost(EMPTY) == ""
    assert scripted(script).ghost(EMPTY) == ""  # another client might wait for the answer


def test_a_long_body_is_written_in_several_requests(scripted):
    letters = "bcdefghijklmnopqrstuvwxyzABCDEFG"
    session = scripted([" ", ("a(", 0.05), *letters, ")", "\n    go(1)", "\nout"], capabilities=RICH)
    assert session.ghost(EMPTY) == f"a({letters})\n    go(1)"


def test_an_edit_with_no_request_ends_the_work_on_a_body(scripted):
    session = scripted([" ", ("go", 0.05), "(1)"], capabilities=RICH)
    assert session.ghost(EMPTY) == "go(1)"
    session.edit("")
    held = session.start_inline(EMPTY)[1]
    session.status()
    session.edit("x = 1\n")
    assert held.result(30)["items"] == []


def test_a_remote_model_writes_no_body(connect, mock):
    mock.pieces = []
    session = connect({"remote.url": mock.url}, capabilities=RICH)
    assert session.ghost(EMPTY) == ""
    limits = {body["max_tokens"] for path, body in mock.requests if path == "/v1/completions"}
    assert limits
    assert LINE_TOKENS not in limits


def test_a_slow_model_writes_no_body(scripted, monkeypatch, no_forks):
    monkeypatch.setenv("LLM_LS_TEST_SPEED", "0.2 0.005")
    assert scripted([" ", ("go", 0.05), "(1)"], capabilities=RICH).ghost(EMPTY) == ""


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        ("python", "def f(\n    a,\n):\n    ‸", True),
        ("python", 'def f():\n    """Add.\n\n    More.\n    """\n    ‸\n\nx = 1', True),
        ("python", "def f():\n    ‸\n    return 1", False),
        ("python", "def f():\n    a()\n    ‸", False),
        ("python", "x = {\n    ‸\n}", False),
        ("python", "f(\n    ‸\n)", False),
        ("python", '"""\nNotes:\n    ‸\n"""', False),
        ("go", "func f() {\r\n\t‸\r\n}", True),
        ("typescript", 'it("adds", () => {\n  ‸\n});', True),
        ("yaml", "a:\n  ‸", False),
        ("markdown", "Steps:\n  ‸", False),
    ],
)
def test_where_a_body_is_wanted(language, marked, expected):
    assert is_in_empty_block(place_at(marked, language)) is expected


@pytest.mark.parametrize(
    ("language", "marked", "body", "expected"),
    [
        ("python", "def broken(:\ndef f():\n    ‸", "a = 1\n    return a", True),
        ("python", "def f():\n    ‸", "try:\n        a()", False),
        ("go", "package a\nfunc f() {\n\t‸", "a := 1\n\treturn a", True),
        ("go", "package a\nfunc f() {\n\t‸\n}\n", "a := := 1", False),
        ("rust", "fn f() -> u8 {\n    ‸\n}\n", "let a = 1;\n    a + 1", True),
        ("javascript", "class A {\n  ‸\n}\n", "go() {\n    a();\n  }", True),
    ],
)
def test_a_body_parses_alone_or_in_its_file(language, marked, body, expected):
    assert parses(Document(unmark(marked)[0], language=language), place_at(marked, language), body) is expected


@pytest.mark.parametrize(
    ("language", "comments"),
    [
        ("css", "\n/* - old / * a * / */\n/* + new */"),
        ("html", "\n<!-- - old /* a */ -->\n<!-- + new -->"),
        ("elixir", "\n# - old /* a */\n# + new"),
        ("markdown", ""),
    ],
)
def test_recent_edits_are_in_the_languages_own_comments(language, comments):
    document = Document("old /* a */\n\nx\n", language=language)
    history = EditHistory()
    history.record_together(document, [document.replace(START, document.line_end(0), "new")])
    assert describe_recent_edits(history, document, Point(3, 0)) == comments
