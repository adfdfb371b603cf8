"""A remote model's server on loopback, which records what it is sent."""

import json
import math

from tests.ggufs import QWEN
from tests.loopback import LoopbackServer, QuietHandler


class Mock(LoopbackServer):
    """Tokens are code points. It answers with `pieces`, unless `fault` is a status or "silence"."""

    def __init__(self):
        self.fault, self.pieces, self.retry_after = None, [" ok"], ""
        super().__init__(Handler)

    def texts(self):
        """All that it has been sent, with prompts as text."""
        prompts = (body.get("prompt", "") for _, body in self.requests)
        return "\n".join(each if isinstance(each, str) else "".join(map(chr, each)) for each in prompts)


class Handler(QuietHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self.server.requests.append((self.path, body))
        if self.server.fault == "silence":
            self.server.released.wait()
            return
        self.send_response(self.server.fault or (400 if (body.get("logprobs") or 0) > 20 else 200))
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        if self.path == "/v1/completions":
            logprobs = {"tokens": [" ok"], "token_logprobs": [math.log(0.9)], "top_logprobs": [{" ok": math.log(0.9)}]}
            choices = [{"text": piece, "logprobs": logprobs} for piece in self.server.pieces]
            for choice in (*choices, {"text": "", "finish_reason": "stop"}):
                self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            return
        text = body.get("prompt", "")
        tokens = [QWEN.index(text)] if text in QWEN else [*map(ord, text)]
        reply = {"data": [{"id": "served"}], "tokens": tokens, "prompt": "".join(map(chr, body.get("tokens", ())))}
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST
