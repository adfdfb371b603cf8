"""pygls's protocol, changed so that every request gets an answer and documents are left to our own store."""

import asyncio
import json
import re
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

import cattrs
from lsprotocol import types
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

Codes = types.ErrorCodes


class Protocol(LanguageServerProtocol):
    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        # pygls's store splits lines at form feeds, and takes time in proportion to the file.
        for method in list(self.fm.builtin_features):
            if method.startswith(("textDocument/", "notebookDocument/")) or method == types.EXIT:
                del self.fm.builtin_features[method]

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
        self.handle_message(message)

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

    async def listen(self, stream: BinaryIO) -> None:
        """Handles messages until the stream ends."""
        loop, bodies = asyncio.get_running_loop(), asyncio.Queue[bytes | None]()

        def read() -> None:
            try:
                for body in read_bodies(stream):
                    loop.call_soon_threadsafe(bodies.put_nowait, body)
            finally:
                loop.call_soon_threadsafe(bodies.put_nowait, None)

        threading.Thread(target=read, daemon=True).start()
        while (body := await bodies.get()) is not None:
            self.receive(body)
            await asyncio.sleep(0)  # lets a request see its document before the next edit is applied


def describe(error: BaseException) -> str:
    """Names the bad fields as the protocol spells them, and not their values."""
    return re.sub("_([a-z])", lambda match: match[1].upper(), "; ".join(cattrs.transform_error(error)))


def parse(body: bytes) -> Any:
    """A stray byte or lone surrogate becomes "?", which is one unit in every position encoding, as it was."""
    data = json.loads(body.decode(errors="surrogateescape"))
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))


def read_bodies(stream: BinaryIO) -> Iterator[bytes]:
    size = None
    while line := stream.readline():
        name, _, value = line.partition(b":")
        if name.lower().endswith(b"content-length") and value.strip().isdigit():
            size = int(value)
        elif not line.strip() and size is not None:
            yield stream.read(size)
            size = None
