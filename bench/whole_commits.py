"""The --whole mode of bench.next_edits: a user makes all of a commit, in a checkout of its parent."""

import itertools
import random
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from bench.commit_work import Work
from llm_ls.next_edit.rules import Splice
from llm_ls.replay.commits import MAX_LINES, RECENT_COMMITS, Commit, edits_between, run_git
from llm_ls.replay.editor import Editor, offset_of
from llm_ls.replay.lsp_client import LspClient
from llm_ls.syntax.languages import REPLAYED_SUFFIXES

MAX_FILES = 12
RICH_ITEMS = {"experimental": {"llmLsRichItems": True}}


class WholeCommit(NamedTuple):
    parent: str
    files: list[Commit]  # each named by its path


class Step(NamedTuple):
    """An edit that the user is about to make."""

    path: str
    edit: Splice
    is_offered: bool = False
    is_repair: bool = False


def whole_commits(repo: Path, seed: int) -> Iterator[WholeCommit]:
    """The commits in which every changed source file has only quick edits, in a seeded order."""
    changed = changed_files(repo)
    for commit in random.Random(seed).sample(sorted(changed), len(changed)):
        sizes = changed[commit]
        if len(sizes) <= MAX_FILES and max(sizes.values()) <= MAX_LINES:
            files = [file for path in sizes if (file := change_of(repo, commit, path))]
            if len(files) == len(sizes):
                yield WholeCommit(f"{commit}^", files)


def changed_files(repo: Path) -> dict[str, dict[str, int]]:
    """For each commit, how many lines it adds to or removes from each source file, whichever is more."""
    found: dict[str, dict[str, int]] = {}
    commit = ""
    log = run_git(repo, "log", "--no-merges", "--no-renames", f"-{RECENT_COMMITS}", "--numstat", "--format=%H")
    for line in log.splitlines():
        parts = line.split("\t")
        if len(parts) == 1:
            commit = line or commit
        elif parts[2].endswith(REPLAYED_SUFFIXES) and parts[0] != "-":
            found.setdefault(commit, {})[parts[2]] = max(int(parts[0]), int(parts[1]))
    return found


def change_of(repo: Path, commit: str, path: str) -> Commit | None:
    """None for a file that is new or deleted, or in which only white space moves."""
    before = run_git(repo, "show", f"{commit}^:{path}")
    after = run_git(repo, "show", f"{commit}:{path}")
    is_plain = not re.search(r"[\r\f\ufffd\ufeff]", before + after)
    if not (before and after and is_plain) or before.split() == after.split():
        return None
    edits = edits_between(before, after)
    return Commit(path, before, edits) if edits else None


class Buffers(Editor):
    """An editor that keeps every file open, and saves none."""

    def __init__(self, command: str, root: Path) -> None:
        super().__init__(LspClient(shlex.split(command)), {"keepAlive": 0}, RICH_ITEMS, root.as_uri())
        self._path = ""
        self._buffers: dict[str, tuple[str, str, int]] = {}  # each path's URI, text and version

    def leave(self) -> None:
        if self.uri:
            self._buffers[self._path] = self.uri, self.text, self.version

    def go_to(self, path: str, text: str) -> None:
        self.leave()
        if path in self._buffers:
            self.uri, self.text, self.version = self._buffers[path]
        else:
            self.open(path, text)
        self._path = path

    def close_all(self) -> None:
        self.leave()
        for uri, _, _ in self._buffers.values():
            self.client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        self._buffers.clear()
        self.uri = ""
        self.client.request("llm/status")  # the files have to be closed before a checkout changes them


class User:
    """Takes every offer that is an edit of the commit. Otherwise finishes the file by hand, and opens the next."""

    def __init__(self, editor: Buffers, root: Path, commit: WholeCommit, rng: random.Random) -> None:
        self._editor = editor
        self._root = root
        first = rng.randrange(len(commit.files))
        self._work = {file.name: Work(file, rng) for file in commit.files[first:] + commit.files[:first]}
        self._path = commit.files[first].name
        self._cursor = 0
        self.tally = Counter(commits=1, edits=sum(len(file.edits) for file in commit.files) - 1)

    def make_commit(self) -> None:
        step = self._next_by_hand()
        while step:
            self._make(step)
            step = self._right_offer() or self._next_by_hand()

    def _next_by_hand(self) -> Step | None:
        paths = (path for path in (self._path, *self._work) if self._work[path].left)
        return next((Step(path, self._work[path].left[0]) for path in paths), None)

    def _make(self, step: Step) -> None:
        work = self._work[step.path]
        edit = step.edit
        self._editor.go_to(step.path, work.text)
        for size in [len(edit.text)] if step.is_offered else range(len(edit.text) + 1):
            self._editor.edit(edit._replace(text=edit.text[:size]).applied_to(work.text))
        end = work.make(edit)
        if not (step.is_repair and step.path == self._path):
            self._cursor = end
        elif edit.end <= self._cursor:  # a repair leaves the cursor with its text
            self._cursor += end - edit.end
        self._path = step.path

    def _right_offer(self) -> Step | None:
        offers = self._editor.client.request("textDocument/copilotInlineEdit", self._editor.place(self._cursor))
        for offer in offers["edits"]:
            step = self._step_for(offer)
            kinds = [""]
            if offer["textDocument"]["version"] is None:
                kinds.append("unopened_")
            if offer.get("isRepair"):
                kinds.append("repair_")
            for kind in kinds:
                self.tally.update({f"{kind}offers": 1, f"{kind}accepted": int(bool(step))})
            return step
        return None

    def _step_for(self, offer: dict[str, Any]) -> Step | None:
        path = unquote(offer["textDocument"]["uri"]).removeprefix(f"{unquote(self._root.as_uri())}/")
        if not (work := self._work.get(path)):
            return None
        start, end = (offset_of(work.text, offer["range"][side]) for side in ("start", "end"))
        edit = work.same_as(Splice(start, end, offer["text"]))
        return Step(path, edit, is_offered=True, is_repair=offer.get("isRepair", False)) if edit else None


def measure(command: str, repos: Sequence[Path], numbers: range, seed: int) -> dict[str, float]:
    tally = Counter[str]()
    rng = random.Random(seed)
    for repo in repos:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve() / "project"
            subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", repo, root], check=True)
            with closing(Buffers(command, root)) as editor:
                for commit in itertools.islice(whole_commits(repo, seed), numbers.start, numbers.stop):
                    subprocess.run(["git", "-C", root, "checkout", "--quiet", "--force", commit.parent], check=True)
                    user = User(editor, root, commit, rng)
                    user.make_commit()
                    editor.close_all()
                    tally.update(user.tally)
    made = tally["accepted"] / max(1, tally["edits"])
    right = tally["accepted"] / max(1, tally["offers"])
    return {"made": round(made, 3), "right": round(right, 3), **tally}
