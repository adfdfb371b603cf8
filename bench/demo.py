"""Types a method of sample.py through the real server, and prints each suggestion with its wait.

Arguments go to the server, for example --model granite-4.0-350m.
"""

import sys
import time
from contextlib import closing
from pathlib import Path

from llm_ls.replay.editor import Editor
from llm_ls.replay.holes import Hole
from llm_ls.replay.lsp_client import LspClient
from llm_ls.replay.retyping import waiting_pace
from llm_ls.replay.typist import Cause, Typist

SAMPLE = Path(__file__).with_name("sample.py")
FIRST_LINE, LINES = "    def remove(", 4


class PrintingTypist(Typist):
    def ask(self, typed: str, cause: Cause, deadline: float = 0) -> str:
        began = time.perf_counter()
        ghost = super().ask(typed, cause, deadline) or ""
        wait, line = 1000 * (time.perf_counter() - began), typed.rpartition("\n")[2]
        print(f"{wait:6.0f} ms  {line}|" + (f"\033[2m{ghost}\033[0m" if sys.stdout.isatty() else ghost), flush=True)
        return ghost


def wait_for_model(client: LspClient) -> None:
    shown = ""
    client.start("llm/infill", {"prefix": "", "suffix": "", "maxTokens": 0})  # a request loads it
    while True:
        status = client.request("llm/status")
        percentage = f" {status['progress']:.0%}" if "progress" in status else ""
        if (line := f"{status['state']} {status['model'] or 'the model'}{percentage}") != shown:
            print(shown := line, file=sys.stderr)
        if status["state"] == "failed":
            sys.exit(status["message"])
        if status["state"] == "ready":
            print(f"running on {status['device']}", status.get("message", ""), sep="\n", file=sys.stderr)
            return
        time.sleep(0.2)


def main() -> None:
    lines = SAMPLE.read_text().split("\n")
    start = next(number for number, line in enumerate(lines) if line.startswith(FIRST_LINE))
    with closing(Editor(LspClient([sys.executable, "-m", "llm_ls", *sys.argv[1:]]))) as editor:
        wait_for_model(editor.client)
        print(f"Typing into {SAMPLE.name}. The cursor is |, and the suggestion follows it.\n")
        typist = PrintingTypist(editor, waiting_pace())
        before, after = "\n".join([*lines[:start], ""]), "\n".join(["", *lines[start + LINES :]])
        typist.retype(Hole(SAMPLE.name, before, lines[start : start + LINES], after))
    keys, characters = typist.tally["keys"], typist.tally["characters"]
    print(f"\n{characters} characters took {keys} keys. Median wait after a key: {typist.wait('key', 0.5)} ms.")


if __name__ == "__main__":
    main()
