"""The language server's methods."""

import asyncio
import functools
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from llm_ls import __version__
from llm_ls.assist.document import Point
from llm_ls.assist.inline import Suggester, Suggestion
from llm_ls.backends.local import LocalBackend
from llm_ls.core.errors import LlmLsError
from llm_ls.core.requests import Gap, Options, Priority, Request
from llm_ls.core.settings import Layer, Settings, check_layer, combine, read_config
from llm_ls.lsp.documents import Documents
from llm_ls.lsp.protocol import Protocol
from llm_ls.lsp.reporter import STATUS, Reporter

NAME = "llm-ls"
NO_ITEMS = types.InlineCompletionList([])


class InfillParams(Options, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    prefix: str
    suffix: str
    path: str | None = None
    partial_result_token: int | str | None = None
    work_done_token: int | str | None = None  # clients may add one to any request


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self, flags: Layer) -> None:
        super().__init__(NAME, __version__, protocol_cls=Protocol)
        self.should_exit = asyncio.Event()
        self.was_initialized = asyncio.Event()
        self._flags, self._initial, self._changed = flags, Layer(), Layer()
        self._settings = Settings()
        self._documents = Documents()
        self._reporter = Reporter(self)
        self.backend = LocalBackend(self._reporter.model_changed)
        self._suggester = Suggester(self.backend, self._settings)
        self._newest_inline: asyncio.Timeout | None = None

        self._handle(types.INITIALIZE, self._initialize)
        self._handle(types.EXIT, lambda _: self.should_exit.set())
        self._handle(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._change_configuration)
        self._handle(types.TEXT_DOCUMENT_DID_OPEN, self._documents.did_open)
        self._handle(types.TEXT_DOCUMENT_DID_CHANGE, self._documents.did_change)
        self._handle(types.TEXT_DOCUMENT_DID_CLOSE, self._documents.did_close)
        self._handle(types.TEXT_DOCUMENT_INLINE_COMPLETION, self._inline_completion, types.InlineCompletionOptions())
        self._handle("llm/infill", self._infill)
        self._handle(STATUS, lambda _: self._reporter.status())

    def _handle(self, method: str, handler: Callable[[Any], object], options: object = None) -> None:
        self.feature(method, options)(functools.partial(handler))  # pygls sets attributes, which methods refuse

    def report_server_error(self, error: Exception, source: object) -> None:
        """Logs where a fault happened, but not its message, which could quote the user's text."""
        fault = error.__context__ or error
        if not isinstance(fault, LlmLsError | msgspec.ValidationError | JsonRpcException):
            print(*traceback.format_tb(fault.__traceback__), type(fault).__name__, sep="", file=sys.stderr)

    def _initialize(self, params: types.InitializeParams) -> None:
        encoding = self.workspace.position_encoding
        self._documents.encoding = types.PositionEncodingKind(encoding).value
        folders = [folder.uri for folder in params.workspace_folders or ()]
        self._documents.root_uris = [uri for uri in (*folders, params.root_uri) if uri]
        self._initial = editor_layer(params.initialization_options)
        self.was_initialized.set()
        asyncio.get_running_loop().call_soon(self._apply_settings)  # nothing may be sent before the reply

    def _change_configuration(self, params: types.DidChangeConfigurationParams) -> None:
        self._changed = editor_layer(params.settings)
        self._apply_settings()

    def _apply_settings(self) -> None:
        # One layer, so that a null in a change clears what the editor set at the start.
        editor = Layer(self._initial.values | self._changed.values, self._initial.problems + self._changed.problems)
        layers = (read_config(), editor, self._flags)
        self._reporter.settings_checked([problem for layer in layers for problem in layer.problems])
        if (settings := combine(*layers)) != self._settings:
            self._suggester.stop_background_work()
            self._settings, self._suggester = settings, Suggester(self.backend, settings)
        self.backend.configure(settings)

    async def _inline_completion(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        began = time.perf_counter()
        if self._newest_inline and not self._newest_inline.expired():
            self._newest_inline.reschedule(0)
        if not (document := self._documents.get(params.text_document.uri)):
            self._reporter.suggested(Suggestion(reason="The editor has not opened this document in the server."), 0)
            return NO_ITEMS
        cursor = document.point(params.position.line, params.position.character)
        invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        if selected := params.context.selected_completion_info:
            start = document.point(selected.range.start.line, selected.range.start.character)
            suggesting = self._suggester.extend_menu_item(document, start, cursor, selected.text, invoked)
        else:
            start, suggesting = cursor, self._suggester.suggest(document, cursor, invoked)
        try:
            # A deadline that the next request pulls forward: it cancels the work, but not the reply.
            async with asyncio.timeout(None) as deadline:
                self._newest_inline = deadline
                suggestion = await suggesting
        except TimeoutError:
            return NO_ITEMS
        finally:
            if self._newest_inline is deadline:
                self._newest_inline = None
        self._reporter.suggested(suggestion, time.perf_counter() - began)
        if not suggestion.text:
            return NO_ITEMS
        points = (start, Point(cursor.line, cursor.column + suggestion.replaces))
        span = types.Range(*(types.Position(point.line, document.character(point)) for point in points))
        return types.InlineCompletionList([types.InlineCompletionItem(suggestion.text, range=span)])

    async def _infill(self, raw_params: object) -> object:
        try:
            params = msgspec.convert(raw_params or {}, InfillParams)
        except msgspec.ValidationError as error:
            raise JsonRpcInvalidParams(f"Bad parameters for llm/infill: {error}.") from error
        options = Options(**{name: getattr(params, name) for name in Options.__struct_fields__})
        if options.stop is None:
            options = msgspec.structs.replace(options, stop=self._settings.stop_for())
        token = params.partial_result_token
        gap = Gap(params.prefix, params.suffix, params.path)
        request = Request(gap, options, Priority.GENERATION, stream=token is not None)

        def send_piece(text: str) -> None:
            assert token is not None
            self.progress(types.ProgressParams(token, {"text": text}))

        try:
            return msgspec.to_builtins(await self.backend.generate(request, send_piece))
        except LlmLsError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from error


def editor_layer(settings: object) -> Layer:
    """Editors send our settings alone, or in a section with our name."""
    section = settings.get(NAME, settings) if isinstance(settings, dict) else settings
    return check_layer(section, "the editor's settings")
