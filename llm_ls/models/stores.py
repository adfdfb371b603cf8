"""The folders where Ollama, LM Studio and the Hugging Face cache keep their models. We only read them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

OLLAMA_PREFIX = "ollama:"
OLLAMA_SERVICE_FOLDER = Path("/usr/share/ollama/.ollama/models")
OLLAMA_WEIGHTS = "application/vnd.ollama.image.model"
OLLAMA_REGISTRY = re.compile(r"^(?:registry\.ollama\.\w+|ollama\.com)/(?:library/)?")
# Each variable, with the path from its folder to the cache. The first that is set counts.
HUB_CACHE_VARIABLES = {
    "HF_HUB_CACHE": "",
    "HUGGINGFACE_HUB_CACHE": "",
    "HF_HOME": "hub",
    "XDG_CACHE_HOME": "huggingface/hub",
}
VARIABLES = ("OLLAMA_MODELS", "LLAMA_CACHE", *HUB_CACHE_VARIABLES)


class RepoFolder(NamedTuple):
    """A folder that holds some files of a hub repository."""

    repo: str
    path: Path
    store: str  # for a list of models, as in "in LM Studio"


def matching(folder: Path, pattern: str) -> list[Path]:
    with contextlib.suppress(OSError):  # the folder may be another user's
        return sorted(folder.glob(pattern))
    return []


def folder_in(variable: str) -> list[Path]:
    return [Path(os.path.expanduser(value))] if (value := os.environ.get(variable)) else []  # noqa: PTH111 - never raises


def blob_in(folder: Path, digest: str) -> Path:
    return folder / "blobs" / re.sub(r"\W", "-", digest)


def weights_of(manifest: Any, folder: Path) -> Path | None:
    """A cloud model has no weights, nor has one for MLX, and an interrupted pull may have no file."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if not manifest.get("layers"):  # an entry of a list may only name its manifest
            manifest = json.loads(blob_in(folder, manifest["digest"]).read_bytes())
        digests = {layer["mediaType"]: layer["digest"] for layer in manifest["layers"]}
        blob = blob_in(folder, digests[OLLAMA_WEIGHTS])
        return blob if blob.is_file() else None
    return None


def ollama_file(path: Path, folder: Path) -> Path | None:
    """The weights of a manifest, or of a list with one for each of Ollama's engines. llama.cpp's is the best for us."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        manifest = json.loads(path.read_bytes())
        entries = sorted(manifest.get("manifests") or [manifest], key=lambda each: each.get("runner") != "llamacpp")
        return next(filter(None, (weights_of(each, folder) for each in entries)), None)
    return None


def ollama_models() -> dict[str, Path]:
    """The file of each model, by the name that `ollama list` shows."""
    found: dict[str, Path] = {}
    for folder in (*folder_in("OLLAMA_MODELS"), Path.home() / ".ollama/models", OLLAMA_SERVICE_FOLDER):
        # Ollama may keep an older manifest of the same name, for the sake of a downgrade.
        for path in (*matching(folder, "manifests-v2/*/*/*/*"), *matching(folder, "manifests/*/*/*/*")):
            name = OLLAMA_REGISTRY.sub("", "/".join(path.parts[-4:-1])).replace("%3A", ":")
            if blob := ollama_file(path, folder):
                found.setdefault(f"{name}:{path.name}", blob)
    return found


def find_in_ollama(name: str) -> Path | None:
    wanted = name.lower() if ":" in name.rpartition("/")[2] else f"{name.lower()}:latest"
    return next((path for each, path in ollama_models().items() if each.lower() == wanted), None)


def lm_studio_folder() -> Path:
    old_home = Path.home() / ".cache/lm-studio"
    home = old_home if old_home.exists() else Path.home() / ".lmstudio"
    with contextlib.suppress(OSError, ValueError):
        home = Path((Path.home() / ".lmstudio-home-pointer").read_text(encoding="utf-8-sig").strip() or home)
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        return Path(json.loads((home / "settings.json").read_bytes())["downloadsFolder"] or home / "models")
    return home / "models"


def hub_caches() -> list[Path]:
    """llama.cpp's own folder if the user has set one, and the one that it otherwise shares with huggingface_hub."""
    named = (folder / rest for variable, rest in HUB_CACHE_VARIABLES.items() for folder in folder_in(variable))
    return [*folder_in("LLAMA_CACHE"), next(named, Path.home() / ".cache/huggingface/hub")]


def repo_folders(repo: str = "*/*") -> Iterator[RepoFolder]:
    """The folders with files of this repository, or of any. A cache's latest commit comes before its older ones."""
    for cache in hub_caches():
        for folder in matching(cache, f"models--{repo.replace('/', '--')}"):
            latest, name = "", folder.name.removeprefix("models--").replace("--", "/", 1)
            with contextlib.suppress(OSError, ValueError):
                latest = (folder / "refs/main").read_text().strip()
            snapshots = sorted((each.name != latest, each) for each in matching(folder, "snapshots/*"))
            yield from (RepoFolder(name, each, "the Hugging Face cache") for _, each in snapshots)
    for folder in matching(lm_studio_folder(), repo):
        yield RepoFolder("/".join(folder.parts[-2:]), folder, "LM Studio")
