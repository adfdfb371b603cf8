"""One VS Code for this folder's tests, in a workspace that is not trusted."""

import json

import pytest
from playwright.sync_api import expect

from tests.editors.code import started_code

FILES = 60  # each test takes a new one


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    (project := folder / "project/.vscode").mkdir(parents=True)
    # The workspace stays untrusted, so every test also shows that these are ignored.
    (project / "settings.json").write_text(json.dumps({"llm-ls.command": "not-this", "llm-ls.model": "not-this"}))
    for name in [*(f"file{number:02}.py" for number in range(FILES)), "notes.md", "words.txt", "switched.txt", "a.php"]:
        (project.parent / name).touch()
    cell = {"cell_type": "code", "source": [], "metadata": {}, "outputs": [], "execution_count": None}
    (project.parent / "book.ipynb").write_text(
        json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 2})
    )
    with started_code(folder) as code:
        code.names = (f"file{number:02}.py" for number in range(FILES))
        code.open(next(code.names))
        code.type("1")  # loads the model, so that no test needs another before it
        expect(code.status).to_contain_text("on CPU")
        code.close()
        yield code


@pytest.fixture
def code(running):
    running.open(next(running.names))
    yield running
    running.close()
