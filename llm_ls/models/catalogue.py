"""The models that a user can choose, and removing those that were downloaded."""

import glob
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from llm_ls.core.errors import LlmLsError
from llm_ls.models import sources
from llm_ls.models.sources import PRESETS, PROSE_DEFAULT, SIZES, TINY, TINY_CHAT, hub_model, locate, model_folder

NOTES = {TINY: "weak, for tests", TINY_CHAT: "weak, for tests", PROSE_DEFAULT: "for prose"}
MEMORY_SHARE = 0.6  # the rest is for the cache, the editor and everything else
# A CPU reads all the weights for each token.
MAX_BYTES_FOR_A_CPU = 2 * 10**9


@dataclass(frozen=True)
class Entry:
    name: str
    size: int  # bytes
    is_downloaded: bool

    @property
    def is_for_code(self) -> bool:
        return self.name not in (PROSE_DEFAULT, TINY_CHAT)

    def detail(self, gpu_bytes: int) -> str:
        parts = (sources.size_text(self.size), fit(self.size, gpu_bytes), "downloaded" * self.is_downloaded)
        return ", ".join(filter(None, (*parts, NOTES.get(self.name))))


def fit(size: int, gpu_bytes: int) -> str:
    if size <= gpu_bytes:
        return "fits the GPU"
    if size > max(gpu_bytes, psutil.virtual_memory().total * MEMORY_SHARE):
        return "too large for this machine"
    if gpu_bytes:
        return "slow: only partly on the GPU"
    return "fits, but slow on a CPU" if size > MAX_BYTES_FOR_A_CPU else "fits"


def downloaded_names() -> Iterator[str]:
    for path in sorted(model_folder().glob("*/*/**/*.gguf")):
        owner, repo, *file = path.relative_to(model_folder()).parts
        name = f"{owner}/{repo}:{'/'.join(file)}"
        if name not in PRESETS.values() and not sources.NOT_A_MODEL.search(name) and hub_model(name) and locate(name):
            yield name


def entries() -> Iterator[Entry]:
    for name in (*SIZES, *downloaded_names()):
        path = locate(name)
        size = sum(path.with_name(part).stat().st_size for part in sources.parts_of(path.name)) if path else SIZES[name]
        yield Entry(name, size, path is not None)


def files_of(name: str) -> list[Path]:
    """The files of a downloaded model, including those of a download that was cut off."""
    if name in sources.BUILT_HERE:
        return list(model_folder().glob(f"{sources.built_path(name).stem}.*"))
    if not (hub := hub_model(name)):
        raise LlmLsError(f"{name} is not a model that llm-ls downloads, so it was left alone. See `llm-ls models`.")
    if not (file := hub.file):
        found = [each for each in (*PRESETS.values(), *downloaded_names()) if each.startswith(f"{hub.repo}:")]
        if len(found) > 1:
            raise LlmLsError(f"Name one of {', '.join(found)}.")
        return files_of(found[0]) if found else list(hub.folder.rglob("*.partial"))
    patterns = [f"{glob.escape(part)}{end}" for part in sources.parts_of(file) for end in ("", ".*.partial", ".lock")]
    return [path for pattern in patterns for path in hub.folder.glob(pattern) if not path.is_dir()]


def remove(name: str) -> int:
    """Deletes a downloaded model, and returns the number of bytes freed."""
    try:
        if not (paths := files_of(name)):
            raise LlmLsError(f"{name} is not downloaded. See `llm-ls models`.")
        size = sum(file.lstat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())
        for path in paths:
            if path.is_dir():  # the weights that a preset is built from
                shutil.rmtree(path)
            else:
                path.unlink()
    except OSError as error:
        raise LlmLsError(f"Cannot remove {name}: {error}. If it is in use, run `llm-ls stop`.") from None
    return size
