"""What the index costs in a large project: memory, and a key's wait while it is built.

    python -m bench.index --lsp "llm-ls --model M.gguf" FOLDER

The project is made of FOLDER's source files, repeated if there are too few. The same line is typed in a project of
each size. Each key comes after a pause in which the index is at work, so it meets the worst moment.
"""

import itertools
import json
import shlex
import shutil
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from bench.completers import argument_parser
from llm_ls.project.index import is_source
from llm_ls.project.pacing import QUIET_SECONDS
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient
from llm_ls.replay.usage import private_bytes, wait_until_idle

HEAD = "def total_price(items, tax):\n    "
TYPED = "qx = zip(wk, vj) or {}"  # nothing that a model foresees, so that each key needs it
PAUSE_SECONDS = QUIET_SECONDS + 0.3


def make_project(source: Path, root: Path, count: int) -> None:
    files = sorted(file for file in source.rglob("*") if is_source(str(file)) and file.is_file())
    for number, file in enumerate(itertools.islice(itertools.cycle(files), count)):
        copy = root / str(number // len(files)) / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def measure(command: str, root: Path) -> dict[str, object]:
    with closing(Editor(LspClient(shlex.split(command)), {"keepAlive": 0}, root=root.as_uri())) as editor:
        editor.client.request("llm/infill", {"prefix": HEAD, "suffix": "", "maxTokens": 1})
        editor.open("typed.py", HEAD)
        waits = []
        for size in range(1, len(TYPED) + 1):
            text = HEAD + TYPED[:size]
            began = time.perf_counter()
            editor.suggest(text, len(text))
            waits.append(1000 * (time.perf_counter() - began))
            time.sleep(PAUSE_SECONDS)
        for _ in range(5):
            wait_until_idle()
        return {
            "wait_ms": round(statistics.mean(waits[1:]), 1),
            "server_mb": round(private_bytes(psutil.Process(editor.pid)) / 1e6),
            "message": editor.client.request("llm/status").get("message"),
        }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, nargs="+", default=[0, 5000, 50_000])
    arguments = parser.parse_args()
    for command, count in itertools.product(arguments.lsp, arguments.files):
        with tempfile.TemporaryDirectory() as root:
            make_project(arguments.folder, Path(root), count)
            wait_until_idle()
            print(json.dumps({"files": count, **measure(command, Path(root)), "command": command}), flush=True)


if __name__ == "__main__":
    main()
