"""Shows a model's download and load as work-done progress."""

import uuid

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from llm_ls.core.results import ModelStatus


class Progress:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._model = ModelStatus()
        self._token: str | None = None
        self._has_begun = False

    def show(self, model: ModelStatus) -> None:
        self._model, progress = model, self._server.work_done_progress
        is_busy = model.state in ("downloading", "loading")
        message = f"{model.state} {model.model or 'the model'}"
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
