"""What the tests' HTTP servers share."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LoopbackServer(ThreadingHTTPServer):
    """It serves until it is closed. A handler that is to stall waits for `released`."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url, self.requests, self.released = f"http://127.0.0.1:{self.server_port}", [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass
