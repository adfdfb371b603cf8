"""Registers handlers with pygls. Those of our own methods get checked parameters, and may raise LlmLsError."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from llm_ls.core.errors import BadRequestError, LlmLsError

Params = TypeVar("Params")


def has_opted_in(server: LanguageServer, capability: str) -> bool:
    experimental = server.client_capabilities.experimental
    return isinstance(experimental, dict) and experimental.get(capability) is True


def add_standard(server: LanguageServer, method: str, handler: Callable[[Any], object], options: object = None) -> None:
    server.feature(method, options)(functools.partial(handler))  # pygls sets attributes, which methods refuse


def add_own(
    server: LanguageServer, method: str, kind: type[Params], handler: Callable[[Params], Awaitable[object]]
) -> None:
    async def handle(raw_params: Any) -> object:
        try:
            return await handler(msgspec.convert(raw_params or {}, kind))
        except (msgspec.ValidationError, BadRequestError) as error:
            raise JsonRpcInvalidParams(f"Bad parameters for {method}: {str(error).rstrip('.')}.") from error
        except LlmLsError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from error

    server.feature(method)(handle)
