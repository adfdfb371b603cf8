"""Next edits across a project on the disk, from a real server."""

import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from bench.project_editor import RICH, ProjectEditor
from bench.waiting import wait_until
from llm_ls.lsp.documents import file_of
from llm_ls.project import index
from llm_ls.project.gate import ContextGate
from llm_ls.project.workspace import Workspace
from llm_ls.replay.lsp_client import LspClient
from tests.editor import Session
from tests.ggufs import write_scripted
from tests.project_cases import CASES
from tests.systems import needs_git, needs_links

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
    uri = file_of((editor.root / "b é.py").as_uri()).as_uri()  # with a Windows drive in lower case
    assert edit["textDocument"] == {"uri": uri, "version": None}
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


@needs_git
@needs_links
def test_what_the_gate_keeps_out_is_not_reached(connect, tmp_path):
    root = tmp_path / "project"
    session = connect(NO_MODEL | {"exclude": ["private/"]}, capabilities=RICH, root=root.as_uri())
    kept_out = ["ignored.py", "private/b.py", "secrets.py", "node_modules/b.py", ".hidden/b.py", "off.py", "../out.py"]
    write(root, {".gitignore": "ignored.py\n", **dict.fromkeys([*kept_out, "b.py"], CALLER)})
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


def test_the_code_beside_a_private_key_is_indexed_and_the_key_is_not(tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun\n"
    write(tmp_path, {"a.py": f"{CALLER}x = '''{key}-----END RSA PRIVATE KEY-----'''\n"})
    workspace = Workspace([tmp_path])
    (entry,) = index.Index(workspace, ContextGate([], workspace), print).up_to_date().entries.values()
    assert "old_name" in entry.words
    assert "MIIE" not in entry.words


@needs_git
def test_a_linked_work_tree_is_a_project(editor):
    commit = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    subprocess.run(f"git init -q . && {commit} && git worktree add -q linked", shell=True, cwd=editor.root, check=True)
    editor.root /= "linked"
    begin_rename(editor, {"b.py": CALLER})
    assert changed_files(editor) == ["a.py", "b.py"]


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


@pytest.mark.parametrize(("lead", "old", "new"), [("text", "", ", strict: bool"), ("def ", "parse", "read")])
def test_a_change_can_be_taken_back_by_hand_and_made_again(editor, lead, old, new):
    write(editor.root, {"a.py": CALLS})
    for was, now in ((old, new), (new, old), (old, new)):
        retype(editor, "a.py", f"{lead}|{was}|", now)
        assert editor.take_all() == 4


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


class Relaying:
    """Tells a real language server of every edit too, and lets it answer our server's questions."""

    def __init__(self, client, root):
        self.request = client.request
        pyright = LspClient(["pyright-langserver", "--stdio"])
        folders = [{"uri": root.as_uri(), "name": "project"}]
        pyright.request("initialize", {"processId": None, "capabilities": {}, "workspaceFolders": folders})
        pyright.notify("initialized", {})
        self._clients = [client, pyright]
        self.answers = []
        receive = client._receive
        client._receive = lambda message: (
            self._relay(message) if message.get("method") == "llm/relay" else receive(message)
        )

    def notify(self, method, params):
        for client in self._clients:
            client.notify(method, params)

    def ask(self, kind, uri, line, character):
        place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": character}}
        method = "definition" if kind == "definitions" else kind
        return self._clients[1].request(f"textDocument/{method}", place | {"context": {"includeDeclaration": True}})

    def _relay(self, message):
        params, at = message["params"], message["params"]["position"]
        is_known = params["kind"] in ("definitions", "references")
        items = is_known and self.ask(params["kind"], params["textDocument"]["uri"], at["line"], at["utf16"])
        self._clients[0].send({"id": message["id"], "result": {"encoding": "utf-16", "items": items or []}})
        self.answers.append(params["kind"])

    def close(self):
        self._clients[1].close()


@pytest.mark.skipif(not (shutil.which("pyright-langserver") or os.environ.get("CI")), reason="needs pyright")
def test_the_users_language_server_tells_a_method_from_its_namesakes(connect, tmp_path):
    files = {
        "a.py": "class Store:\n    def get(self): pass\n    def total_seconds(self): pass\n"
        "def make(): return Store()\n",
        "b.py": "from a import make\nimport datetime\nx = make().get()\ny = {}.get(1)\nmake().total_seconds()\n"
        "gap = datetime.timedelta(1)\ngap.total_seconds()\n",
    }
    write(tmp_path, files)
    relay = {"experimental": {"llmLsRichItems": True, "llmLsRelay": True}}
    with closing(Relaying(connect(NO_MODEL, capabilities=relay, root=tmp_path.as_uri()).client, tmp_path)) as client:
        editor = ProjectEditor(client, tmp_path)
        editor.open("a.py")
        wait_until(lambda: len(client.ask("references", editor.file.as_uri(), 1, 8) or ()) == 2)
        place = {"textDocument": {"uri": editor.file.as_uri()}, "position": {"line": 1, "character": 0}}
        client.notify("llm/cursor", place)
        wait_until(lambda: "references" in client.answers)
        client.request("llm/status")
        for old, new in (("get", "fetch"), ("total_seconds", "age")):
            retype(editor, "a.py", old, new)
            editor.take_all()
        expected = files["b.py"].replace("().get", "().fetch").replace("().total_seconds", "().age")
        assert editor.open("b.py") == expected
