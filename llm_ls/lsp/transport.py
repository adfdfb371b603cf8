"""x"""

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
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

from llm_ls.core.limits import MAX_MESSAGE_BYTES

CHUNK, EDGE = 2**20, 4096
# At a line's end, so that it is found again after a body whose length was wrong.
LENGTH = re.compile(rb"content-length: *(\d{1,18})\s*\Z", re.IGNORECASE)
Codes = types.ErrorCodes
MAX_WAITING = 1024  # messages


class Oversized(NamedTuple):
    """The two ends of a body that was too large to keep. Clients put the id and the URI near one."""

    edges: bytes

    def field(self, name: bytes) -> bytes | None:
        match = re.search(rb'[{,]\s*"%s"\s*:\s*(-?\d+|"(?:[^"\\]|\\.)*")' % name, self.edges)
        return match[1] if match else None


def read_bodies(stream: BinaryIO) -> Iterator[bytes | Oversized]:
    size = None
    while line := stream.readline(CHUNK):
        if match := LENGTH.search(line[-64:]):
            size = int(match[1])
        elif not line.strip() and size is not None:
            yield stream.read(size) if size <= MAX_MESSAGE_BYTES else skip(stream, size)
            size = None


def skip(stream: BinaryIO, size: int) -> Oversized:
    head = tail = stream.read(EDGE)
    size -= len(head)
    while chunk := stream.read(min(size, CHUNK)):
        size, tail = size - len(chunk), (tail + chunk)[-EDGE:]
    return Oversized(head + tail)


class Protocol(LanguageServerProtocol):
    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        # pygls's store splits lines at form feeds, and takes time in proportion to the file.
        for method in list(self.fm.builtin_features):
            if method.startswith(("textDocument/", "notebookDocument/")) or method == types.EXIT:
                del self.fm.builtin_features[method]

    def _serialize_message(self, data: Any) -> Any:
        """cattrs would walk a generation's spans in Python."""
        return msgspec.to_builtins(data) if isinstance(data, msgspec.Struct) else super()._serialize_message(data)

    def receive(self, body: bytes) -> None:
        try:
            data = parse(body)
        except (ValueError, RecursionError) as error:
            self._refuse(None, Codes.ParseError, f"The message is not JSON: {error}.")
            return
        if not isinstance(data, dict) or not isinstance(data.get("id"), int | str | None):
            self._refuse(None, Codes.InvalidRequest, "A message must be one JSON-RPC object.")
            return
        is_request = "method" in data and data.get("id") is not None
        if not isinstance(data.get("method", ""), str) or data.keys().isdisjoint(("method", "result", "error")):
            self._refuse(data.get("id"), Codes.InvalidRequest, "A message must have a method, which is a string.")
            return
        if self._workspace is None and data.get("method") not in (types.INITIALIZE, types.EXIT):
            if is_request:
                self._refuse(data["id"], Codes.ServerNotInitialized, "Send initialize first.")
            return
        if is_request and self._shutdown:
            self._refuse(data["id"], Codes.InvalidRequest, "The server has been shut down.")
            return
        try:
            message = self._structure({**data, "jsonrpc": self.VERSION}, is_request)
        except Exception as error:
            problem = f"Bad parameters for {data.get('method')}: {describe(error.__cause__ or error)}."
            if is_request:
                self._refuse(data["id"], Codes.InvalidParams, problem)
            elif "method" in data:
                self._server.window_show_message(types.ShowMessageParams(types.MessageType.Error, problem))
            return
        if is_request and not hasattr(message, "id"):
            self._refuse(data["id"], Codes.InvalidRequest, f"{data['method']} is a notification, and takes no id.")
            return
        self.handle_message(message)

    def _refuse_oversized(self, body: Oversized, drop_document: Callable[[str], None]) -> None:
        problem = f"A message is too large: the limit is {MAX_MESSAGE_BYTES // 2**20} MB."
        with contextlib.suppress(ValueError):
            if request_id := body.field(b"id"):
                self._refuse(parse(request_id), Codes.InvalidRequest, problem)
                return
            if uri := body.field(b"uri"):
                drop_document(parse(uri))  # our copy has missed an edit
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, problem))

    def _structure(self, data: dict[str, Any], is_request: bool) -> Any:
        method = data.get("method")
        if method is None or self.get_message_type(method):
            return self.structure_message(data)
        # Our own methods take plain JSON, and check it themselves.
        if is_request:
            return JsonRPCRequestMessage(data["id"], method, self.VERSION, data.get("params"))
        return JsonRPCNotification(method, self.VERSION, data.get("params"))

    def _refuse(self, request_id: Any, code: int, message: str) -> None:
        self._send_data({"jsonrpc": self.VERSION, "id": request_id, "error": {"code": code, "message": message}})

    @property
    def was_shut_down(self) -> bool:
        return self._shutdown

    async def listen(self, stream: BinaryIO, drop_document: Callable[[str], None]) -> None:
        """Handles messages until the stream ends."""
        loop, bodies = asyncio.get_running_loop(), asyncio.Queue[bytes | Oversized | None]()
        room = threading.Semaphore(MAX_WAITING)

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
                self._refuse_oversized(body, drop_document)
            else:
                self.receive(body)
            await asyncio.sleep(0)  # lets a request see its document before the next edit is applied


def describe(error: BaseException) -> str:
    """Names the bad fields as the protocol spells them, and not their values."""
    return re.sub("_([a-z])", lambda match: match[1].upper(), "; ".join(cattrs.transform_error(error)))


def parse(body: bytes) -> Any:
    """A stray byte or lone surrogate becomes "?", which is one unit in every position encoding, as it was."""
    data = json.loads(body.decode(errors="surrogateescape"))
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
