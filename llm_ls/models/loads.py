"""Which model the settings mean for code, and which for the notebook. None means the one at `remote.url`."""

import contextlib
from pathlib import Path

from llm_ls.core.settings import Settings
from llm_ls.core.wire import ModelSpec
from llm_ls.models.sources import BUILT_HERE, CPU_DEFAULT, GPU_DEFAULT, PROSE_DEFAULT, failure_note, hub_model, locate


def load_of(model: str | None, context_tokens: int | None, settings: Settings) -> ModelSpec:
    folder = None
    if model and is_path(model) and not model.startswith("~") and not Path(model).is_absolute():
        with contextlib.suppress(OSError):  # it has been deleted
            folder = str(Path.cwd())
    return ModelSpec(model, context_tokens, settings.gpu_layers, settings.threads, folder)


def is_path(model: str) -> bool:
    return model not in BUILT_HERE and not hub_model(model)


def weights_version(load: ModelSpec) -> object:
    """Changes when the name comes to mean other weights, so that a host with the old ones is not joined."""
    if not load.model:
        return [name for name in (CPU_DEFAULT, GPU_DEFAULT) if failure_note(name).exists() and locate(name)]
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        return Path(load.model).expanduser().stat().st_mtime_ns if is_path(load.model) else None
    return None


def code_load(settings: Settings) -> ModelSpec | None:
    return None if settings.remote_url else load_of(settings.model, settings.context_tokens, settings)


def lacks_prose_model(settings: Settings) -> bool:
    return not (settings.notebook_model or settings.model or settings.remote_url or locate(PROSE_DEFAULT))


def notebook_load(settings: Settings, default: str | None = None) -> ModelSpec | None:
    """Equal to the code's load where one model serves both."""
    if settings.remote_url and not settings.notebook_model:
        return None
    model = default if lacks_prose_model(settings) else settings.notebook_model or settings.model or PROSE_DEFAULT
    context_tokens = settings.notebook_context_tokens or (settings.context_tokens if model == settings.model else None)
    return load_of(model, context_tokens, settings)
