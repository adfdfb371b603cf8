"""The edit history joins keystrokes into edits, and its edits always undo to the text from before them."""

from hypothesis import given
from hypothesis import strategies as st

from llm_ls.project.document import Document, Point, split_lines
from llm_ls.project.history import EditHistory
from llm_ls.project.workspace import MAX_CLOSED_DOCUMENTS, Workspace


def type_at(history, document, point, keys):
    for key in keys:
        history.record(document, document.replace(point, point, key))
        point = point.after(key)


def test_keystrokes_at_one_place_are_one_edit():
    history, document = EditHistory(), Document("a\nb\nc\nd\n")
    type_at(history, document, Point(2, 1), "++")
    type_at(history, document, Point(0, 1), " = 1\nx")
    type_at(history, document, Point(2, 0), "_")
    assert [(edit.line, edit.old, edit.new) for edit in history.edits] == [
        (3, ["c\n"], ["c++\n"]),
        (0, ["a\n"], ["a = 1\n", "x\n"]),
        (2, ["b\n"], ["_b\n"]),
    ]


def test_an_edit_that_is_taken_back_is_forgotten():
    history, document = EditHistory(), Document("a\n")
    type_at(history, document, Point(0, 1), "bc")
    history.record(document, document.replace_all("a\n"))
    assert history.edits == []


@given(
    st.text("ab\n", max_size=20), st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3), st.text("xy\n", max_size=3)))
)
def test_the_last_edit_describes_the_text(text, changes):
    history, document, texts = EditHistory(), Document(text), [text]
    for line, size, new in changes:
        history.record(document, document.replace(document.point(line, 1), document.point(line + size // 2, size), new))
        texts.append(document.text())
        if texts[-1] not in texts[:-1]:
            lines, edit = split_lines(texts[-1]), history.edits[-1]
            assert lines[edit.line : edit.end] == edit.new
            assert "".join(lines[: edit.line] + edit.old + lines[edit.end :]) in texts[:-1]


def test_only_a_few_closed_documents_are_kept_and_only_while_their_text_is_on_the_disk(tmp_path):
    workspace = Workspace()
    for name in "abcdefgh":
        document = workspace.documents[name] = Document("", name)
        document.file = tmp_path / name
        type_at(workspace.history, document, Point(0, 0), "x" * (name != "f"))
        document.file.write_text("" if name == "h" else document.text())
        document.is_switched_off = name == "g"
        workspace.close(name)
    assert [document.path for document in workspace.closed_documents()] == [*"edcba"][:MAX_CLOSED_DOCUMENTS]
    assert workspace.recent_documents() == []
