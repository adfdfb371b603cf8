"""A notebook outlives its editor."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from llm_ls.notebook import store
from llm_ls.notebook.annotated import AnnotatedText
from llm_ls.notebook.marks import Passage
from llm_ls.notebook.snapshot import restore, snapshot_of
from llm_ls.project.document import LineChange
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import write_scripted
from tests.systems import IS_WINDOWS, not_on_windows
from tests.test_cli import run
from tests.test_notebook import STORY, Notebook
from tests.test_runs import FIRST, SECOND, add_take, marked, retried, takes, written

WHOLE = "$ one two 🚀\nend"
COLOURS = [(" one", 0), (" two", 1), (" 🚀", 2), ("end", 3)]


@pytest.fixture
def sitting(tmp_path, connect):
    write_scripted(model := tmp_path / "m.gguf", STORY)

    def start(text, name="story.txt", **settings):
        settings = {"model": str(model), "notebook.options": {"temperature": 0}, **settings}
        return Notebook(connect(settings), text + "‸", name)

    return start


def with_two_takes(book):
    book.ask("run", options="maxTokens = 1")
    book.ask("retry", options="maxTokens = 99 topK = 7")
    book.ask("pin", 0, 1)
    return book


def labels(book, at=0):
    return [take["label"] for take in book.ask("takes", at)["takes"]]


def test_all_of_it_survives_a_kill_and_an_edit_elsewhere(sitting):
    with_two_takes(sitting("$")).session.client.process.kill()
    book = sitting(f"A new title\r\n{WHOLE}\nand more".replace("🚀\n", "🚀\r\n"))
    assert book.coloured() == COLOURS and labels(book) == ["one", "one two 🚀 end"]
    assert {each["name"]: each["value"] for each in book.ask("options")["options"]}["topK"] == "7"
    assert book.ask("token", book.text.index("two"))["probability"] == pytest.approx(0.3, abs=1e-3)
    assert book.session.status()["state"] == "idle"
    (path,) = store.folder().iterdir()
    assert store.read(path).pinned == (0, 1)
    if not IS_WINDOWS:  # there the folder inherits the access list of the user's profile
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]


@pytest.mark.parametrize("is_same_editor", [True, False])
def test_a_renamed_file_keeps_its_takes(sitting, is_same_editor):
    book = with_two_takes(sitting("$"))
    book.session.edit(text := f"Title\n{WHOLE}")
    book.session.leave()
    book.session.status()
    book = Notebook(book.session, f"{text}‸", "new.txt") if is_same_editor else sitting(text, "new.txt")
    assert book.coloured() == COLOURS
    book.session.client.close()
    assert sitting(f"Edited {text}", "new.txt").coloured() == COLOURS


def test_takes_wait_for_unsaved_text_that_is_recovered_later(sitting):
    with_two_takes(sitting("$")).session.client.process.kill()
    (book := sitting("$")).ask("score")
    with pytest.raises(LspError, match="written nothing"):
        labels(book)
    assert len(labels(sitting(WHOLE))) == 2


def test_two_editors_on_one_file_lose_nothing(sitting):
    one, other = sitting("$\n\nmiddle\n\n$"), sitting("$\n\nmiddle\n\n$")
    one.ask("run", 1, options="maxTokens = 1")
    other.ask("run", options="maxTokens = 2")
    for book in (one, other):
        book.session.client.close()
    assert sitting("$ one\n\nmiddle\n\n$ one two").coloured() == [(" one", 0), (" one", 0), (" two", 1)]


def test_a_damaged_file_costs_only_its_own_contents(sitting):
    for name in ("a.txt", "b.txt"):
        with_two_takes(sitting(f"{name}$", name)).session.client.close()
    (path,) = store.saved_for(Path("/project/a.txt"))
    path.write_bytes(path.read_bytes()[:-9])
    (newer := path.with_suffix(".2")).write_text("of a later release")
    book = sitting(f"a.txt{WHOLE}", "a.txt")
    assert book.coloured() == [] and "damaged" in book.session.shown_messages()[0] and newer.exists()
    assert sitting(f"b.txt{WHOLE}", "b.txt").coloured() == COLOURS


@pytest.mark.parametrize(
    ("text", "name", "settings"),
    [
        ("$", ".env", {}),
        ("-----BEGIN RSA PRIVATE KEY-----\n$", "notes.txt", {}),
        ("$", "story.txt", {"notebook.remember": False}),
        ("$", "story.txt", {"notebook.remembr": False}),
    ],
)
def test_what_is_not_stored(sitting, text, name, settings):
    (book := with_two_takes(sitting(text, name, **settings))).session.client.close()
    assert book.text.endswith(WHOLE) and not store.folder().exists()


@pytest.mark.parametrize(("name", "secret"), [(".env", "KEY=hunter2"), ("a.txt", "-----BEGIN PRIVATE KEY-----")])
def test_a_secret_that_was_written_over_is_not_stored_under_any_name(sitting, name, secret):
    (book := sitting(f"${secret}", name)).ask("run", 1, 1 + len(secret))
    assert secret not in book.text
    Notebook(book.session, f"{book.text}‸", "copy.txt").view()
    book.session.client.close()
    assert not store.folder().exists()


def test_forgetting_a_renamed_file_forgets_its_old_name_too(sitting):
    session = with_two_takes(sitting("$")).session
    Notebook(session, f"{WHOLE}‸", "new.txt").ask("forget")
    assert Notebook(session, f"{WHOLE}‸", "new.txt").coloured() == [] == [*store.folder().iterdir()]


def test_typing_does_not_bring_back_what_the_command_forgot(sitting):
    book = with_two_takes(sitting("$"))
    run("forget")
    book.session.edit(f"!{book.text}")
    book.session.client.close()
    assert [*store.folder().iterdir()] == []


def test_forgetting(sitting):
    books = [with_two_takes(sitting(f"{name}$", name)) for name in "abc"]
    books[0].ask("forget")
    assert books[0].coloured() == []
    for book in books:
        book.session.client.close()
    assert [run("forget", *file)[1].strip() for file in (["/project/a"], ["/project/b"], [])] == [
        f"Forgot {count}" for count in ("0 notebooks.", "1 notebook.", "1 notebook.")
    ]
    assert [*store.folder().iterdir()] == []


def test_a_folder_that_cannot_be_written_is_named_once(sitting):
    store.folder().parent.mkdir(parents=True, exist_ok=True)
    store.folder().touch()
    (message,) = with_two_takes(sitting("$")).session.shown_messages()
    assert "Cannot keep takes" in message


@not_on_windows("Windows cannot fork")
def test_a_write_that_is_cut_off_leaves_the_last_file(monkeypatch):
    first = store.write(file := Path("/a.txt"), snapshot_of(retried(), {}), [])
    monkeypatch.setattr(os, "fsync", lambda _: os.kill(os.getpid(), 9))
    if not (child := os.fork()):
        store.write(file, snapshot_of(written("", " other"), {}), [first])
    assert os.waitpid(child, 0)[1] == 9
    assert store.saved_for(file) == [first] and store.read(first).text == retried().text


def test_the_oldest_go_at_the_size_limit(monkeypatch):
    size = (first := store.write(Path("/0"), snapshot_of(retried(), {}), [])).stat().st_size
    first.unlink()
    monkeypatch.setattr(store, "MAX_BYTES", 3 * size)
    for number in range(5):
        os.utime(store.write(Path(f"/{number}"), snapshot_of(retried(), {}), []), (number, number))
    assert [bool(store.saved_for(Path(f"/{number}"))) for number in range(5)] == [False, False, True, True, True]


def test_an_original_outlasts_the_size_limit_without_its_colours(monkeypatch):
    annotated = AnnotatedText("My own words")
    add_take(annotated, annotated.run_for(0, 12), FIRST)
    os.utime(old := store.write(Path("/old"), snapshot_of(annotated, {}), []), (0, 0))
    monkeypatch.setattr(store, "MAX_BYTES", 10)
    store.write(Path("/new"), snapshot_of(retried(), {}), [])
    restored = restore(store.read(old), annotated.text)
    assert (takes(restored), marked(restored)) == ([["My own words", "".join(FIRST)]], [])


def test_a_file_of_version_1_opens():
    snapshot = store.read(Path(__file__).with_name("sources") / "notebook.1")
    annotated = restore(snapshot, retried().text)
    assert (takes(annotated), marked(annotated)) == ([["".join(FIRST), "".join(SECOND)]], [*SECOND])
    assert snapshot.options == {"topK": 7}


def test_a_notebook_that_release_0_2_0_wrote_opens_whole(sitting):
    shutil.copytree(Path(__file__).with_name("sources") / "store-0.2.0", store.folder())
    book = sitting(text := "A title\n\nUp went the old keeper.\n\n$ one, two 🚀\n\n")
    assert book.coloured() == [(" one", 0), (" two", 1), (" 🚀", 2)]
    assert book.ask("token", text.index("two"))["probability"] == pytest.approx(0.3, abs=1e-3)
    assert labels(book, text.index("two")) == ["one", "one two 🚀", "one, two 🚀"]
    assert {each["name"]: each["value"] for each in book.ask("options")["options"]}["topK"] == "7"
    book.ask("original", text.index("keeper"))
    assert book.text == text.replace("Up went the old keeper.", "The keeper climbed the stairs slowly.")
    book.session.edit(book.text + "There it was.\n@ There was a storm that night.\n")
    assert book.coloured()[-1] == (" There was a storm that night.", 0)
    book.session.client.close()
    assert [store.read(path).pinned for path in store.folder().iterdir()] == [(0, 7)]


def test_reopening_and_typing_unpack_only_the_runs_that_they_touch():
    annotated = retried()
    snapshot = snapshot_of(annotated, {})
    size, passages = len(snapshot.text), [Passage(each.text, each.pack()) for each in snapshot.passages]
    many = snapshot_of(annotated, {})
    many.text, many.passages, many.runs, many.strips = snapshot.text * 200, [], [], []
    for copy in range(200):
        one, base = snapshot_of(annotated, {}).runs[0], len(many.passages)
        many.passages += [Passage(each.text, each.packed) for each in passages]
        one.start, one.placed = one.start + copy * size, one.placed + base
        one.takes = [(index + base, is_the_users) for index, is_the_users in one.takes]
        many.runs.append(one)
        many.strips.append((one.start, one.placed))
    annotated = restore(many, "New\n" + many.text)
    line = annotated.text.split("\n")[503] + "\n"
    annotated.follow([LineChange(503, [line], [line.replace("old", "older")])])
    assert len(annotated.runs) == 200 and "older" in annotated.runs[100].take.text
    assert sum("spans" in vars(each) for each in many.passages) <= 5
