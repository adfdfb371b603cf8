"""A stand-in for the hub's HTTP interface, on loopback."""

import hashlib
import json
import re

from tests.loopback import LoopbackServer, QuietHandler


class Hub(LoopbackServer):
    """Serves `files`, keyed by "owner/repo:file", and refuses everything else."""

    def __init__(self):
        self.files, self.corrupts, self.cuts, self.stalls_at = {}, False, 0, None
        self.rate_limits = 0  # so many requests are answered 429 first
        super().__init__(Handler)

    def handle_error(self, *_):
        """Tests cut connections on purpose."""


class Handler(QuietHandler):
    def reply(self, code, size, **headers):
        self.send_response(code)
        for name, value in {"Content-Length": size, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Range"]))
        if hub.rate_limits:
            hub.rate_limits -= 1
            self.reply(429, 0, RateLimit='"resolvers";r=0;t=0')
            return
        if listing := re.match(r"/api/models/(.+)/tree/main", self.path):
            names = [key.split(":")[1] for key in hub.files if key.startswith(f"{listing[1]}:")]
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]).encode()
            self.reply(200, len(body))
            self.wfile.write(body)
            return
        if (data := hub.files.get(re.sub(r"/resolve/\w+/", ":", self.path[1:]))) is None:
            self.reply(403, 0)
            return
        start = int(re.search(r"\d+", self.headers["Range"] or "0")[0])
        headers = {"ETag": hashlib.sha256(data).hexdigest(), "X_Repo_Commit": "0" * 40}
        if start:
            headers["Content_Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        self.reply(206 if start else 200, len(data) - start, **headers)
        if self.command == "GET" and hub.cuts:
            hub.cuts -= 1
            self.wfile.write(data[start : start + 100])
        elif self.command == "GET":
            data, stall = data[::-1] if hub.corrupts else data, hub.stalls_at
            self.wfile.write(data[start:stall])
            if stall:
                hub.released.wait()
                self.wfile.write(data[stall:])

    do_HEAD = do_GET
