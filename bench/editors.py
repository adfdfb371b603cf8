"""What the Vim plugin costs: from a key to ghost text on the terminal, and at start-up.

    python -m bench.editors vim nvim

The model is a scripted one, whose passes take next to no time. Each wait runs from before `tmux send-keys` starts
until the editor has written the ghost text. No line is typed twice, so no answer comes from the server's memory.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.terminal_editor import TerminalEditor, editor_command, with_plugin
from bench.waiting import wait_until
from tests.ggufs import write_scripted

KEYS, STARTS, GHOST = 100, 20, "ghost_text"


def key_waits(program: str, folder: Path) -> list[float]:
    write_scripted(model := folder / "m.gguf", ["=", f" {GHOST}", "(a, b)"])
    vimrc = with_plugin([sys.executable, "-m", "llm_ls", "--model", str(model), "--keep-alive", "0"])
    os.mkfifo(pipe := folder / "output")
    waits = []
    with closing(TerminalEditor(program, folder, vimrc)) as editor:
        editor.run("edit a.py", 'call setline(1, map(range(2000), \'"step(" . v:val . ")"\'))', "1000")
        editor.type("A")
        wait_until(lambda: "on CPU" in editor.eval("llm_ls#status()"))
        editor.copy_output_to(pipe)
        with pipe.open("rb", buffering=0) as output:
            for number in range(KEYS):
                editor.type(f"\rvalue_{number} ")
                time.sleep(0.1)
                output.read(2**16)
                began, written = time.perf_counter(), b""
                editor.type("=")
                while GHOST.encode() not in written:
                    written += output.read(2**16)
                waits.append(1000 * (time.perf_counter() - began))
                time.sleep(0.05)
                editor.type(";")
    return waits


def start_up_cost(program: str, folder: Path) -> float:
    """The editor's own figure for sourcing our files, in ms."""
    (log := folder / "startup").unlink(missing_ok=True)
    command = [*editor_command(program, folder, with_plugin([])), "--startuptime", str(log), "-c", "quit"]
    subprocess.run([*command, "--headless" if "nvim" in program else "--not-a-term"], capture_output=True, check=True)
    (cost,) = re.findall(r"([\d.]+) +[\d.]+: sourcing .*llm_ls", log.read_text())
    return float(cost)


def main() -> None:
    for program in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            waits = key_waits(program, Path(folder))
            start_up = statistics.median(start_up_cost(program, Path(folder)) for _ in range(STARTS))
        figures = {
            "key_p50_ms": statistics.median(waits),
            "key_p95_ms": sorted(waits)[95 * KEYS // 100],
            "start_up_ms": start_up,
        }
        print(json.dumps({**{name: round(value, 2) for name, value in figures.items()}, "editor": program}))


if __name__ == "__main__":
    main()
