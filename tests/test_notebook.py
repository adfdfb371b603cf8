"""The notebook's methods, used as a plugin uses them."""

import pytest

from bench.waiting import wait_until
from llm_ls.core.settings import OPTION_NAMES
from llm_ls.notebook.options import ABOUT, parse_options
from llm_ls.replay.editor import offset_of, position
from llm_ls.replay.lsp_client import LspError
from tests.editor import unmark

STORY = ["$", (" one", 0.9), (" two", 0.3), (" 🚀\n", 0.1), ("end", 0.01)]


class Notebook:
    def __init__(self, session, marked, name="story.txt"):
        self.session = session
        text, self.cursor = unmark(marked)
        session.open(name, text)

    def start(self, method, at=None, to=None, **params):
        place = self.session.place(self.cursor if at is None else at)
        span = {"start": place["position"], "end": position(self.session.text, to) if to else place["position"]}
        return self.session.client.start(f"llm/notebook/{method}", {**place, "range": span, **params})

    def ask(self, *arguments, **params):
        result = self.start(*arguments, **params)[1].result()
        self.view()
        return result

    def view(self):
        session = self.session
        view = self.start("view", firstLine=0, lastLine=99)[1].result()
        assert view["version"] == session.version
        if edit := view.get("edit"):
            start, end = (offset_of(session.text, edit["range"][side]) for side in ("start", "end"))
            session.edit(session.text[:start] + edit["newText"] + session.text[end:])
        return view

    def streamed(self, text):
        """Waits until the answer that is being written shows this text."""
        wait_until(lambda: text in "\n".join(self.view().get("answer", {"lines": []})["lines"]))
        return self.view()["answer"]

    def coloured(self):
        def at(line, character):
            return offset_of(self.text, {"line": line, "character": character})

        return [(self.text[at(line, start) : at(line, end)], level) for line, start, end, level in self.view()["marks"]]

    @property
    def text(self):
        return self.session.text


@pytest.fixture
def notebook(scripted):
    def start(marked, *scripts, options=None, **model):
        settings = {"notebook.options": {"temperature": 0, **(options or {})}}
        return Notebook(scripted(*scripts, settings=settings, **model), marked)

    return start


def test_a_run_is_coloured_and_its_marks_follow_edits(notebook):
    book = notebook("title\r\n$‸\r\n", STORY)
    assert book.ask("run") == {"message": ""}
    assert book.text == "title\r\n$ one two 🚀\r\nend\r\n"
    assert book.coloured() == [(" one", 0), (" two", 1), (" 🚀", 2), ("end", 3)]
    book.session.edit("new\r\n" + book.text)
    book.session.edit(book.text.replace("two", "tWo"))
    assert book.coloured() == [(" one", 0), (" 🚀", 2), ("end", 3)]
    token = book.ask("token", book.text.index("🚀"))
    assert (token["label"], token["probability"]) == ("␣🚀↵", pytest.approx(0.1, abs=1e-3))


def test_retry_and_cycle(notebook):
    book = notebook("$‸", STORY)
    book.ask("run")
    first = book.text
    book.ask("retry", options="maxTokens = 1")
    assert book.text == "$ one"
    assert (book.ask("cycle", step=-1)["message"], book.text) == ("Take 1 of 2.", first)
    assert len(book.coloured()) == 4
    assert (book.ask("cycle", step=-1)["message"], book.text) == ("Take 2 of 2.", "$ one")


def test_a_retry_that_gives_nothing_keeps_the_text(notebook):
    book = notebook("$‸", STORY)
    book.ask("run")
    assert "nothing" in book.ask("retry", options={"stop": [" "]})["message"]
    assert book.text == "$ one two 🚀\nend"


def test_choosing_puts_that_token_and_spares_the_users_text(notebook):
    book = notebook("$‸", STORY, ["!", "+rest"], options={"topProbs": 40})
    book.ask("run")
    book.session.edit(book.text.replace("end", "MINE end"))
    at = book.text.index(" two")
    (chosen,) = (each for each in book.ask("token", at)["alternatives"] if each["label"] == "!")
    book.ask("choose", at, id=chosen["id"])
    assert book.text == "$ one!+restMINE end"
    book.ask("cycle", at)
    assert book.text == "$ one two 🚀\nMINE end"


def test_a_selection_is_rewritten_as_a_gap_and_stays_a_take(notebook):
    book = notebook("‸a OLD z", ["a", "new"])
    book.ask("run", 1, 5)
    assert book.text == "anew z"
    book.ask("cycle", 2)
    assert book.text == "a OLD z"


def test_scoring_colours_any_text_and_choosing_there_replaces_one_token(notebook):
    book = notebook("‸abc", ["a", ("b", 0.9), ("x", 0.6), "y"])
    assert book.ask("score")["message"] == "Scored 3 tokens."
    assert book.coloured() == [("a", 3), ("b", 0), ("c", 3)]
    book.session.edit("abc!")
    book.ask("choose", 2, id=ord("x"))
    assert book.text == "abx!"


def test_too_much_to_score_is_refused_with_the_limit(notebook):
    with pytest.raises(LspError, match="100,000 characters"):
        notebook("‸" + "a line\n" * 20_000).ask("score")


def test_a_rewritten_selection_that_is_back_is_the_users_text_again(notebook):
    book = notebook("‸abc mine", ["a", ("X", 0.9), "Y"])
    book.ask("run", 1, 8)
    book.session.edit("abc mine")
    book.ask("score")
    book.ask("choose", 1, id=ord("X"))
    assert book.text == "aXc mine"


def test_rewriting_inside_a_turn_adds_no_line(notebook):
    book = notebook("‸User: $ cats a lot", ["$", " dogs"], options={"reversePrompts": ["User:"], "maxTokens": 1})
    book.ask("run", 7, 12)
    assert book.text == "User: $ dogs a lot"


def test_a_dialogue(notebook):
    book = notebook("User: hi‸", ["\n", "Bot: yes"], options={"reversePrompts": ["User:"]})
    assert book.ask("run") == {"message": ""}
    book.session.edit(book.text + " more")
    book.ask("run", len(book.text))
    assert book.text == "User: hi\nBot: yes\nUser: more\nBot: yes\nUser:"


@pytest.mark.parametrize("script", [["\n", "User:"], []], ids=["by the reverse prompt", "by an end token"])
def test_a_skipped_turn_is_reported(notebook, script):
    book = notebook("User: hi‸", script, options={"reversePrompts": ["User:"]})
    assert "skipped its turn" in book.ask("run")["message"]
    assert book.text.split() == ["User:", "hi", "User:"]


def test_a_run_goes_on_through_edits_elsewhere_and_stops_when_the_user_types_at_its_end(notebook):
    book = notebook("$‸", ["$", "a", "b", "a"], options={"maxTokens": 10**6})
    _, reply = book.start("run")
    while len(book.text) < 6:
        book.view()
    book.session.edit("HEAD" + book.text[:3] + "MID" + book.text[3:])
    book.view()
    book.session.edit(book.text + "TAIL")
    reply.result()
    assert "edit" not in book.view()
    assert book.text.startswith("HEAD$abMIDaba")
    assert book.text.endswith("TAIL")


def test_control_characters_stay_out_of_the_buffer(notebook):
    book = notebook("$‸", ["$", "a\r\n", "\x1b", "b\0"])
    book.ask("run")
    assert book.text == "$a\nb"


@pytest.mark.parametrize(("options", "named"), [("temperature", "as in"), ("heat = 1", "heat"), ({"topP": 7}, "topP")])
def test_bad_options_are_named(notebook, options, named):
    with pytest.raises(LspError, match=named):
        notebook("$‸", STORY).ask("run", options=options)


def test_options_are_listed_as_they_can_be_typed(notebook):
    book = notebook("$‸", STORY)
    listed = book.ask("options", options='bannedWords=["a b=c", "é"] endAt = "paragraph" seed=3')["options"]
    values = parse_options(" ".join(f"{each['name']}={each['value']}" for each in listed))
    assert (values["bannedWords"], values["endAt"], values["temperature"]) == (["a b=c", "é"], "paragraph", 0)
    assert sorted(ABOUT) == sorted(OPTION_NAMES)


def test_looking_through_the_takes_is_one_undo_step(notebook):
    book = notebook("$‸", STORY)
    book.ask("run")
    book.ask("retry", options="maxTokens = 1")
    assert book.ask("takes") == {
        "takes": [{"label": "one two 🚀 end", "detail": ""}, {"label": "one", "detail": ""}],
        "number": 2,
    }
    joins = []
    for number in (1, 2, 1):
        assert book.start("take", number=number)[1].result()["message"] == f"Take {number} of 2."
        joins.append(book.view()["edit"]["joinsUndo"])
    assert (joins, book.view()["label"]["text"]) == ([False, True, True], "1 of 2")
    book.session.edit(book.text + "!")
    assert "label" not in book.view()


PIECES = [
    "$",
    " He",
    " saw",
    " Mr",
    ".",
    " Low",
    "e",
    " pay",
    " 3.",
    "5",
    ". ",
    '"Stop!',
    '"',
    " she",
    " said.",
    " So",
    " it",
    " went.\n",
    "\n",
    "New",
    " day",
]


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({"maxTokens": 3}, "pay 3.5."),
        ({"maxTokens": 10}, "pay 3.5."),
        ({"maxTokens": 11}, "she said."),
        ({"maxTokens": 3, "endAt": "paragraph"}, "it went."),
        ({"maxTokens": 5, "endAt": "token"}, "Mr. Low"),
    ],
)
def test_a_run_ends_where_a_writer_would(notebook, options, ending):
    book = notebook("$‸", PIECES)
    book.ask("run", options=options)
    assert book.text.endswith(ending)
    assert book.session.go_on("$", maxTokens=5)["text"] == " He saw Mr. Low"


def test_a_text_with_no_sentences_still_ends_after_a_whole_word(notebook):
    book = notebook("$‸", ["$", " a", "b", "c", " a"])
    book.ask("run", options={"maxTokens": 5})
    assert set(book.text.split()) == {"$", "abc"} and len(book.text) < 200
