"""Commit messages from the staged changes, with real git."""

import os
import subprocess
from pathlib import Path

import pytest

from llm_ls.notebook.commit import Repository, visible_diffs
from llm_ls.project.gate import ContextGate
from llm_ls.project.workspace import Workspace
from llm_ls.replay.lsp_client import LspError
from tests.systems import require_git
from tests.test_notebook import Notebook


def git_in(folder):
    return ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]


def git(folder, *arguments):
    require_git()
    subprocess.run([*git_in(folder), *arguments], check=True, capture_output=True)


@pytest.fixture
def commit(tmp_path, mock, connect):
    """Stages files, and opens the commit message as git writes it."""

    def start(files, **settings):
        (tmp_path / "repo").mkdir()
        git(tmp_path / "repo", "init")
        git(tmp_path / "repo", "config", "diff.external", f"touch {tmp_path}/ran")
        for name, text in files.items():
            (tmp_path / "repo" / name).write_text(text)
        git(tmp_path / "repo", "add", "-A")
        session = connect({"remote.url": mock.url, **settings}, root=(tmp_path / "repo").as_uri())
        return Notebook(session, "‸\n# Changes:\n" + "".join(files.values()), ".git/COMMIT_EDITMSG")

    return start


def test_a_commit_message_comes_from_the_staged_files_that_the_model_may_see(commit, mock, tmp_path):
    hidden = {".env": "A=private\n", "k.txt": "-----BEGIN PRIVATE KEY-----\nprivate\n", "b.sql": "private\n"}
    book, mock.pieces = (
        commit({"é *.py": "public = 1\n", **hidden}, exclude=["*.sql"]),
        ["Add a flag", "\n", "diff --git"],
    )
    book.ask("run")
    assert book.text.startswith("Add a flag\n# Changes:")
    assert "+public = 1" in mock.texts() and "private" not in mock.texts() and not (tmp_path / "ran").exists()
    mock.pieces = [" was missing.", "\n\n", "diff --git"]
    book.ask("run", len("Add a flag"))
    assert book.text.startswith("Add a flag\n\nThis was missing.\n# Changes:")


def test_a_staged_credential_is_masked_even_far_from_its_name(tmp_path):
    def stage(old, last):
        block = "".join(f"  planted-{word}\n" for word in (*"abcd", old))
        (tmp_path / "a.yaml").write_text(f"password: |\n{block}port: 1\n")
        (tmp_path / "a.py").write_text('API_KEY = "planted-' + "x" * 90 + '"\n' + "\n" * 9 + f"    {last}\n")
        (tmp_path / "a.json").write_text(f'{{"apiKey": "planted-{old}"}}\n')
        git(tmp_path, "add", "-A")

    git(tmp_path, "init")
    stage("old", "before")
    git(tmp_path, "commit", "-m", "Begin")
    stage("new", "after")
    diffs = "".join(visible_diffs(Repository(tmp_path / ".git/COMMIT_EDITMSG", []), ContextGate((), Workspace())))
    assert "planted" not in diffs
    assert '+{"apiKey": "MASKED"}' in diffs and "+    after" in diffs and "port: 1" in diffs


def test_a_short_subject_of_the_models_gets_a_body_too(commit, mock):
    book, mock.pieces = commit({"a.py": "a = 1\n"}), ["fix a.py", "\n"]
    book.ask("run")
    mock.pieces = [" was wrong.", "\n\n"]
    book.ask("run", len("fix a.py"))
    assert book.text.startswith("fix a.py\n\nThis was wrong.\n")


@pytest.mark.parametrize(("files", "cause"), [({}, "Nothing is staged"), ({".env": "A=1\n"}, "holds secrets")])
def test_with_nothing_to_describe_it_says_why(commit, files, cause):
    (book := commit(files)).session.edit(f"{(subject := 'Add a flag')}\n")
    with pytest.raises(LspError, match=cause):
        book.ask("run", len(subject))
    book.view()
    assert book.text == f"{subject}\n"


@pytest.mark.parametrize(
    ("layout", "arguments", "wanted"),
    [
        ("plain", [], {"staged"}),
        ("plain", ["-a"], {"staged", "unstaged"}),
        ("plain", ["unstaged.py"], {"unstaged"}),
        ("linked work tree", ["-a"], {"staged", "unstaged"}),
        ("separate git folder", [], {"staged"}),
    ],
)
def test_the_model_sees_what_git_is_about_to_commit(tmp_path, mock, connect, layout, arguments, wanted):
    names, top = ("staged", "unstaged"), tmp_path / "repo"
    git(tmp_path, "init", top, *[f"--separate-git-dir={tmp_path / 'elsewhere'}"] * (layout == "separate git folder"))
    for name in names:
        (top / f"{name}.py").write_text("old\n")
    git(top, "add", "-A")
    git(top, "commit", "-m", "Begin")
    if layout == "linked work tree":
        git(top, "worktree", "add", top := tmp_path / "linked")
    for name in names:
        (top / f"{name}.py").write_text(f"{name}\n")
    git(top, "add", "staged.py")

    # This editor names the message's file, and stays open until its input is closed.
    command = ["env", 'GIT_EDITOR=f() { realpath "$1"; cat; }; f', *git_in(top), "commit", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as committing:
        message = Path(committing.stdout.readline().strip())
        book = Notebook(connect({"remote.url": mock.url}, root=top.as_uri()), "‸\n", os.path.relpath(message, top))
        book.ask("run")
    assert {name for name in names if f"+{name}\n" in mock.texts()} == wanted
