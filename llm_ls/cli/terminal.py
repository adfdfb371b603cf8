"""What the commands other than `serve` share: strict settings, reading text, and progress on standard error."""

import sys
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Models, Role
from llm_ls.core.config import SettingsLayer, combine, read_config
from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import ModelStatus
from llm_ls.core.settings import Settings


def load_settings(flags: SettingsLayer) -> Settings:
    if (config := read_config()).problems:
        raise LlmLsError(config.problems[0].message)
    if (settings := combine(config, flags)).remote_url and flags.values.get("model"):
        warn("--model is not used for code while remote.url is set in config.toml.")
    return settings


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LlmLsError(f"{name} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise LlmLsError(f"Cannot read {path}: {error.strerror}.") from None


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


def open_backend(settings: Settings, role: Role) -> Backend:
    bar = DownloadBar()

    def show(_role: Role, status: ModelStatus) -> None:
        bar.update(status.model or "", status.progress or 0)
        if status.state == "ready":
            warn(*(status.code_warnings if role is Role.CODE else status.warnings))

    (models := Models(show)).configure(settings)
    return models.backend(role)
