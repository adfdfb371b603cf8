"""The methods that need no document: llm/infill, llm/continue and llm/tokenize."""

from typing import Annotated

import msgspec
from lsprotocol import types
from msgspec import Meta
from pygls.lsp.server import LanguageServer

from llm_ls.backends.backend import Backend
from llm_ls.core.errors import BadRequestError
from llm_ls.core.limits import MAX_PARTS
from llm_ls.core.options import Options, ProseOptions
from llm_ls.core.requests import ChatMessage, FimPrompt, Part, Priority, Request, TemplateName, TextPrompt
from llm_ls.core.results import Chunk, Generation
from llm_ls.lsp.methods import add_own
from llm_ls.lsp.models import Models


class InfillParams(Options, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    prefix: str
    suffix: str
    path: str | None = None
    partial_result_token: int | str | None = None
    work_done_token: int | str | None = None  # clients may add one to any request


class ContinueParams(ProseOptions, frozen=True, rename="camel", kw_only=True):
    prompt: str | Annotated[tuple[Part, ...], Meta(max_length=MAX_PARTS)] | None = None
    messages: Annotated[tuple[ChatMessage, ...], Meta(min_length=1, max_length=MAX_PARTS)] | None = None
    template: TemplateName | None = None
    add_bos: bool | None = None
    add_space: bool | None = None
    pinned: str = ""
    partial_result_token: int | str | None = None
    work_done_token: int | str | None = None

    def text(self) -> TextPrompt:
        if (self.prompt is None) == (self.messages is None):
            raise BadRequestError("give either prompt or messages")
        if isinstance(self.prompt, tuple):
            # A list is exact: it gets nothing that was not asked for.
            if any(isinstance(part, int) and not 0 <= part < 2**31 for part in self.prompt):
                raise BadRequestError("prompt holds a number that is no token id")
            return TextPrompt(
                self.prompt, add_bos=bool(self.add_bos), add_space=bool(self.add_space), pinned=self.pinned
            )
        parts = () if self.prompt is None else (self.prompt,)
        return TextPrompt(parts, self.messages or (), self.template, self.add_bos, self.add_space, self.pinned)


def options_of(params: Options) -> Options:
    return Options(**{name: getattr(params, name) for name in Options.__struct_fields__})


class GenerationMethods:
    def __init__(self, server: LanguageServer, models: Models) -> None:
        self._server, self._models = server, models
        add_own(server, "llm/infill", InfillParams, self._infill)
        add_own(server, "llm/continue", ContinueParams, self._continue)
        add_own(server, "llm/tokenize", ContinueParams, self._tokenize)

    async def _infill(self, params: InfillParams) -> Generation:
        options = options_of(params)
        if options.stop is None:
            options = msgspec.structs.replace(options, stop=self._models.settings.stop_for())
        gap = FimPrompt(params.prefix, params.suffix, params.path)
        return await self._generate(self._models.code(), gap, options, params.partial_result_token)

    async def _continue(self, params: ContinueParams) -> Generation:
        text, token = params.text(), params.partial_result_token
        return await self._generate(self._models.notebook(), text, options_of(params), token)

    async def _tokenize(self, params: ContinueParams) -> object:
        request = Request(params.text(), options_of(params), Priority.KEYSTROKE, wants="ids")
        listing = await self._models.notebook().generate(request)
        return {"ids": listing.ids, "truncated": listing.truncated}

    async def _generate(
        self, backend: Backend, source: FimPrompt | TextPrompt, options: Options, token: int | str | None
    ) -> Generation:
        def send(piece: Chunk) -> None:
            assert token is not None
            self._server.progress(types.ProgressParams(token, piece))

        request = Request(source, options, Priority.GENERATION, stream=token is not None)
        return msgspec.structs.replace(await backend.generate(request, send), model_seconds=0)  # it is not public
