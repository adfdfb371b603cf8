"""A remote model that writes what a test tells it to, and can stand still half way."""

import json
import threading

from tests.loopback import LoopbackServer
from tests.remote import Handler

PAUSE = object()


class Writer(LoopbackServer):
    """It streams `pieces`, for a chat or a completion. At PAUSE it waits for `go_on`."""

    def __init__(self):
        self.fault, self.retry_after, self.pieces, self.finish_reason = None, "", [], "stop"
        self.go_on = threading.Event()
        super().__init__(WriterHandler)

    def will_write(self, *pieces):
        self.go_on.set()  # an earlier answer may still be waiting
        self.pieces, self.go_on = pieces, threading.Event()

    def will_rewrite(self, text):
        self.will_write(f"```\n{text}\n```")

    def close(self):
        self.go_on.set()
        super().close()


class WriterHandler(Handler):
    def do_POST(self):
        if not self.path.endswith("/completions"):
            return super().do_POST()
        server = self.server
        pieces, go_on = server.pieces, server.go_on
        server.requests.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(200)
        self.end_headers()
        try:
            for piece in pieces:
                go_on.wait() if piece is PAUSE else self.send_choice(piece)
            self.send_choice("", finish_reason=server.finish_reason)
        except ConnectionError:  # the answer was stopped
            return None

    def send_choice(self, text, **fields):
        choice = {"delta": {"content": text}} if "chat" in self.path else {"text": text}
        self.wfile.write(f"data: {json.dumps({'choices': [choice | fields]})}\n\n".encode())
