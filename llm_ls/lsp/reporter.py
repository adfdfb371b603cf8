"""Tells the editor how the model is doing: llm/status, progress and messages."""

import itertools
from typing import Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.assist.inline import Suggestion
from llm_ls.core.requests import ModelStatus

STATUS = "llm/status"


class Reporter:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._model = ModelStatus()
        self._setting_problems: list[str] = []
        self._last: dict[str, Any] | None = None
        self._said: set[str] = set()
        self._progress_tokens = (f"llm-ls/model/{number}" for number in itertools.count())
        self._progress_token: str | None = None
        self._progress_has_begun = False

    def status(self) -> dict[str, Any]:
        model = self._model
        messages = filter(None, (model.error, *model.warnings, *self._setting_problems))
        optional = {"progress": model.progress, "message": "\n".join(messages) or None, "last": self._last}
        return {
            "state": model.state,
            "model": model.model,
            "device": model.device,
            "gpuLayers": model.gpu_layers,
            "hostPid": model.host_pid,
            **{name: value for name, value in optional.items() if value is not None},
        }

    def suggested(self, suggestion: Suggestion, seconds: float) -> None:
        self._last = {"usage": msgspec.to_builtins(suggestion.usage), "waitMs": round(1000 * seconds, 1)}
        if suggestion.reason:
            self._last["reason"] = suggestion.reason

    def settings_checked(self, problems: list[str]) -> None:
        self._setting_problems = problems
        for problem in problems:
            self._say_once(types.MessageType.Warning, problem)

    def model_changed(self, model: ModelStatus) -> None:
        self._model = model
        for warning in model.warnings:
            self._say_once(types.MessageType.Warning, warning)
        if model.error:
            self._say_once(types.MessageType.Error, model.error)
        self._show_progress()
        self._server.protocol.notify(STATUS, self.status())

    def _say_once(self, kind: types.MessageType, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._server.window_show_message(types.ShowMessageParams(kind, message))

    def _show_progress(self) -> None:
        model, progress = self._model, self._server.work_done_progress
        is_busy = model.state in ("downloading", "loading")
        message = f"{model.state} {model.model or 'the model'}"
        percentage = None if model.progress is None else int(100 * model.progress)
        if self._progress_token is None:
            window = self._server.client_capabilities.window
            if is_busy and window and window.work_done_progress:
                self._progress_token = next(self._progress_tokens)
                progress.create(self._progress_token, self._begin_progress)
        elif self._progress_has_begun and is_busy:
            progress.report(self._progress_token, types.WorkDoneProgressReport(message=message, percentage=percentage))
        elif self._progress_has_begun:
            progress.end(self._progress_token, types.WorkDoneProgressEnd(message=model.state))
            self._progress_token, self._progress_has_begun = None, False

    def _begin_progress(self, _reply: object) -> None:
        assert self._progress_token
        self._progress_has_begun = True
        self._server.work_done_progress.begin(self._progress_token, types.WorkDoneProgressBegin("llm-ls", percentage=0))
        self._show_progress()
