"""Context, alternatives, dismissal and work done ahead, through the real server."""

import pytest

from bench.demo import SAMPLE
from bench.waiting import wait_until
from llm_ls.replay.editor import ROOT_URI
from llm_ls.suggest.prefetch import PAUSE_SECONDS
from tests.editor import unmark
from tests.ggufs import write_hybrid, write_random, write_scripted

FILLER = "".join(f"step({number})\n" for number in range(60))


def tell(session, method, marked):
    text, cursor = unmark(marked)
    session.edit(text)
    session.client.notify(method, session.place(cursor))


def cost(session, marked):
    """Whether the model ran for this request, and the prompt tokens that it evaluated."""
    session.ghost(marked)
    last = session.last()
    return last["modelMs"] > 0, last["usage"]["evaluatedTokens"]


def test_a_file_of_secrets_gets_suggestions_only_by_hand(scripted):
    session = scripted(["=", "1"])
    session.open(".env", "")
    assert session.ghost("A=‸") == ""
    assert "secrets" in session.last()["reason"]
    assert session.ghost("A=‸", invoked=True) == "1"


def test_a_dismissed_suggestion_is_not_offered_again_there(scripted):
    session = scripted(["=", " sum", "(xs)"], ["x", "yz"])
    assert session.ghost("a =‸") == " sum(xs)"
    tell(session, "llm/dismissed", "a =‸")
    assert session.ghost("a =‸") == session.ghost("a = su‸") == ""
    session.ghost("a ‸")
    assert session.ghost("a =‸") == ""
    assert "dismissed" in session.last()["reason"]
    assert (session.ghost("a = x‸"), session.ghost("b =‸")) == ("yz", " sum(xs)")
    assert session.ghost("a =‸", invoked=True) == " sum(xs)"


def test_a_dismissal_outlasts_typing_elsewhere(scripted):
    session = scripted(["=", " sum", "(xs)"])
    assert session.ghost("top\nx\na =‸") == " sum(xs)"
    tell(session, "llm/dismissed", "top\nx\na =‸")
    for number in range(40):
        session.ghost(f"top{number}‸\nx\na =")
    assert session.ghost("top39\nx\na =‸") == ""


def test_a_line_that_a_real_model_is_sure_of_comes_whole(connect, granite):
    head = SAMPLE.read_text().partition("name} does not exist")[0]
    assert connect({"model": granite}).ghost(f"{head}na‸\n        del self.items[name]\n").endswith('")')


def test_an_unsure_word_is_finished_from_the_file(scripted):
    assert scripted(["i", ("ld", 0.05)]).ghost("width = 1\nwi‸") == "dth"


def test_prose_comes_from_the_notebook_model(tmp_path, scripted):
    write_scripted(prose := tmp_path / "prose.gguf", ["$", "late,", " and more"], markers=())
    session = scripted(["$", "code"], settings={"notebook.model": str(prose)})
    session.open("a.md", "")
    assert session.ghost("It was $‸") == "late,"


def test_an_invoked_request_gives_alternatives_that_differ(connect, granite):
    session = connect({"model": granite})
    text, cursor = unmark("def describe(numbers):\n    ‸\n")
    items = session.items(text, cursor, invoked=True)
    assert len({item["insertText"].split("\n")[0] for item in items}) == len(items) == 3
    session.configure(minConfidence=0)
    assert items[0]["insertText"].startswith(session.suggest(text, cursor))


def test_cells_follow_the_notebooks_order(scripted):
    session = scripted(["=", " 1"], capabilities={"notebookDocument": {"synchronization": {}}})
    assert session.server["capabilities"]["notebookDocumentSync"]
    texts = {"cell:1": "r = 2", "cell:2": "area =", "cell:3": "print(area)"}
    book = {"uri": f"{ROOT_URI}/n.ipynb", "version": 1}
    opened = {**book, "notebookType": "jupyter-notebook", "cells": [{"kind": 2, "document": uri} for uri in texts]}
    items = [{"uri": uri, "languageId": "python", "version": 1, "text": text} for uri, text in texts.items()]
    session.client.notify("notebookDocument/didOpen", {"notebookDocument": opened, "cellTextDocuments": items})
    session.uri, at = "cell:2", {"line": 0, "character": 6}
    assert session.items_at(0, 6) == [{"insertText": " 1", "range": {"start": at, "end": at}}]
    size = session.last()["usage"]["promptTokens"]
    cells = {
        "structure": {"array": {"start": 0, "deleteCount": 1}, "didClose": [{"uri": "cell:1"}]},
        "textContent": [{"document": {"uri": "cell:3", "version": 2}, "changes": [{"text": "print(area)!"}]}],
    }
    session.client.notify("notebookDocument/didChange", {"notebookDocument": book, "change": {"cells": cells}})
    session.items_at(0, 6)
    assert session.last()["usage"]["promptTokens"] == size - len("r = 2\n\n") + 1


def test_the_model_uses_another_file_after_a_pause_and_no_key_waits_for_it(connect, granite, tmp_path):
    (tmp_path / "zoo.py").write_text("def feed_wombat(pellet_count, hay_bales):\n    return pellet_count + hay_bales\n")
    session = connect({"model": granite, "minConfidence": 0}, root=tmp_path.as_uri())
    head = "from zoo import feed_wombat\n\npellet_count = 3\ntotal = feed_wombat(pellet_count=1, "
    assert not session.ghost(f"{head}ha‸)\n").startswith("y_bales")
    alone = session.last()["usage"]["promptTokens"]

    def sees_more():
        session.wait_until_idle(PAUSE_SECONDS + 0.5)
        return session.ghost(f"{head}ha‸)\n", invoked=True)

    wait_until(lambda: sees_more().startswith("y_bales"))
    usage = session.last()["usage"]
    assert usage["promptTokens"] > alone + 20
    assert usage["evaluatedTokens"] <= 2


@pytest.mark.parametrize("works_ahead", [True, False])
def test_a_settled_cursor_and_the_next_line_are_worked_on_ahead(scripted, works_ahead):
    session = scripted(["=", " 1", "\n", "b(", ")", "\n"], settings={"workAhead": works_ahead})
    session.wait_for_state("ready")
    tell(session, "llm/cursor", f"{FILLER}a =‸")
    session.wait_until_idle()
    assert cost(session, f"{FILLER}a =‸")[0] != works_ahead
    session.wait_until_idle()
    assert cost(session, f"{FILLER}a = 1\n‸")[0] != works_ahead


def test_a_block_is_offered_only_once_it_is_cached(scripted):
    session = scripted([" ", "a()", "\n    b()", "\nout()"])
    assert session.ghost("if ok:\n    ‸\n") == "a()"
    tell(session, "llm/cursor", "if no:\n    ‸\n")
    session.wait_until_idle()
    assert session.ghost("if no:\n    ‸\n") == "a()\n    b()"


def test_a_key_inside_a_word_needs_no_first_pass(connect, granite):
    session = connect({"model": granite, "workAhead": False})
    session.ghost("import os\n\n\nfrom co‸\n")
    assert cost(session, "import os\n\n\nfrom conc‸\n")[1] == 0


def test_going_back_to_a_file_finds_its_cache(scripted):
    session = scripted(settings={"workAhead": False})
    for name in ("a.py", "b.py"):
        session.open(name, "")
        assert cost(session, f"{FILLER * 5}{name}‸\n{FILLER}")[1] > 300
    session.open("a.py", "")
    assert cost(session, f"{FILLER * 5}a.py\nx‸\n{FILLER}")[1] == 2


def test_a_long_middle_is_folded_during_a_pause(scripted):
    session = scripted(settings={"contextTokens": 4096})
    session.ghost("head\n\n\na‸\ntail")
    middle = "head\n\n\na" + "a line of text\n" * 60
    session.ghost(f"{middle}z‸\ntail")
    session.wait_until_idle(PAUSE_SECONDS + 0.5)
    assert cost(session, f"{middle}zq‸\ntail")[1] == 1
    # Only with the middle in the prefix does a new suffix cost so little.
    assert cost(session, f"{middle}zq‸\nother")[1] < 60


@pytest.mark.parametrize("write", [write_hybrid, lambda path: write_random(path, recurrent=True)])
def test_a_model_that_cannot_roll_back_gets_the_fast_path_and_the_same_text(tmp_path, connect, write):
    write(path := tmp_path / "m.gguf")
    settings = {"model": str(path), "minConfidence": 0, "workAhead": False, "stop": [*"aeiou"]}
    warm, states = connect(settings), [f"{FILLER}{typed}‸\n{FILLER}" for typed in ("1", "12", "123", "14", "5")]
    texts, costs = zip(*((warm.ghost(state), warm.last()["usage"]["evaluatedTokens"]) for state in states), strict=True)
    assert costs[1:4] == (1, 1, 1)
    assert costs[4] < 25 < costs[0]
    assert len(set(texts)) > 1
    assert texts[3:] == tuple(connect({**settings, "threads": n}).ghost(state) for n, state in enumerate(states[3:], 1))


def test_the_way_on_from_a_guess_is_worked_out_ahead(scripted):
    session = scripted(["=", (" guess", 0.2), "(a)", "\n"])
    assert session.ghost("a =‸") == ""
    session.wait_until_idle()
    assert (cost(session, "a = g‸"), session.ghost("a = g‸")) == ((False, 0), "uess(a)")
