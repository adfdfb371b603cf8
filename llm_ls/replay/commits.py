"""Small commits of any git repository, as the edits that a person would make, from the top of a file down."""

import difflib
import itertools
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.errors import LlmLsError
from llm_ls.core.text import common_prefix_length
from llm_ls.syntax.languages import REPLAYED_SUFFIXES

MAX_LINES, MAX_HUNK_LINES, RECENT_COMMITS = 24, 6, 1500
MAX_CHARACTERS = 250
WORD_OR_MARK = re.compile(r"\w+|\s|.")


class CommitEdit(NamedTuple):
    """Offsets are in the text as the earlier edits left it."""

    start: int
    end: int
    text: str


class Commit(NamedTuple):
    name: str
    before: str
    edits: list[CommitEdit]
    path: str = ""  # in the repository
    id: str = ""


def run_git(repo: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", "-C", repo, *arguments], capture_output=True, check=False)
    except OSError as error:
        raise LlmLsError(f"Cannot run git, which has to list the commits: {error.strerror}.") from None
    return done.stdout.decode(errors="replace")


def quick_commits(repo: Path, count: int, seed: int = 0) -> list[Commit]:
    """Small commits that add little enough text to be typed in under a minute."""
    quick = (each for each in small_commits(repo, seed) if sum(len(edit.text) for edit in each.edits) < MAX_CHARACTERS)
    return list(itertools.islice(quick, count))


def shared_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters of whole words and marks two lines share at the start and at the end."""
    a, b = WORD_OR_MARK.findall(old), WORD_OR_MARK.findall(new)
    head = common_prefix_length(a, b)
    tail = common_prefix_length(a[head:][::-1], b[head:][::-1])
    return len("".join(a[:head])), len("".join(a[len(a) - tail :]))


def edits_between(before: str, after: str) -> list[CommitEdit]:
    """Empty if a part of the change is too large to be a quick edit."""
    old, new, edits = before.splitlines(True), after.splitlines(True), []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        start = len("".join(new[:c]))
        if max(b - a, d - c) > MAX_HUNK_LINES or not (start or b - a == d - c):
            return []
        if b - a == d - c:
            for was, now in zip(old[a:b], new[c:d], strict=True):
                head, tail = shared_ends(was, now)
                edits.append(CommitEdit(start + head, start + len(was) - tail, now[head : len(now) - tail]))
                start += len(now)
        else:  # whole lines are opened from the end of the line above, as Enter does
            edits.append(CommitEdit(start - 1, start - 1 + len("".join(old[a:b])), ("\n" + "".join(new[c:d]))[:-1]))
    return [edit for edit in edits if edit.text or edit.end > edit.start]


def small_commits(repo: Path, seed: int) -> Iterator[Commit]:
    """One file's change from each commit, in a seeded order. Commits that only move white space are left out."""
    found: dict[str, list[str]] = {}
    commit = ""
    log = run_git(repo, "log", "--no-merges", "--no-renames", f"-{RECENT_COMMITS}", "--numstat", "--format=%H")
    for line in log.splitlines():
        if len(parts := line.split("\t")) == 1:
            commit = line or commit
        elif (
            parts[2].endswith(REPLAYED_SUFFIXES) and parts[0] != "-" and 0 < int(parts[0]) <= MAX_LINES >= int(parts[1])
        ):
            found.setdefault(commit, []).append(parts[2])
    rng = random.Random(seed)
    for commit in rng.sample(sorted(found), len(found)):
        path = rng.choice(found[commit])
        before, after = (run_git(repo, "show", f"{each}:{path}") for each in (commit + "^", commit))
        is_usable = 60 < before.count("\n") < 2500 and not re.search(r"[\r\f\ufffd]", before + after)
        if is_usable and before.split() != after.split() and (edits := edits_between(before, after)):
            yield Commit(Path(path).name, before, edits, path, commit)
