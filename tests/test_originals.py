"""The user's own words stay in the buffer or one command away, and going back restores exactly their range."""

import pytest

from llm_ls.notebook import store
from llm_ls.notebook.annotated import AnnotatedText
from llm_ls.notebook.marks import Passage
from llm_ls.notebook.runs import Rewrite, Take
from llm_ls.notebook.session import position_among_takes
from llm_ls.notebook.snapshot import restore, snapshot_of
from llm_ls.project.document import LineChange
from llm_ls.replay.lsp_client import LspError
from tests.test_answers import KEY
from tests.test_cli import run
from tests.test_notebook import Notebook
from tests.writer import PAUSE

MINE, THEIRS = "The keeper climbed the stairs slowly.", "Up the stairs went the old keeper."
STORY = f"A title\n\nIt was late at night. {MINE} The lamp was out, and the sea was loud.\n"
REWRITTEN = STORY.replace(MINE, THEIRS)
ONE, TWO = "def one(x):\n    x += 1\n    return round(x, 2)", "def two(y):\n    return y"
NEW_ONE, NEW_TWO = "def one(x: float):\n    x = x + 1\n    return round(x, 2)", "def two(y: int):\n    return y"
CODE = f"{ONE}\n\n\n{TWO}\n"


@pytest.fixture
def rewrite(writer):
    def rewrite(book, old, new):
        writer.will_rewrite(new)
        start = book.text.index(old)
        book.ask("rewrite", start, start + len(old), instruction="improve it")
        assert new in book.text
        return book

    return rewrite


def takes(book):
    return [take["label"] for take in book.ask("takes", book.text.index("night") + 9)["takes"]]


def stored():
    return [*store.folder().glob("*")]


def retype(book, old, new):
    """Deletes a text with one key, and types another in its place."""
    before, _, after = book.text.partition(old)
    for size in range(len(new) + 1):
        book.session.edit(before + new[:size] + after)


def test_comparing_with_the_original_and_quitting_without_saving(remote_book, rewrite):
    book = rewrite(remote_book(f"‸{STORY}"), MINE, THEIRS)
    book.ask("original")
    book.session.client.close()
    book = remote_book(f"‸{REWRITTEN}")
    assert takes(book) == [MINE, THEIRS]
    book.ask("original")
    assert book.text == STORY


@pytest.mark.parametrize("on_disk", [STORY, REWRITTEN])
def test_the_original_is_stored_before_the_editor_is_given_the_edit(remote_book, writer, on_disk):
    book = remote_book(f"‸{STORY}")
    writer.will_rewrite(THEIRS)
    book.start("rewrite", STORY.index(MINE), STORY.index(" The lamp"), instruction="improve it")
    while "edit" not in book.start("view", firstLine=0, lastLine=9)[1].result():
        pass
    book.session.client.process.kill()
    assert takes(remote_book(f"‸{on_disk}")) == [MINE, THEIRS]


@pytest.mark.parametrize("method", ["rewrite", "run"])
@pytest.mark.parametrize("ending", ["stop", "kill", "edit"])
def test_half_an_answer_never_reaches_the_buffer(remote_book, writer, method, ending):
    book = remote_book(f"‸{STORY}")
    writer.will_write("```\nUp the" if method == "rewrite" else "Up the", PAUSE, " stairs.")
    request, reply = book.start(method, STORY.index(MINE), STORY.index(" The lamp"), instruction="improve it")
    book.streamed("Up the")
    assert book.text == STORY
    if ending == "stop":
        book.session.client.notify("$/cancelRequest", {"id": request})
        assert reply.exception(60).code == -32800
    elif ending == "kill":
        book.session.client.process.kill()
        book = remote_book(f"‸{STORY}")
    else:
        book.session.edit(STORY.replace("slowly", "so slowly"))
        assert "stays as you have it" in reply.result()["message"]
    assert book.view().keys() == {"version", "marks"}
    with pytest.raises(LspError, match="written nothing"):
        book.ask("original")


@pytest.mark.parametrize(
    ("old", "new", "stays"),
    [
        ("2)", "4)", ""),
        ("2)", "digits + 1)", ""),
        ("def one", "async def first", ""),
        ("\n    return round(x, 2)", "\n    return x", ""),
        ("x = x + 1\n    return round(x, 2)", "y = x\n    return y", ""),
        (NEW_ONE, "one = lambda x: x", ""),
        ("2)", "4)\nprint(one(1))", "\nprint(one(1))"),
    ],
)
def test_going_back_after_retyping_at_an_edge(remote_book, rewrite, old, new, stays):
    book = rewrite(remote_book(f"‸{CODE}", "a.py"), ONE, NEW_ONE)
    retype(book, old, new)
    assert book.ask("original", 0)["message"].startswith("Take 1 of")
    assert book.text == CODE.replace(ONE, ONE + stays)


@pytest.mark.parametrize(
    ("old", "new"), [(" The lamp", " He was tired. The lamp"), ("night. ", "night. Uphill it stood. ")]
)
def test_a_sentence_that_is_typed_beside_a_rewrite_outlasts_going_back(remote_book, rewrite, old, new):
    book = rewrite(remote_book(f"‸{STORY}"), MINE, THEIRS)
    retype(book, old, new)
    book.ask("original")
    assert book.text == STORY.replace(old, new)


def test_an_edge_that_another_program_has_changed(remote_book, rewrite):
    (book := rewrite(remote_book(f"‸{CODE}", "a.py"), ONE, NEW_ONE)).session.client.close()
    book = remote_book("‸" + book.text.replace("2)", "4)").replace("two", "second"), "a.py")
    book.ask("original")
    assert book.text == CODE.replace("two", "second")


@pytest.mark.parametrize("has_range", [True, False])
def test_selecting_whole_lines_means_the_run_in_them(remote_book, rewrite, has_range):
    book = rewrite(rewrite(remote_book(f"‸{CODE}", "a.py"), ONE, NEW_ONE), TWO, NEW_TWO)
    start, end = (book.session.place(offset) for offset in (0, len(NEW_ONE) + 1))
    selection = {"range": {"start": start["position"], "end": end["position"]}} if has_range else {}
    book.session.client.request("llm/notebook/original", end | selection)
    book.view()
    assert book.text == CODE.replace(TWO, NEW_TWO)


@pytest.mark.parametrize("second", ["old keeper. The lamp was out", "the old", REWRITTEN.strip()])
def test_rewrites_that_overlap_go_back_one_after_the_other(remote_book, rewrite, second):
    book = rewrite(rewrite(remote_book(f"‸{STORY}"), MINE, THEIRS), second, "Quite new")
    book.ask("original", book.text.index("Quite new") + 1)
    assert book.text == REWRITTEN
    book.ask("original", book.text.index("old keeper"))
    assert book.text == STORY


def test_the_original_of_a_deleted_rewrite_comes_back_after_a_restart(remote_book, rewrite):
    text = "def f():\n    first(1)\n    second(2)\n    third(3)\n"
    book = rewrite(remote_book(f"‸{text}", "a.py"), "second(2)", "other(4)")
    book.session.edit(shorter := book.text.replace("    other(4)\n", ""))
    book.session.client.close()
    book = remote_book(f"‸{shorter}", "a.py")
    assert "a line of its own" in book.ask("original")["message"] and book.text == text
    book.ask("cycle", text.index("second"))
    assert book.text == text.replace("second(2)", "other(4)")


def test_going_back_gives_the_users_latest_version_if_that_is_what_was_rewritten(remote_book, rewrite):
    book = rewrite(remote_book(f"‸{STORY}"), MINE, THEIRS)
    book.session.edit(STORY)
    book.session.edit(edited := STORY.replace("the stairs", "the wet stairs"))
    rewrite(book, mine := MINE.replace("the stairs", "the wet stairs"), "Upwards he went.").ask("original")
    assert (book.text, takes(book)) == (edited, [mine, MINE, THEIRS, "Upwards he went."])


def test_a_retry_says_where_the_words_went_that_were_typed_in_the_run(remote_book, writer):
    book = remote_book("Once‸")
    for take in (" there was a king.", " upon a time."):
        writer.will_write(take)
        book.ask("retry" if "king" in book.text else "run")
    book.session.edit(mine := "Once upon a very long time.")
    writer.will_write(" more.")
    assert (book.ask("retry")["message"], book.text) == ("Your edited version is kept as take 3.", "Once more.")
    book.ask("cycle", step=-1)
    assert book.text == mine


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("new_draft", ["", "A title\n\nQuite another story begins here, with other people in it.\n"])
def test_a_renamed_file_keeps_its_takes_when_another_takes_its_name(
    remote_book, rewrite, tmp_path, is_edited, new_draft
):
    rewrite(remote_book(f"‸{STORY}", "draft.md"), MINE, THEIRS).session.client.close()
    text = REWRITTEN + "And one more line.\n" * is_edited
    (tmp_path / "ch1.md").write_text(text)
    draft = remote_book(f"‸{new_draft}", "draft.md")
    draft.view()
    draft.session.edit(f"{new_draft}Some words of the new draft.\n")
    (tmp_path / "draft.md").write_text(rewrite(draft, "Some words", "More words").text)
    draft.session.client.close()
    assert takes(remote_book(f"‸{text}", "ch1.md")) == [MINE, THEIRS]
    assert run("forget", str(tmp_path / "ch1.md"))[1] == "Forgot 1 notebook.\n"
    assert [b"keeper" in path.read_bytes() for path in stored()] == [False]


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize("names_the_file", [True, False])
def test_an_open_editor_does_not_store_again_what_was_forgotten(
    remote_book, rewrite, tmp_path, is_closed, names_the_file
):
    book = rewrite(remote_book(f"‸{STORY}"), MINE, THEIRS)
    if is_closed:
        book.session.leave()
    book.session.status()
    run("forget", *[str(tmp_path / "a.md")] * names_the_file)
    book = Notebook(book.session, f"‸{REWRITTEN}", "a.md") if is_closed else book
    with pytest.raises(LspError, match="written nothing"):
        book.ask("original")
    assert stored() == []
    assert takes(rewrite(book, THEIRS, "Anew.")) == [THEIRS, "Anew."]
    book.session.client.close()
    assert [MINE.encode() in path.read_bytes() for path in stored()] == [False]


@pytest.mark.parametrize("on_disk", [REWRITTEN, f"\ufeff{REWRITTEN}More.\n".replace("\n", "\r\n"), STORY])
def test_forgetting_a_file_that_was_renamed(remote_book, rewrite, tmp_path, on_disk):
    book = rewrite(remote_book(f"‸{STORY}", "a.md"), MINE, THEIRS)
    book.ask("takes")
    (tmp_path / "b.md").write_bytes(on_disk.encode())
    assert run("forget", str(tmp_path / "b.md"))[1] == "Forgot 1 notebook.\n"
    book.session.edit(f"!{book.text}")
    book.session.client.close()
    assert stored() == []


def test_forgetting_a_copy_spares_the_file_that_it_was_made_from(remote_book, rewrite, tmp_path):
    rewrite(remote_book(f"‸{STORY}", "a.md"), MINE, THEIRS).session.client.close()
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text(REWRITTEN)
    run("forget", str(tmp_path / "b.md"))
    remote_book(f"‸{REWRITTEN}", "b.md").ask("pin")  # a command that leaves nothing to store
    with pytest.raises(LspError, match="written nothing"):
        takes(remote_book(f"‸{REWRITTEN}", "b.md"))
    assert takes(remote_book(f"‸{REWRITTEN}", "a.md")) == [MINE, THEIRS]


def test_the_stored_copy_of_a_file_lacks_its_credentials(remote_book, rewrite):
    text = f'API_KEY = "{KEY}"\n{CODE}'
    (book := rewrite(remote_book(f"‸{text}", "a.py"), ONE, NEW_ONE)).session.client.close()
    assert [KEY[-12:].encode() in path.read_bytes() for path in stored()] == [False]
    book = remote_book(f"‸{book.text}", "a.py")
    book.ask("original")
    assert book.text == text


class Rewritten:
    """A text with one rewrite in it, without a server."""

    def __init__(self, text, old, new):
        self.annotated = AnnotatedText(text)
        self.run = self.annotated.run_for(text.index(old), text.index(old) + len(old))
        self.show(self.run.add_take(Take(Passage(new))))

    def change(self, text):
        self.annotated.follow([LineChange(0, [self.annotated.text], [text])])

    def show(self, take):
        self.run.go_to(take)
        if edit := self.annotated.pending_edit():
            self.change(self.annotated.text[: edit.start] + edit.text + self.annotated.text[edit.end :])

    def go_back(self):
        (self.run,) = self.annotated.runs
        self.show(self.run.takes[0])
        return self.annotated.text


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (STORY, MINE, f"{MINE} He sighed."),
        (CODE, ONE, f"{ONE}\n    done()"),
        (CODE, ONE, f"@cache\n{ONE}"),
        (CODE, ONE, "def one(x):\n    x += 1"),
    ],
)
@pytest.mark.parametrize("is_saved", [True, False])
@pytest.mark.parametrize("neighbour", ["two", "second"])
def test_a_file_reopens_with_a_take_that_only_adds_to_the_other(text, old, new, is_saved, neighbour):
    book = Rewritten(text, old, new)
    if is_saved:
        book.go_back()
    on_disk = text.replace(old, new) if is_saved else text
    book.annotated = restore(snapshot_of(book.annotated, {}), on_disk.replace("two", neighbour))
    assert book.go_back() == text.replace("two", neighbour)


def test_a_rewrite_that_changes_places_with_its_neighbour():
    book = Rewritten(CODE, ONE, NEW_ONE)
    book.change(f"{TWO}\n\n\n{NEW_ONE}\n")
    assert book.go_back() == f"{TWO}\n\n\n{ONE}\n"


def test_a_short_rewritten_line_that_is_cut_and_pasted():
    book = Rewritten("a = 1\nb = 2\nc = 3\nb += 4\n", "b = 2", "b = 22")
    book.change("a = 1\nc = 3\nb += 4\n")
    book.change("a = 1\nc = 3\nb = 22\nb += 4\n")
    assert book.go_back() == "a = 1\nc = 3\nb = 2\nb += 4\n"


def test_a_bracket_that_is_opened_in_a_rewrite_is_closed_in_it():
    book = Rewritten(CODE, ONE, NEW_ONE)
    for ending in ("abs(round(x, 2)", "abs(round(x, 2))"):
        book.change(CODE.replace(ONE, NEW_ONE).replace("round(x, 2)", ending))
    assert book.go_back() == CODE


def test_typing_after_a_rewrite_in_a_script_without_spaces():
    book = Rewritten("雨。私は帰った、夜。\n", "私は帰った", "家へ帰る")
    book.change("雨。家へ帰るので、夜。\n")
    assert book.go_back() == "雨。私は帰ったので、夜。\n"


def test_going_back_names_an_edited_version_that_it_skips():
    book = Rewritten(STORY, MINE, THEIRS)
    book.go_back()
    book.change(STORY.replace("slowly", "fast"))
    book.run.rewrite = Rewrite("improve it", book.run.placed.text)
    book.show(book.run.add_take(Take(Passage("Anew."))))
    book.run.go_to(book.run.takes[0])
    assert position_among_takes(book.run) == "Take 1 of 4. Your edited version is kept as take 3."
