"""From a `model` setting to a file on disk: fetching it if need be, and falling back from the default."""

import contextlib
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import msgpack

from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import module_command, read_frames
from llm_ls.models.sizing import default_model
from llm_ls.models.sources import DEFAULTS, GRANITE, SIZES, failure_note, locate, offer_note
from llm_ls.models.stores import OLLAMA_PREFIX, ollama_models

OnProgress = Callable[[str, float], None]  # the model's name, and the fraction done
# A user who has a working model is only told of a larger download than this.
MAX_UNASKED_BYTES = 10**9


@dataclass(frozen=True)
class LocalModel:
    name: str
    path: Path
    warnings: tuple[str, ...] = ()
    better: str | None = None  # the default that suits this machine, if it is too large to download unasked


def on_disk(name: str | None, has_gpu: bool, retry_default: bool = False) -> LocalModel | None:
    """The model to use with no download. `retry_default` asks for the default itself, and for no stand-in."""
    if name:
        return LocalModel(name, path) if (path := locate(name)) else None
    wanted = default_model(has_gpu)
    if (model := stored_default(wanted)) or retry_default:
        return model
    if not (model := stand_in_for(wanted)):
        return None
    # Remembering the default's failure lets later starts go without a network call.
    if failure_note(wanted).is_file():
        return fallen_back(model, failure_note(wanted).read_text(encoding="utf-8"))
    return replace(model, better=wanted) if SIZES[wanted] > MAX_UNASKED_BYTES else None


def stored_default(name: str) -> LocalModel | None:
    return LocalModel(name, path) if (path := locate(name)) else default_in_ollama(name)


def stand_in_for(wanted: str) -> LocalModel | None:
    """A working model that is on disk: the largest default below the wanted one, or a larger one, or Granite."""
    rank = DEFAULTS.index(wanted)
    for name in (*reversed(DEFAULTS[:rank]), *DEFAULTS[rank + 1 :]):
        if model := stored_default(name):
            return model
    return LocalModel(GRANITE, path) if (path := locate(GRANITE)) else None


def default_in_ollama(default: str) -> LocalModel | None:
    """Ollama's copy of a default model, in any quantisation. Its tags without "base" are the instruct models."""
    start = ":".join(default.rsplit("-", 1)) + "-base"
    copies = (
        LocalModel(OLLAMA_PREFIX + name, path) for name, path in ollama_models().items() if name.startswith(start)
    )
    return next(copies, None)


def obtain(name: str | None, has_gpu: bool, report: OnProgress, retry_default: bool = False) -> LocalModel:
    if model := on_disk(name, has_gpu, retry_default):
        if model.better:
            with contextlib.suppress(OSError):
                offer_note(model.better).touch()
        return model
    if name:
        return LocalModel(name, fetch(name, report))
    default = default_model(has_gpu)
    try:
        return LocalModel(default, fetch(default, report))
    except LlmLsError as error:
        failure = str(error)
    try:
        model = stand_in_for(default) or LocalModel(GRANITE, fetch(GRANITE, report))
    except LlmLsError:
        raise LlmLsError(failure) from None
    with contextlib.suppress(OSError):  # a read-only folder only means asking the hub again next time
        failure_note(default).write_text(failure, encoding="utf-8")
    return fallen_back(model, failure)


def fallen_back(model: LocalModel, failure: str) -> LocalModel:
    warning = f"Using {model.name}, as the default model could not be downloaded. {failure} `llm-ls pull` tries again."
    return replace(model, warnings=(warning,))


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
