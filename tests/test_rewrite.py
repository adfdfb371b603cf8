"""Rewriting by instruction."""

import ast
import re

import pytest

from llm_ls.models.sources import CPU_CHAT_DEFAULT, CPU_DEFAULT, PRESETS, PROSE_DEFAULT, is_base_model
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import CHAT_TEMPLATE, write_scripted
from tests.test_answers import KEY, TWO_FUNCTIONS
from tests.test_notebook import Notebook
from tests.writer import PAUSE

CODE = "def f():\n    old = 1\n    return old\n"
# Our prompt ends with a line break, after the fence that opens the answer.
ANSWER = ["\n", "if new:\n", "    pass\n", "```", "That is all."]


def span(*numbers):
    start, end = ({"line": line, "character": character} for line, character in (numbers[:2], numbers[2:]))
    return {"start": start, "end": end}


def test_a_rewrite_is_a_take_and_the_original_is_one_step_away(scripted):
    book = Notebook(scripted(ANSWER, chat_template=CHAT_TEMPLATE), f"‸{CODE}", "a.py")
    assert book.ask("rewrite", 9, 21, instruction="guard it") == {"message": ""}
    assert book.text == "def f():\n    if new:\n        pass\n    return old\n"
    assert book.view()["label"]["text"] == "2 of 2"
    assert [take["detail"] for take in book.ask("takes", 14)["takes"]] == ["original", ""]
    assert "changed nothing" in book.ask("retry", 14)["message"]
    assert (book.ask("original", 14)["message"], book.text) == ("Take 1 of 2.", CODE)


def test_an_answer_that_is_cut_off_never_goes_in(scripted):
    book = Notebook(scripted(["\n", "on ", "and ", "on "], chat_template=CHAT_TEMPLATE), f"‸{CODE}", "a.py")
    _, reply = book.start("rewrite", 9, instruction="go on")
    while not reply.done():
        assert "edit" not in book.view()
    assert "cut off" in reply.result()["message"] and "edit" not in book.view()


def test_a_rewrite_streams_beside_the_text_and_goes_in_as_one_edit(remote_book, writer):
    book = remote_book(f"‸{CODE}", "a.py")
    writer.will_write("```\nif new:\n", PAUSE, "    old = 2\n```")
    _, reply = book.start("rewrite", 13, 20, instruction="guard it")
    assert book.streamed("if new") == {"range": span(1, 4, 1, 11), "lines": ["    if new:"]}
    book.session.edit(f"import os\n{CODE}")
    assert book.view()["answer"]["range"] == span(2, 4, 2, 11)
    writer.go_on.set()
    assert reply.result() == {"message": ""}
    assert book.view()["edit"] == {
        "range": span(2, 4, 2, 11),
        "newText": "if new:\n        old = 2",
        "joinsUndo": False,
    }
    (hunk,) = book.view()["changes"]
    assert (hunk["line"], hunk["oldLines"]) == (2, ["    old = 1"])
    assert hunk["parts"][-1] == {"range": span(3, 14, 3, 15), "old": "1"}
    book.ask("hideChanges")
    assert book.view().keys() == {"version", "label", "marks"}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("# rest of the code unchanged", "Answer turned down: it has a placeholder where some of your text was."),
        ('new = """', "Answer turned down: the file would no longer parse. It is take 2."),
    ],
)
def test_an_answer_that_is_turned_down_gives_no_edit_and_can_be_retried(remote_book, writer, answer, message):
    book = remote_book(f"‸{CODE}", "a.py")
    writer.will_rewrite(answer)
    assert (book.ask("rewrite", 13, instruction="change it")["message"], book.text) == (message, CODE)
    writer.will_rewrite("old = 2")
    book.ask("retry", 13)
    assert book.text == CODE.replace("1", "2")


def test_a_credential_stays_here_and_stays_in_the_text(remote_book, writer):
    book = remote_book(f'‸PASSWORD = "hunter2-4711"\nAPI_KEY = "{KEY}"\n', "a.py")
    writer.will_rewrite('API_KEY: str = "MASKED_2"')
    book.ask("rewrite", book.text.index("API"), instruction="add a type")
    assert book.text == f'PASSWORD = "hunter2-4711"\nAPI_KEY: str = "{KEY}"\n'
    assert "API_KEY" in (sent := str(writer.requests)) and KEY not in sent and "hunter2" not in sent


@pytest.mark.parametrize("method", ["rewrite", "run"])
def test_in_a_file_of_secrets_a_remote_model_gets_no_value(remote_book, writer, method):
    book = remote_book("HOST=plainvalue\n‸PORT=othervalue\n", ".env")
    writer.will_rewrite("GATE=MASKED_2")
    book.ask(method, instruction="rename it")
    sent = str(
        [each.get("messages") or "".join(map(chr, each["prompt"])) for path, each in writer.requests if "comp" in path]
    )
    assert "HOST" in sent and "value" not in sent and "MASKED" not in book.text
    assert ("GATE=othervalue" in book.text) == (method == "rewrite")


def test_a_selection_is_never_cut_to_fit(scripted):
    session = scripted(ANSWER, chat_template=CHAT_TEMPLATE, settings={"contextTokens": 512})
    with pytest.raises(LspError, match="Select less"):
        Notebook(session, "‸" + "word " * 100).ask("rewrite", instruction="shorter")


def test_with_no_chat_model_one_is_offered(hub, tmp_path, scripted):
    write_scripted(chat := tmp_path / "chat.gguf", ANSWER, chat_template=CHAT_TEMPLATE)
    hub.files[PRESETS[CPU_CHAT_DEFAULT]] = chat.read_bytes()
    book = Notebook(scripted(settings={"gpuLayers": 0}), "‸old\n", "a.py")
    assert book.ask("rewrite", instruction="new")["offer"]["model"] == CPU_CHAT_DEFAULT
    assert (book.text, hub.requests) == ("old\n", [])
    book.ask("fetch")
    book.ask("rewrite", instruction="new")
    assert book.text == "if new:\n    pass\n"


def test_a_named_chat_model_is_the_one_that_rewrites(tmp_path, scripted):
    write_scripted(chat := tmp_path / "chat.gguf", ANSWER, chat_template=CHAT_TEMPLATE)
    write_scripted(base := tmp_path / "plain.gguf", ANSWER)
    session = scripted(
        ["\n", "other\n", "```"], chat_template=CHAT_TEMPLATE, settings={"notebook.chatModel": str(chat)}
    )
    (book := Notebook(session, "‸old\n", "a.py")).ask("rewrite", instruction="new")
    assert book.text == "if new:\n    pass\n"
    session.configure(**{"notebook.chatModel": str(base)})
    with pytest.raises(LspError, match=r"no chat template. Set notebook.chatModel"):
        book.ask("rewrite", instruction="new")


def test_base_models_are_not_taken_for_chat_models():
    assert all(
        map(is_base_model, (CPU_DEFAULT, PROSE_DEFAULT, "ollama:qwen2.5-coder:1.5b-base", "a/Mellum-4b-base.gguf"))
    )
    assert not any(
        map(is_base_model, (CPU_CHAT_DEFAULT, "qwen2.5-coder:7b", "/base/Qwen2.5-Coder-3B-Instruct.gguf", "database"))
    )


def test_a_real_model_rewrites(connect, granite):
    book = Notebook(connect({"model": granite}), "class Sums:\n    ‸def add(a, b):\n        return a + b\n", "a.py")
    book.ask("rewrite", book.cursor, len(book.text), instruction="add type hints")
    assert book.text.startswith("class Sums:\n    def add(a: ") and book.text.endswith("\n        return a + b\n")


def test_a_real_model_does_not_break_the_file_with_a_copy_of_the_function_below(connect, granite):
    before, body, after = re.split("[⟦⟧]", TWO_FUNCTIONS)
    book = Notebook(connect({"model": granite}), f"‸{before}{body}{after}", "a.py")
    message = book.ask("rewrite", len(before), len(before + body), instruction="add a docstring")["message"]
    assert [node.name for node in ast.walk(ast.parse(book.text)) if hasattr(node, "name")] == ["area", "perimeter"]
    assert "side * side" in book.text and (message or book.text != before + body + after)
