"""A JSON-RPC client for a language server on stdio. It shares no code with ours, so the tests use it too."""

import contextlib
import itertools
import json
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class LspError(Exception):
    """The server answered a request with an error."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]


class LspClient:
    start_process = subprocess.Popen[bytes]

    def __init__(self, command: Sequence[str], **popen_options: Any) -> None:
        self.process = self.start_process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **popen_options)
        assert self.process.stdin and self.process.stdout
        self.input, self._output = self.process.stdin, self.process.stdout
        self.messages: list[Json] = []  # all that the server sent, in order
        self._arrival, self._writing = threading.Condition(), threading.Lock()
        self._ids = itertools.count(1)
        self._replies: dict[int, Future[Any]] = {}
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        size = 0
        while header := self._output.readline():
            if header.lower().startswith(b"content-length"):
                size = int(header.split(b":")[1])
            elif not header.strip():
                self._receive(json.loads(self._output.read(size)))
        for reply in list(self._replies.values()):
            reply.set_exception(ConnectionError("the server closed its output"))

    def _receive(self, message: Json) -> None:
        with self._arrival:
            self.messages.append(message)
            self._arrival.notify_all()
        if "method" in message:
            if "id" in message:
                self.serve(message)
        elif reply := self._replies.pop(message["id"], None):
            if "error" in message:
                reply.set_exception(LspError(message["error"]))
            else:
                reply.set_result(message["result"])

    def serve(self, request: Json) -> None:
        """Takes a request of the server's, in the thread that reads its output."""
        self.reply(request, self.answer(request["method"]))

    def reply(self, request: Json, result: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # closed meanwhile
            self.send({"id": request["id"], "result": result})

    def answer(self, _method: str) -> object:
        """The result for a request that the server makes."""
        return None

    def write(self, data: bytes) -> None:
        with self._writing:
            self.input.write(data)
            self.input.flush()

    def send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method: str, params: Any) -> None:
        self.send({"method": method, "params": params})

    def start(self, method: str, params: Any = None) -> tuple[int, Future[Any]]:
        request_id = next(self._ids)
        reply = self._replies[request_id] = Future()
        self.send({"id": request_id, "method": method} | ({} if params is None else {"params": params}))
        return request_id, reply

    def request(self, method: str, params: Any = None, timeout: float | None = 300) -> Any:
        return self.start(method, params)[1].result(timeout)

    def received(self, method: str) -> list[Any]:
        return [message["params"] for message in self.messages if message.get("method") == method]

    def wait_for(self, condition: Callable[[], T], timeout: float = 120) -> T:
        """Checks the condition whenever a message arrives."""
        with self._arrival:
            if not (result := self._arrival.wait_for(condition, timeout)):
                raise TimeoutError("the server did not send what was awaited")
            return result

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.input.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
