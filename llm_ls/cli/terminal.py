"""What the commands other than `serve` share: strict settings, and progress on standard error."""

import sys
from typing import NoReturn

from tqdm import tqdm

from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Layer, Settings, combine, read_config


def load_settings(flags: Layer) -> Settings:
    if (config := read_config()).problems:
        raise LlmLsError(config.problems[0])
    return combine(config, flags)


def warn(*warnings: str) -> None:
    for warning in warnings:
        print(f"llm-ls: {warning}", file=sys.stderr)


class DownloadBar:
    """Appears with the first bytes, so that a refused download leaves only its message."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None

    def update(self, name: str, fraction: float) -> None:
        if not fraction:
            self.close()
            return
        if self._bar is None:
            self._bar = tqdm(desc=name, total=1, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")
        self._bar.update(fraction - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
