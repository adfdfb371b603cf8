from argparse import Namespace
from contextlib import closing
from pathlib import Path

from llm_ls.cli.terminal import DownloadBar, load_settings, warn
from llm_ls.core.files import check_gguf
from llm_ls.core.settings import Layer, Settings
from llm_ls.engine.native import find_gpus
from llm_ls.models.obtain import obtain


def model_path(settings: Settings, retry_default: bool = False) -> Path:
    with closing(DownloadBar()) as bar:
        model = obtain(settings.model, bool(find_gpus(settings.gpu_layers)), bar.update, retry_default)
    warn(*model.warnings)
    check_gguf(model.path)
    return model.path


def run(_arguments: Namespace, flags: Layer) -> int:
    print(model_path(load_settings(flags), retry_default=True))
    return 0
