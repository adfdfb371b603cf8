"""The models that a user can choose, and removing those that were downloaded."""

import glob
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from llm_ls.core.errors import LlmLsError
from llm_ls.models import sources
from llm_ls.models.four_bit import SIZE_SHARE
from llm_ls.models.sources import (
    CHAT_DEFAULTS,
    CODE_PRESETS,
    GRANITE,
    PRESETS,
    PROSE_DEFAULT,
    SIZES,
    built_path,
    four_bit_path,
    hub_model,
    is_embedding_model,
    locate,
    model_folder,
)
from llm_ls.models.stores import OLLAMA_PREFIX, ollama_models, repo_folders

NOTES = {PROSE_DEFAULT: "for prose"} | dict.fromkeys(CHAT_DEFAULTS, "for rewriting")
MEMORY_SHARE = 0.6  # the rest is for the cache, the editor and everything else
# A CPU reads all the weights for each token.
MAX_BYTES_FOR_A_CPU = 2 * 10**9


@dataclass(frozen=True)
class Entry:
    name: str
    size: int  # bytes
    place: str  # such as "downloaded" or "in Ollama", and empty if it is not on disk

    @property
    def is_for_code(self) -> bool:
        return self.name not in (PROSE_DEFAULT, *CHAT_DEFAULTS)

    def detail(self, gpu_bytes: int) -> str:
        loaded_size = int(self.size * SIZE_SHARE) if self.name in CODE_PRESETS else self.size
        parts = (sources.size_text(self.size), fit(loaded_size, gpu_bytes), self.place)
        return ", ".join(filter(None, (*parts, NOTES.get(self.name))))


def fit(size: int, gpu_bytes: int) -> str:
    if size <= gpu_bytes:
        return "fits the GPU"
    if size > max(gpu_bytes, psutil.virtual_memory().total * MEMORY_SHARE):
        return "too large for this machine"
    if gpu_bytes:
        return "slow: only partly on the GPU"
    return "fits, but slow on a CPU" if size > MAX_BYTES_FOR_A_CPU else "fits"


def built_files() -> list[Path]:
    """The models that were converted on this machine, whether or not a preset names them."""
    return sorted(model_folder().glob(built_path("*").name))


def downloaded_names() -> Iterator[str]:
    yield from (str(path) for path in built_files() if path != built_path(GRANITE))
    for path in sorted(model_folder().glob("*/*/**/*.gguf")):
        owner, repo, *file = path.relative_to(model_folder()).parts
        name = f"{owner}/{repo}:{'/'.join(file)}"
        if name not in PRESETS.values() and sources.is_model_file(name) and hub_model(name) and locate(name):
            yield name


def stored_models() -> dict[str, tuple[Path, str]]:
    """The file of each model that another program has downloaded, and where that is, by the model's name."""
    found = {OLLAMA_PREFIX + name: (path, "in Ollama") for name, path in ollama_models().items()}
    for repo, folder, store in repo_folders():
        for file in filter(sources.is_model_file, sources.files_in(folder)):
            if path := sources.HubModel(repo, file).found_in(folder):
                name = f"{repo}:{file}"
                found.setdefault(name if hub_model(name) else str(path), (path, f"in {store}"))
    return {name: each for name, each in found.items() if not is_embedding_model(name)}


def entries() -> Iterator[Entry]:
    stored = stored_models()
    places = dict(stored.values())
    for name in dict.fromkeys(
        (*SIZES, *downloaded_names(), *(each for each in stored if each not in PRESETS.values()))
    ):
        if path := stored[name][0] if name.startswith(OLLAMA_PREFIX) else locate(name):
            size = sum(path.with_name(part).stat().st_size for part in sources.parts_of(path.name))
            yield Entry(name, size, places.get(path, "downloaded"))
        else:
            yield Entry(name, SIZES[name], "")


def files_of(name: str) -> list[Path]:
    """The files of a downloaded model, including those of a download that was cut off."""
    for path in (built_path(GRANITE), *built_files()):
        if path in (built_path(name), Path(name)):
            return list(model_folder().glob(f"{glob.escape(path.stem)}.*"))
    if not (hub := hub_model(name)):
        raise LlmLsError(f"{name} is not a model that llm-ls downloads, so it was left alone. See `llm-ls models`.")
    if not (file := hub.file and (hub.named_file or sources.choose_file(sources.files_in(hub.folder), hub.file))):
        if hub.file:
            return [path for path in hub.folder.rglob("*.partial") if hub.file.lower() in path.name.lower()]
        found = [each for each in (*PRESETS.values(), *downloaded_names()) if each.startswith(f"{hub.repo}:")]
        if len(found) > 1:
            raise LlmLsError(f"Name one of {', '.join(found)}.")
        return files_of(found[0]) if found else list(hub.folder.rglob("*.partial"))
    patterns = [f"{glob.escape(part)}{end}" for part in sources.parts_of(file) for end in ("", ".*.partial", ".lock")]
    return [path for pattern in patterns for path in hub.folder.glob(pattern) if not path.is_dir()]


def remove(name: str) -> int:
    """Deletes a downloaded model, and returns the number of bytes freed."""
    try:
        copies = [four_bit_path(name)] if name in CODE_PRESETS and four_bit_path(name).is_file() else []
        if not (paths := files_of(name) + copies):
            state = "belongs to another program, so it was left alone" if locate(name) else "is not downloaded"
            raise LlmLsError(f"{name} {state}. See `llm-ls models`.")
        size = sum(file.lstat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())
        for path in paths:
            if path.is_dir():  # the weights that a preset is built from
                shutil.rmtree(path)
            else:
                path.unlink()
    except OSError as error:
        raise LlmLsError(f"Cannot remove {name}: {error}. If it is in use, run `llm-ls stop`.") from None
    return size
