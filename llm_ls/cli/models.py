"""The commands that manage models and llama.cpp: models, pull, remove, stop and rebuild."""

import contextlib
from argparse import Namespace
from contextlib import closing
from pathlib import Path

import psutil

from llm_ls.backends.hosts import find_hosts
from llm_ls.cli.terminal import DownloadBar, load_settings, warn
from llm_ls.core.config import SettingsLayer, combine, read_config
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Settings
from llm_ls.installer.steps import rebuild
from llm_ls.machine.advice import gpu_room
from llm_ls.models.catalogue import entries, remove
from llm_ls.models.four_bit import file_for_device
from llm_ls.models.obtain import obtain
from llm_ls.models.sizing import measure_machine
from llm_ls.models.sources import check_gguf, model_folder, size_text

PATIENCE_SECONDS = 3


def run_models(_arguments: Namespace, flags: SettingsLayer) -> int:
    listed, gpu_bytes = list(entries()), gpu_room(combine(read_config(), flags).gpu_layers)
    width = max(len(entry.name) for entry in listed)
    for entry in listed:
        print(f"{entry.name:{width}}  {entry.detail(gpu_bytes)}")
    print(f"\nDownloads are in {model_folder()}")
    return 0


def model_path(settings: Settings, retry_default: bool = False) -> Path:
    """The file that would be loaded."""
    from llm_ls.engine.native import find_gpus, room_on  # the other commands must work when llama.cpp does not load

    gpus = find_gpus(settings.gpu_layers)
    if not settings.model:
        measure_machine(bool(gpus), retry_default)
    with closing(DownloadBar()) as bar:
        model = obtain(settings.model, bool(gpus), bar.update, retry_default)
        bar.close()
        warn(*model.warnings)
        check_gguf(model.path)
        return file_for_device(model, room_on(gpus), lambda name, done: bar.update(f"{name} in four bits", done))


def run_pull(_arguments: Namespace, flags: SettingsLayer) -> int:
    print(model_path(load_settings(flags), retry_default=True))
    return 0


def run_remove(arguments: Namespace, _flags: SettingsLayer) -> int:
    print(f"Removed {arguments.name} ({size_text(remove(arguments.name))}).")
    return 0


def run_stop(_arguments: Namespace, _flags: SettingsLayer) -> int:
    left = hosts = list(find_hosts())
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for host in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                end(host)
        left = psutil.wait_procs(left, PATIENCE_SECONDS)[1]
    print(f"Unloaded {len(hosts)} model{'s' * (len(hosts) != 1)}.")
    return 0


def run_rebuild(arguments: Namespace, flags: SettingsLayer) -> int:
    try:
        rebuild(unload=lambda: run_stop(arguments, flags))  # a host that stayed would keep the old build
    except OSError as error:
        raise LlmLsError(f"Cannot replace llama.cpp: {error}.") from None
    return 0
