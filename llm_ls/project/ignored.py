"""Asks git which files it ignores, and knows when an answer may have changed."""

import contextlib
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.core.files import find_program

GIT_SECONDS = 10
NOT_ASKED = "git has yet to say whether it ignores it"


class GitError(Exception):
    pass


class Tree(NamedTuple):
    """A folder whose ignore rules git reads as one work tree's."""

    top: Path
    is_repository: bool


class Verdict(NamedTuple):
    """Git's answer for one file, and the rule files that it depends on, with their sizes and times then."""

    reason: str | None  # for keeping the file out
    depends_on: tuple[Path, ...]
    stamps: tuple[object, ...]


class GitIgnores:
    """Git's answers by file. `ask` runs git and blocks. `reason` only checks file times, so a key can afford it."""

    def __init__(self) -> None:
        self._verdicts: dict[Path, Verdict] = {}
        self.failure: str | None = None

    def reason(self, file: Path) -> str | None:
        verdict = self._verdicts.get(file)
        return verdict.reason if verdict and stamps_of(verdict.depends_on) == verdict.stamps else NOT_ASKED

    def ask(self, files: Iterable[Path], roots: Sequence[Path]) -> None:
        by_tree: dict[Tree, list[Path]] = defaultdict(list)
        verdicts, failure = {file: self._verdicts.get(file) for file in files}, None
        for file, verdict in verdicts.items():
            if self.failure or not verdict or self.reason(file) == NOT_ASKED:
                near = tuple(folder / name for folder in file.parents for name in (".gitignore", ".git/config"))
                verdicts[file] = Verdict(None, near, stamps_of(near))
                for tree in trees_of(file, roots):
                    by_tree[tree].append(file)
        for tree, inside in by_tree.items():
            try:
                sources, stamps, ignored = ask_git(tree, inside)
                reasons = dict.fromkeys(ignored, "git ignores it")
            except GitError as error:
                sources, stamps, reasons = (), (), dict.fromkeys(inside, "git could not say whether it ignores it")
                failure = f"No other file in {tree.top} is context, since git could not say which it ignores: {error}"
            for file in inside:
                reason, depends_on, old_stamps = verdicts[file] or Verdict(None, (), ())
                verdicts[file] = Verdict(reason or reasons.get(file), depends_on + sources, old_stamps + stamps)
        self._verdicts |= {file: verdict for file, verdict in verdicts.items() if verdict}
        self.failure = failure


def stamps_of(files: Iterable[Path]) -> tuple[object, ...]:
    def stamp(file: Path) -> object:
        try:
            return (found := file.stat()).st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        except (OSError, ValueError):
            return None

    return tuple(map(stamp, files))


def is_repository(folder: Path) -> bool:
    return os.path.isfile(folder / ".git") or os.path.exists(folder / ".git/HEAD")  # noqa: PTH110, PTH113 - never raise


def trees_of(file: Path, roots: Sequence[Path]) -> Iterator[Tree]:
    """The work trees whose rules apply to the file, innermost first. Those around a nested clone still apply."""
    loose = None
    for folder in file.parents:
        if is_repository(folder):
            yield Tree(folder, True)
            if not any(root in folder.parents for root in roots):
                return
            loose = None
        elif stamps_of([folder / ".gitignore"])[0]:
            loose = Tree(folder, False)
    yield from filter(None, [loose])


def ask_git(tree: Tree, files: Sequence[Path]) -> tuple[tuple[Path, ...], tuple[object, ...], list[Path]]:
    """Returns the files that the tree's rules come from, their stamps before git read them, and the ignored files."""
    with options_for(tree) as options:
        return check_ignore(tree.top, files, options)


@contextlib.contextmanager
def options_for(tree: Tree) -> Iterator[list[str]]:
    """Git reads a .gitignore only on behalf of a repository, so a folder that is none is given an empty one."""
    if tree.is_repository:
        yield []
        return
    try:
        with tempfile.TemporaryDirectory() as empty:
            for name in ("objects", "refs"):
                Path(empty, name).mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
            yield [f"--git-dir={empty}", "--work-tree=."]
    except OSError as error:
        raise GitError(f"{error}.") from None


def check_ignore(
    top: Path, files: Sequence[Path], options: list[str]
) -> tuple[tuple[Path, ...], tuple[object, ...], list[Path]]:
    sources = tuple(dict.fromkeys(rule_sources(top, options)))
    stamps, names = stamps_of(sources), {file: name_within(top, file) for file in files}
    # Without the index, git runs no file system monitor, and a rule also holds for a file that was added by force.
    ignored = git(top, *options, "check-ignore", "--no-index", "-z", "--stdin", text="\0".join(names.values()))
    return sources, stamps, [file for file, name in names.items() if name in ignored.split("\0")]


def name_within(top: Path, file: Path) -> str:
    """The file's path for git. Git does not look behind a link to a folder, so the link stands for its contents."""
    inside = [folder for folder in reversed(file.parents) if top in folder.parents]
    return "./" + next(filter(os.path.islink, inside), file).relative_to(top).as_posix()


def rule_sources(top: Path, options: list[str]) -> Iterator[Path]:
    """Where git finds rules besides .gitignore, and the config files that name those. Some may not exist yet."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 - pathlib raises where there is no home
    own = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    yield from (Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"), own / "config", own / "ignore")
    yield top / git(top, *options, "rev-parse", "--git-path", "info/exclude").removesuffix("\n")
    fields = git(top, *options, "config", "--list", "--show-origin", "-z").split("\0")
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        config, (name, _, value) = top / origin.removeprefix("file:"), entry.partition("\n")
        yield config
        if name == "core.excludesfile" or (name.startswith("include") and name.endswith(".path")):
            yield (top if name == "core.excludesfile" else config.parent) / os.path.expanduser(value)  # noqa: PTH111


def git(top: Path, *arguments: str, text: str = "", index: Path | None = None) -> str:
    if not (program := find_program("git")):
        raise GitError("git is not installed, or not on PATH.")
    # An editor that git itself started, as for a commit message, has variables that name another repository.
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith("GIT_CONFIG")}
    try:
        done = subprocess.run(
            [program, "-C", top, "-c", "core.fsmonitor=", *arguments],
            input=os.fsencode(text),
            capture_output=True,
            env=kept | {"GIT_CEILING_DIRECTORIES": str(top.parent)} | ({"GIT_INDEX_FILE": str(index)} if index else {}),
            timeout=GIT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(f"{error}.") from None
    if done.returncode and not (done.returncode == 1 and "check-ignore" in arguments):  # there, 1 means "none"
        raise GitError(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return os.fsdecode(done.stdout)
