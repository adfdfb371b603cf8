"""`llm-ls doctor`: checks the program, the settings, llama.cpp, the model and a suggestion. It downloads nothing."""

import asyncio
import platform
import secrets
import shutil
import sys
import time
from argparse import Namespace
from typing import Literal

from msgspec.structs import replace

from llm_ls import __version__
from llm_ls.backends.backend import Backend
from llm_ls.backends.roles import Models, Role
from llm_ls.core.config import SettingsLayer, combine, config_path, read_config
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import Continue, TextPrompt
from llm_ls.core.settings import Settings
from llm_ls.installer.builds import VERSION
from llm_ls.machine.advice import is_on_path, own_build_info, own_command, unused_gpu
from llm_ls.models.obtain import on_disk
from llm_ls.models.sizing import default_model
from llm_ls.project.document import Document
from llm_ls.project.workspace import Workspace
from llm_ls.suggest.suggester import Suggester
from llm_ls.syntax.languages import language_id_of

SAMPLE = "def add(a, b):\n    return a + b\n\n\ndef subtract(a, b):\n    return a - b\n\n\ndef multiply(a, b):\n    "
SLOW_MS = 500


class Report:
    def __init__(self) -> None:
        self.has_failed = False

    def add(self, verdict: Literal["ok", "warn", "FAIL"], subject: str, text: str) -> None:
        self.has_failed |= verdict == "FAIL"
        print(f"{verdict:6}{subject:12}{text}", flush=True)


def check_program(report: Report) -> None:
    system = f"{platform.system()} {platform.machine()}"
    report.add("ok", "llm-ls", f"{__version__}, on Python {platform.python_version()} ({sys.executable}), {system}")
    if (other := shutil.which("llm-ls")) and not is_on_path():
        fix = f"If an editor starts it, set the editor's command to {own_command()}"
        report.add("warn", "PATH", f"{other} is another installation, or Hugging Face's llm-ls. {fix}")


def check_config(report: Report, flags: SettingsLayer) -> Settings:
    path, config = config_path(), read_config()
    for problem in config.problems:
        report.add("FAIL", "config", problem.message)
    if misnamed := not path.exists() and next(path.parent.glob("config*"), None):
        report.add("warn", "config", f"{misnamed} is not read. Rename it to {path.name}.")
    elif not config.problems:
        report.add("ok", "config", str(path) if path.exists() else f"The defaults, since there is no {path}")
    return combine(config, flags)


def check_build(report: Report, settings: Settings) -> bool | None:
    """Whether a GPU will be used, or None if llama.cpp does not load."""
    try:
        build_info = own_build_info(decodes=True)
    except LlmLsError as error:
        report.add("FAIL", "llama.cpp", str(error))
        return None
    found = f"llama-cpp-python {build_info.version}, built for {', '.join(build_info.backends)}"
    if build_info.version == VERSION:
        report.add("ok", "llama.cpp", found)
    else:
        report.add("FAIL", "llama.cpp", f"{found}. llm-ls needs {VERSION}: run `{own_command('rebuild')}`.")
    if settings.gpu_layers == 0:
        report.add("ok", "device", "The CPU, since gpuLayers is 0")
    elif not build_info.gpus and (advice := unused_gpu()):
        report.add("warn", "device", advice)
    else:
        report.add("ok", "device", ", ".join(build_info.gpus) or "The CPU; no GPU was found")
    return bool(build_info.gpus) and settings.gpu_layers != 0


async def check_model(report: Report, backend: Backend) -> None:
    await backend.run(Continue(TextPrompt(("x",)), Options(max_tokens=0)))
    status = backend.status
    report.add("ok", "model", f"{status.model} on {status.device}")
    for warning in (*status.warnings, *(each for each in status.advice if each != unused_gpu())):
        report.add("warn", "model", warning)
    report.add("warn" if status.fim_warning else "ok", "FIM family", status.fim_warning or status.family)


async def check_completion(report: Report, backend: Backend, settings: Settings) -> None:
    settings = replace(settings, work_ahead=False, min_confidence=0, stop=())
    # A new name, or a model that an earlier check left loaded would answer from its cache.
    name, waits = f"sums{secrets.randbelow(10**6)}.py", []
    for typed in ("value", "return a"):
        suggester = Suggester(Workspace(), lambda _: backend, settings)
        document = Document(SAMPLE + typed, name, language_id_of(name))
        began = time.perf_counter()
        suggestions = await suggester.suggest(document, document.line_end(SAMPLE.count("\n")), invoked=False)
        waits.append(1000 * (time.perf_counter() - began))
        if backend.status.error:
            raise LlmLsError(backend.status.error)
    if not suggestions.items:
        report.add("FAIL", "completion", f"{suggestions.reason} Try a code model: see `{own_command('models')}`.")
        return
    shown = f"{typed!r} got {suggestions.items[0].text!r} in {waits[1]:.0f} ms (the first request: {waits[0]:.0f} ms)"
    if waits[1] > SLOW_MS:
        report.add("warn", "completion", f"{shown}. That is slow: see `{own_command('models')}` for a smaller model.")
    else:
        report.add("ok", "completion", shown)


async def check_suggestions(report: Report, settings: Settings, has_gpu: bool) -> None:
    (models := Models()).configure(settings)
    try:
        if not settings.remote_url and not on_disk(settings.model, has_gpu):
            name = settings.model or default_model(has_gpu)
            pull = own_command("pull", *(["--model", name] if settings.model or settings.gpu_layers == 0 else []))
            raise LlmLsError(f"{name} is not downloaded yet. Run `{pull}`, or start typing in an editor.")
        await check_model(report, models.backend(Role.CODE))
        await check_completion(report, models.backend(Role.CODE), settings)
    except LlmLsError as error:
        report.add("FAIL", "model", str(error))
    finally:
        await models.close()


def run_doctor(_arguments: Namespace, flags: SettingsLayer) -> int:
    check_program(report := Report())
    settings = check_config(report, flags)
    if (has_gpu := bool(settings.remote_url) or check_build(report, settings)) is not None:
        asyncio.run(check_suggestions(report, settings, has_gpu))
    return int(report.has_failed)
