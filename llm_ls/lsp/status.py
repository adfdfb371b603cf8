"""Tells the editor how the models are doing, through llm/status, progress reports and messages."""

import contextlib
import os
import re
import shlex
import sys
import uuid
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from lsprotocol import types
from msgspec.structs import replace
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Role
from llm_ls.core.results import ModelStatus
from llm_ls.project.availability import why_unavailable
from llm_ls.project.snooze import SNOOZE
from llm_ls.suggest.suggester import Suggestions

STATUS = "llm/status"


def activity_of(model: ModelStatus) -> str | None:
    """What the user is waiting for. A model that has arrived may still have to be checked and converted."""
    if model.state == "downloading":
        percentage = int(100 * (model.progress or 0))
        return f"downloading {percentage}%" if percentage < 100 else "preparing"
    if model.state != "loading":
        return None
    return "loading" if model.progress is None else f"preparing {model.progress:.0%}"


def with_runnable_commands(message: str) -> str:
    """Gives the program's whole path in advice such as `llm-ls pull`, where a plugin has installed it off PATH."""
    if Path(sys.prefix).parts[-2:] != ("llm-ls", "server"):
        return message
    program = str(Path(sys.executable).with_name("llm-ls"))
    word = program if os.name == "nt" else shlex.quote(program)
    return re.sub(r"(?<=`)llm-ls(?= )", lambda _: word, message)


class Progress:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._model = ModelStatus()
        self._token: str | None = None
        self._has_begun = False

    def show(self, model: ModelStatus) -> None:
        self._model, progress = model, self._server.work_done_progress
        activity = activity_of(model)
        is_busy = activity is not None
        verb = (activity or model.state).split()[0]  # the editor adds the percentage
        message = f"{verb} {model.model or 'the model'}"
        percentage = None if model.progress is None else int(100 * model.progress)
        if self._token is None:
            window = self._server.client_capabilities.window
            if is_busy and window and window.work_done_progress:
                self._token = f"llm-ls/model/{uuid.uuid4()}"
                progress.create(self._token, self._begin)
        elif self._has_begun and is_busy:
            progress.report(self._token, types.WorkDoneProgressReport(message=message, percentage=percentage))
        elif self._has_begun:
            progress.end(self._token, types.WorkDoneProgressEnd(message=model.state))
            self._token, self._has_begun = None, False

    def _begin(self, _reply: object) -> None:
        assert self._token
        self._has_begun = True
        self._server.work_done_progress.begin(self._token, types.WorkDoneProgressBegin("llm-ls", percentage=0))
        self.show(self._model)


def describe(model: ModelStatus, problems: Iterable[str] = ()) -> dict[str, Any]:
    messages = filter(None, (model.error, *model.warnings, *model.advice, *problems))
    message = with_runnable_commands("\n".join(dict.fromkeys(messages)))
    optional = {"progress": model.progress, "activity": activity_of(model), "message": message or None}
    return {
        "state": model.state,
        "model": model.model,
        "device": model.device,
        "gpuLayers": model.gpu_layers,
        "hostPid": model.host_pid,
        **{name: value for name, value in optional.items() if value is not None},
    }


def is_first_mention(message: str) -> bool:
    """Whether this user has never been shown the message. A file in the state folder remembers it."""
    folder = platformdirs.user_state_path("llm-ls", appauthor=False)
    note = folder / f"said-{zlib.crc32(message.encode()):08x}"
    if note.exists():
        return False
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        note.touch()
    return True


class StatusReporter:
    def __init__(self, server: LanguageServer, has_one_model: Callable[[], bool]) -> None:
        self._server, self._has_one_model = server, has_one_model
        self._context_problem: str | None = None
        self._index_note: str | None = None
        self._models = dict.fromkeys(Role, ModelStatus())
        self._progress = {role: Progress(server) for role in Role}
        self._setting_problems: list[str] = []
        self._last: dict[str, Any] | None = None
        self._said: set[str] = set()
        self._was_snoozed = False  # since the last request that a snooze did not cover
        self.sends_status = True

    def status(self) -> dict[str, Any]:
        code, notebook = self._models[Role.CODE], self._models[Role.PROSE]
        busy = self._models[Role.CHAT] if self._models[Role.CHAT].state in ("downloading", "loading") else notebook
        optional = {"last": self._last, "notebook": busy.state != "idle" and describe(busy)}
        problems = filter(None, (notebook.error, *self._setting_problems, self._context_problem, self._index_note))
        status = describe(code, problems)
        status.update((name, value) for name, value in optional.items() if value)
        prose = code if self._has_one_model() else notebook
        return status | {"prose": describe(prose), "why": self._why(status.get("message"))}

    def _why(self, message: str | None) -> str:
        """Why the last key brought no suggestion. The plugins show it as it is."""
        model, last = self._models[Role.CODE], self._last or {}
        if reason := SNOOZE.reason:
            return reason
        if model.state == "failed":
            return message or "The model failed."
        if (activity_of(model) or "").startswith("preparing"):
            return "The model has been downloaded, and is being prepared."
        if reason := why_unavailable(model):
            return reason
        if model.state == "loading":
            return "The model is still loading."
        if self._was_snoozed:
            return "The snooze is over, and suggestions come again as you type."
        if "reason" in last:
            return str(last["reason"])
        if model.state == "idle":
            return "The model is not loaded. It loads when you type."
        return (
            f"The last request gave a suggestion, in {last['waitMs']:.0f} ms."
            if last
            else "No request has finished yet."
        )

    def context_checked(self, problem: str | None) -> None:
        if problem != self._context_problem:
            self._context_problem = problem
            if problem:
                self.warn(problem)
            self._send_status()

    def index_checked(self, note: str | None) -> None:
        is_new = note and not self._index_note  # its count changes with every new file
        self._index_note = note
        if note and is_new:
            self.warn(note)
            self._send_status()

    def snooze_changed(self) -> None:
        self._was_snoozed = self._was_snoozed or bool(SNOOZE.reason)
        self._send_status()

    def suggested(self, suggestion: Suggestions, seconds: float) -> None:
        self._was_snoozed = bool(SNOOZE.reason)
        self._last = {"usage": msgspec.to_builtins(suggestion.usage), "waitMs": round(1000 * seconds, 1)}
        self._last["modelMs"] = round(1000 * suggestion.model_seconds, 1)
        if suggestion.reason:
            self._last["reason"] = suggestion.reason

    def settings_checked(self, problems: list[str]) -> None:
        has_changed, self._setting_problems = problems != self._setting_problems, problems.copy()
        if has_changed:
            self._send_status()
        for problem in problems:
            self.warn(problem)

    def model_changed(self, role: Role, model: ModelStatus) -> None:
        self._models[role] = model = replace(model, warnings=model.code_warnings) if role is Role.CODE else model
        for warning in model.warnings:
            self.warn(warning)
        for advice in model.advice:
            if advice not in self._said and is_first_mention(advice):
                self.warn(advice)
        if model.error:
            self._say_once(types.MessageType.Error, model.error)
        self._progress[role].show(model)
        self._send_status()

    def warn(self, message: str) -> None:
        self._say_once(types.MessageType.Warning, message)

    def _send_status(self) -> None:
        if self.sends_status:
            self._server.protocol.notify(STATUS, self.status())

    def _say_once(self, kind: types.MessageType, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._server.window_show_message(types.ShowMessageParams(kind, with_runnable_commands(message)))
