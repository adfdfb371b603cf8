"""Off means off, and private stays private: through the real server, with a remote model that records its prompts."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.waiting import wait_until
from llm_ls.core.config import read_config, write_config
from llm_ls.models.sources import CPU_DEFAULT, PRESETS
from llm_ls.replay.lsp_client import LspError
from tests.editor import COMMAND
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import needs_links
from tests.test_gate import add_worktree, git, write

SECRET, PUBLIC = "def area(width):\n    return 'planted-secret'\n", "def volume(width):\n    return 'for-all'\n"
MAIN = "x = area(width) + volume(width)\ny =‸"
SWITCHES = {"experimental": {"llmLsSwitches": True}}


def open_file(session, file, text):
    item = {"uri": file.as_uri(), "languageId": "python", "version": 1, "text": text}
    session.client.notify("textDocument/didOpen", {"textDocument": item})


def last_prompt(session):
    return session.client.request("llm/lastPrompt")["text"]


def type_until_kept_out(session, name):
    """Returns the reason, once a pause has looked at the other files and a later key has been answered."""
    session.ghost(MAIN)
    wait_until(lambda: f"{name}: " in last_prompt(session))
    session.ghost(MAIN, invoked=True)
    return last_prompt(session).partition(f"{name}: ")[2].partition("\n")[0]


@pytest.fixture
def project(tmp_path, config_file):
    git(tmp_path, "init", "project")
    return tmp_path / "project"


@pytest.fixture
def remote(mock, connect):
    return lambda root, **settings: connect({"remote.url": mock.url, **settings}, root=root and root.as_uri())


@needs_links
def test_the_last_prompt_shows_what_went_in_and_what_was_kept_out(project, mock, remote):
    add_worktree(project, tree := project.with_name("tree"))
    write(project / ".git/info/exclude", "mine.py\n")
    (tree / "link.py").symlink_to(write(tree / ".env", SECRET))
    session = remote(tree, exclude="private/")
    assert "not been asked" in last_prompt(session)
    for name in ("mine.py", "private/a.py", ".env copy", "link.py", "off.py"):
        open_file(session, tree / name, SECRET)
    open_file(session, tree / "shared.py", PUBLIC)
    session.client.notify("llm/switches", {"off": [(tree / "off.py").as_uri()]})
    assert type_until_kept_out(session, "mine.py") == "git ignores it"
    page = last_prompt(session)
    for line in (
        "in it:\n  shared.py\n",
        "private/a.py: exclude",
        ".env copy: it holds",
        "link.py: it",
        "off.py: sugg",
    ):
        assert line in page
    assert "for-all" in page and "for-all" in mock.texts() and "planted" not in page + mock.texts()

    write(tree / ".gitignore", "shared.py\n")
    mock.requests.clear()
    assert session.ghost(f"{MAIN[:-1]} 1 +‸") == " ok"
    assert "for-all" not in mock.texts()


def test_a_local_prompt_shows_with_its_markers(scripted):
    session = scripted(["=", " 1"])
    session.ghost("a =‸\nb")
    assert last_prompt(session).endswith("<|fim_suffix|>\nb<|fim_middle|>a =")


@pytest.mark.parametrize("change", ["no root", "added", "moved up"])
def test_an_anchored_pattern_follows_the_folders(tmp_path, config_file, mock, remote, change):
    folder, other = tmp_path / "a/folder", tmp_path / "other"
    session = remote({"no root": None, "added": other, "moved up": folder}[change], exclude=["/private/"])
    open_file(session, folder / "private/b.py", SECRET)
    added, removed = {"no root": ([], []), "added": ([folder], []), "moved up": ([tmp_path], [folder])}[change]
    folders = [[{"uri": each.as_uri(), "name": ""} for each in side] for side in (added, removed)]
    session.client.notify(
        "workspace/didChangeWorkspaceFolders", {"event": {"added": folders[0], "removed": folders[1]}}
    )
    shown = {"no root": "b.py", "added": "private/b.py", "moved up": "a/folder/private/b.py"}[change]
    assert type_until_kept_out(session, f" {shown}") == "exclude names it"
    assert "planted" not in mock.texts()


@pytest.mark.parametrize(
    "text",
    [
        'exclude = ["private/"]\nthreads = = 2',
        "threads = 2\nexclude = 7",
        'threads = 2\nexlude = ["private/"]',
        '[stop]\nexclude = ["private/"]',
        '[remote]\nexclude = ["private/"]',
    ],
)
def test_a_mistake_in_the_config_file_lets_no_other_file_in(project, config_file, mock, remote, text):
    config_file.write_text(text)
    session = remote(project, workAhead=True)
    open_file(session, project / "private/b.py", SECRET)
    assert type_until_kept_out(session, "private/b.py") == "exclude names it"
    assert "planted" not in mock.texts()
    assert "line 2" in (message := session.status()["message"]) and "no other file is read" in message
    config_file.write_text('exclude = ["private/"]')
    assert "message" not in session.status()


def test_the_last_good_settings_hold(project, config_file, mock, hub, connect):
    config_file.write_text(f'exclude = ["private/"]\nremote.url = "{mock.url}"\n')
    session = connect(root=project.as_uri())
    session.wait_for_state("ready")
    config_file.write_text("exclude = [")
    session.configure(minConfidence=0.1)
    open_file(session, project / "private/b.py", SECRET)
    open_file(session, project / "shared.py", PUBLIC)
    type_until_kept_out(session, "private/b.py")
    assert "for-all" in mock.texts() and "planted" not in mock.texts() and hub.requests == []
    assert "last good settings" in session.status()["message"]


@pytest.mark.parametrize("text", ["remote.url = http://box", 'remote.url = "box"', '[remtoe]\nurl = "http://box"'])
def test_a_remote_that_cannot_be_read_downloads_nothing(config_file, hub, connect, text):
    config_file.write_text(text)
    assert "nothing is downloaded" in connect({"gpuLayers": 0}).wait_for_state("failed")["message"]
    assert hub.requests == []


def test_the_status_says_when_git_cannot_answer(project, mock, remote):
    write(project / ".git/config", "[broken")
    open_file(session := remote(project), project / "b.py", SECRET)
    assert "git could not say" in type_until_kept_out(session, "b.py")
    assert "bad config" in session.status()["message"] and "planted" not in mock.texts()


def test_editors_that_save_at_once_take_turns(config_file):
    config_file.write_text("# mine\n" * 2000)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write_config, ({"model": f"m{n}", "notebook.model": f"m{n}"} for n in range(16))))
    assert len(set(read_config().values.values())) == 1 and config_file.read_text().count("# mine") == 2000


def test_a_choice_that_does_not_load_replaces_nothing(config_file, hub, connect, tmp_path):
    write_scripted(mine := tmp_path / "mine.gguf", [MIDDLE, "mine"])
    config_file.write_text(old := f"model = '{mine}'\n")
    session = connect({"gpuLayers": 0})
    assert {"name": str(mine), "detail": "your setting", "current": True} in session.client.request("llm/models")[
        "models"
    ]
    session.client.request("llm/useModel", {"name": CPU_DEFAULT})
    wait_until(lambda: any("as it was" in message for message in session.shown_messages()))
    with pytest.raises(LspError, match="did not load"):
        session.client.request("llm/useModel", {"name": CPU_DEFAULT, "save": False})
    assert (session.infill()["text"], config_file.read_text()) == ("mine", old)
    hub.files[PRESETS[CPU_DEFAULT]] = mine.read_bytes()
    session.client.request("llm/useModel", {"name": CPU_DEFAULT})
    wait_until(lambda: read_config().values == {"model": CPU_DEFAULT})


@needs_links
@pytest.mark.parametrize("name", [".env", "link.py", "off.py"])
def test_where_it_is_off_nothing_starts(config_file, hub, connect, tmp_path, name):
    (tmp_path / "link.py").symlink_to(write(tmp_path / ".env"))
    session = connect(root=tmp_path.as_uri())
    session.client.notify("llm/switches", {"off": [(tmp_path / "off.py").as_uri()]})
    session.open(name, "")
    session.settle("A=", 2)
    assert name == "off.py" or (session.ghost("A=1‸"), "secrets" in session.status()["why"]) == ("", True)
    assert (session.status()["state"], hub.requests) == ("idle", [])


def test_switching_everything_off_ends_a_load(scripted):
    session = scripted(capabilities=SWITCHES)
    session.edit("typed")
    assert session.status()["state"] == "idle"
    session.client.notify("llm/cursor", {})
    session.client.notify("llm/switches", {"off": [], "allOff": True})
    assert session.status()["state"] == "idle"


def test_stop_holds_until_the_user_types(scripted):
    session = scripted(["=", " 1"])
    assert session.ghost("a =‸") == " 1"
    subprocess.run([*COMMAND[:4], "stop"], check=True, capture_output=True)
    wait_until(lambda: session.status()["state"] == "idle")
    session.settle("a =", 1)
    assert (session.ghost("a‸ ="), session.status()["state"]) == ("", "idle")
    assert "llm-ls stop" in session.status()["why"]
    assert session.ghost("b =‸") == " 1"


def test_a_wrong_notebook_model_is_named_and_not_loaded_at_each_key(scripted, tmp_path):
    session = scripted(settings={"notebook.model": str(write(tmp_path / "prose.gguf", "text"))})
    session.open("a.md", "It wa")
    with pytest.raises(LspError, match=r"Set notebook\.model"):
        session.client.request("llm/nextWords", session.place(5))
    assert "Set notebook.model" in (status := session.status())["message"] and status["prose"]["state"] == "failed"
    announced = len(session.client.received("llm/status"))
    assert session.client.request("llm/nextWords", session.place(5)) == {"words": []}
    assert len(session.client.received("llm/status")) == announced
    session.configure(**{"notebook.model": "missing.gguf"})
    assert "missing.gguf does not exist. Set notebook.model" in session.status()["message"]
