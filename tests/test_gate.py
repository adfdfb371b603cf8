"""Which other files may be context, against the real git."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.workspace import Workspace
from tests.systems import needs_links, needs_shell, require_git, set_home


def git(folder, *arguments, check=True):
    require_git()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", "-C", folder, *identity, *arguments], check=check, capture_output=True)


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def add_worktree(repository, folder):
    git(repository, "commit", "--allow-empty", "-m", "first")
    git(repository, "worktree", "add", "--detach", folder)


def admitted(root, *names, gate=None, edited="main.py"):
    gate = gate or ContextGate((), Workspace([root]))
    sources = [SourceFile(name, root / name, wanted_for=root / edited) for name in names]
    gate.prepare(sources)
    return [source.path for source in sources if not gate.why_kept_out(source)]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # git's, on every system
    set_home(monkeypatch, tmp_path)
    git(tmp_path, "init", "repo")
    return tmp_path / "repo"


def test_a_linked_worktree_has_its_repositorys_rules(repo, tmp_path):
    add_worktree(repo, tmp_path / "tree")
    write(repo / ".git/info/exclude", "mine.py\n")
    assert admitted(tmp_path / "tree", "mine.py", "a.py") == ["a.py"]


def test_the_users_ignore_file_may_be_named_in_an_included_config(repo, tmp_path):
    write(tmp_path / ".gitconfig", "[include]\npath = more\n")
    write(tmp_path / "more", "[core]\nexcludesFile = ~/ignored\n")
    write(tmp_path / "ignored", "mine.py\n")
    assert admitted(repo, "mine.py", "a.py") == ["a.py"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_patterns_mean_what_they_do_to_git(repo, tmp_path, is_repository):
    write((root := repo if is_repository else tmp_path / "plain") / ".gitignore", "[[:digit:]]*\n*.[a-Z]\n")
    assert admitted(root, "1.py", "a.py", ":(top)b.py") == ["a.py", ":(top)b.py"]


@pytest.mark.parametrize("rules", ["repo/.gitignore", "repo/a/.gitignore", "repo/.git/info/exclude", "ignored"])
def test_a_file_that_is_ignored_later_is_out_at_once(repo, tmp_path, rules):
    write(tmp_path / ".gitconfig", "[core]\nexcludesFile = ~/ignored\n")
    assert admitted(repo, "a/b.py", gate=(gate := ContextGate((), Workspace([repo])))) == ["a/b.py"]
    write(tmp_path / rules, "b.py\n")
    assert gate.why_kept_out(SourceFile("a/b.py", repo / "a/b.py"))
    assert admitted(repo, "a/b.py", "a/c.py", gate=gate) == ["a/c.py"]


def test_unchanged_rules_are_not_read_again(repo, monkeypatch):
    write(repo / ".gitignore", "".join(f"generated{number}/**/*.py\n" for number in range(10_000)))
    gate = ContextGate((), Workspace([repo]))
    assert admitted(repo, "a.py", "generated9/b.py", gate=gate) == ["a.py"]
    monkeypatch.setenv("PATH", "")  # from here on, asking git would keep the file out
    assert admitted(repo, "a.py", "generated9/b.py", gate=gate) == ["a.py"]


@pytest.mark.parametrize("fault", ["no git", "bad config"])
def test_if_git_cannot_answer_the_file_stays_out_until_it_can(repo, monkeypatch, fault):
    gate, config = ContextGate((), Workspace([repo])), (repo / ".git/config").read_text()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "") if fault == "no git" else write(repo / ".git/config", "[broken")
        assert admitted(repo, "a.py", gate=gate) == []
        assert ("not installed" if fault == "no git" else "bad config") in gate.problem
    write(repo / ".git/config", config)
    assert (admitted(repo, "a.py", gate=gate), gate.problem) == (["a.py"], None)


@needs_shell
def test_nothing_that_a_repository_configures_is_run(repo, tmp_path):
    write(repo / "a.py")
    git(repo, "add", "a.py")
    write(hook := tmp_path / "hook", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n").chmod(0o755)
    git(repo, "config", "core.fsmonitor", str(hook))
    assert admitted(repo, "a.py") == ["a.py"]
    assert not (tmp_path / "ran").exists()
    git(repo, "status")
    assert (tmp_path / "ran").exists()


def test_exclude_holds_from_the_workspace_the_repository_and_as_a_whole_path(repo):
    names = ["private/a.py", "src/private/a.py", "src/keys/a.py", "src/1.py", "src/a.py"]
    for patterns in (["/private/", f"{repo}/src/keys", "[[:digit:]].py"], ["/private", "~/repo/src/keys/", "1.py"]):
        assert admitted(repo, *names, gate=ContextGate(patterns, Workspace([repo]))) == ["src/private/a.py", "src/a.py"]
        assert admitted(repo, *names, gate=ContextGate(patterns, Workspace([]))) == ["src/a.py"]
    assert admitted(repo, "private/a.py", gate=ContextGate(["/private/"], Workspace([repo / "private"]))) == []


@pytest.mark.parametrize("root", [None, "~", "/"])
def test_with_no_real_workspace_a_files_project_is_its_repository_or_its_folder(repo, tmp_path, root):
    gate = ContextGate((), Workspace([Path(root).expanduser()] if root else []))
    names = ["repo/a.py", "repo/src/b.py", "loose/c.py", "d.py", ".bashrc", ".config/tool/e.py"]
    assert admitted(tmp_path, *names, gate=gate, edited="repo/src/main.py") == ["repo/a.py", "repo/src/b.py"]
    assert admitted(tmp_path, *names, gate=gate, edited="loose/main.py") == ["loose/c.py"]
    assert admitted(tmp_path, *names, gate=gate, edited="main.py") == ["d.py"]


@needs_links
def test_nothing_outside_the_workspace_is_admitted_even_through_a_link(repo, tmp_path):
    (repo / "out.py").symlink_to(write(tmp_path / "other/a.py"))
    (repo / "out").symlink_to(tmp_path / "other")
    (tmp_path / "alias").symlink_to(repo)
    gate = ContextGate((), Workspace([tmp_path / "alias"]))
    names = ["repo/out.py", "repo/out/a.py", "other/a.py", "repo/../other/a.py", "repo/in.py", "alias/in.py"]
    for edited in ("repo/main.py", "other/main.py"):
        assert admitted(tmp_path, *names, gate=gate, edited=edited) == ["repo/in.py", "alias/in.py"]


def test_a_pattern_that_cannot_be_understood_excludes_everything(repo):
    assert admitted(repo, "a.py", gate=(gate := ContextGate(["*.[a-Z]"], Workspace([repo])))) == []
    assert "*.[a-Z]" in gate.problem


FOLDERS = ["", "a", "a/b", "1 x", "clone", "clone/a", "tree", "tree/a"]
NAMES = ["m.py", "7.py", "é.PY", "[x].py", "#.py"]
PATTERNS = st.lists(
    st.builds(
        "{}{}{}".format,
        st.sampled_from(["", "", "", "!"]),
        st.sampled_from(["", "/", "**/", "a/"]),
        st.sampled_from(
            ["a", "a/", "b/**", "1 x/", "m.py", "[[:digit:]]*", "*.PY", r"\[x].py", r"\#*", "*.py", "link"]
        ),
    ),
    max_size=3,
)


@needs_links
@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from([*FOLDERS, ".git/info"]), PATTERNS, max_size=3), PATTERNS)
def test_no_file_that_git_or_exclude_names_is_admitted(rules, exclude):
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", root := Path(folder, "root").resolve())
        git(root, "init", "clone")
        add_worktree(root, "tree")
        names = [f"{inner}/{name}".lstrip("/") for inner in FOLDERS for name in NAMES]
        for name in names:
            write(root / name)
        (root / "link").symlink_to("a")
        (root / "alias.py").symlink_to("clone/m.py")
        for inner, lines in rules.items():
            write(root / inner / ("exclude" if inner == ".git/info" else ".gitignore"), "\n".join(lines))
        found = admitted(root, *names, "link/m.py", "alias.py", gate=ContextGate(exclude, Workspace([root])))
        real = {Path(os.path.realpath(root / name)) for name in found}

        # Git itself also judges the patterns of exclude, as the only rules of an empty repository.
        git(folder, "init", "empty")
        write(Path(folder, "empty/.git/info/exclude"), "\n".join(exclude))
        questions = {Path(folder, "empty"): [file.relative_to(root) for file in real]}
        for top in (root, root / "clone", root / "tree"):
            questions[top] = [file.relative_to(top) for file in real if top in file.parents]
        for top, files in questions.items():
            assert not files or git(top, "check-ignore", "--no-index", *files, check=False).stdout == b""
        assert len(found) == len(names) + 2 or exclude or any(rules.values())
