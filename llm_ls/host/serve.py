"""Loads the model, then runs the commands of one connection on it."""

import os
from collections.abc import Callable
from queue import SimpleQueue

from msgspec.structs import replace

from llm_ls.core.errors import LlmLsError
from llm_ls.core.results import ModelStatus
from llm_ls.core.wire import Cancel, Command, Event, Load, StatusChanged, Submit
from llm_ls.engine.engine import Engine
from llm_ls.engine.native import find_gpus
from llm_ls.host.scheduler import Scheduler
from llm_ls.models.obtain import obtain


def load_engine(load: Load, send: Callable[[Event], None]) -> Engine | None:
    status = ModelStatus("loading", load.model, host_pid=os.getpid())

    def report_download(name: str, fraction: float) -> None:
        send(StatusChanged(replace(status, state="downloading", model=name, progress=fraction)))

    try:
        model = obtain(load.model, bool(find_gpus(load.gpu_layers)), report_download)
        status = replace(status, model=model.name, warnings=model.warnings)
        send(StatusChanged(status))
        engine = Engine(model.path, load)
    except LlmLsError as error:
        send(StatusChanged(replace(status, state="failed", host_pid=None, error=str(error))))
        return None
    loaded, sizes = engine.loaded, engine.sizes
    status = replace(status, device=loaded.device, gpu_layers=loaded.gpu_layers, gap_warning=engine.gap_warning)
    status = replace(status, window_tokens=sizes.alone, file_tokens=sizes.files)
    send(StatusChanged(replace(status, state="ready", warnings=(*model.warnings, *loaded.warnings))))
    return engine


def serve(inbox: SimpleQueue[Command], send: Callable[[Event], None]) -> None:
    load = inbox.get()
    assert isinstance(load, Load)
    if not (engine := load_engine(load, send)):
        return
    scheduler = Scheduler(engine, send, lambda: not inbox.empty())
    while True:
        while scheduler.is_idle or not inbox.empty():
            match inbox.get():
                case Submit(request_id, request):
                    scheduler.submit(request_id, request)
                case Cancel(request_id):
                    scheduler.drop(request_id)
        scheduler.step()
