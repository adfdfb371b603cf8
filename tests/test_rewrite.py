"""Rewriting by instruction."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.waiting import wait_until
from llm_ls.assist.notebook import store
from llm_ls.assist.notebook.rewrite import Rewriter
from llm_ls.assist.notebook.runs import Rewrite
from llm_ls.models.sources import CPU_CHAT_DEFAULT, CPU_DEFAULT, PRESETS, PROSE_DEFAULT, is_base_model
from llm_ls.replay.lsp_client import LspError
from tests.ggufs import CHAT_TEMPLATE, write_scripted
from tests.test_notebook import Notebook

CODE = "def f():\n    old = 1\n    return old\n"
# Our prompt ends with a line break, after the fence that opens the answer.
ANSWER = ["\n", "if new:\n", "    pass\n", "```", "That is all."]


def rewriter(source="old()", before="def f():\n    ", after="\n"):
    return Rewriter(Rewrite("change it", source), before, after, "python")


@given(st.data())
@pytest.mark.parametrize(
    "answer",
    [
        "```python\nif a:\n    b()\n```",
        "Sure! Here it is:\n\n```\n    if a:\n        b()\n```\n\nIt now checks `a`.",
        "<think>\n```\nno\n```\n</think>\n\n```py\r\nif a:\r\n    b()```",
        "Here you are:\n~~~python\nif a:\n    b()\n~~~\nIt now checks `a`.",
        "Let me see.</think>Here is the new code:\nif a:\n    b()\n",
    ],
)
def test_only_the_new_text_ever_shows_with_the_indent_kept(answer, data):
    wanted, size = "if a:\n        b()", data.draw(st.integers(0, len(answer)))
    assert wanted.startswith(rewriter().replacement(answer[:size], is_finished=False))
    assert rewriter().replacement(answer, is_finished=True) == wanted


@pytest.mark.parametrize(
    ("made", "answer", "wanted"),
    [
        (rewriter(before="func f() {\n\t"), "```\nif a {\n    b()\n}\n```", "if a {\n\t\tb()\n\t}"),
        (rewriter("a()\n    b()", "        "), "```\n    c()\nd()\n```", "c()\n    d()"),
        (rewriter("Run:\n```\nls\n```", ""), "````\nType:\n```\nls\n```\n````", "Type:\n```\nls\n```"),
        (
            rewriter(before="def compute(x):\n    ", after="\n    return result"),
            "```\ndef compute(x):\n    new()\n    return result\n```",
            "new()",
        ),
        (
            rewriter(after="\n    return nothing"),
            "```\nif a:\n    return nothing\nb()\nif c:\n    return nothing\n```",
            "if a:\n        return nothing\n    b()\n    if c:\n        return nothing",
        ),
        (rewriter("Run:\n~~~\nls\n~~~", ""), "Type:\n~~~\nls\n~~~", "Type:\n~~~\nls\n~~~"),
        (rewriter('t.split("</think>")'), '```\nu.split("</think>")\n```', 'u.split("</think>")'),
        (
            Rewriter(Rewrite("", "Run ls."), "", "", "markdown"),
            "```\nRun:\n```\nls\n```\nDone.\n```\nHi",
            "Run:\n```\nls\n```\nDone.",
        ),
        (rewriter("def g():\n# note\n        a()"), "```\ndef g():\n    b()\n```", "def g():\n        b()"),
    ],
    ids=[
        "tabs",
        "inside a block",
        "holds a fence",
        "echo",
        "no echo",
        "holds tildes",
        "a tag",
        "a new fence",
        "a line at the margin",
    ],
)
def test_awkward_selections(made, answer, wanted):
    assert made.replacement(answer, is_finished=True) == wanted


def test_a_rewrite_is_a_take_and_the_original_is_one_step_away(scripted):
    book = Notebook(scripted(ANSWER, chat_template=CHAT_TEMPLATE), f"‸{CODE}", "a.py")
    assert book.ask("rewrite", 9, 21, instruction="guard it") == {"message": ""}
    assert book.text == "def f():\n    if new:\n        pass\n    return old\n"
    assert book.view()["label"]["text"] == "2 of 2"
    assert [take["detail"] for take in book.ask("takes", 14)["takes"]] == ["original", ""]
    assert "changed nothing" in book.ask("retry", 14)["message"]
    assert (book.ask("original", 14)["message"], book.text) == ("Take 1 of 2.", CODE)


def test_an_answer_that_is_cut_off_does_not_stay_in_place_of_the_text(scripted):
    book = Notebook(scripted(["\n", "on ", "and ", "on "], chat_template=CHAT_TEMPLATE), f"‸{CODE}", "a.py")
    _, reply = book.start("rewrite", 9, instruction="go on")
    while not reply.done():
        book.view()
    book.view()
    assert "cut off" in reply.result()["message"] and book.text == CODE


def test_stopping_a_rewrite_brings_the_text_back(scripted):
    session = scripted(["\n", "on ", "and ", "on "], chat_template=CHAT_TEMPLATE, settings={"contextTokens": 200_000})
    book = Notebook(session, "‸" + (text := "word " * 2000), "a.py")
    request, reply = book.start("rewrite", instruction="go on")
    while book.text == text:
        book.view()
    session.client.notify("$/cancelRequest", {"id": request})
    assert reply.exception(60).code == -32800
    book.view()
    assert book.text == text


def test_the_original_is_stored_while_the_answer_streams_and_an_edit_says_where_it_is(scripted):
    session = scripted(["\n", "on ", "and ", "on "], chat_template=CHAT_TEMPLATE, settings={"contextTokens": 200_000})
    book = Notebook(session, "‸" + (text := "word " * 2000).strip(), "a.py")
    reply = book.start("rewrite", instruction="go on")[1]
    while "and" not in book.text:
        book.view()
    saved = wait_until(lambda: [*store.folder().glob("*.1")])[0]
    assert text.strip() in [passage.text for passage in store.read(saved).passages] and not reply.done()
    session.edit(book.text + "x")
    assert "go to the original" in reply.result()["message"]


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
