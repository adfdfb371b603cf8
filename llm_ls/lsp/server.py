"""The language server: it sets up the parts that answer each method, and runs until the editor goes."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

import msgspec
import psutil
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter
from pygls.lsp.server import LanguageServer

from llm_ls import __version__
from llm_ls.backends.roles import Models, Role
from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import claim_stdio
from llm_ls.lsp.commit_message import CommitMessageMethods
from llm_ls.lsp.configuration import SECTION, Configuration, EffectiveSettings, editor_layer, without_extension_settings
from llm_ls.lsp.definitions import DefinitionMethods
from llm_ls.lsp.documents import SYNC, Cells, Documents
from llm_ls.lsp.generation import GenerationMethods
from llm_ls.lsp.inline import CompletionMenu, InlineMethods
from llm_ls.lsp.methods import add_standard
from llm_ls.lsp.model_menu import ModelMenuMethods
from llm_ls.lsp.next_edit import NextEditMethods
from llm_ls.lsp.notebook import NotebookMethods
from llm_ls.lsp.relay import Relay
from llm_ls.lsp.status import STATUS, StatusReporter
from llm_ls.lsp.transport import MessageReader, make_converter
from llm_ls.project.availability import why_no_background_work
from llm_ls.project.document import Document
from llm_ls.project.project import Project

NAME = "llm-ls"
WATCH_SECONDS = 1
CLEAN_UP_SECONDS = 5


class SwitchParams(msgspec.Struct, frozen=True):
    off: tuple[str, ...]
    is_all_off: bool = msgspec.field(default=False, name="allOff")


class Server(LanguageServer):
    def __init__(self, flags: SettingsLayer) -> None:
        super().__init__(NAME, __version__, notebook_document_sync=SYNC, converter_factory=make_converter)
        # pygls's document store splits lines at form feeds and is slow in large files, and its exit skips our clean-up.
        for method in list(builtins := self.protocol.fm.builtin_features):
            if method.startswith(("textDocument/", "notebookDocument/")) or method == types.EXIT:
                del builtins[method]
        self.should_exit, self.was_initialized = asyncio.Event(), asyncio.Event()
        self._configuration, self.documents = Configuration(flags, self._apply), Documents()
        self.reader = MessageReader(self, self.documents.drop_too_large)
        self._reporter = StatusReporter(self, lambda: self.models.is_shared)
        self.models: Models = Models(self._reporter.model_changed)
        loop = asyncio.get_running_loop()
        self.project = Project(
            self.documents.workspace, lambda note: loop.call_soon_threadsafe(self._reporter.index_checked, note)
        )
        self.documents.close_watchers.append(self.project.note_close)
        self._inline = InlineMethods(self, self.documents, self.models, self._reporter, self.project)
        self.tally = self._inline.tally
        self._menu = CompletionMenu(self, self.documents, self._inline)
        NextEditMethods(self, self.documents, self.models, self.project)
        DefinitionMethods(self, self.documents, self.models)
        ModelMenuMethods(self, self.models, self._configuration)
        GenerationMethods(self, self.models)
        CommitMessageMethods(self, self.documents, self.models)
        self.notebooks = NotebookMethods(self, self.documents, self.models, self._reporter).notebooks

        add_standard(self, types.SHUTDOWN, lambda _: setattr(self.reader, "is_shut_down", True))
        add_standard(self, types.INITIALIZE, self._initialize)
        add_standard(self, types.EXIT, lambda _: self.should_exit.set())
        add_standard(self, types.INITIALIZED, lambda _: self._pull_settings(has_changed=False))
        add_standard(self, types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._change_settings)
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
        add_standard(self, types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._change_folders)
        add_standard(self, "llm/switches", self._switch)
        add_standard(self, STATUS, self._status)
        documents.watchers.append(self._on_edit)
        self._is_all_off = False
        self._has_switches = False  # such a client asks when it wants the model, so nothing else loads it

    def report_server_error(self, error: Exception, source: object) -> None:
        """Logs where a fault happened, but not its message, which could quote the user's text."""
        fault = error.__context__ or error
        if not isinstance(fault, LlmLsError | msgspec.ValidationError | JsonRpcException):
            print(*traceback.format_tb(fault.__traceback__), type(fault).__name__, sep="", file=sys.stderr)

    def _on_edit(self, _uri: str, document: Document | None) -> None:
        if document:
            self.project.note_change(document)
        if document and document.revision:
            self._configuration.notice_correction()
            self.models.resume()
            if not (self._has_switches or why_no_background_work(document)):
                self.models.backend(Role.CODE).start()

    def _switch(self, raw_params: Any) -> None:
        with contextlib.suppress(msgspec.ValidationError):
            params = msgspec.convert(raw_params, SwitchParams)
            self.documents.switch_off(params.off)
            self._inline.stop_work_where_off()
            if params.is_all_off and not self._is_all_off:
                self.models.abandon_loads()
            self._is_all_off = params.is_all_off

    def _change_settings(self, params: types.DidChangeConfigurationParams) -> None:
        if params.settings is not None or not self._pull_settings(has_changed=True):
            self._configuration.change(params.settings)

    def _pull_settings(self, has_changed: bool) -> bool:
        """Asks for our section of the editor's settings. Returns false if the editor cannot be asked."""

        def receive(sections: Sequence[object] | None) -> None:
            # An editor that pushes its settings at the start may well have no such section.
            if sections and (sections[0] is not None or has_changed):
                self._configuration.change({SECTION: without_extension_settings(sections[0])})

        if can_ask := bool((workspace := self.client_capabilities.workspace) and workspace.configuration):
            self.workspace_configuration(types.ConfigurationParams([types.ConfigurationItem(section=SECTION)]), receive)
        return can_ask

    def _change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        added, removed = ([folder.uri for folder in each] for each in (params.event.added, params.event.removed))
        self.documents.change_roots(added, removed)

    def _status(self, _params: Any) -> dict[str, Any]:
        self._configuration.notice_correction()
        return self._reporter.status()

    def _initialize(self, params: types.InitializeParams) -> None:
        self.reader.is_initialized, encoding = True, self.workspace.position_encoding
        self.documents.workspace.takes_rich_items = has_opted_in(self, "llmLsRichItems")
        self.documents.workspace.encoding = types.PositionEncodingKind(encoding).value
        folders = [folder.uri for folder in params.workspace_folders or ()]
        self.documents.change_roots(uri for uri in (*folders, params.root_uri) if uri)
        self._has_switches = has_opted_in(self, "llmLsSwitches")
        if has_opted_in(self, "llmLsRelay"):
            self.documents.workspace.language_server = Relay(self, self.documents.workspace)
        # lsp-mode shows a warning for each notification that it does not know.
        self._reporter.sends_status = not (params.client_info and params.client_info.name == "emacs")
        self._configuration.initial = editor_layer(params.initialization_options)
        if self._configuration.read().settings.completion_menu:
            self._menu.offer()
        self.was_initialized.set()
        asyncio.get_running_loop().call_soon(self._configuration.apply)  # nothing may be sent before the reply

    def _apply(self, effective: EffectiveSettings) -> None:
        old, settings = self.models.settings, effective.settings
        problems = [*effective.problems, *self._menu.switch(settings.completion_menu)]
        self._reporter.settings_checked(problems)  # before any status that the new settings cause
        was_in_use = self.models.backend(Role.CODE).status.state != "idle"
        self.project.configure(settings)
        self.models.configure(settings, effective.why_no_downloads)
        if was_in_use and not self._is_all_off:
            self.models.backend(Role.CODE).start()
        self._reporter.settings_checked(problems + self.models.problems())
        if settings != old:
            self._inline.settings_changed()


async def editor_death(server: Server) -> None:
    """Returns when the editor's process ends. Our input may stay open, if another process has inherited it."""
    await server.was_initialized.wait()
    # Over ssh, processId is a process on another machine, so only an ancestor of ours counts.
    ancestors = psutil.Process().parents()
    editor = next((process for process in ancestors if process.pid == server.process_id), None)
    if not (watched := editor or next(iter(ancestors), None)):
        await asyncio.Future()
        return
    with contextlib.suppress(psutil.NoSuchProcess):
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(WATCH_SECONDS)


def exit_at_sigterm(server: Server) -> None:
    """Vim ends its jobs with this signal, and what we hold only in memory must be stored first."""
    if sys.platform == "win32":
        return
    loop = asyncio.get_running_loop()

    def begin_exit(*_: object) -> None:
        signal.alarm(CLEAN_UP_SECONDS)  # this ends a server that is stuck
        loop.call_soon_threadsafe(server.should_exit.set)

    signal.signal(signal.SIGTERM, begin_exit)


async def serve_stdio(flags: SettingsLayer) -> NoReturn:
    """Serves standard input and output until the editor exits, closes them, or dies."""
    reader, writer = claim_stdio()
    logging.getLogger("pygls").setLevel(logging.CRITICAL + 1)  # its errors quote whole messages
    server = Server(flags)
    server.protocol.set_writer(StdoutWriter(writer))
    exit_at_sigterm(server)
    endings = (
        server.reader.listen(reader),
        server.should_exit.wait(),
        editor_death(server),
    )
    await asyncio.wait(map(asyncio.create_task, endings), return_when=asyncio.FIRST_COMPLETED)
    server.notebooks.close_all()
    await server.tally.store()
    await server.models.close()
    # Returning normally would cancel the open requests, and send answers to an editor that has gone.
    os._exit(int(server.should_exit.is_set() and not server.reader.is_shut_down))


def has_opted_in(server: LanguageServer, capability: str) -> bool:
    experimental = server.client_capabilities.experimental
    return isinstance(experimental, dict) and experimental.get(capability) is True
