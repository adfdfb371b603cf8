"""The installer's choices. The editors' tests run it whole. GPUs are mocks, so nothing here proves that one works."""

import ast
import os
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from llm_ls.core.errors import LlmLsError
from llm_ls.installer import builds, pythons, steps
from llm_ls.installer.builds import REQUIREMENT, Build, builds_for
from llm_ls.machine import probes
from llm_ls.machine.probes import SOURCE, BuildInfo, Card, find_cards
from tests.loopback import LoopbackServer, QuietHandler
from tests.systems import needs_shell, needs_signals
from tests.wheels import write_index

NVIDIA, RADEON = Card("RTX", "CUDA", (12, 4)), Card("Radeon", "Vulkan")


def names(found):
    return " ".join(build.wheel or f"compile-{build.api or 'CPU'}" for build in found)


def test_the_pinned_version_is_the_projects():
    assert REQUIREMENT in tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]["dependencies"]


@pytest.mark.parametrize(
    ("cards", "present", "insists", "order"),
    [
        ([], "c++ nvcc", False, "cpu compile-CPU"),
        ([Card("M3", "Metal")], "c++", False, "metal cpu compile-Metal compile-CPU"),
        ([NVIDIA], "libcublas.so.12 libcublas.so.13", False, "cu124 cu123 cu122 cu121 cpu compile-CPU"),
        (
            [NVIDIA, Card("RTX", "Vulkan")],
            "",
            False,
            "cu124 cu123 cu122 cu121 vulkan cpu compile-CPU",
        ),  # only the driver
        ([Card("GTX 980", "CUDA", (12, 4), (5, 2))], "", False, "cpu compile-CPU"),
        (
            [Card("RTX", "CUDA", (11, 8))] * 2,
            "libcublas.so.11 libcudart.so.11.0 nvcc",
            False,
            "cu118 cpu compile-CUDA compile-CPU",
        ),
        ([RADEON], "glslc", True, "vulkan compile-Vulkan cpu compile-CPU"),
    ],
)
def test_prebuilt_comes_before_compiled(monkeypatch, cards, present, insists, order):
    monkeypatch.setattr(builds, "has_library", present.split().__contains__)
    monkeypatch.setattr(builds.shutil, "which", present.split().__contains__)
    assert names(builds_for(cards, insists)) == order


@pytest.mark.parametrize(
    ("backend", "insists", "tried"),
    [
        ("CUDA", True, ""),
        ("Vulkan", True, "compile-CUDA"),
        ("Vulkan", False, ""),
        ("CPU", False, "vulkan"),
        ("CPU", True, "vulkan compile-CUDA compile-Vulkan"),
    ],
)
def test_a_working_build_gives_way_only_to_a_faster_kind(monkeypatch, backend, insists, tried):
    monkeypatch.setattr(builds.shutil, "which", bool)
    monkeypatch.setattr(steps, "find_cards", lambda: [Card("RTX", "CUDA"), Card("RTX", "Vulkan")])
    monkeypatch.setattr(steps, "working_build", lambda _: BuildInfo("", [backend], ["RTX"] * (backend != "CPU"), 0))
    monkeypatch.setattr(steps, "first_that_works", lambda found, *_: names(found))
    assert steps.better_wheel(None, None, None, insists) == tried


def test_cards_are_found_without_llama_cpp(nvidia, monkeypatch):
    assert find_cards()[0] == Card(nvidia, "CUDA", (12, 4))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert find_cards() == []
    monkeypatch.setattr(probes.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(probes.platform, "machine", lambda: "arm64")
    assert [card.api for card in find_cards()] == ["Metal"]


def test_a_build_that_is_missing_or_broken_or_finds_no_gpu_is_passed_over(tmp_path, monkeypatch, capsys):
    write_index(tmp_path, "cu123", damaged=True)
    write_index(tmp_path, "vulkan")
    monkeypatch.setenv("LLM_LS_WHEELS", tmp_path.as_uri())
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    with steps.scratch_pip() as (trial, scratch):
        wanted = [Build("CUDA", "cu124"), Build("CUDA", "cu123"), Build("Vulkan", "vulkan")]
        found = steps.first_that_works(wanted, trial, scratch, [])
    missing, broken, *rest = (line for line in capsys.readouterr().out.splitlines() if line.startswith("That"))
    assert "cannot be reached" in missing and "Failed to load shared library" in broken
    if not probes.build_info_of(sys.executable).gpus:
        assert (found, rest) == (None, ["That build finds no GPU."])


@needs_shell
def test_an_old_python_can_look_for_a_new_one(tmp_path, monkeypatch):
    for name in ("__init__", "core/__init__", "core/errors", "installer/__main__", "installer/pythons"):
        ast.parse((SOURCE / f"llm_ls/{name}.py").read_text(), feature_version=(3, 6))
    real = sys.executable
    monkeypatch.setattr(sys, "executable", "/bin/true")  # as an old Python does, it answers nothing
    monkeypatch.setattr(pythons, "FOLDERS", ())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LlmLsError, match=r"Python 3\.11 or newer.*uv python install"):
        pythons.find_python()
    (tmp_path / "python3.12").symlink_to(real)
    assert Path(pythons.find_python()).resolve() == Path(real).resolve()
    (tmp_path / "ensurepip.py").write_text("raise ImportError")  # as on Debian
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(LlmLsError, match="python3-venv"):
        pythons.find_python()


def test_a_second_installer_and_an_unusable_folder_are_named(tmp_path):
    def install(data):
        environment = os.environ | {"XDG_DATA_HOME": str(data), "LLM_LS_WHEELS": tmp_path.as_uri()}
        done = subprocess.run([sys.executable, SOURCE / "llm_ls/installer"], env=environment, capture_output=True)
        assert (done.returncode, done.stderr) == (1, b"")
        return done.stdout.decode()

    with steps.install_lock(tmp_path / "llm-ls/server.lock"):
        assert "Another editor is installing" in install(tmp_path)
    assert "Not a directory" in install(tmp_path / "llm-ls/server.lock")


def test_with_only_the_driver_cudas_libraries_are_installed_too(monkeypatch):
    monkeypatch.setattr(builds, "has_library", lambda _: False)
    assert "nvidia-cublas-cu12" in Build("CUDA", "cu124").packages
    monkeypatch.setattr(builds, "has_library", lambda _: True)
    assert Build("CUDA", "cu124").packages == ()


@needs_signals
def test_a_build_that_loads_but_dies_in_its_first_pass_fails_the_trial(tmp_path, monkeypatch):
    crash = "import llama_cpp, os, signal; llama_cpp.llama_decode = lambda *_: os.kill(os.getpid(), signal.SIGILL)"
    (tmp_path / "sitecustomize.py").write_text(crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert probes.build_info_of(sys.executable).version == builds.VERSION
    with pytest.raises(LlmLsError, match="newer CPU"):
        probes.build_info_of(sys.executable, decodes=True)


class Refusing(QuietHandler):
    def do_GET(self):
        self.send_error(429)

    def do_CONNECT(self):
        self.send_error(407)


@pytest.mark.parametrize(("is_proxy", "fix"), [(False, "limiting requests"), (True, "Check HTTPS_PROXY")])
def test_a_rate_limit_and_a_proxy_each_get_a_way_forward(tmp_path, monkeypatch, is_proxy, fix):
    with closing(LoopbackServer(Refusing)) as server:
        monkeypatch.setenv("LLM_LS_WHEELS", server.url.replace("http", "https") if is_proxy else server.url)
        monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
        for name, value in {"https_proxy": server.url, "no_proxy": "" if is_proxy else "*"}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        assert (
            steps.first_that_works([Build(None, "cpu")], builds.Pip(Path(sys.executable)), tmp_path, fixes := [])
            is None
        )
    assert fix in fixes[0]


@pytest.mark.parametrize(
    ("system", "present", "cards", "order"),
    [
        ("win-amd64", builds.LOADER, [], "cpu vulkan compile-CPU"),
        ("win-amd64", f"{builds.LOADER} nvcc", [Card("GTX", "CUDA")], "cpu vulkan compile-CUDA compile-CPU"),
        ("win-amd64", "", [], "cpu compile-CPU"),
        ("linux-x86_64", builds.LOADER, [], "cpu compile-CPU"),
    ],
)
def test_on_windows_the_vulkan_wheel_may_serve_the_cpu(monkeypatch, system, present, cards, order):
    monkeypatch.setattr(builds.sysconfig, "get_platform", lambda: system)
    monkeypatch.setattr(builds, "has_library", present.split().__contains__)
    monkeypatch.setattr(builds.shutil, "which", present.split().__contains__)
    assert names(found := builds_for(cards)) == order
    assert not any(build.api for build in found if build.wheel)  # so it is kept though it finds no GPU


@pytest.mark.parametrize(
    ("tag", "system", "machine", "reason"),
    [
        ("macosx-10.9-universal2", "Darwin", "x86_64", "Intel Mac"),
        ("win-arm64", "Windows", "ARM64", "Windows on ARM"),
        ("macosx-10.9-universal2", "Darwin", "arm64", None),
        ("win-amd64", "Windows", "ARM64", None),
    ],
)
def test_a_compile_is_announced_with_its_length_and_reason(tmp_path, monkeypatch, capsys, tag, system, machine, reason):
    monkeypatch.setattr(builds.sysconfig, "get_platform", lambda: tag)
    monkeypatch.setattr(builds.platform, "system", lambda: system)
    monkeypatch.setattr(builds.platform, "machine", lambda: machine)
    monkeypatch.setattr(builds.Pip, "wheel", lambda *_, **__: capsys.readouterr().out)
    said_before = builds.Pip(Path(sys.executable)).llama_wheel(Build(None), tmp_path)
    assert "five minutes" in said_before
    assert reason in said_before if reason else "no prebuilt" not in said_before
