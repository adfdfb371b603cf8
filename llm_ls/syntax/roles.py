"""Tells by its path whether a file is part of what a project ships, or only tests or shows that."""

import re
from pathlib import Path

from llm_ls.core.text import common_prefix_length

TEST_FILE = re.compile(r"^(?:test_|conftest\.|tests\.)|[._](?:test|spec|test-d|stories)\.\w+$")
SIDE_FOLDER = re.compile(
    r"_*(?:.*[-_])?(?:tests?|specs?|testdata|mocks|fixtures|e2e|examples?|bench(?:es|marks?)?|docs)_*"
)


def is_test(file: Path) -> bool:
    return bool(TEST_FILE.search(file.name))


def is_aside(file: Path, importer: Path) -> bool:
    """Whether a file lies in a folder of tests or examples that the importer is not in."""
    shared = common_prefix_length(file.parent.parts, importer.parent.parts)
    return any(SIDE_FOLDER.fullmatch(part) for part in file.parent.parts[shared:])


def may_import(importer: Path, file: Path) -> bool:
    """Tests may share their helpers, but nothing else imports from tests."""
    if is_test(importer) or is_aside(importer, file):
        return file != importer
    return file != importer and not is_test(file) and not is_aside(file, importer)
