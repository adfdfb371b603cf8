"""A stand-in for the hub's HTTP interface, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    """Serves `files`, keyed by "owner/repo:file", and refuses everything else."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        self.corrupts, self.cuts = False, 0
        self.stalls_at, self.released = None, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """Tests cut connections on purpose."""

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, code, size, **headers):
        self.send_response(code)
        for name, value in {"Content-Length": size, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Range"]))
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
