"""Four editors on one host, under random edits, requests, cancels and kills.

    python -m bench.soak [--steps 50000] [--model M FILE...]

The model is a scripted one, whose answer follows from the last character, so a reply for other text shows. With
--model, it also compares one editor's waits alone and beside three idle ones.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import psutil

from llm_ls.core.wire import module_command
from llm_ls.replay.editor import Editor
from llm_ls.replay.holes import cut_holes
from llm_ls.replay.lsp_client import LspClient
from llm_ls.replay.retyping import take_turns, waiting_pace
from llm_ls.replay.typist import Typist
from tests.ggufs import write_scripted

ALPHABETS = ("abcd", "efgh", "ijkl", "mnop")  # one for each editor
PHASES, KILL_PHASES, WARM_PHASE, MAX_OPEN = 20, range(1, 11), 13, 3


def answer(letter: str) -> str:
    return f"<{letter.upper()}>"


def start_editor(stack: ExitStack, model: object, runtime: str) -> Editor:
    client = LspClient(module_command("llm_ls"), env=os.environ | {"XDG_RUNTIME_DIR": runtime})
    return stack.enter_context(closing(Editor(client, {"model": str(model), "keepAlive": 0})))


class User:
    def __init__(self, editor: Editor, alphabet: str) -> None:
        self.editor, self._alphabet, self._rng = editor, alphabet, random.Random(alphabet)
        self.asked: list[tuple[Future[Any], str]] = []
        self._open: deque[Future[Any]] = deque(maxlen=MAX_OPEN)
        self._lines = [f"line {number} " for number in range(40)]
        editor.open("a.py", "")

    def act(self, steps: int) -> None:
        rng, editor = self._rng, self.editor
        for _ in range(steps):
            at, letter = rng.randrange(len(self._lines)) if rng.random() < 0.05 else 30, rng.choice(self._alphabet)
            self._lines[at] = self._lines[at][: rng.randrange(8, 40)] + letter
            before, text = "\n".join(self._lines[: at + 1]), "\n".join(self._lines)
            if (choice := rng.random()) < 0.4:
                editor.edit(text)
                continue
            if choice < 0.9:
                request_id, reply = editor.start_request(text, len(before), invoked=choice > 0.85)
            else:
                request_id, reply = editor.client.start("llm/continue", {"prompt": before[-200:], "temperature": 0})
            self.asked.append((reply, answer(letter)))
            self._open.append(reply)
            if rng.random() < 0.15:
                editor.client.notify("$/cancelRequest", {"id": request_id})
            wait([reply if rng.random() < 0.6 else self._open[0]], 60)

    def tally(self) -> Counter[str]:
        unanswered = wait([reply for reply, _ in self.asked], 60).not_done
        ids = Counter(message["id"] for message in self.editor.client.messages if "method" not in message)
        tally = Counter(requests=len(self.asked), unanswered=len(unanswered), doubled=ids.total() - len(ids), stale=0)
        for reply, expected in self.asked:
            if reply.done() and not reply.exception():
                result = reply.result()
                for text in (
                    [item["insertText"] for item in result["items"][:1]] if "items" in result else [result["text"]]
                ):
                    tally.update(answered_with_text=1, stale=int(text != expected))
        return tally


def host_of(editor: Editor) -> psutil.Process:
    editor.client.request("llm/tokenize", {"prompt": ""})
    return psutil.Process(editor.client.request("llm/status")["hostPid"])


def soak(steps: int) -> dict[str, object]:
    with ExitStack() as stack, ThreadPoolExecutor(len(ALPHABETS)) as pool:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        write_scripted(model := Path(folder, "m.gguf"), *([each, answer(each)] for each in "".join(ALPHABETS)))
        users = [User(start_editor(stack, model, folder), alphabet) for alphabet in ALPHABETS]
        memory, kills = [], 0
        for phase in range(PHASES):
            host = host_of(users[0].editor)
            acting = [pool.submit(user.act, steps // PHASES // len(users)) for user in users]
            if phase in KILL_PHASES:
                wait(acting, random.Random(phase).random() * steps / 100_000)
                with suppress(psutil.NoSuchProcess):
                    host.kill()
                    kills += 1
            for each in acting:
                each.result()
            for user in users:  # a kill at the very end may still be on its way
                user.editor.client.start("llm/tokenize", {"prompt": ""})[1].exception(60)
            if phase in (WARM_PHASE, PHASES - 1):
                servers = sum(psutil.Process(user.editor.pid).memory_info().rss for user in users)
                memory.append({"servers": round(servers / 1e6, 1), "host": round(host.memory_info().rss / 1e6, 1)})
        tallies = [user.tally() for user in users]
        hosts = {host_of(user.editor).pid for user in users}
    totals = {name: sum(tally[name] for tally in tallies) for name in tallies[0]}
    return {**totals, "kills": kills, "hosts": len(hosts), "warm_mb": memory[0], "end_mb": memory[1]}


def beside_idle_editors(model: str, files: list[Path]) -> dict[str, object]:
    holes = cut_holes([(path.name, path.read_text()) for path in files], 6, 0)
    with ExitStack() as stack:
        alone, shared = (stack.enter_context(tempfile.TemporaryDirectory()) for _ in range(2))
        idle = [start_editor(stack, model, shared) for _ in range(3)]
        for editor, hole in zip(idle, cut_holes([(path.name, path.read_text()) for path in files], 3, 1), strict=True):
            editor.open(hole.name, hole.before + hole.after)
            editor.suggest(editor.text, len(hole.before))
        folders = {"alone": alone, "of_four": shared}
        typists = {name: Typist(start_editor(stack, model, at), waiting_pace()) for name, at in folders.items()}
        take_turns(typists, holes)
        hosts = {host_of(editor).pid for editor in idle} | set(typists["of_four"].completer.pids()[1:])
    waits = {name: typist.waits["key"] for name, typist in typists.items()}
    figures = {
        name: [round(statistics.median(each), 1), round(statistics.mean(each), 1)] for name, each in waits.items()
    }
    return {"key_median_and_mean_ms": figures, "hosts_of_four": len(hosts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--model")
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    print(json.dumps(report := soak(arguments.steps)), flush=True)
    if arguments.model:
        print(json.dumps(beside_idle_editors(arguments.model, arguments.files)))
    raise SystemExit(any(report[fault] for fault in ("unanswered", "doubled", "stale")))


if __name__ == "__main__":
    main()
