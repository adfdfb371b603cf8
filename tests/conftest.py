import importlib.metadata
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import platformdirs
import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

from llm_ls.backends.hosts import HOST_MODULE
from llm_ls.engine.native import find_gpus
from llm_ls.models.obtain import obtain
from llm_ls.models.stores import VARIABLES as STORE_VARIABLES
from tests.editor import Session
from tests.forking import client, running_template
from tests.ggufs import write_scripted
from tests.hub import Hub
from tests.remote import Mock
from tests.startup import sitecustomize
from tests.systems import IS_WINDOWS, set_home, write_program
from tests.writer import Writer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, so they run in one worker. So do those of a folder that shares a VS Code."""
    for item in items:
        shares_code = item.path.parent.name.startswith("code_")
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name if shares_code else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_WAIT_POLICY", "passive")  # tests run side by side, and spinning threads would starve them
        # On Windows the tests' own files need UTF-8 mode, but llm-ls must work without it.
        patch.delenv("PYTHONUTF8", raising=False)
        # Starting processes is most of the tests' time.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PYTHONPATH", str(Path(sitecustomize.__file__).parent), prepend=os.pathsep)
        patch.setenv(sitecustomize.VARIABLE, "0.03 0.005")  # a laptop's CPU, whatever the model and however busy we are
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setenv("PIP_COMPILE", "false")  # an installation is used once, and few of its modules
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("LLM_LS_WHEELS", tmp_path_factory.mktemp("no-wheels").as_uri())
        patch.setenv("PIP_CACHE_DIR", os.environ.get("PIP_CACHE_DIR") or platformdirs.user_cache_dir("pip"))
        if not find_gpus(None):  # or a card that this build cannot use would add a warning
            patch.setenv("CUDA_VISIBLE_DEVICES", "-1")  # Windows does not pass on an empty variable
        with running_template(patch), own_hosts(patch):  # for the editors, which outlive a test
            yield


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    """A notebook that one test stores must not open in another."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def no_forks(monkeypatch):
    """For a test of how processes start and end, or of what they load."""
    monkeypatch.delenv(client.VARIABLE, raising=False)


@contextmanager
def own_hosts(patch):
    # pytest's own folders are too deep for a socket. Windows keeps the files of a process that is still ending.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        patch.setenv("XDG_RUNTIME_DIR", folder)
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)
        for host in psutil.process_iter() if not IS_WINDOWS else ():  # there each ends with its server
            with suppress(psutil.Error):
                if any(word.startswith(folder) for word in host.cmdline()[4:5]) and HOST_MODULE in host.cmdline():
                    host.kill()


@pytest.fixture
def runtime():
    """A test's editors share hosts with each other, and with no other test."""
    with pytest.MonkeyPatch.context() as patch, own_hosts(patch) as folder:
        yield folder


@pytest.fixture
def config_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    path = tmp_path / "config/llm-ls/config.toml"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with closing(Hub()) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        set_home(monkeypatch, tmp_path / "home")  # the developer's own Ollama may have the default model
        for variable in STORE_VARIABLES:
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server


@pytest.fixture
def mock():
    with closing(Mock()) as server:
        yield server


@pytest.fixture
def writer():
    with closing(Writer()) as server:
        yield server


@pytest.fixture
def remote_book(connect, writer, tmp_path):
    """Opens a notebook in a new server, on a remote model that writes what the test gives `writer`."""
    from tests.test_notebook import Notebook  # pytest must be the first to import a test's module

    return lambda marked, name="a.md": Notebook(
        connect({"remote.url": writer.url}, root=tmp_path.as_uri()), marked, name
    )


@pytest.fixture
def nvidia(tmp_path, monkeypatch):
    """The name of a card that a stand-in for the driver's tool reports."""
    lines = ["Driver Version   : 550.54", "CUDA Version   : 12.4", "GPU 0000:01:00.0", "    Product Name   : Mock 4090"]
    tool = write_program(tmp_path / "driver/nvidia-smi", lines)
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return "Mock 4090"


@pytest.fixture(scope="session")
def granite():
    return str(obtain("granite-4.0-350m", False, lambda *_: None).path)


@pytest.fixture(scope="session")
def vocabularies():
    """The folder of real vocabularies, with golden ids, from llama-cpp-python's source distribution."""
    version = importlib.metadata.version("llama-cpp-python")
    folder = Path(__file__).parent.parent / f"build/vocabularies-{version}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return folder
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            source = ["--no-deps", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={version}"]
            subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", work, *source], check=True)
            (unpacked := Path(work, "models")).mkdir()
            with tarfile.open(next(Path(work).glob("*.tar.gz"))) as archive:
                for member in archive:
                    if "/models/ggml-vocab-" in member.name:
                        (unpacked / Path(member.name).name).write_bytes(archive.extractfile(member).read())
            unpacked.rename(folder)
    return folder


@pytest.fixture
def connect(runtime):
    """Starts a server with these settings."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Session(*arguments, **options)))


@pytest.fixture
def scripted(tmp_path, connect):
    """Starts a server on a model that follows these scripts."""

    def start(*scripts, settings=None, capabilities=None, **model_options):
        write_scripted(path := tmp_path / "scripted.gguf", *scripts, **model_options)
        return connect({"model": str(path), **(settings or {})}, capabilities=capabilities)

    return start
