"""What it costs to read code: the user types a word, and then only pages through the file.

python -m bench.paging --lsp "llm-ls --model M.gguf" FILE
"""

import itertools
import json
import time
from pathlib import Path

from bench.completers import argument_parser, started
from llm_ls.cli.terminal import read_text
from llm_ls.replay.editor import HALF_SCREEN
from llm_ls.replay.usage import cpu_seconds, warm_up


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", type=int, default=12)
    parser.add_argument("--seconds", type=float, default=5, help="on each page")
    arguments = parser.parse_args()
    text = read_text(arguments.file)
    line_ends = [index for index, character in enumerate(text) if character == "\n"]
    cursors = line_ends[HALF_SCREEN :: 2 * HALF_SCREEN]
    for command, running in started(arguments, arguments.file.parent):
        with running as completer:
            warm_up(completer)
            completer.open(arguments.file.name, text)
            began = cpu_seconds(completer)
            for cursor in itertools.islice(itertools.cycle(cursors), arguments.pages):
                completer.settle(text, cursor)
                time.sleep(arguments.seconds)
            cores = (cpu_seconds(completer) - began) / (arguments.pages * arguments.seconds)
            print(json.dumps({"cores": round(cores, 3), "command": command}), flush=True)


if __name__ == "__main__":
    main()
