"""The host's model thread: it loads the model, and then passes the clients' requests to the scheduler."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import Cancel, ModelSpec, Submit
from llm_ls.engine.engine import Engine
from llm_ls.engine.model import UnreadableModelError
from llm_ls.engine.native import find_gpus
from llm_ls.host.lifecycle import HostLifecycle
from llm_ls.host.scheduler import Scheduler
from llm_ls.machine.advice import unused_gpu
from llm_ls.models.obtain import note_gpu_speed, obtain, on_disk
from llm_ls.models.sources import CPU_DEFAULT, GPU_DEFAULT, check_gguf
from llm_ls.models.stores import OLLAMA_PREFIX
from llm_ls.tokens.families import NO_FIM, NO_FIM_WARNING

OLLAMA_ADVICE = (
    "Cannot load {}: {}. Ollama stores some models in a form that only it reads. "
    "Set remote.url to http://localhost:11434 to use it through Ollama, or choose a GGUF file from the hub."
)
SLOW_ADVICE = (
    "{} is slow on this machine, so many suggestions will come too late. "
    "Choose a smaller model (see `llm-ls models`), close other busy programs, or set remote.url to a faster machine."
)
# On a GPU that takes longer for a token of the larger default model, the smaller one is the better default.
SLOW_GPU_SECONDS, SIZE_RATIO = 0.05, 3


def load_engine(spec: ModelSpec, announce: Callable[[ModelStatus], None]) -> tuple[Engine, ModelStatus]:
    status = ModelStatus("loading", spec.model, host_pid=os.getpid())

    def report_download(name: str, fraction: float) -> None:
        announce(replace(status, state="downloading", model=name, progress=fraction))

    if spec.folder:
        os.chdir(spec.folder)
    has_gpu = bool(find_gpus(spec.gpu_layers))
    if not has_gpu and spec.gpu_layers != 0:
        status = replace(status, advice=tuple(filter(None, [unused_gpu()])))
    if spec.why_no_downloads and not on_disk(spec.model, has_gpu):
        raise LlmLsError(spec.why_no_downloads)
    model = obtain(spec.model, has_gpu, report_download)
    announce(status := replace(status, model=model.name, warnings=model.warnings))
    check_gguf(model.path)
    try:
        engine = Engine(model.path, spec)
    except UnreadableModelError as error:
        if model.name.startswith(OLLAMA_PREFIX):
            raise LlmLsError(OLLAMA_ADVICE.format(model.name, error.cause)) from None
        raise
    loaded, family = engine.loaded, engine.tokenizer.family
    if has_gpu and not spec.model and model.name in (CPU_DEFAULT, GPU_DEFAULT):
        seconds = engine.meter.speed.token_seconds * (SIZE_RATIO if model.name == CPU_DEFAULT else 1)
        note_gpu_speed(is_slow=seconds > SLOW_GPU_SECONDS)
    fim_warning = NO_FIM_WARNING.format(Path(model.name).name) if family is NO_FIM and not spec.family else None
    status = replace(status, advice=(*status.advice, *loaded.advice))
    status = replace(status, device=loaded.device, gpu_layers=loaded.gpu_layers, fim_warning=fim_warning)
    status = replace(status, has_chat_template=bool(engine.tokenizer.vocabulary.chat_template))
    return engine, replace(status, state="ready", family=family.name, warnings=(*model.warnings, *loaded.warnings))


def at_present_speed(status: ModelStatus, engine: Engine) -> ModelStatus:
    speed, sizes = engine.meter.speed, engine.sizes
    advice = [SLOW_ADVICE.format(Path(status.model or "").name)] * speed.is_slow
    status = replace(status, advice=(*status.advice, *advice), prefetch_tokens=speed.prefetch_tokens)
    return replace(status, window_tokens=sizes.alone, file_tokens=sizes.files)


def serve(lifecycle: HostLifecycle, spec: ModelSpec) -> None:
    (engine, ready), inbox = load_engine(spec, lifecycle.announce), lifecycle.inbox
    scheduler, announced = Scheduler(engine, lambda: not inbox.empty()), None
    while True:
        if (status := at_present_speed(ready, engine)) != announced:
            lifecycle.announce(announced := status)
        while scheduler.is_idle or not inbox.empty():
            match inbox.get():
                case client, Submit() as submit:
                    scheduler.submit(client, submit)
                case client, Cancel(request_id):
                    scheduler.cancel(client, request_id)
                case client, None:
                    scheduler.remove_client(client)
        lifecycle.step_began = time.monotonic()
        scheduler.step()
        lifecycle.note_activity()
        lifecycle.step_began = None
