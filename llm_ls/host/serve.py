"""The host's model thread: it loads the model, and then passes the clients' requests to the scheduler."""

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
from llm_ls.tokens.families import NO_FIM

NO_FIM_WARNING = (
    "{} has no fill-in-the-middle tokens, so it gets the text after the cursor as plain context. "
    "A code model such as qwen2.5-coder-0.5b suggests better."
)


def load_engine(spec: ModelSpec, announce: Callable[[ModelStatus], None]) -> Engine:
    status = ModelStatus("loading", spec.model, host_pid=os.getpid())

    def report_download(name: str, fraction: float) -> None:
        announce(replace(status, state="downloading", model=name, progress=fraction))

    if spec.folder:
        os.chdir(spec.folder)
    has_gpu = bool(find_gpus(spec.gpu_layers))
    if not has_gpu and spec.gpu_layers != 0:
        status = replace(status, unused_gpu=unused_gpu())
    if spec.why_no_downloads and not on_disk(spec.model, has_gpu):
        raise LlmLsError(spec.why_no_downloads)
    model = obtain(spec.model, has_gpu, report_download)
    announce(status := replace(status, model=model.name, warnings=model.warnings))
    check_gguf(model.path)
    engine = Engine(model.path, spec)
    loaded, sizes, family = engine.loaded, engine.sizes, engine.tokenizer.family
    fim_warning = NO_FIM_WARNING.format(model.path.name) if family is NO_FIM else None
    status = replace(status, device=loaded.device, gpu_layers=loaded.gpu_layers, fim_warning=fim_warning)
    status = replace(status, window_tokens=sizes.alone, file_tokens=sizes.files, family=family.name)
    announce(replace(status, state="ready", warnings=(*model.warnings, *loaded.warnings)))
    return engine


def serve(lifecycle: HostLifecycle, spec: ModelSpec) -> None:
    inbox = lifecycle.inbox
    scheduler = Scheduler(load_engine(spec, lifecycle.announce), lambda: not inbox.empty())
    while True:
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
