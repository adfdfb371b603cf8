"""The host's model thread: it loads the model, and then passes the clients' requests to the scheduler."""

import os
import queue
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import Cancel, ModelSpec, Submit
from llm_ls.engine.engine import Engine
from llm_ls.engine.model import UnreadableModelError
from llm_ls.engine.native import find_gpus, room_on
from llm_ls.host.budget import Budget
from llm_ls.host.lifecycle import ClientMessage, HostLifecycle
from llm_ls.host.scheduler import Scheduler
from llm_ls.machine.advice import unused_gpu
from llm_ls.machine.cores import BUSY_SECONDS, FreeCores, Reading, usable_cores
from llm_ls.machine.power import is_on_battery
from llm_ls.models.four_bit import file_for_device
from llm_ls.models.obtain import obtain, on_disk
from llm_ls.models.sizing import measure_machine
from llm_ls.models.sources import SIZES, check_gguf, size_text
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
BUSY_ADVICE = (
    "Other programs are using all the cores, so suggestions come later, and little is read ahead. "
    "Full speed returns when they end."
)
LONGEST_REST_SECONDS = 3600
BETTER_ADVICE = "{} would suit this machine better. `llm-ls pull` downloads it ({}), and later editors then use it."


def load_engine(spec: ModelSpec, announce: Callable[[ModelStatus], None]) -> tuple[Engine, ModelStatus]:
    status = ModelStatus("loading", spec.model, host_pid=os.getpid())

    def report_download(name: str, fraction: float) -> None:
        announce(replace(status, state="downloading", model=name, progress=fraction))

    if spec.folder:
        os.chdir(spec.folder)
    gpus = find_gpus(spec.gpu_layers)
    has_gpu = bool(gpus)
    if not has_gpu and spec.gpu_layers != 0:
        status = replace(status, advice=tuple(filter(None, [unused_gpu()])))
    if not spec.model:
        measure_machine(has_gpu)
    if spec.why_no_downloads and not on_disk(spec.model, has_gpu):
        raise LlmLsError(spec.why_no_downloads)
    model = obtain(spec.model, has_gpu, report_download)
    announce(status := replace(status, model=model.name, warnings=model.warnings))
    check_gguf(model.path)
    path = file_for_device(model, room_on(gpus), lambda _, fraction: announce(replace(status, progress=fraction)))
    try:
        engine = Engine(path, replace(spec, is_mapped=path == model.path))
    except UnreadableModelError as error:
        if model.name.startswith(OLLAMA_PREFIX):
            raise LlmLsError(OLLAMA_ADVICE.format(model.name, error.cause)) from None
        raise
    loaded, family = engine.loaded, engine.tokenizer.family
    if model.better:
        better = BETTER_ADVICE.format(model.better, size_text(SIZES[model.better]))
        status = replace(status, advice=(*status.advice, better))
    fim_warning = NO_FIM_WARNING.format(Path(model.name).name) if family is NO_FIM and not spec.family else None
    status = replace(status, advice=(*status.advice, *loaded.advice))
    status = replace(status, device=loaded.device, gpu_layers=loaded.gpu_layers, fim_warning=fim_warning)
    status = replace(status, has_chat_template=bool(engine.tokenizer.vocabulary.chat_template))
    return engine, replace(status, state="ready", family=family.name, warnings=(*model.warnings, *loaded.warnings))


def at_present_speed(status: ModelStatus, engine: Engine, is_busy: bool) -> ModelStatus:
    speed = engine.meter.speed
    sizes = engine.sizes
    if is_busy:
        status = replace(status, advice=(*status.advice, BUSY_ADVICE))
    elif speed.is_slow:
        status = replace(status, advice=(*status.advice, SLOW_ADVICE.format(Path(status.model or "").name)))
    return replace(status, window_tokens=sizes.alone, file_tokens=sizes.files, prefetch_tokens=speed.prefetch_tokens)


def serve(lifecycle: HostLifecycle, spec: ModelSpec) -> None:
    engine, ready = load_engine(spec, lifecycle.announce)
    cores = FreeCores(usable_cores(), Reading.now())
    inbox = lifecycle.inbox
    budget = Budget()
    scheduler = Scheduler(engine, lambda: not inbox.empty(), budget)
    announced = None
    while True:
        cores.look()
        is_busy = cores.is_busy and not ready.gpu_layers
        engine.context.use_threads(spec.threads or cores.threads)
        budget.earn(is_busy, is_on_battery())
        if (status := at_present_speed(ready, engine, is_busy)) != announced:
            lifecycle.announce(announced := status)
        # The status must say when the build has ended, even if nobody types.
        patience = min(scheduler.seconds_until_due(), BUSY_SECONDS if is_busy else LONGEST_REST_SECONDS)
        try:
            message = inbox.get(timeout=patience)
        except queue.Empty:
            step(lifecycle, scheduler)
        else:
            pass_on(message, scheduler)


def step(lifecycle: HostLifecycle, scheduler: Scheduler) -> None:
    if not scheduler.seconds_until_due():
        lifecycle.step_began = time.monotonic()
        scheduler.step()
        lifecycle.note_activity()
        lifecycle.step_began = None


def pass_on(message: ClientMessage, scheduler: Scheduler) -> None:
    match message:
        case client, Submit() as submit:
            scheduler.submit(client, submit)
        case client, Cancel(request_id):
            scheduler.cancel(client, request_id)
        case client, None:
            scheduler.remove_client(client)
