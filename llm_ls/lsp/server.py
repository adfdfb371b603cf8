"""The language server: its start, and the parts that answer its methods."""

import asyncio
import sys
import traceback
from typing import Any

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from llm_ls import __version__
from llm_ls.assist.document import Document
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Layer, Settings
from llm_ls.lsp.cells import SYNC, Cells
from llm_ls.lsp.choosing import ChoosingMethods
from llm_ls.lsp.configuration import Configuration, editor_layer
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.generation import GenerationMethods
from llm_ls.lsp.inline import InlineMethods
from llm_ls.lsp.menu import Menu
from llm_ls.lsp.methods import add_standard
from llm_ls.lsp.models import Models
from llm_ls.lsp.notebook import NotebookMethods
from llm_ls.lsp.protocol import Protocol
from llm_ls.lsp.reporter import STATUS, Reporter

NAME = "llm-ls"
POLLS_TO_LOAD = 3


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, flags: Layer) -> None:
        super().__init__(NAME, __version__, protocol_cls=Protocol, notebook_document_sync=SYNC)
        self.should_exit = asyncio.Event()
        self.was_initialized = asyncio.Event()
        self._configuration = Configuration(flags, self._apply)
        self.documents = Documents()
        self._reporter = Reporter(self)
        self.models = Models(self._reporter.code_model_changed, self._reporter.notebook_model_changed)
        self._inline = InlineMethods(self, self.documents, self.models, self._reporter)
        self._menu = Menu(self, self.documents, self._inline.suggest_for_menu)
        ChoosingMethods(self, self.models, self._configuration)
        GenerationMethods(self, self.models)
        NotebookMethods(self, self.documents, self.models)

        add_standard(self, types.INITIALIZE, self._initialize)
        add_standard(self, types.EXIT, lambda _: self.should_exit.set())
        add_standard(
            self, types.WORKSPACE_DID_CHANGE_CONFIGURATION, lambda sent: self._configuration.change(sent.settings)
        )
        documents, cells = self.documents, Cells(self.documents)
        add_standard(self, types.TEXT_DOCUMENT_DID_OPEN, lambda sent: documents.open(sent.text_document))
        add_standard(
            self,
            types.TEXT_DOCUMENT_DID_CHANGE,
            lambda sent: documents.change(sent.text_document, sent.content_changes),
        )
        add_standard(self, types.TEXT_DOCUMENT_DID_CLOSE, lambda sent: documents.close(sent.text_document.uri))
        add_standard(self, types.NOTEBOOK_DOCUMENT_DID_OPEN, cells.did_open)
        add_standard(self, types.NOTEBOOK_DOCUMENT_DID_CHANGE, cells.did_change)
        add_standard(self, types.NOTEBOOK_DOCUMENT_DID_CLOSE, cells.did_close)
        add_standard(self, STATUS, self._status)
        documents.watchers.append(self._load_on_edit)
        self._idle_polls = 0

    def report_server_error(self, error: Exception, source: object) -> None:
        """Logs where a fault happened, but not its message, which could quote the user's text."""
        fault = error.__context__ or error
        if not isinstance(fault, LlmLsError | msgspec.ValidationError | JsonRpcException):
            print(*traceback.format_tb(fault.__traceback__), type(fault).__name__, sep="", file=sys.stderr)

    def _load_on_edit(self, _uri: str, document: Document | None) -> None:
        if document and document.revision:
            self.models.code().start()

    def _status(self, _params: Any) -> dict[str, Any]:
        """A client that keeps asking, with no file to view, is waiting for the model."""
        self._idle_polls += not self.documents.has_had_any
        if self._idle_polls == POLLS_TO_LOAD and not self.documents.has_had_any:
            self.models.code().start()
        return self._reporter.status()

    def _initialize(self, params: types.InitializeParams) -> None:
        encoding = self.workspace.position_encoding
        self.documents.encoding = types.PositionEncodingKind(encoding).value
        folders = [folder.uri for folder in params.workspace_folders or ()]
        self.documents.root_uris = [uri for uri in (*folders, params.root_uri) if uri]
        self._configuration.initial = editor_layer(params.initialization_options)
        if self._configuration.read()[0].completion_menu:
            self._menu.offer()
        self.was_initialized.set()
        asyncio.get_running_loop().call_soon(self._configuration.apply)  # nothing may be sent before the reply

    def _apply(self, settings: Settings, problems: list[str]) -> None:
        self._reporter.settings_checked([*problems, *self._menu.switch(settings.completion_menu)])
        old = self.models.settings
        self.models.configure(settings)
        if settings != old:
            self._inline.settings_changed()
