"""Lists a project's files, without those that git ignores."""

import os
from collections.abc import Iterator
from pathlib import Path

from llm_ls.project.ignored import GitError, git, options_for, trees_of

# These hold other people's code, also where no rule of git's says so. So do hidden folders.
LIBRARY_FOLDERS = ("node_modules", "site-packages", "vendor", "__pycache__")


def list_files(folder: Path) -> Iterator[str]:
    """Whole paths. Where git should know what it ignores and cannot say, there are none."""
    tree = next(trees_of(folder / "any", [folder]), None)
    if not tree:
        yield from walk(folder)
        return
    excluded = [f"--exclude={name}/" for name in (".*", *LIBRARY_FOLDERS)]
    command = ["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", *excluded]
    try:
        with options_for(tree) as options:
            # With no index, every file is untracked. So a rule also holds for one that was added by force.
            no_index = tree.top / ".no-such-index"
            names = git(tree.top, *options, *command, "--", str(folder.relative_to(tree.top)), index=no_index)
    except GitError:
        return
    for name in filter(None, names.split("\0")):
        path = os.path.normpath(f"{tree.top}/{name}")
        yield from list_files(Path(path)) if name.endswith("/") else [path]  # a folder is a nested repository


def walk(folder: Path) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except (OSError, ValueError):
        return
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield entry.path
        elif not entry.name.startswith(".") and entry.name not in LIBRARY_FOLDERS:
            yield from list_files(Path(entry.path))
