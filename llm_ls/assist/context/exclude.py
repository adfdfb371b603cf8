"""The user's `exclude` patterns. Unlike git's rules, they also work for files that are on another machine."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from pathspec import GitIgnoreSpec

# Git knows these classes within brackets, and pathspec does not.
CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class ExcludePatterns:
    """Raises ValueError, which names the pattern, if one cannot be understood."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._relative = spec_of(patterns)
        # "/private/" is a folder at the top of the workspace. A longer one may also be a whole path.
        whole = (os.path.expanduser(each) for each in patterns)  # noqa: PTH111 - pathlib would drop a last slash
        absolute = [each for each in whole if os.path.isabs(each) and len(PurePath(each).parts) > 2]  # noqa: PTH117
        self._absolute = spec_of([rooted(name) for each in absolute for name in (each, os.path.realpath(each))])

    def matches(self, file: PurePath, anchors: Sequence[PurePath]) -> bool:
        """`anchors` are the folders above the file that a pattern may start from."""
        names = (file.relative_to(anchor).as_posix() for anchor in anchors)
        return is_named(self._absolute, rooted(str(file))[1:]) or any(is_named(self._relative, name) for name in names)


def rooted(path: str) -> str:
    """With forward slashes, and a Windows drive as its first folder."""
    return "/" + PurePath(path).as_posix().lstrip("/")


def is_named(spec: GitIgnoreSpec, name: str) -> bool:
    """As in git, no later pattern brings a file back from an excluded folder."""
    return spec.match_file(name) or any(spec.match_file(name[: slash.end()]) for slash in re.finditer("/", name))


def spec_of(lines: Sequence[str]) -> GitIgnoreSpec:
    patterns = []
    for line in lines:
        try:
            patterns += [*GitIgnoreSpec.from_lines([re.sub(r"\[:(\w+):\]", lambda m: CLASSES[m[1]], line)]).patterns]
        except (ValueError, KeyError, re.error):
            raise ValueError(line) from None
    return GitIgnoreSpec(patterns)
