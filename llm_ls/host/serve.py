"""Loads the model, then runs the clients' requests on it."""

import os
import time
from collections.abc import Callable

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import Cancel, ModelSpec, Submit
from llm_ls.engine.engine import Engine
from llm_ls.engine.native import find_gpus
from llm_ls.host.lifecycle import HostLifecycle
from llm_ls.host.scheduler import Scheduler
from llm_ls.machine.advice import unused_gpu
from llm_ls.models.obtain import obtain, on_disk
from llm_ls.models.sources import check_gguf


def load_engine(load: ModelSpec, announce: Callable[[ModelStatus], None]) -> Engine:
    status = ModelStatus("loading", load.model, host_pid=os.getpid())

    def report_download(name: str, fraction: float) -> None:
        announce(replace(status, state="downloading", model=name, progress=fraction))

    if load.folder:
        os.chdir(load.folder)
    has_gpu = bool(find_gpus(load.gpu_layers))
    if not has_gpu and load.gpu_layers != 0:
        status = replace(status, unused_gpu=unused_gpu())
    if load.no_downloads and not on_disk(load.model, has_gpu):
        raise LlmLsError(load.no_downloads)
    model = obtain(load.model, has_gpu, report_download)
    announce(status := replace(status, model=model.name, warnings=model.warnings))
    check_gguf(model.path)
    engine = Engine(model.path, load)
    loaded, sizes = engine.loaded, engine.sizes
    status = replace(status, device=loaded.device, gpu_layers=loaded.gpu_layers, fim_warning=engine.fim_warning)
    status = replace(status, window_tokens=sizes.alone, file_tokens=sizes.files, family=engine.tokenizer.family.name)
    announce(replace(status, state="ready", warnings=(*model.warnings, *loaded.warnings)))
    return engine


def serve(lifecycle: HostLifecycle, load: ModelSpec) -> None:
    inbox = lifecycle.inbox
    scheduler = Scheduler(load_engine(load, lifecycle.announce), lambda: not inbox.empty())
    while True:
        while scheduler.is_idle or not inbox.empty():
            match inbox.get():
                case client, Submit(request_id, request):
                    scheduler.submit(client, request_id, request)
                case client, Cancel(request_id):
                    scheduler.drop(client, request_id)
                case client, None:
                    scheduler.forget(client)
        lifecycle.step_began = time.monotonic()
        scheduler.step()
        lifecycle.note_activity()
        lifecycle.step_began = None
