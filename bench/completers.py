"""Two completers behind one interface: any LSP server, and llama-server asked as llama.vim asks it."""

import argparse
import bisect
import json
import shlex
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

import psutil

from bench.lsp_client import LspClient

LANGUAGE_IDS = {".py": "python", ".js": "javascript", ".ts": "typescript", ".lua": "lua", ".c": "c"}
ROOT_URI = "file:///project"  # the server is sent the text, and reads no file


class Completer(Protocol):
    @property
    def pid(self) -> int: ...

    def open(self, name: str, text: str) -> None: ...

    def edit(self, text: str) -> None: ...

    def settle(self, text: str, cursor: int) -> None: ...

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        """What accepting the suggestion would add at the cursor."""

    def close(self) -> None: ...


def position(text: str, offset: int) -> dict[str, int]:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return {"line": text.count("\n", 0, offset), "character": len(line.encode("utf-16-le")) // 2}


def offset_of(text: str, at: dict[str, int]) -> int:
    lines = text.split("\n")
    head = lines[at["line"]].encode("utf-16-le")[: 2 * at["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: at["line"]]) + len(head)


def common_start(a: str, b: str) -> int:
    return bisect.bisect(range(1, min(len(a), len(b)) + 1), False, key=lambda n: a[:n] != b[:n])


class Editor:
    """Speaks to a language server as an editor would: UTF-16 positions, incremental edits."""

    def __init__(self, client: LspClient, settings: Any = None, capabilities: dict[str, Any] | None = None) -> None:
        self.client, self.pid = client, client.process.pid
        self.version, self.uri, self.text = 0, "", ""
        params = {
            "processId": None,
            "rootUri": ROOT_URI,
            "initializationOptions": settings or {},
            "capabilities": {"textDocument": {"inlineCompletion": {}}, **(capabilities or {})},
        }
        self.server = client.request("initialize", params)
        client.notify("initialized", {})

    def open(self, name: str, text: str) -> None:
        if self.uri:
            self.client.notify("textDocument/didClose", {"textDocument": {"uri": self.uri}})
        self.uri, self.text, self.version = f"{ROOT_URI}/{name}", text, 1
        language = LANGUAGE_IDS.get(Path(name).suffix, "plaintext")
        item = {"uri": self.uri, "languageId": language, "version": 1, "text": text}
        self.client.notify("textDocument/didOpen", {"textDocument": item})

    def edit(self, text: str) -> None:
        if text == self.text:
            return
        start = common_start(self.text, text)
        tail = common_start(self.text[start:][::-1], text[start:][::-1])
        span = {"start": position(self.text, start), "end": position(self.text, len(self.text) - tail)}
        change = {"range": span, "text": text[start : len(text) - tail]}
        self.text, self.version = text, self.version + 1
        document = {"uri": self.uri, "version": self.version}
        self.client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def place(self, cursor: int) -> dict[str, Any]:
        return {"textDocument": {"uri": self.uri}, "position": position(self.text, cursor)}

    def settle(self, text: str, cursor: int) -> None:
        self.edit(text)
        self.client.notify("llm/cursor", self.place(cursor))

    def accepted(self, text: str, cursor: int, invoked: bool = False) -> str:
        """The whole document as it would be after accepting the first suggestion."""
        self.edit(text)
        params = {**self.place(cursor), "context": {"triggerKind": 1 if invoked else 2}}
        result = self.client.request("textDocument/inlineCompletion", params)
        if not (items := result.get("items") if isinstance(result, dict) else result):
            return text
        span = items[0].get("range") or {"start": params["position"], "end": params["position"]}
        return f"{text[: offset_of(text, span['start'])]}{items[0]['insertText']}{text[offset_of(text, span['end']) :]}"

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        after = self.accepted(text, cursor, invoked)
        fits = after.startswith(text[:cursor]) and after.endswith(text[cursor:])
        return after[cursor : len(after) - (len(text) - cursor)] if fits else ""

    def close(self) -> None:
        self.client.close()


class LlamaServer:
    """llama-server with its own FIM presets' batch and cache settings, on a loopback port.

    The request is llama.vim's (256 lines before, 64 after), tuned in the peer's favour: greedy, and
    stopped at the end of the first line. The plugin's own prefetch of the suggestion after an
    accepted one is not modelled.
    """

    def __init__(self, command: str) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = f"--host 127.0.0.1 --port {port} -b 1024 -ub 1024 --cache-reuse 256 -c 4096 -np 1 --cache-ram 0"
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(shlex.split(f"{command} {flags}"), stdout=quiet, stderr=quiet)
        self.pid, self._url = self._process.pid, f"http://127.0.0.1:{port}"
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

    edit = settle = open

    def suggest(self, text: str, cursor: int, invoked: bool = False) -> str:
        *above, typed = text[:cursor].split("\n")
        rest, *below = text[cursor:].split("\n")
        indent = typed if not (typed + rest).strip() else ""  # on a blank line it asks from column 0
        body = {
            "input_prefix": "".join(line + "\n" for line in above[-256:]),
            "prompt": typed[len(indent) :],
            "input_suffix": "\n".join([rest, *below[:64]]),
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
        self._process.terminate()
        self._process.wait()


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lsp", action="append", default=[], help="a language server's command line")
    parser.add_argument("--peer", action="append", default=[], help="llama-server's command line")
    return parser


def started(arguments: argparse.Namespace) -> Iterator[tuple[str, closing[Completer]]]:
    """Starts each completer on the command line when its turn comes."""
    for command in arguments.lsp:
        yield command, closing(Editor(LspClient(shlex.split(command))))
    for command in arguments.peer:
        yield command, closing(LlamaServer(command))


def resident_megabytes(completer: Completer) -> list[int]:
    """Of its process, then of each descendant."""
    process = psutil.Process(completer.pid)
    return [round(each.memory_info().rss / 1e6) for each in (process, *process.children(recursive=True))]
