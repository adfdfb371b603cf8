"""One VS Code for this folder's tests, in a trusted workspace that is a git repository."""

import pytest

from tests.editors.code import started_code
from tests.test_commit_messages import git


@pytest.fixture(scope="package")
def trusted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    git(folder, "init", folder / "project")
    with started_code(folder, "--disable-workspace-trust") as code:
        yield code
