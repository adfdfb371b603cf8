"""What a `model` setting names, and where that lies on disk."""

import contextlib
import itertools
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from llm_ls.core.config import BACKSLASHES
from llm_ls.core.errors import Fix, LlmLsError, SettingError
from llm_ls.models.stores import OLLAMA_PREFIX, find_in_ollama, matching, ollama_models, repo_folders

GRANITE = "granite-4.0-350m"  # built on this machine, from its original weights
PROSE_DEFAULT = "qwen3-1.7b-base"
CPU_CHAT_DEFAULT, GPU_CHAT_DEFAULT = CHAT_DEFAULTS = ("qwen3-1.7b", "qwen3-4b-instruct")
PRESETS = {
    f"qwen2.5-coder-{size}b": f"ggml-org/Qwen2.5-Coder-{size}B-Q8_0-GGUF:qwen2.5-coder-{size}b-q8_0.gguf"
    for size in ("0.5", "1.5", "7")
} | {
    PROSE_DEFAULT: "mradermacher/Qwen3-1.7B-Base-GGUF:Qwen3-1.7B-Base.Q4_K_M.gguf",
    CPU_CHAT_DEFAULT: "ggml-org/Qwen3-1.7B-GGUF:Qwen3-1.7B-Q4_K_M.gguf",
    GPU_CHAT_DEFAULT: "ggml-org/Qwen3-4B-Instruct-2507-Q8_0-GGUF:qwen3-4b-instruct-2507-q8_0.gguf",
}
# The first two are the defaults until the machine has been measured.
CPU_DEFAULT, GPU_DEFAULT, LARGE_DEFAULT = DEFAULTS = ("qwen2.5-coder-0.5b", "qwen2.5-coder-1.5b", "qwen2.5-coder-7b")
CODE_PRESETS = (*DEFAULTS, GRANITE)
# Roughly, in bytes.
SIZES = {
    CPU_DEFAULT: 531_000_000,
    GPU_DEFAULT: 1_650_000_000,
    LARGE_DEFAULT: 8_100_000_000,
    GRANITE: 378_000_000,
    PROSE_DEFAULT: 1_100_000_000,
    CPU_CHAT_DEFAULT: 1_280_000_000,
    GPU_CHAT_DEFAULT: 4_280_000_000,
}

NAME = r"\w[\w.+-]*"  # never "..", so a hub name stays inside the folder
HUB_NAME = re.compile(rf"(?:(?:hf|huggingface)\.co/)?(?P<repo>{NAME}/{NAME})(?::(?P<file>{NAME}(?:/{NAME})*))?")
FIRST_PART = re.compile(r"-00001-of-(\d{5})\.gguf$")
# These are a model's companions: its vision part, its calibration, drafts that cannot run alone, and later parts.
NOT_A_MODEL = re.compile(r"(?:mmproj|imatrix|mtp-|dflash-|eagle3-|dspark-)[^/]*$|-(?!00001)\d{5}-of-\d{5}\.gguf$")


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def model_folder() -> Path:
    return platformdirs.user_cache_path("llm-ls", appauthor=False) / "models"


def failure_note(default: str) -> Path:
    return model_folder() / f"{default}.failure"


def offer_note(default: str) -> Path:
    return model_folder() / f"{default}.offered"


def built_path(name: str) -> Path:
    return model_folder() / f"{name}-1.gguf"  # other weights would need a new number


def four_bit_path(preset: str) -> Path:
    return model_folder() / "four-bit" / f"{preset}.gguf"


@dataclass(frozen=True)
class HubModel:
    repo: str
    file: str | None  # or a tag such as Q8_0, which a file's name holds

    @property
    def folder(self) -> Path:
        return model_folder() / self.repo

    def cached(self) -> Path | None:
        """The model's file in our folder, or else in another program's."""
        others = (each.path for each in repo_folders(self.repo))
        return next(filter(None, map(self.found_in, itertools.chain([self.folder], others))), None)

    @property
    def named_file(self) -> str | None:
        """The file, if it is known without a list of the repository's files."""
        return self.file if self.file and self.file.endswith(".gguf") else None

    def found_in(self, folder: Path) -> Path | None:
        file = self.named_file or choose_file(files_in(folder), self.file)
        is_whole = file and all(os.path.isfile(folder / part) for part in parts_of(file))  # noqa: PTH113 - never raises
        return folder / file if file and is_whole else None


def files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in matching(folder, "**/*") if not path.is_dir()]


def hub_model(name: str) -> HubModel | None:
    match = HUB_NAME.fullmatch(PRESETS.get(name, name))
    if not match or (name not in PRESETS and not match["file"] and (name.endswith(".gguf") or Path(name).is_file())):
        return None
    return HubModel(match["repo"], match["file"])


def locate(name: str) -> Path | None:
    """The model's file, with no network call, or None if it has to be fetched."""
    if name == GRANITE:
        return built_path(name) if built_path(name).is_file() else None
    if hub := hub_model(name):
        return hub.cached()
    if name.startswith(OLLAMA_PREFIX):
        if blob := find_in_ollama(wanted := name.removeprefix(OLLAMA_PREFIX)):
            return blob
        found = (
            f"It has {', '.join(names)}"
            if (names := ollama_models())
            else "If it keeps them elsewhere, set OLLAMA_MODELS"
        )
        fix = Fix("Set", "model", f" to one, or run `ollama pull {wanted}`.")
        raise SettingError(f"Ollama has no model {wanted}. {found}.", fix)
    if os.path.exists(path := os.path.expanduser(name)):  # noqa: PTH110, PTH111 - pathlib raises on odd names
        return Path(path)
    if not name.isprintable():
        raise LlmLsError(f"The model {name!r} does not exist: a backslash was read as an escape. {BACKSLASHES}")
    presets = ", ".join([*PRESETS, GRANITE])
    fix = Fix(
        "Set", "model", f" to the path of a GGUF file, ollama:NAME, a hub owner/repo[:file], or one of {presets}."
    )
    raise SettingError(f"The model {name} does not exist.", fix)


def is_model_file(name: str) -> bool:
    return name.endswith(".gguf") and not NOT_A_MODEL.search(name)


def choose_file(names: Collection[str], tag: str | None = None) -> str | None:
    """Picks a repository's model: the one with this tag, or else its only GGUF file, its Q8_0 or its Q4_K_M."""
    models = sorted(filter(is_model_file, names))
    if tag:
        tagged = re.compile(rf"(?:^|[-./]){re.escape(tag)}[.-]", re.IGNORECASE)
        return tag if tag in names else next(filter(tagged.search, models), None)
    usual = (name for kind in ("q8_0", "q4_k_m") for name in models if kind in name.lower())
    return models[0] if len(models) == 1 else next(usual, None)


def parts_of(file: str) -> list[str]:
    """All the files of a model. A large one is split over several, and named by the first."""
    if not (first := FIRST_PART.search(file)):
        return [file]
    return [f"{file[: first.start()]}-{part:05}-of-{first[1]}.gguf" for part in range(1, int(first[1]) + 1)]


def check_gguf(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        fix = Fix("Set", "model", " to a GGUF file.")
        raise SettingError(f"Cannot read the model {path}: {error.strerror}.", fix) from None
    if magic != b"GGUF":
        fix = Fix("Set", "model", " to a GGUF file, or to a preset (see `llm-ls models`).")
        raise SettingError(f"{path} is not a GGUF file.", fix)


def is_embedding_model(name: str) -> bool:
    """Such a model writes no text."""
    return bool(re.search(r"(?i)embed|minilm|\bbge-|paraphrase-", name))


def is_base_model(name: str) -> bool:
    """Whether a model is known to follow no instructions. Qwen's base models have a chat template all the same."""
    name = re.split(r"[/\\]", PRESETS.get(name, name).lower())[-1]
    is_plain_coder = re.search(r"qwen2\.5-coder-\d", name) and "instruct" not in name
    return bool(is_plain_coder or re.search(r"(?<![a-z])base(?![a-z])", name))


def is_path(name: str) -> bool:
    return name != GRANITE and not name.startswith(OLLAMA_PREFIX) and not hub_model(name)


def weights_version(name: str | None) -> object:
    """A value that changes when the name comes to mean other weights, so that we do not join a host with the old."""
    if not name:
        was_missed = (each for each in DEFAULTS if failure_note(each).exists() or offer_note(each).exists())
        return [each for each in was_missed if locate(each)]
    if name.startswith(OLLAMA_PREFIX):
        return find_in_ollama(name.removeprefix(OLLAMA_PREFIX))
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        return Path(name).expanduser().stat().st_mtime_ns if is_path(name) else None
    return None
