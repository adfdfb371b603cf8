"""A remote model's server on loopback, which records what it is sent."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.ggufs import QWEN


class Mock(ThreadingHTTPServer):
    """Tokens are code points. It answers " ok", unless `fault` is a status or "silence"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.fault, self.requests = f"http://127.0.0.1:{self.server_port}", None, []
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def texts(self):
        """All that it has been sent, with prompts as text."""
        prompts = (body.get("prompt", "") for _, body in self.requests)
        return "\n".join(each if isinstance(each, str) else "".join(map(chr, each)) for each in prompts)

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.server.requests.append((self.path, body))
        if self.server.fault == "silence":
            self.server.released.wait()
            return
        self.send_response(self.server.fault or (400 if (body.get("logprobs") or 0) > 20 else 200))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        if self.path == "/v1/completions":
            logprobs = {"tokens": [" ok"], "token_logprobs": [math.log(0.5)], "top_logprobs": [{" ok": math.log(0.5)}]}
            for choice in ({"text": " ok", "logprobs": logprobs}, {"text": "", "finish_reason": "stop"}):
                self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            return
        text = body.get("prompt", "")
        tokens = [QWEN.index(text)] if text in QWEN else [*map(ord, text)]
        reply = {"data": [{"id": "served"}], "tokens": tokens, "prompt": "".join(map(chr, body.get("tokens", ())))}
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST
