"""The command that deletes stored notebooks."""

from argparse import Namespace
from pathlib import Path

from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.notebook import store


def run_forget(arguments: Namespace, _flags: SettingsLayer) -> int:
    try:
        if arguments.file is None:
            count = store.forget_all()
        else:
            file = Path(arguments.file).absolute()
            count = store.forget(file, store.text_on_disk(file) or "")
    except OSError as error:
        raise LlmLsError(f"Cannot empty {store.folder()}: {error.strerror}.") from None
    print(f"Forgot {count} notebook{'s' * (count != 1)}.")
    return 0
