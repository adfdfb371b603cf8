"""`llm-ls bench`: retypes parts of the user's files against a real server, and prints the waits."""

import json
from argparse import Namespace
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import msgspec
from tqdm import tqdm

from llm_ls.cli.models import model_path
from llm_ls.cli.terminal import load_settings, read_text, warn
from llm_ls.core.config import SettingsLayer
from llm_ls.core.errors import LlmLsError
from llm_ls.core.settings import Settings
from llm_ls.core.wire import module_command
from llm_ls.replay.commits import Commit, quick_commits
from llm_ls.replay.editing import make_commits
from llm_ls.replay.editor import Editor
from llm_ls.replay.holes import cut_holes
from llm_ls.replay.lsp_client import LspClient, LspError
from llm_ls.replay.retyping import take_turns, waiting_pace
from llm_ls.replay.typist import Typist

ROWS = {
    "key_p50_ms": "Wait after a key, median (ms)",
    "key_p95_ms": "Wait after a key, 95th percentile (ms)",
    "line_p50_ms": "Wait after a new line, median (ms)",
    "jump_p50_ms": "Wait after a jump, median (ms)",
    "saved": "Keystrokes saved",
    "answered": "Keys whose reply came in time",
    "first_ms": "First reply at a new place, median (ms)",
    "right": "Shown text accepted",
    "mean_length": "Characters in a suggestion",
    "cpu_ms_a_key": "CPU time for a key (ms)",
    "cpu_s_a_commit": "CPU time for a commit (s)",
}


def own_sources() -> list[Path]:
    return sorted(Path(__file__).parent.parent.glob("*/*.py"), key=lambda path: -path.stat().st_size)[:4]


def start_editor(settings: Settings, **changes: object) -> Editor:
    """A real server with the user's settings, whose model has loaded."""
    options = msgspec.to_builtins(settings) | ({} if settings.remote_url else {"model": str(model_path(settings))})
    editor = Editor(LspClient(module_command("llm_ls")), options | changes | {"keepAlive": 0})
    try:
        editor.client.request("llm/infill", {"prefix": "", "suffix": "", "maxTokens": 0}, timeout=None)
    except LspError as error:
        editor.close()
        raise LlmLsError(str(error)) from None
    return editor


def commits_to_make(arguments: Namespace) -> list[Commit]:
    """Those of the folders that were named, or with no arguments, of the current one. Empty for retyping files."""
    folders, count = [path for path in map(Path, arguments.files) if path.is_dir()], max(1, arguments.commits or 8)
    if folders and (len(folders) < len(arguments.files) or arguments.holes is not None):
        raise LlmLsError("Name either repositories, or files to cut --holes from, but not both.")
    wants_files = arguments.files or arguments.holes is not None or arguments.compare or arguments.json
    if wants_files and not (folders or arguments.commits):
        return []
    commits = [commit for folder in folders or [Path()] for commit in quick_commits(folder, count)]
    if not commits and (folders or arguments.commits):
        raise LlmLsError("There are no small commits of source files there. Name a git repository, or some files.")
    return commits


def run_bench(arguments: Namespace, flags: SettingsLayer) -> int:
    settings, commits = load_settings(flags), commits_to_make(arguments)
    if not commits:
        files = [(path.name, read_text(path)) for path in map(Path, arguments.files or own_sources())]
        holes = cut_holes(files, 4 if arguments.holes is None else max(1, arguments.holes), seed=0)
    with ExitStack() as stack:
        anchors = ("line", "cursor") if arguments.compare else (settings.anchor,)
        editors = {name: stack.enter_context(closing(start_editor(settings, anchor=name))) for name in anchors}
        status, progress = editors[anchors[0]].client.request("llm/status"), partial(tqdm, leave=False, disable=None)
        reports: Mapping[str, Mapping[str, object]]
        if commits:
            warn(f"Typing {len(commits)} commits again at five keys a second. Leave the machine idle meanwhile.")
            reports = {name: make_commits(editor, progress(commits, unit="commit")) for name, editor in editors.items()}
        else:
            warn(f"Retyping {len(holes)} places at ten keys a second. Leave the machine idle meanwhile.")
            typists = {name: Typist(editor, waiting_pace()) for name, editor in editors.items()}
            reports = take_turns(typists, progress(holes, unit="place"))
    if arguments.json:
        print(json.dumps(reports))
        return 0
    print(f"{Path(status['model']).name} on {status['device']}\n{'anchor':40}", *(f"{name:>8}" for name in reports))
    for key, title in ROWS.items():
        if key in reports[anchors[0]]:
            print(f"{title:40}", *(f"{'-' if each[key] is None else each[key]!s:>8}" for each in reports.values()))
    return 0
