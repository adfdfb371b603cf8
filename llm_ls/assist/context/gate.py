"""Whether another file may be context. All text but the current document's passes `why_kept_out` for each prompt."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from llm_ls.assist.context.exclude import ExcludePatterns
from llm_ls.assist.context.ignored import GitIgnores, is_repository
from llm_ls.assist.context.secrets import is_secret_path, names_of
from llm_ls.assist.workspace import Workspace

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class SourceFile:
    """Another file. `path` is the name that the model sees."""

    path: str
    file: Path
    text: str = ""
    edited_line: int = -1
    has_secrets: bool = False  # by its language or its text


class ContextGate:
    def __init__(self, patterns: Sequence[str], workspace: Workspace) -> None:
        self._patterns, self._workspace, self._ignored = patterns, workspace, GitIgnores()
        self._is_excluded = functools.lru_cache(1024)(self._match)
        self._bad_pattern: str | None = None

    @property
    def problem(self) -> str | None:
        """What the status should say."""
        bad = f"No other file is context until you correct the pattern {self._bad_pattern!r} in exclude."
        return self._ignored.failure if self._bad_pattern is None else bad

    def why_kept_out(self, source: SourceFile) -> str | None:
        """Quick enough for each key. A file stays out until `prepare` has seen it with the rules as they are now."""
        names = names_of(source.file)
        return self._own_reason(source, names) or next(filter(None, map(self._ignored.reason, names)), None)

    def prepare(self, sources: Iterable[SourceFile]) -> None:
        """It waits for git, so it belongs in a thread."""
        named = ((source, names_of(source.file)) for source in sources)
        files = [name for source, names in named if not self._own_reason(source, names) for name in names]
        self._ignored.ask(files, [name for root in self._workspace.roots for name in names_of(root)])

    def _own_reason(self, source: SourceFile, names: tuple[Path, ...]) -> str | None:
        workspace = self._workspace
        if source.has_secrets or any(is_secret_path(name.as_posix()) for name in names):
            return "it holds secrets"
        if not workspace.switched_off.isdisjoint(names):
            return "suggestions are switched off for it"
        roots, former = tuple(workspace.roots), frozenset(workspace.former_roots)
        is_excluded = self._patterns and any(self._is_excluded(name, roots, former) for name in names)
        return "exclude names it" if is_excluded else None

    @functools.cached_property
    def _exclude(self) -> "ExcludePatterns":
        from llm_ls.assist.context.exclude import ExcludePatterns  # slow to import

        try:
            return ExcludePatterns(self._patterns)
        except ValueError as error:
            self._bad_pattern = str(error)
            return ExcludePatterns(["*"])

    def _match(self, file: Path, roots: tuple[Path, ...], former: frozenset[Path]) -> bool:
        """Outside the workspace, nobody knows which folder a pattern was meant for, so it holds from each."""
        current = {name for root in roots for name in names_of(root)}
        known = current.union(*map(names_of, former))
        is_outside = current.isdisjoint(file.parents)
        anchors = [folder for folder in file.parents if is_outside or folder in known or is_repository(folder)]
        return self._exclude.matches(file, anchors)
