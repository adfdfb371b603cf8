"""One VS Code for this folder's tests, in a trusted workspace that is a git repository."""

import pytest

from tests.editors.code import started_code
from tests.editors.code_trusted import test_keys, test_next_edit, test_relay, test_rewrite
from tests.test_commit_messages import git


@pytest.fixture(scope="package")
def trusted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    git(folder, "init", folder / "project")
    # Quick Open keeps its list of files, and may miss one that is added later.
    for name, text in (test_keys.FILES | test_next_edit.FILES | test_relay.FILES | test_rewrite.FILES).items():
        path = folder / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    with started_code(folder, "--disable-workspace-trust") as code:
        yield code
