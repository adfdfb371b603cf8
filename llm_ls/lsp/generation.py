"""The methods that need no document: llm/infill, llm/continue and llm/tokenize."""

from typing import Annotated

from lsprotocol import types
from msgspec import Meta
from msgspec.structs import asdict, replace
from pygls.lsp.server import LanguageServer

from llm_ls.backends.roles import Models, Role
from llm_ls.core import requests
from llm_ls.core.errors import BadRequestError
from llm_ls.core.options import Options, ProseOptions
from llm_ls.core.requests import ChatMessage, Continue, FimPrompt, Infill, Priority, TextPrompt, Tokenize
from llm_ls.lsp.methods import add_own

MAX_PARTS = 2**20  # in a prompt that is a list, or in a list of messages


class InfillParams(Options, frozen=True, rename="camel", kw_only=True, forbid_unknown_fields=True):
    prefix: str
    suffix: str
    path: str | None = None
    partial_result_token: int | str | None = None
    work_done_token: int | str | None = None  # clients may add one to any request


class ContinueParams(ProseOptions, frozen=True, rename="camel", kw_only=True):
    prompt: str | Annotated[tuple[requests.Part, ...], Meta(max_length=MAX_PARTS)] | None = None
    messages: Annotated[tuple[ChatMessage, ...], Meta(min_length=1, max_length=MAX_PARTS)] | None = None
    template: requests.TemplateName | None = None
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

    async def _infill(self, params: InfillParams) -> object:
        options = options_of(params)
        if options.stop is None:
            options = replace(options, stop=self._models.settings.stop_for())
        request = Infill(FimPrompt(params.prefix, params.suffix, params.path), options)
        return await self._generate(Role.CODE, request, params.partial_result_token)

    async def _continue(self, params: ContinueParams) -> object:
        return await self._generate(
            Role.PROSE, Continue(params.text(), options_of(params)), params.partial_result_token
        )

    async def _tokenize(self, params: ContinueParams) -> object:
        request = Tokenize(params.text(), params.max_tokens, priority=Priority.KEYSTROKE)
        return asdict(await self._models.backend(Role.PROSE).run(request))

    async def _generate(self, role: Role, request: Infill | Continue, token: int | str | None) -> object:
        send = None if token is None else lambda chunk: self._server.progress(types.ProgressParams(token, chunk))
        done = await self._models.backend(role).run(request, send)
        result = {
            "text": done.text,
            "finishReason": done.finish_reason,
            "usage": done.usage,
            "truncated": done.truncated,
        }
        return result if done.spans is None else result | {"spans": done.spans}
