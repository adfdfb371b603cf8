"""From a `model` setting to a file on disk: fetching it if need be, and falling back from the default."""

import contextlib
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import msgpack

from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import module_command, read_frames
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, GRANITE, failure_note, locate, model_folder
from llm_ls.models.stores import OLLAMA_PREFIX, ollama_models

OnProgress = Callable[[str, float], None]  # the model's name, and the fraction done


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: Path
    warnings: tuple[str, ...] = ()


def default_model(has_gpu: bool) -> str:
    return GPU_DEFAULT if has_gpu and not slow_gpu_note().exists() else CPU_DEFAULT


def slow_gpu_note() -> Path:
    return model_folder() / f"{GPU_DEFAULT}.slow"


def note_gpu_speed(is_slow: bool) -> None:
    """Records for later starts whether the GPU was too slow for its default model, as an integrated one may be."""
    with contextlib.suppress(OSError):
        if is_slow:
            slow_gpu_note().touch()
        else:
            slow_gpu_note().unlink(missing_ok=True)


def on_disk(name: str | None, has_gpu: bool, retry_default: bool = False) -> LocalModel | None:
    wanted = name or default_model(has_gpu)
    if path := locate(wanted):
        return LocalModel(wanted, path)
    if not name and (model := default_in_ollama(wanted)):
        return model
    # Remembering the default's failure lets later starts go without a network call.
    if not (name or retry_default) and (note := failure_note(wanted)).is_file() and (path := locate(GRANITE)):
        return fallen_back(path, note.read_text(encoding="utf-8"))
    return None


def default_in_ollama(default: str) -> LocalModel | None:
    """Ollama's copy of a default model, in any quantisation. Its tags without "base" are the instruct models."""
    start = ":".join(default.rsplit("-", 1)) + "-base"
    copies = (
        LocalModel(OLLAMA_PREFIX + name, path) for name, path in ollama_models().items() if name.startswith(start)
    )
    return next(copies, None)


def obtain(name: str | None, has_gpu: bool, report: OnProgress, retry_default: bool = False) -> LocalModel:
    if model := on_disk(name, has_gpu, retry_default):
        return model
    if name:
        return LocalModel(name, fetch(name, report))
    default = default_model(has_gpu)
    try:
        return LocalModel(default, fetch(default, report))
    except LlmLsError as error:
        failure = str(error)
    if has_gpu and (path := locate(GPU_DEFAULT)):  # a slow model is better than none
        return LocalModel(GPU_DEFAULT, path)
    try:
        path = locate(GRANITE) or fetch(GRANITE, report)
    except LlmLsError:
        raise LlmLsError(failure) from None
    with contextlib.suppress(OSError):  # a read-only folder only means asking the hub again next time
        failure_note(default).write_text(failure, encoding="utf-8")
    return fallen_back(path, failure)


def fallen_back(path: Path, failure: str) -> LocalModel:
    warning = f"Using the fallback model, {GRANITE}; `llm-ls pull` tries the default again. {failure}"
    return LocalModel(GRANITE, path, (warning,))


def fetch(name: str, report: OnProgress) -> Path:
    report(name, 0)
    command = [*module_command("llm_ls.models"), name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        for body in read_frames(child.stdout):
            if isinstance(message := msgpack.decode(body), str):
                raise LlmLsError(message)
            report(name, message)
    if path := locate(name):
        return path
    raise LlmLsError(f"Fetching {name} ended early (status {child.returncode}). Run `llm-ls pull` to go on.")
