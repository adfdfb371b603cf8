"""A scratch clone in which each commit's parent is checked out, so that the server sees the project as it then was."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from llm_ls.replay.commits import Commit, run_git


@contextlib.contextmanager
def scratch_clone(repo: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder).resolve() / repo.resolve().name
        run_git(repo, "clone", "--shared", "--no-checkout", ".", str(clone))
        yield clone


def check_out_parent(clone: Path, commit: Commit) -> None:
    run_git(clone, "checkout", "--force", "--detach", commit.id + "^")
