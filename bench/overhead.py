"""The time that is not the model's: starting the server, and a key in a short and in a very long file.

    python -m bench.overhead --lsp "llm-ls --model M.gguf" SOURCE.py

Work done ahead is off. A key's time outside the model runs from before the edit is sent until the reply is read.
"""

import json
import shlex
import time
from contextlib import closing
from pathlib import Path

from bench.completers import argument_parser, started
from bench.passes import median
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient

TYPED = "result = self.items[index].compute(name, limit=12) or other.default"
STARTS = 9


def keys(editor: Editor, source: str, size: int) -> dict[str, float]:
    lines = (source.split("\n") * size)[:size]
    editor.open(f"size{size}.py", "\n".join([*lines[: size - 20], "", *lines[size - 20 :]]))
    document, waits, outside = {"uri": editor.uri}, [], []
    for column, key in enumerate(TYPED):
        at, after = ({"line": size - 20, "character": character} for character in (column, column + 1))
        change = {"range": {"start": at, "end": at}, "text": key}
        began = time.perf_counter()
        editor.client.notify(
            "textDocument/didChange", {"textDocument": {**document, "version": column + 2}, "contentChanges": [change]}
        )
        editor.client.request(
            "textDocument/inlineCompletion",
            {"textDocument": document, "position": after, "context": {"triggerKind": 2}},
        )
        wait, last = 1000 * (time.perf_counter() - began), editor.client.request("llm/status")["last"]
        if not column:
            jump = wait
        elif last["usage"]["promptTokens"]:
            waits.append(wait)
            outside.append(wait - last["modelMs"])
        time.sleep(0.05)
    return {"jump_ms": round(jump), "wait_ms": median(waits), "outside_ms": median(outside)}


def start_ms(command: str) -> float:
    began = time.perf_counter()
    with closing(Editor(LspClient(shlex.split(command)))):
        return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("source", type=Path)
    arguments = parser.parse_args()
    source = arguments.source.read_text()
    for command, running in started(arguments, works_ahead=False):
        with running as editor:
            assert isinstance(editor, Editor), "llama-server reports no time of its own"
            sizes = {f"{size}_lines": keys(editor, source, size) for size in (100, 100_000)}
        start = median([start_ms(command) for _ in range(STARTS)])
        print(json.dumps({"start_ms": start, **sizes, "command": command}), flush=True)


if __name__ == "__main__":
    main()
