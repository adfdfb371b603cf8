"""The completion menu in Helix, with the manual's own configuration."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from bench.terminal_editor import Terminal
from bench.waiting import wait_until
from llm_ls.machine.probes import SOURCE
from tests.editors.conftest import eventually, require


def test_a_suggestion_is_chosen_from_the_menu(server, tmp_path, runtime):
    require("tmux", "hx")
    manual = (SOURCE / "docs/editors.md").read_text()
    for name, text in {
        "helix/languages.toml": re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1],
        "llm-ls/config.toml": f"model = '{server.model}'\nkeepAlive = 0",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    path = f"PATH={Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    helix = Terminal(tmp_path)
    helix.start(["env", path, f"HOME={tmp_path}", f"XDG_CONFIG_HOME={tmp_path}", "hx", "a.py"])

    def shows(text):
        return any(text in row for row in helix.screen())

    def has_menu():
        helix.press("C-x")  # Helix asks no server that is still starting
        with suppress(TimeoutError):
            return wait_until(lambda: shows("self_it()"), 1)

    try:
        eventually(lambda: shows("NOR"), True)
        helix.type("ix = self")
        eventually(has_menu, True)
        helix.press("Tab", "Enter", "Escape")
        eventually(lambda: shows("NOR"), True)
        helix.type(":w\r")
        eventually(lambda: (file := tmp_path / "a.py").exists() and file.read_text(), "x = self_it()\n")
    finally:
        helix.close()
