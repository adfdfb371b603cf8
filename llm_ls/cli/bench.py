"""`llm-ls bench`: retypes parts of the user's files against a real server, and prints the waits."""

import json
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
from tqdm import tqdm

from llm_ls.cli.models import model_path
from llm_ls.cli.terminal import load_settings, read_text, warn
from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.wire import module_command
from llm_ls.replay.editor import Editor
from llm_ls.replay.holes import cut_holes
from llm_ls.replay.lsp_client import LspClient, LspError
from llm_ls.replay.typists import Typist, take_turns

ROWS = {
    "key_p50_ms": "Wait after a key, median (ms)",
    "key_p95_ms": "Wait after a key, 95th percentile (ms)",
    "line_p50_ms": "Wait after a new line, median (ms)",
    "jump_p50_ms": "Wait after a jump, median (ms)",
    "saved": "Keystrokes saved",
    "right": "Shown text accepted",
    "mean_length": "Characters in a suggestion",
    "cpu_ms_a_key": "CPU time for a key (ms)",
}


def own_sources() -> list[Path]:
    return sorted(Path(__file__).parent.parent.glob("*/*.py"), key=lambda path: -path.stat().st_size)[:4]


def run_bench(arguments: Namespace, flags: SettingsLayer) -> int:
    settings = load_settings(flags)
    files = [(path.name, read_text(path)) for path in map(Path, arguments.files or own_sources())]
    holes = cut_holes(files, max(1, arguments.holes), seed=0)
    options = msgspec.to_builtins(settings) | ({} if settings.remote_url else {"model": str(model_path(settings))})
    warn(f"Retyping {len(holes)} places at ten keys a second. Leave the machine idle meanwhile.")
    with ExitStack() as stack:
        typists = {}
        for anchor in ("line", "cursor") if arguments.compare else (settings.anchor,):
            editor = Editor(LspClient(module_command("llm_ls")), options | {"anchor": anchor, "keepAlive": 0})
            typists[anchor] = Typist(stack.enter_context(closing(editor)))
            try:
                editor.client.request("llm/infill", {"prefix": "", "suffix": "", "maxTokens": 0}, timeout=None)
            except LspError as error:
                raise LlmLsError(str(error)) from None
        status = editor.client.request("llm/status")
        reports = take_turns(typists, tqdm(holes, unit="place", leave=False, disable=None))
    if arguments.json:
        print(json.dumps(reports))
        return 0
    print(f"{Path(status['model']).name} on {status['device']}\n{'anchor':40}", *(f"{name:>8}" for name in reports))
    for key, title in ROWS.items():
        print(f"{title:40}", *(f"{'-' if report[key] is None else report[key]:>8}" for report in reports.values()))
    return 0
