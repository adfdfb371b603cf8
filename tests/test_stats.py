"""The counts of what was shown and accepted, from a real server's edits to the command's output."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from llm_ls.cli.main import main
from llm_ls.core.errors import LlmLsError
from llm_ls.core.stats import Counts, add_stats, read_stats, stats_path
from llm_ls.project.document import START, Document
from llm_ls.suggest.screen import Screen
from tests.editor import unmark
from tests.test_fitting import place_at


@pytest.fixture
def stats(monkeypatch, capsys):
    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["llm-ls", "stats", *flags])
        code = main()
        output = capsys.readouterr()
        return code, output.out + output.err

    return run


def test_the_server_counts_by_language_and_stores_no_text(scripted, stats):
    assert stats() == (0, "No suggestion has been counted yet.\n")
    session = scripted(["=", " compute", "(a)"])
    session.open("private.py", "")
    assert session.ghost("x =‸") == " compute(a)"
    assert session.ghost("x = ‸") == "compute(a)"
    assert session.ghost("x = compute‸") == "(a)"
    session.edit("x = compute(a)")
    session.open("b.go", "")
    assert session.ghost("y =‸") == " compute(a)"
    session.edit("y =1")
    session.close()
    report = json.loads(stats("--json")[1])
    assert report["languages"] == {
        "python": {"shown": 1, "accepted": 1, "keystrokesSaved": 6 + 2},
        "go": {"shown": 1, "accepted": 0, "keystrokesSaved": 0},
    }
    assert stats()[1].splitlines()[-1].split() == ["Total", "2", "1", "50%", "8"]
    assert not any(word in stats_path().read_text() for word in ("compute", "private", "project"))
    assert stats("--reset")[0] == 0
    assert json.loads(stats("--json")[1])["total"] == {"shown": 0, "accepted": 0, "keystrokesSaved": 0}


def test_counts_are_stored_when_an_editor_ends_the_server_by_a_signal(scripted, no_forks):
    session = scripted(["=", " 1"])
    assert session.ghost("x =‸") == " 1"
    session.client.process.terminate()
    session.client.process.wait(30)
    assert read_stats().languages == {"python": Counts(shown=1)}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("marked", "emitted", "texts", "saved"),
    [
        ("f(‸)", "a, b):", ["f(a, b):"], 5),
        ("x = ‸", "go()", ["x = g", "x = go", "x = go()"], 0),  # typed, with auto-pairs
        ("x = ‸", "go(a) + 1", ["x = go(b) + 2"], 0),  # pasted
        ("x = ‸", '"é🚀" + a', ['x = "é🚀"'], 3),
        ("if a ‸\nb()", "{\n\tgo()\n}", ["if a {\n\tgo()\n}\nb()"], 7),
        ("if a ‸\nb()", "{\n\tgo()\n}", ["if a {\n}\nb()", "if a {\n\tgo()\n}\nb()"], None),
        ("if a {\n\tb()\n\t‸\n}", "} else {", ["if a {\n\tb()\n} else {\n}"], 7),
    ],
)
def test_an_accept_is_told_from_typing(marked, emitted, texts, saved, ending):
    text, cursor = unmark(marked)
    document = Document(text.replace("\n", ending), language="go")
    counted = []
    screen = Screen(lambda _, counts: counted.append(counts))
    screen.show(document, START.after(text[:cursor]), [place_at(marked, "go").fit(emitted, "line")])
    for each in texts:
        screen.follow(document, [document.replace_all(each.replace("\n", ending))])
    total = sum(counted, Counts())
    assert (total.shown, total.accepted) == (1, int(saved != 0))
    assert saved is None or total.keystrokes_saved == saved


def test_several_editors_lose_no_counts():
    script = "from llm_ls.core.stats import *\nfor _ in range(10): add_stats({'go': Counts(1), '/a/b.go': Counts(2)})"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: subprocess.run([sys.executable, "-c", script], check=True), range(3)))
    assert read_stats().languages == {"go": Counts(30), "other": Counts(60)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is damaged"),
        (b'{"version": 1, "since": "2026-01-01", "langu', "is damaged"),
        (b'{"version": 1, "since": "2026-01-01", "languages": {"go": {"shown": -1}}}', "is damaged"),
        (b"\xff\x00", "is damaged"),
        (b'{"version": 2}', "is in format 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_reported_and_kept(stats, content, message):
    add_stats({"go": Counts(1)})
    stats_path().write_bytes(content)
    with pytest.raises(LlmLsError, match=message):
        add_stats({"go": Counts(1)})
    code, output = stats()
    assert code == 1
    assert f"{stats_path()} {message}" in output
    assert stats_path().read_bytes() == content
    stats("--reset")
    assert read_stats() is None
