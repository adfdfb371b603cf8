"""Which files may be context for another."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec
from platformdirs.unix import Unix

from llm_ls.assist.context.secrets import SECRET_PATH


class Exclusions:
    """It reads each ignore file once, so it serves for one choice of context."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._own = spec_of(patterns)
        self._rules = functools.cache(read_rules)

    def excludes(self, shown_path: str, file: Path | None) -> bool:
        if self._own.match_file(shown_path):
            return True
        names = {file, file.resolve()} if file else set()
        return any(SECRET_PATH.search(name.as_posix()) or self._is_ignored(name) for name in names)

    def _is_ignored(self, file: Path) -> bool:
        """As git has it: the nearest rule wins, and nothing comes back from an ignored folder."""
        sources = list(ignore_files(file))
        for path in (file, *file.parents):
            ending = "/" * (path != file)
            verdicts = (
                self._rules(source).check_file(path.relative_to(folder).as_posix() + ending).include
                for folder, source in sources
                if folder in path.parents
            )
            if next((verdict for verdict in verdicts if verdict is not None), False):
                return True
        return False


def ignore_files(file: Path) -> Iterator[tuple[Path, Path]]:
    """Each with the folder that its rules start from, the strongest first."""
    for folder in file.parents:
        yield folder, folder / ".gitignore"
        if (folder / ".git").exists():
            yield folder, folder / ".git/info/exclude"
            yield folder, Unix("git").user_config_path / "ignore"
            return


def read_rules(path: Path) -> GitIgnoreSpec:
    try:
        return spec_of(path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    except OSError:
        return spec_of(())


def spec_of(lines: Sequence[str]) -> GitIgnoreSpec:
    """Git passes over a malformed line, and keeps the others."""
    patterns = []
    for line in lines:
        with contextlib.suppress(ValueError):
            patterns += [*GitIgnoreSpec.from_lines([line]).patterns]
    return GitIgnoreSpec(patterns)
