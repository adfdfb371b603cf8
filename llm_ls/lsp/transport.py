"""Reads the editor's messages and hands them to pygls.

pygls's own reader gives no reply to a message that is malformed, too early or too late, and has no limit on size. So we
check each message first. Only public methods of pygls are used here.
"""

import asyncio
import contextlib
import json
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import cattrs
import msgspec
from lsprotocol import types
from lsprotocol.converters import get_converter
from pygls.lsp.server import LanguageServer

Codes = types.ErrorCodes
MAX_MESSAGE_BYTES, MAX_WAITING_MESSAGES = 64 * 2**20, 1024
READ_BYTES, EDGE_BYTES = 2**20, 4096
# This matches at a line's end, so that the next header is found again after a body whose length was wrong.
LENGTH = re.compile(rb"content-length: *(\d{1,18})\s*\Z", re.IGNORECASE)


class Oversized(NamedTuple):
    """The two ends of a body that was too large to keep. Clients put the id and the URI near one."""

    edges: bytes

    def field(self, name: bytes) -> bytes | None:
        match = re.search(rb'[{,]\s*"%s"\s*:\s*(-?\d+|"(?:[^"\\]|\\.)*")' % name, self.edges)
        return match[1] if match else None


def read_bodies(stream: BinaryIO) -> Iterator[bytes | Oversized]:
    size = None
    while line := stream.readline(READ_BYTES):
        if match := LENGTH.search(line[-64:]):
            size = int(match[1])
        elif not line.strip() and size is not None:
            yield stream.read(size) if size <= MAX_MESSAGE_BYTES else skip(stream, size)
            size = None


def skip(stream: BinaryIO, size: int) -> Oversized:
    head = tail = stream.read(EDGE_BYTES)
    size -= len(head)
    while chunk := stream.read(min(size, READ_BYTES)):
        size, tail = size - len(chunk), (tail + chunk)[-EDGE_BYTES:]
    return Oversized(head + tail)


def make_converter() -> cattrs.Converter:
    """A converter that leaves our own methods' parameters as plain JSON, and lets msgspec encode our structs."""
    converter = get_converter()
    converter.register_unstructure_hook(msgspec.Struct, msgspec.to_builtins)
    return converter


class MessageReader:
    """`drop_document` is called for a document whose edit was too large to read, so that our copy is now wrong."""

    def __init__(self, server: LanguageServer, drop_document: Callable[[str], None]) -> None:
        self._server, self._protocol, self._drop_document = server, server.protocol, drop_document
        self.is_initialized = self.is_shut_down = False

    async def listen(self, stream: BinaryIO) -> None:
        """Handles messages until the stream ends."""
        loop, bodies = asyncio.get_running_loop(), asyncio.Queue[bytes | Oversized | None]()
        room = threading.Semaphore(MAX_WAITING_MESSAGES)

        def read() -> None:
            try:
                for body in read_bodies(stream):
                    room.acquire()
                    loop.call_soon_threadsafe(bodies.put_nowait, body)
            finally:
                loop.call_soon_threadsafe(bodies.put_nowait, None)

        threading.Thread(target=read, daemon=True).start()
        while (body := await bodies.get()) is not None:
            room.release()
            if isinstance(body, Oversized):
                self._refuse_oversized(body)
            else:
                self._receive(body)
            await asyncio.sleep(0)  # lets a request see its document before the next edit is applied

    def _receive(self, body: bytes) -> None:
        try:
            data = parse(body)
        except (ValueError, RecursionError) as error:
            self._refuse(None, Codes.ParseError, f"The message is not JSON: {error}.")
            return
        if not isinstance(data, dict) or not isinstance(data.get("id"), int | str | None):
            self._refuse(None, Codes.InvalidRequest, "A message must be one JSON-RPC object.")
            return
        method, request_id = data.get("method", ""), data.get("id") if "method" in data else None
        if not isinstance(method, str) or data.keys().isdisjoint(("method", "result", "error")):
            self._refuse(data.get("id"), Codes.InvalidRequest, "A message must have a method, which is a string.")
        elif not self.is_initialized and method not in (types.INITIALIZE, types.EXIT):
            if request_id is not None:
                self._refuse(request_id, Codes.ServerNotInitialized, "Send initialize first.")
        elif request_id is not None and self.is_shut_down:
            self._refuse(request_id, Codes.InvalidRequest, "The server has been shut down.")
        else:
            self._dispatch({**data, "jsonrpc": self._protocol.VERSION}, method, request_id)

    def _dispatch(self, data: dict[str, Any], method: str, request_id: int | str | None) -> None:
        if method and not self._protocol.get_message_type(method):  # one of ours, which checks its own parameters
            data = {"params": None} | {key: value for key, value in data.items() if value is not None}
        try:
            message = self._protocol.structure_message(data)
        except Exception as error:
            problem = f"Bad parameters for {method}: {describe(error.__cause__ or error)}."
            if request_id is not None:
                self._refuse(request_id, Codes.InvalidParams, problem)
            elif method and not method.startswith("$/"):  # a server is free to ignore those
                self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, problem))
            return
        if request_id is not None and not hasattr(message, "id"):
            self._refuse(request_id, Codes.InvalidRequest, f"{method} is a notification, and takes no id.")
        else:
            self._protocol.handle_message(message)

    def _refuse_oversized(self, body: Oversized) -> None:
        problem = f"A message is too large: the limit is {MAX_MESSAGE_BYTES // 2**20} MB."
        with contextlib.suppress(ValueError):
            if request_id := body.field(b"id"):
                self._refuse(parse(request_id), Codes.InvalidRequest, problem)
                return
            if uri := body.field(b"uri"):
                self._drop_document(parse(uri))
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, problem))

    def _refuse(self, request_id: Any, code: int, message: str) -> None:
        body = json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}})
        if self._protocol.writer:
            self._protocol.writer.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())


def describe(error: BaseException) -> str:
    """Names the bad fields as the protocol spells them. It leaves out their values, which may be the user's text."""
    return re.sub("_([a-z])", lambda match: match[1].upper(), "; ".join(cattrs.transform_error(error)))


def parse(body: bytes) -> Any:
    """Parses JSON. A stray byte or lone surrogate becomes "?", which keeps its width in every position encoding."""
    data = json.loads(body.decode(errors="surrogateescape"))
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
