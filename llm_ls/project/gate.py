"""Decides whether another file may be part of a prompt, and masks its credentials. All such files pass this gate."""

import functools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from llm_ls.credentials.masks import MASK, mask_credentials
from llm_ls.project.bounds import is_in_workspace
from llm_ls.project.disk import MAX_CHARACTERS, read
from llm_ls.project.document import START
from llm_ls.project.ignored import GitIgnores, is_repository, stamps_of
from llm_ls.project.secrets import PRIVATE_KEY, is_secret_module, is_secret_path, names_of
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.languages import language_id_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Git knows these classes within brackets, and pathspec does not.
CLASSES = {"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "lower": "a-z", "upper": "A-Z"}
CLASSES |= {"digit": "0-9", "xdigit": "0-9a-fA-F"}


class ExcludePatterns:
    """The user's `exclude` patterns. A pattern that cannot be understood raises a ValueError that holds it."""

    def __init__(self, patterns: Sequence[str]) -> None:
        if sys.platform == "win32":  # users there write paths with backslashes
            patterns = [each.replace("\\", "/") for each in patterns]
        self._relative = spec_of(patterns)
        # "/private/" is a folder at the top of the workspace. A longer one may also be a whole path.
        whole = (os.path.expanduser(each) for each in patterns)  # noqa: PTH111 - pathlib would drop a last slash
        absolute = [each for each in whole if os.path.isabs(each) and len(PurePath(each).parts) > 2]  # noqa: PTH117
        self._absolute = spec_of([rooted(name) for each in absolute for name in (each, os.path.realpath(each))])

    def matches(self, file: PurePath, bases: Sequence[PurePath]) -> bool:
        """Whether a pattern names the file. `anchors` are the folders above it that a pattern may start from."""
        names = (file.relative_to(base).as_posix() for base in bases)
        return is_named(self._absolute, rooted(str(file))[1:]) or any(is_named(self._relative, name) for name in names)


def rooted(path: str) -> str:
    """The path with forward slashes, and with a Windows drive as its first folder."""
    return "/" + PurePath(path).as_posix().lstrip("/")


def is_named(spec: "GitIgnoreSpec", name: str) -> bool:
    """Whether the patterns name the file or a folder above it. As in git, no later pattern can undo the second."""
    name = fold_case(name)
    return spec.match_file(name) or any(spec.match_file(name[: slash.end()]) for slash in re.finditer("/", name))


def fold_case(text: str) -> str:
    """Windows takes a name in either case, and editors differ in how they spell a drive."""
    return text.lower() if sys.platform == "win32" else text


def spec_of(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to import

    patterns = []
    for line in lines:
        try:
            spelled_out = re.sub(r"\[:(\w+):\]", lambda found: CLASSES[found[1]], line)
            patterns += [*GitIgnoreSpec.from_lines([fold_case(spelled_out)]).patterns]
        except (ValueError, KeyError, re.error):
            raise ValueError(line) from None
    return GitIgnoreSpec(patterns)


@dataclass(frozen=True)
class SourceFile:
    """Another file that could give context. `path` is the name that the model sees."""

    path: str
    file: Path
    text: str | None = None  # None means that it is to be read from the disk
    edited_line: int = -1
    has_secrets: bool = False  # by its language or its text
    wanted_for: Path | None = None  # the file being edited, whose project counts where there is no workspace
    is_staged: bool = False  # a commit's files belong to it, whichever workspace its message is written in


class ContextGate:
    def __init__(self, patterns: Sequence[str], workspace: Workspace) -> None:
        self._patterns, self._workspace, self._ignored = patterns, workspace, GitIgnores()
        self._is_excluded = functools.lru_cache(1024)(self._match)
        self._bad_pattern: str | None = None
        self._checked: dict[Path, tuple[object, bool]] = {}  # what `still_holds` last compared, and its answer

    @property
    def problem(self) -> str | None:
        """Why no other file can be context, for the status. None if there is no such problem."""
        bad = f"No other file is context until you correct the pattern {self._bad_pattern!r} in exclude."
        return self._ignored.failure if self._bad_pattern is None else bad

    def why_kept_out(self, source: SourceFile) -> str | None:
        """Why the file may not be context, or None. It stays out until `prepare` has seen it under today's rules."""
        names = names_of(source.file)
        return self._own_reason(source, names) or next(filter(None, map(self._ignored.reason, names)), None)

    def why_kept_out_by_us(self, source: SourceFile) -> str | None:
        """The same, for a file that git is known not to ignore."""
        return self._own_reason(source, names_of(source.file))

    def prepare(self, sources: Iterable[SourceFile]) -> None:
        """Asks git about these files. This blocks, so call it in a thread, and never for a keystroke."""
        named = ((source, names_of(source.file)) for source in sources)
        files = [name for source, names in named if not self._own_reason(source, names) for name in names]
        self._ignored.ask(files, [name for root in self._workspace.roots for name in names_of(root)])

    def admit(self, source: SourceFile) -> SourceFile:
        """The file with the text that a model may see, which is none if it is kept out. This blocks.

        The text is masked whole, since a snippet may lack the line that gives a value away.
        """
        if self.why_kept_out(source):
            return replace(source, text="")
        text = read(source.file) if source.text is None else source.text
        if PRIVATE_KEY.search(text):
            return replace(source, text="", has_secrets=True)
        return replace(source, text=mask_credentials(text, language_id_of(source.path)))

    def still_holds(self, file: Path, snippets: str) -> bool:
        """Whether the file still has all these lines, in the editor if it is open there, and else on the disk."""
        document = next((each for each in self._workspace.recent_documents() if each.file == file), None)
        version = (document, document.revision) if document else stamps_of([file])
        question = (version, hash(snippets))
        if file not in self._checked or self._checked[file][0] != question:
            text = document.after(START, MAX_CHARACTERS) if document else read(file)
            self._checked[file] = (question, all(piece in text for piece in re.split(f"\n|{MASK}", snippets)))
        return self._checked[file][1]

    def forget(self, file: Path) -> None:
        self._checked.pop(file, None)

    def _own_reason(self, source: SourceFile, names: tuple[Path, ...]) -> str | None:
        workspace = self._workspace
        paths = [name.as_posix() for name in names]
        if source.has_secrets or any(map(is_secret_path, paths)) or any(map(is_secret_module, paths)):
            return "it holds secrets"
        if not workspace.switched_off.isdisjoint(names):
            return "suggestions are switched off for it"
        roots, former = tuple(workspace.roots), frozenset(workspace.former_roots)
        if self._patterns and any(self._is_excluded(name, roots, former) for name in names):
            return "exclude names it"
        if source.is_staged:
            return None
        if not is_in_workspace(source.file, roots, source.wanted_for):
            return "it lies outside the workspace"
        return "it has been deleted" if workspace.was_deleted(source.file) else None

    @functools.cached_property
    def _exclude(self) -> ExcludePatterns:
        try:
            return ExcludePatterns(self._patterns)
        except ValueError as error:
            self._bad_pattern = str(error)
            return ExcludePatterns(["*"])

    def _match(self, file: Path, roots: tuple[Path, ...], former: frozenset[Path]) -> bool:
        """Whether `exclude` names the file. Outside the workspace, a pattern may start at any folder above it."""
        current = {name for root in roots for name in names_of(root)}
        known = current.union(*map(names_of, former))
        is_outside = current.isdisjoint(file.parents)
        bases = [folder for folder in file.parents if is_outside or folder in known or is_repository(folder)]
        return self._exclude.matches(file, bases)
