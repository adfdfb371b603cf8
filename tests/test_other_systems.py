"""The branches for Windows and macOS, on a fake platform. tests/test_windows.py has those that need the real one."""

import ctypes
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from llm_ls.core.errors import LlmLsError
from llm_ls.engine import native
from llm_ls.installer import steps
from llm_ls.machine import cores, cuda
from llm_ls.machine.dlls import drop_missing_toolkits
from tests.systems import needs_shell

CLAIM_ON_WINDOWS = """
import ctypes, os, sys, types
from llm_ls.core.wire import claim_stdio
handles = []
kernel = types.SimpleNamespace(SetStdHandle=lambda which, _: handles.append(which))
ctypes.windll = types.SimpleNamespace(kernel32=kernel)
sys.modules["msvcrt"], sys.platform = types.SimpleNamespace(get_osfhandle=int), "win32"
reader, writer = claim_stdio()
writer.write(repr((os.read(0, 9), reader.read(), handles)).encode())
writer.flush()
"""


def test_on_windows_a_library_that_inspects_standard_input_finds_the_null_device():
    output = subprocess.run([sys.executable, "-c", CLAIM_ON_WINDOWS], input=b"ours", capture_output=True).stdout
    assert output == b"(b'', b'ours', [-10])"


def test_on_windows_a_missing_runtime_is_named(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    error = LlmLsError("Failed to load shared library 'llama.dll': Could not find module (or one of its dependencies)")
    assert "Visual C++ Redistributable" in steps.fix_for(error)


@pytest.mark.parametrize(("system", "first"), [("linux", "lib/libcudart.so.12"), ("win32", "bin/cudart64_12.dll")])
def test_nvidias_packaged_libraries_load_in_order(tmp_path, monkeypatch, system, first):
    loaded = []
    (tmp_path / "lib").mkdir()
    monkeypatch.setattr(cuda, "folders_of", lambda _: [tmp_path])
    monkeypatch.setattr(ctypes, "CDLL", lambda path, _: loaded.append(path))
    monkeypatch.setattr(sys, "platform", system)
    cuda.load_packaged_libraries()
    assert loaded == []
    (tmp_path / "lib/libggml-cuda.so").touch()
    cuda.load_packaged_libraries()
    assert Path(loaded[0]).match(first) and ["Lt" in each for each in loaded] == [False, True, False]


def test_an_intel_mac_uses_metal_only_when_asked(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(native.base, "ggml_backend_dev_type", lambda _: native.DEVICE_GPU)
    assert native.find_gpus(None) == [] != native.find_gpus(-1)


@needs_shell
def test_a_mac_counts_its_performance_cores(tmp_path, monkeypatch):
    (tool := tmp_path / "sysctl").write_text('#!/bin/sh\n[ "$2" = hw.perflevel0.physicalcpu ] && echo 6')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert cores.performance_cores() == 6


def test_the_folder_of_vs_codes_snap_is_ignored(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", "/home/me/snap/code/211/.local/share")
    assert "snap" not in str(steps.private_environment())


@pytest.mark.parametrize(
    ("folders", "is_kept", "is_on_path"), [(["bin", "lib"], True, False), (["bin"], False, True), ([], False, False)]
)
def test_a_toolkits_variable_stays_only_if_llama_cpp_can_use_it(tmp_path, folders, is_kept, is_on_path):
    for name in folders:
        (tmp_path / name).mkdir()
    environment = {"CUDA_PATH": str(tmp_path), "HIP_PATH": "", "PATH": "other"}
    drop_missing_toolkits(environment)
    assert ("CUDA_PATH" in environment, str(tmp_path) in environment["PATH"]) == (is_kept, is_on_path)
    assert "HIP_PATH" not in environment
