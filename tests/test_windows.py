"""What differs on Windows, with real processes and files. On Linux, scripts/wine.py runs these."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from bench.project_editor import RICH, ProjectEditor
from bench.waiting import wait_until
from llm_ls.backends.hosts import find_hosts
from llm_ls.core import files
from llm_ls.core.config import write_config
from llm_ls.core.errors import LlmLsError
from llm_ls.lsp.documents import file_of
from llm_ls.machine import probes
from llm_ls.notebook import store
from llm_ls.notebook.snapshot import Snapshot
from llm_ls.project.document import Document
from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.index import Index
from llm_ls.project.temporary import is_temporary_folder
from llm_ls.project.view import ParsedFiles, ProjectView
from llm_ls.project.workspace import Workspace
from tests.ggufs import MIDDLE, write_scripted
from tests.systems import only_on_windows, set_home, write_program
from tests.test_cli import run
from tests.test_notebook import STORY, Notebook
from tests.test_project_edits import CALLER, NO_MODEL, begin_rename, changed_files, write
from tests.test_server import has_ended

pytestmark = only_on_windows

# Code page 1252 has the second word's letters, and not the third's.
ODD_NAME = "My José 猫"
ILLEGAL_DECODE = """
import ctypes, llama_cpp
allocate = ctypes.windll.kernel32.VirtualAlloc
allocate.restype = ctypes.c_void_p
code = allocate(None, 2, 0x3000, 0x40)  # memory that may be written and run
ctypes.memmove(code, b"\\x0f\\x0b", 2)  # ud2, which no processor has
llama_cpp.llama_decode = lambda *_: ctypes.CFUNCTYPE(None)(code)()
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ODD_NAME).mkdir()
    return tmp_path / ODD_NAME


def as_vs_code(path):
    return f"file:///{path.drive[0].lower()}%3A{quote(path.as_posix()[2:])}"


def as_vim(path):
    return f"file:///{path.drive.upper()}{quote(path.as_posix()[2:])}"


def in_capitals(path):
    """A shell keeps the case in which the user typed a folder."""
    return as_vim(Path(str(path).upper()))


def test_each_editor_has_its_own_host_which_ends_with_it(folder, connect):
    write_scripted(model := folder / "m.gguf", [MIDDLE, "ok"])
    sessions = [connect({"model": str(model)}, flags=["--keep-alive", "600"]) for _ in range(2)]
    assert [session.infill()["text"] for session in sessions] == ["ok", "ok"]
    closed, killed = (psutil.Process(session.status()["hostPid"]) for session in sessions)
    assert sorted(host.pid for host in find_hosts()) == sorted([closed.pid, killed.pid])
    sessions[0].close()
    wait_until(lambda: has_ended(closed))
    assert sessions[1].infill()["text"] == "ok"
    sessions[1].client.process.kill()
    wait_until(lambda: has_ended(killed))


@pytest.mark.parametrize("spell", [as_vs_code, as_vim, in_capitals])
def test_a_rename_reaches_other_files_however_the_root_is_spelled(folder, connect, spell):
    editor = ProjectEditor(connect(NO_MODEL, capabilities=RICH, root=spell(folder)).client, folder)
    begin_rename(editor, {"é 猫/b.py": CALLER.replace("\n", "\r\n"), "c.py": CALLER})
    assert changed_files(editor) == ["a.py", "c.py", "é 猫/b.py"]
    assert editor.buffers[folder / "é 猫/b.py"] == "from a import new_name\r\nnew_name()\r\n"


@pytest.mark.parametrize(
    "pattern",
    ["{whole}", "{whole}\\", "~\\{name}\\private\\keys", "private\\keys\\", "Private/KEYS/*.PY", "[[:upper:]]eys"],
)
def test_exclude_takes_backslashes_and_either_case(folder, monkeypatch, pattern):
    set_home(monkeypatch, folder.parent)
    write(folder, {"private/keys/a.py": "", "private/a.py": ""})
    root = file_of(as_vs_code(folder))
    gate = ContextGate([pattern.format(whole=folder / "private/keys", name=ODD_NAME)], Workspace([root]))
    reasons = [gate.why_kept_out_by_us(SourceFile(name, root / name)) for name in ("private/keys/a.py", "private/a.py")]
    assert reasons == ["exclude names it", None]


def test_an_open_module_is_not_taken_for_a_class_of_the_same_name(folder):
    document = Document("", "config.py", "python")
    document.file = folder / "config.py"
    workspace = Workspace([folder], documents={document.file.as_uri(): document})
    gate = ContextGate([], workspace)
    view = ProjectView(workspace, gate, Index(workspace, gate, print), ParsedFiles())
    assert view.has(folder / "config.py") and not view.has(folder / "Config.py")


def test_the_temporary_folder_is_known_with_either_drive_letter(monkeypatch):
    monkeypatch.setenv("TEMP", r"D:\Scratch")
    assert is_temporary_folder("d:/Scratch") and not is_temporary_folder("d:/Scratch/project")


def test_a_notebook_from_one_editor_opens_in_the_other_and_can_be_forgotten(folder, connect):
    write_scripted(model := folder / "m.gguf", STORY)
    settings = {"model": str(model), "notebook.options": {"temperature": 0}}
    first = Notebook(connect(settings, root=as_vs_code(folder)), "Title\r\n$‸")
    first.ask("run")
    first.session.close()
    (folder / "story.txt").write_bytes(first.text.encode())
    assert len(store.saved_for(folder / "story.txt")) == 1
    second = Notebook(connect(settings, root=as_vim(folder)), f"More\r\n{first.text}‸")
    assert [text for text, _ in second.coloured()] == [" one", " two", " 🚀", "end"]
    assert run("forget", "story.txt", cwd=folder)[:2] == (0, "Forgot 1 notebook.\n")


def test_a_stored_notebook_that_is_held_open_stops_neither_saving_nor_forgetting_the_rest(folder):
    snapshot = Snapshot("text", [], [], [], (0, 0), {})
    older = store.write(folder / "a.txt", snapshot, [])
    held = store.write(folder / "a.txt", snapshot, [])
    with held.open("rb"):
        newer = store.write(folder / "a.txt", snapshot, [held, older])
        assert set(store.folder().iterdir()) == {held, newer}
        status, _, errors = run("forget")
        assert status == 1 and "Cannot empty" in errors
        assert list(store.folder().iterdir()) == [held]


def test_the_config_file_is_saved_once_another_program_lets_go(config_file, monkeypatch):
    config_file.write_bytes(b"threads = 2\r\n")
    with config_file.open("rb") as held:
        with pytest.raises(LlmLsError, match="Cannot save"):
            write_config({"model": "a"})
        monkeypatch.setattr(files.time, "sleep", lambda _: held.close())
        write_config({"model": "C:\\猫\\m.gguf"})
    assert config_file.read_bytes().decode() == 'threads = 2\r\nmodel = "C:\\\\猫\\\\m.gguf"\r\n'


def test_programs_and_libraries_in_the_project_are_never_run(folder, monkeypatch):
    write_program(folder / "llm-ls-probe", ["planted"])
    library = Path(sys.base_prefix, "vcruntime140.dll")
    shutil.copy(library, folder / "planted.dll")
    code = "from llm_ls.machine.probes import has_library; print(has_library('planted.dll'))"
    monkeypatch.chdir(folder)
    assert files.find_program("llm-ls-probe") is None
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    assert files.find_program("llm-ls-probe") == str(folder / "llm-ls-probe.bat")
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"


def test_llama_cpp_loads_after_a_toolkit_has_been_removed(folder, monkeypatch):
    (folder / "bin").mkdir()
    monkeypatch.setenv("CUDA_PATH", str(folder))
    monkeypatch.setenv("HIP_PATH", str(folder / "gone"))
    assert "CPU" in probes.build_info_of(sys.executable).backends


def test_an_instruction_that_the_processor_lacks_is_named(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(ILLEGAL_DECODE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(LlmLsError, match="newer CPU"):
        probes.build_info_of(sys.executable, decodes=True)


def test_a_probe_does_not_wait_for_a_helper_that_holds_its_output(tmp_path):
    (flag := tmp_path / "flag").touch()
    helper = f"import os, time\nwhile os.path.exists({str(flag)!r}): time.sleep(0.1)"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {helper!r}], stdout=sys.stdout)"
    try:
        assert probes.run([sys._base_executable, "-c", code], 3).stderr == "it did not answer"
    finally:
        flag.unlink()
