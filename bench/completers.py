"""The benchmarks' completers: any LSP server, and llama-server asked as llama.vim asks it."""

import argparse
import json
import shlex
import socket
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bench.relay import CAPABILITIES, RelayingClient
from llm_ls.replay.editor import ROOT_URI, Completer, Editor
from llm_ls.replay.lsp_client import LspClient

# So many lines above and below the cursor hold about as many tokens as our first window at a new place on a CPU.
SHORT_LINES = (9, 3)


class LlamaServer:
    """llama-server with its own FIM presets' batch and cache settings, on a loopback port.

    The request is llama.vim's (256 lines before, 64 after), tuned in the peer's favour: greedy, and
    stopped at the end of the first line. The plugin's own prefetch of the suggestion after an
    accepted one is not modelled.
    """

    def __init__(self, command: str, lines: tuple[int, int] = (256, 64)) -> None:
        self._above, self._below = lines
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = f"--host 127.0.0.1 --port {port} -b 1024 -ub 1024 --cache-reuse 256 -c 4096 -np 1 --cache-ram 0"
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(shlex.split(f"{command} {flags}"), stdout=quiet, stderr=quiet)
        self._url, self._in_flight = f"http://127.0.0.1:{port}", threading.Thread()
        for _ in range(600):
            try:
                urllib.request.urlopen(self._url + "/health").close()
                return
            except OSError:
                if self._process.poll() is not None:
                    break
                time.sleep(0.1)
        self.close()
        raise RuntimeError("llama-server did not start")

    def open(self, *_: object, **__: object) -> None:
        """The peer keeps no documents."""

    edit = settle = leave = open

    def pids(self) -> list[int]:
        return [self._process.pid]

    def ask_without_waiting(self, text: str, cursor: int) -> None:
        """llama.vim has one request in flight, and sends the newest when that ends."""
        if not self._in_flight.is_alive():
            self._in_flight = threading.Thread(target=self._infill, args=(text, cursor))
            self._in_flight.start()

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        if self._in_flight.is_alive():
            self._in_flight.join()
        return self._infill(text, cursor)

    def _infill(self, text: str, cursor: int) -> str:
        *above, typed = text[:cursor].replace("\r\n", "\n").split("\n")
        rest, *below = text[cursor:].replace("\r\n", "\n").split("\n")
        indent = typed if not (typed + rest).strip() else ""  # on a blank line it asks from column 0
        body = {
            "input_prefix": "".join(line + "\n" for line in above[-self._above :]),
            "prompt": typed[len(indent) :],
            "input_suffix": "\n".join([rest, *below[: self._below]]),
            "input_extra": [],
            "n_predict": 128,
            "temperature": 0,
            "stop": ["\n"],
            "cache_prompt": True,
            "id_slot": 0,
        }
        content: str = json.loads(self.post("/infill", body))["content"]
        return content[len(indent) :] if content.startswith(indent) else ""

    def post(self, path: str, body: object) -> bytes:
        headers = {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(self._url + path, json.dumps(body).encode(), headers)
        ) as reply:
            return bytes(reply.read())

    def close(self) -> None:
        self._process.kill()  # with a request in flight, it may never answer SIGTERM
        self._process.wait()


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lsp", action="append", default=[], help="a language server's command line")
    parser.add_argument("--peer", action="append", default=[], help="llama-server's command line")
    parser.add_argument("--short-peer", action="append", default=[], help="the same, sent about 100 tokens of text")
    return parser


def started(
    arguments: argparse.Namespace,
    project: Path | None = None,
    works_ahead: bool = True,
    language_server: str | None = None,
) -> Iterator[tuple[str, closing[Completer]]]:
    """Starts each completer on the command line when its turn comes."""
    root = project.resolve().as_uri() if project else ROOT_URI
    settings = {"keepAlive": 0} | ({} if works_ahead else {"workAhead": False})
    for command in arguments.lsp:
        if language_server:
            editor = Editor(RelayingClient(shlex.split(command), language_server, root), settings, CAPABILITIES, root)
        else:
            editor = Editor(LspClient(shlex.split(command)), settings, root=root)
        yield command, closing(editor)
    for command in arguments.peer:
        yield command, closing(LlamaServer(command))
    for command in arguments.short_peer:
        yield f"{command} (short)", closing(LlamaServer(command, SHORT_LINES))
