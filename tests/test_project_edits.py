"""Next edits across a project on the disk, from a real server."""

import re
import subprocess

import pytest

from bench.project_editor import RICH, ProjectEditor
from bench.waiting import wait_until
from llm_ls.project import index
from llm_ls.project.gate import ContextGate
from llm_ls.project.workspace import Workspace
from tests.editor import Session
from tests.ggufs import write_scripted
from tests.project_cases import CASES

TYPED = re.compile("⟦(.*?)→(.*?)⟧", re.DOTALL)
OFFERED = re.compile("«([^→»]*)(?:→(.*?))?»", re.DOTALL)
NO_MODEL = {"model": "/no/such.gguf"}
# In these cases, an offer that is taken brings others, so they cannot all be known at the start.
LEADS_TO_MORE = "field|in the overrides|at a use|same words"
CALLER = "from a import old_name\nold_name()\n"


@pytest.fixture(scope="module")
def session():
    session = Session(NO_MODEL, capabilities=RICH)
    yield session
    session.close()


@pytest.fixture
def editor(session, tmp_path):
    folder = [{"uri": tmp_path.as_uri(), "name": ""}]
    session.client.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": folder, "removed": []}})
    editor = ProjectEditor(session.client, tmp_path)
    yield editor
    editor.close_all()
    session.client.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": [], "removed": folder}})


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def retype(editor, name, old, new):
    lead, gone, trail = old.split("|") if "|" in old else ("", old, "")
    start = editor.open(name).index(lead + gone + trail) + len(lead)
    editor.retype(start, start + len(gone), new)


def begin_rename(editor, files):
    write(editor.root, {"a.py": "def old_name(): pass\n", **files})
    retype(editor, "a.py", "old_name", "new_name")


def changed_files(editor):
    editor.take_all()
    return sorted(file.relative_to(editor.root).as_posix() for file in editor.buffers)


def begin_case(editor, case, ending):
    """Returns the files as they were and as they must become."""
    parts = re.split(r"^# (\S+)\n", CASES[case][1:], flags=re.MULTILINE)
    marked = {name: text.replace("\n", ending) for name, text in zip(parts[1::2], parts[2::2], strict=True)}
    own, typed = next((name, found) for name, text in marked.items() if (found := TYPED.search(text)))
    before = {name: OFFERED.sub(r"\1", TYPED.sub(r"\1", text)) for name, text in marked.items()}
    after = {
        name: OFFERED.sub(lambda found: typed[2] if found[2] is None else found[2], TYPED.sub(r"\2", text))
        for name, text in marked.items()
    }
    write(editor.root, before)
    editor.open(own)
    start = len(OFFERED.sub(r"\1", marked[own][: typed.start()]))
    editor.replace(start, start + len(typed[1]), "")
    for key in re.findall(r"\r?\n|.", typed[2]):
        editor.replace(editor.cursor, editor.cursor, key)
    return before, after


def texts(editor, names):
    return {
        name: editor.buffers.get(editor.root / name) or (editor.root / name).read_bytes().decode() for name in names
    }


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_tab_finishes_the_change_and_writes_nothing(editor, case, ending):
    before, after = begin_case(editor, case, ending)
    editor.take_all()
    assert texts(editor, after) == after
    assert {name: (editor.root / name).read_bytes().decode() for name in before} == before


@pytest.mark.parametrize("case", [case for case in CASES if not re.search(LEADS_TO_MORE, case)])
def test_all_the_rest_at_once_is_what_tab_would_make(editor, case):
    _, after = begin_case(editor, case, "\n")
    first = editor.ask()
    rest = editor.ask("llm/remainingEdits")
    assert rest[:1] == first == editor.ask()
    for edit in sorted(rest, key=lambda edit: -edit["range"]["start"]["line"]):
        editor.apply(edit)
    assert texts(editor, after) == after


def test_an_edit_in_an_unopened_file_has_no_version_and_says_what_it_replaces(editor):
    begin_rename(editor, {"b é.py": "\ufeffx = '😀'; from a import old_name\r\n"})
    (edit,) = editor.ask()
    assert edit["textDocument"] == {"uri": (editor.root / "b é.py").as_uri(), "version": None}
    assert (edit["before"], edit["line"]) == ("old_name", "x = '😀'; from a import old_name")
    assert edit["range"]["start"] == {"line": 0, "character": 24}


def test_a_client_without_rich_items_gets_the_offer_when_it_opens_the_file(connect, tmp_path):
    editor = ProjectEditor(connect(NO_MODEL, root=tmp_path.as_uri()).client, tmp_path)
    begin_rename(editor, {"b.py": CALLER})
    assert editor.ask() == []
    editor.open("b.py")
    assert editor.take_all() == 2


def test_a_rename_goes_on_after_its_file_is_saved_and_closed(editor):
    begin_rename(editor, {"b.py": CALLER})
    assert editor.ask()
    editor.save_all()
    editor.close_all()
    editor.open("b.py")
    assert editor.take_all() == 2


def test_what_the_gate_keeps_out_is_not_reached(connect, tmp_path):
    root = tmp_path / "project"
    session = connect(NO_MODEL | {"exclude": ["private/"]}, capabilities=RICH, root=root.as_uri())
    kept_out = ["ignored.py", "private/b.py", "secrets.py", "node_modules/b.py", ".hidden/b.py", "off.py", "../out.py"]
    key = f"{CALLER}KEY = '-----BEGIN RSA PRIVATE KEY-----'\n"
    write(root, {".gitignore": "ignored.py\n", "key.py": key, **dict.fromkeys([*kept_out, "b.py"], CALLER)})
    (root / "link.py").symlink_to(tmp_path / "out.py")
    subprocess.run("git init -q . && git add --force ignored.py", shell=True, cwd=root, check=True)
    session.client.notify("llm/switches", {"off": [(root / "off.py").as_uri()]})
    editor = ProjectEditor(session.client, root)
    begin_rename(editor, {})
    assert changed_files(editor) == ["a.py", "b.py"]


def test_the_index_follows_the_disk_and_open_buffers_outrank_it(editor):
    begin_rename(editor, dict.fromkeys(("gone.py", "emptied.py"), CALLER) | {"typed.py": "", "changed.py": ""})
    assert editor.ask()
    editor.close_all()
    (editor.root / "gone.py").unlink()
    write(editor.root, dict.fromkeys(("changed.py", "new/file.py"), CALLER))
    editor.open("emptied.py")
    editor.replace(0, len(CALLER), "")
    editor.open("typed.py")
    editor.replace(0, 0, CALLER)
    retype(editor, "a.py", "old_name", "new_name")
    assert editor.take_all() == 6
    assert changed_files(editor) == ["a.py", "changed.py", "emptied.py", "new/file.py", "typed.py"]


def test_with_no_workspace_the_files_repository_is_the_project(connect, tmp_path):
    editor = ProjectEditor(connect(NO_MODEL, capabilities=RICH, root=None).client, tmp_path)
    begin_rename(editor, {"b.py": CALLER})
    assert changed_files(editor) == ["a.py", "b.py"]


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_CHARACTERS"])
def test_a_full_index_keeps_the_nearest_files_and_says_what_it_left_out(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(index, limit, {"MAX_FILES": 3, "MAX_CHARACTERS": 15}[limit])
    write(tmp_path, {f"{folder}/{number}.py": "name\n" for folder in "abc" for number in range(3)})
    workspace, notes = Workspace([tmp_path]), []
    files = index.Index(workspace, ContextGate([], workspace), notes.append)
    files.work_on(tmp_path / "b/0.py", may_work_ahead=True)
    wait_until(lambda: files.words_starting("na") == ["name"])
    assert {file.parent.name for file in files.up_to_date().mentioning("name")} == {"b"}
    assert "do not reach the 6 source files" in notes[-1]


CALLS = "def parse(text): pass\n" + "".join(f"parse({number})\n\n" for number in range(4))


@pytest.mark.parametrize("taken", [0, 1, 2, 4])
def test_the_value_that_the_user_puts_in_one_call_goes_into_the_others(editor, taken):
    write(editor.root, {"a.py": CALLS})
    retype(editor, "a.py", "text||)", ", strict: bool")
    for _ in range(taken):
        editor.apply(editor.ask()[0])
    editor.ask()
    retype(editor, "a.py", *(("0, |False|", "True") if taken else ("0||)", ", True")))
    editor.take_all()
    assert re.findall(r"\d, (\w+)\)", editor.open("a.py")) == ["True"] * 4


def test_a_value_takes_the_place_of_an_undefined_name_in_every_call(editor):
    write(
        editor.root, {"a.py": "def f(a, strict): pass\nf(1, strict)\nf(2, strict)\ndef g(strict):\n    f(3, strict)\n"}
    )
    retype(editor, "a.py", "1, |strict|", "False")
    editor.take_all()
    assert re.findall(r"\d, (\w+)\)", editor.open("a.py")) == ["False", "False", "strict"]


@pytest.mark.parametrize(("answer", "value"), [(' "utf-8")', '"utf-8"'), (" nothing)", '""'), (" (1", '""')])
def test_the_model_gives_a_value_that_must_be_defined_and_whole(connect, tmp_path, answer, value):
    write_scripted(model := tmp_path / "m.gguf", ["<|fim_middle|>", answer, "<|endoftext|>"])
    session = connect({"model": str(model)}, capabilities=RICH, root=tmp_path.as_uri())
    session.wait_for_state("ready")
    editor = ProjectEditor(session.client, tmp_path)
    write(tmp_path, {"a.py": CALLS})
    retype(editor, "a.py", "text||)", ", encoding: str")
    editor.apply(editor.ask()[0])
    with session.model_held():  # the later calls get the value that was taken
        editor.take_all()
    assert re.findall(r"\d, (.*)\)", editor.open("a.py")) == [value] * 4


def test_a_kind_that_is_dismissed_again_and_again_goes_quiet(connect, tmp_path):
    editor = ProjectEditor(connect(NO_MODEL, capabilities=RICH, root=tmp_path.as_uri()).client, tmp_path)
    write(tmp_path, {"a.py": "".join(f"def f{number}(a):\n    pass\nf{number}(1)\n" for number in range(4))})
    offered = []
    for number in range(4):
        retype(editor, "a.py", f"f{number}(a||)", ", b")
        offered.append(bool(editor.ask()))
        editor.client.notify("llm/nextEditDismissed", {})
    assert offered == [True, True, True, False]
    retype(editor, "a.py", "def |f0|", "first")
    assert editor.ask()
