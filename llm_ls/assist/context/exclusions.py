"""Which files may be context for another."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec
from platformdirs.unix import Unix

from llm_ls.assist.context.secrets import SECRET_PATH

EXCLUDES_FILE = re.compile(r'(?im)^\s*excludesfile\s*=\s*"?([^"\n#;]+)')


class Exclusions:
    """It reads each ignore file once, so it serves for one choice of context."""

    def __init__(self, patterns: Sequence[str], root: Path | None) -> None:
        self._own, self._root = spec_of(patterns), root
        self._rules = functools.cache(read_rules)

    def excludes(self, shown_path: str, file: Path | None) -> bool:
        is_outside = file and not (self._root and self._root / shown_path == file)
        if self._own.match_file(shown_path) or (file and is_outside and self._own.match_file(file)):
            return True
        names = {file, file.resolve()} if file else set()
        return any(SECRET_PATH.search(name.as_posix()) or self._is_ignored(name) for name in names)

    def _is_ignored(self, file: Path) -> bool:
        """As git has it: the nearest rule wins, and nothing comes back from an ignored folder."""
        sources = list(ignore_files(file, self._root))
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


def ignore_files(file: Path, root: Path | None) -> Iterator[tuple[Path, Path]]:
    """Each with the folder that its rules start from, the strongest first. An inner clone ends nothing."""
    for folder in file.parents:
        yield folder, folder / ".gitignore"
        if (folder / ".git").exists():
            yield folder, folder / ".git/info/exclude"
            yield folder, users_ignore_file(folder)
            if root not in folder.parents:
                return


def users_ignore_file(repository: Path) -> Path:
    own = Unix("git").user_config_path
    for config in (repository / ".git/config", Path.home() / ".gitconfig", own / "config"):
        with contextlib.suppress(OSError, RuntimeError):
            if names := EXCLUDES_FILE.findall(config.read_text(encoding="utf-8-sig", errors="replace")):
                return Path(repository, Path(names[-1].strip()).expanduser())
    return own / "ignore"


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
