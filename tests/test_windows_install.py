"""The installer, whole, on Windows. Elsewhere the editors' tests run it."""

import subprocess
import sys
from contextlib import closing

from llm_ls.installer.builds import program_in
from llm_ls.machine.probes import SOURCE
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import only_on_windows
from tests.wheels import write_index


@only_on_windows
def test_an_installation_in_a_folder_with_spaces_and_other_letters_suggests(tmp_path, monkeypatch):
    home = tmp_path / "My José 猫"
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    monkeypatch.setenv("LLM_LS_WHEELS", write_index(tmp_path, "cpu"))
    as_the_plugins_do = [sys.executable, "-X", "utf8", SOURCE / "llm_ls/installer"]
    done = subprocess.run(as_the_plugins_do, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    program = program_in(home / "llm-ls/server", "llm-ls")
    write_scripted(model := home / "m.gguf", [MIDDLE, "ok"])
    with closing(Editor(LspClient([program]), {"model": str(model)})) as editor:
        editor.open("a.py", "")
        assert editor.suggest("", 0) == "ok"
