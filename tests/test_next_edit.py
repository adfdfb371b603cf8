"""Next edits, from a real server. An edit is typed key by key, and then each offer is taken, as Tab would."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from llm_ls.next_edit.example import example_of
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.rules import Target
from llm_ls.project.document import Document, LineChange, split_lines
from llm_ls.replay.editor import offset_of
from llm_ls.syntax.code import Code
from tests.editor import Session
from tests.next_edit_cases import CASES, TRAPS
from tests.rename_cases import RENAMES
from tests.test_syntax import SCRAPS, TEXTS

METHOD, RICH = "textDocument/copilotInlineEdit", {"experimental": {"llmLsRichItems": True}}
RENAME = "def f(size):\n    a = size + 1\n    b = 2\n    return size * a\n"


@pytest.fixture(scope="module")
def editor():
    editor = Session({"model": "/no/such.gguf"})  # clear cases need no model
    yield editor
    editor.close()


def retype(editor, old, new, ending="\n"):
    """Deletes the first `old`, where | marks the part that changes, and types `new` there. Returns the cursor."""
    lead, gone, trail = old.split("|") if "|" in old else ("", old, "")
    before = editor.text[: editor.text.index(lead + gone + trail) + len(lead)]
    after = editor.text[len(before) + len(gone) :]
    for size in range(len(new) + 1):
        editor.edit(before + new[:size].replace("\n", ending) + after)
    return len(before + new)


def offer(editor, cursor=0, takes_repairs=False):
    """The text as the offer would leave it, with the cursor, or None."""
    for edit in editor.client.request(METHOD, editor.place(cursor))["edits"]:
        if edit.get("isRepair") and not takes_repairs:  # most texts here are fragments, which lack their imports
            return None
        assert edit["textDocument"] == {"uri": editor.uri, "version": editor.version}
        start, end = (offset_of(editor.text, edit["range"][side]) for side in ("start", "end"))
        return editor.text[:start] + edit["text"] + editor.text[end:], start
    return None


def take_all(editor, cursor):
    for _ in range(50):
        if not (found := offer(editor, cursor)):
            return editor.text
        editor.edit(found[0])
        cursor = found[1]
    raise AssertionError("the offers never end")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES | TRAPS)
def test_tab_makes_the_rest_of_the_change(editor, case, ending):
    name, old, new, table = (CASES | TRAPS)[case]
    rows = [row.split(" ⇒ ") for row in table[1:].split("\n")]
    before, after = ("".join(f"{row[side]}\n" for row in rows if row[side] != "∅") for side in (0, -1))
    editor.open(name, before.replace("\n", ending))
    cursor = retype(editor, old.replace("\n", ending), new, ending)
    assert take_all(editor, cursor) == after.replace("⏎", "\n").replace("\n", ending)


@pytest.mark.parametrize(("name", "marked"), [(name, each) for name, cases in RENAMES.items() for each in cases])
def test_a_rename_follows_its_binding(editor, name, marked):
    head, old, new, tail = re.split("⟦(.*?)→(.*?)⟧", f"{marked}\n")
    place = re.compile("«([^→»]*)(?:→(.*?))?»")
    before, after = (place.sub(r"\1", text) for text in (head, tail))
    editor.open(name, before + old + after)
    editor.edit(before + after)
    editor.edit(before + new + after)
    expected = place.sub(lambda found: found[2] or new, head + new + tail)
    assert take_all(editor, len(before + new)) == expected


def test_a_rename_that_was_dismissed_goes_on_by_hand_in_its_own_function(editor):
    body = "    a = size\n    b = size + 1\n    return size + 1\n"
    editor.open("a.py", f"size = 0\ndef f(size):\n{body}def g(size):\n{body}print(size + 1)\n")
    assert offer(editor, retype(editor, "(|size|)", "count"))
    editor.client.notify("llm/nextEditDismissed", {})
    cursor = retype(editor, "b = |size|", "count")
    expected = editor.text.replace("return size", "return count", 1)
    assert take_all(editor, cursor) == expected


def test_a_use_of_a_parameter_that_was_just_added_is_no_rename(editor):
    editor.open("a.py", "def f(size):\n    g(size)\n\n    return size\n")
    retype(editor, "(size||):", ", count")
    assert take_all(editor, retype(editor, "g(|size|)", "count")).startswith("def f(size, count):\n")


def test_a_new_variable_that_is_made_from_the_old_one_leaves_that_alone(editor):
    editor.open("a.py", "def f(size):\n    g(size)\n    size = size + 1\n    return size\n")
    text = take_all(editor, retype(editor, "|size| =", "count"))
    assert text.startswith("def f(size):\n    g(size)\n    count = size + 1\n")


def test_a_local_is_renamed_in_a_file_too_large_to_parse_whole(editor):
    filler = f"x = '{'long ' * 200}'\n\n" * 500
    editor.open("a.py", text := filler + RENAME + filler + RENAME)
    assert take_all(editor, retype(editor, "size", "n")) == text.replace("size", "n", 3)


def test_a_bom_and_no_last_line_break_change_nothing(editor):
    editor.open("a.py", "\ufeff" + RENAME.rstrip())
    assert take_all(editor, retype(editor, "size", "n")) == "\ufeff" + RENAME.rstrip().replace("size", "n")


def test_a_use_far_away_is_found(editor):
    editor.open("a.py", text := "def old_name():\n    pass\n\n" + "x = 1\n" * 100_000 + "old_name()\n")
    assert take_all(editor, retype(editor, "old_name", "new")) == text.replace("old_name", "new")


def test_asking_again_gives_the_same_offer_and_typing_on_updates_it(editor):
    editor.open("a.py", RENAME)
    retype(editor, "size", "n")
    assert offer(editor) == offer(editor) is not None
    retype(editor, "(n||)", "um")
    assert "a = num + 1" in offer(editor)[0]


@pytest.mark.parametrize(("old", "new"), [("size", ""), ("size||)", ", "), ("size||)", ', "a'), ("size||)", ", g(")])
def test_a_half_typed_edit_offers_nothing(editor, old, new):
    editor.open("a.py", "f(size)\nf(size)\n")
    retype(editor, old, new)
    assert offer(editor) is None
    editor.edit("f(size, 1)\nf(size)\n")
    assert offer(editor)[0] == "f(size, 1)\nf(size, 1)\n"


def test_undo_offers_nothing_and_the_undone_offer_never_returns(editor):
    editor.open("a.py", RENAME)
    retype(editor, "size", "n")
    renamed = editor.text
    editor.edit(offer(editor)[0])
    assert offer(editor)
    editor.edit(renamed)
    assert offer(editor) is None
    assert take_all(editor, retype(editor, "return |size|", "n")).count("a = size + 1") == 1


def test_the_reverse_of_an_edit_is_not_offered(editor):
    editor.open("a.py", "draw(one)\nx = 1\ndraw(two, True)\ny = 1\ndraw(three, True)\n")
    retype(editor, "one||)", ", True")
    assert (
        take_all(editor, retype(editor, "two|, True|", "")) == "draw(one, True)\nx = 1\ndraw(two)\ny = 1\ndraw(three)\n"
    )


@pytest.mark.parametrize("is_told", [True, False])
def test_a_rejected_edit_stays_rejected_where_its_line_moves(editor, is_told):
    editor.open("a.py", "x = 1\n\n" + "".join(f"print({name})\n\n" for name in "abcd"))
    retype(editor, "print", "log.info")
    assert "log.info(b)" in offer(editor)[0]
    if is_told:
        editor.client.notify("llm/nextEditDismissed", {})
        assert offer(editor) is None
    editor.edit("\n\n" + editor.text)
    assert take_all(editor, retype(editor, "|print|(d)", "log.info")).split()[3:] == [
        "log.info(a)",
        "print(b)",
        "log.info(c)",
        "log.info(d)",
    ]


def test_a_paste_a_formatter_and_a_reload_teach_nothing(editor):
    lines = "print(a)\nx = 1\nprint(b)\ny = 1\nprint(c)\n"
    editor.open("a.py", lines)
    editor.edit(lines.replace("print", "log.info", 2))
    assert offer(editor) is None

    editor.open("b.py", lines)
    spans = [{"start": {"line": n, "character": 0}, "end": {"line": n, "character": 5}} for n in (2, 0)]
    changes = [{"range": span, "text": "log.info"} for span in spans]
    editor.client.notify(
        "textDocument/didChange", {"textDocument": {"uri": editor.uri, "version": 2}, "contentChanges": changes}
    )
    assert editor.client.request(METHOD, editor.place(0)) == {"edits": []}

    editor.open("c.py", lines)
    editor.edit("print(pasted)\nz = 2\n" + lines)
    retype(editor, "print", "log.info")
    assert offer(editor) is None


@pytest.mark.parametrize("name", ["a.md", ".env"])
def test_prose_and_secrets_get_no_offers(editor, name):
    editor.open(name, RENAME)
    retype(editor, "size", "n")
    assert offer(editor) is None


def test_an_unknown_document_gets_an_empty_list(editor):
    place = {"textDocument": {"uri": "file:///none.py"}, "position": {"line": 0, "character": 0}}
    assert editor.client.request(METHOD, place) == {"edits": []}


@pytest.mark.parametrize("capabilities", [RICH, None])
def test_only_our_plugins_are_sent_to_another_file(connect, capabilities):
    editor = connect({"model": "/no/such.gguf"}, capabilities=capabilities)
    other = {"uri": "file:///project/b.py", "languageId": "python", "version": 7, "text": "x = area(1)\n"}
    editor.client.notify("textDocument/didOpen", {"textDocument": other})
    editor.open("a.py", "def area(side):\n    pass\n")
    edits = editor.client.request(METHOD, editor.place(retype(editor, "area", "surface")))["edits"]
    assert [edit["textDocument"] for edit in edits] == [{"uri": other["uri"], "version": 7}] * bool(capabilities)
    there = {"textDocument": {"uri": other["uri"]}, "position": {"line": 0, "character": 0}}
    assert [edit["text"] for edit in editor.client.request(METHOD, there)["edits"]] == ["surface"]


DOUBTFUL = "if a == None: stop()\nb = 1\nwhile b and next(y) == None: stop(b)\nc = z == None\n"


@pytest.mark.parametrize(("likely", "is_offered"), [("!", True), ("=", False)])
def test_the_model_decides_a_doubtful_candidate(scripted, likely, is_offered):
    editor = scripted([" ", likely])
    editor.wait_for_state("ready")
    editor.open("a.py", DOUBTFUL)
    assert bool(offer(editor, retype(editor, "==", "!="))) == is_offered


def test_the_offer_after_an_accepted_one_waits_for_no_pass(scripted):
    editor = scripted([" ", "!"])
    editor.wait_for_state("ready")
    editor.open("a.py", DOUBTFUL)
    text, cursor = offer(editor, retype(editor, "==", "!="))
    editor.edit(text)
    with editor.model_held():  # with no verdict, a doubtful candidate would not be offered
        assert take_all(editor, cursor) == DOUBTFUL.replace("==", "!=")


@pytest.mark.parametrize("passes_over", [False, True])
def test_a_doubtful_offer_is_held_back_after_one_was_passed_over(editor, passes_over):
    editor.open("a.py", f"{RENAME}a = load(one)\n\nb = load(two)\n")
    if passes_over:
        assert offer(editor, retype(editor, "size", "n"))
    wrapper = "wait" if passes_over else "keep"  # the same change a second time would be clear
    assert bool(offer(editor, retype(editor, "load(one)", f"{wrapper}(load(one))"))) != passes_over


def test_a_line_is_added_beside_its_likes(editor):
    body = "def f():\n    a = connect({0})\n{1}"
    body += "    return 'a line that is long enough to keep the functions well apart, as real ones are'\n"
    editor.open("a.py", "".join(body.format("x", "") for _ in range(3)))
    cursor = retype(editor, "(x)||\n    return", "\n    a.start()")
    assert take_all(editor, cursor) == body.format("x", "    a.start()\n") * 3


CODE = st.lists(
    st.sampled_from(
        [
            "name",
            "other",
            "f",
            "def ",
            "(",
            ")",
            ", ",
            "\n",
            "    ",
            '"',
            "=",
            ".",
            "é",
            "[",
            "\\",
            "{",
            "}",
            ":",
            " # ",
            "class ",
        ]
    ),
    max_size=14,
).map("".join)


@given(CODE, CODE, CODE, CODE, st.sampled_from(["python", "go", "typescript", "rust", "unknown"]))
def test_any_edit_gives_candidates_that_lie_in_the_text_and_change_it(head, old, new, tail, language):
    before, after = (f"{head}{part}{tail}\n{head}{old}{tail}\n" for part in (old, new))
    change = LineChange(0, split_lines(before), split_lines(after)).trimmed()
    example = example_of(Document(after, language=language), change, (), None)
    for candidate in Lesson(example).candidates(Target(example.after, 0, True)):
        splice = candidate.match.splice
        assert 0 <= splice.start <= splice.end <= len(after)
        assert splice.applied_to(after) != after


@seed(0)
@settings(max_examples=200, deadline=None)
@given(st.sampled_from(TEXTS), st.data(), SCRAPS | st.sampled_from(["size", "n", ", b", "g(a)", "\n"]))
def test_no_edit_of_real_code_brings_a_candidate_that_stops_it_parsing(sample, data, new):
    language, text = sample
    word = data.draw(st.sampled_from([*re.finditer(r"\w+|(?=[)\n])", text)]))
    document = Document(text, language=language)
    change = document.replace_all(text[: word.start()] + new + text[word.end() :]).trimmed()
    example = example_of(document, change, (), None)
    for candidate in Lesson(example).candidates(Target(example.after, word.start(), True)):
        changed = candidate.match.splice.applied_to(example.after.text)
        assert example.after.errors or not Code(changed, language).errors
