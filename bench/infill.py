"""Exact match on HumanEval single-line infilling, asked as an editor asks.

    python -m bench.infill --lsp "llm-ls --model M.gguf" --peer "llama-server -m M.gguf" DATA

DATA is data/HumanEval-SingleLineInfilling.jsonl.gz from github.com/openai/human-eval-infilling.
Each missing line is asked for twice: at its indentation (`line_start`), and with its beginning typed
up to the inside of a word (`mid_word`). A hit is a first line that equals the rest of the missing one.
"""

import gzip
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

from bench.completers import argument_parser, started


def questions(data: Path, every: int, skip: int) -> Iterator[tuple[str, str, str, str]]:
    rng = random.Random(skip)
    for row in map(json.loads, gzip.decompress(data.read_bytes()).splitlines()):
        if int(row["task_id"].split("/")[-2]) % every != skip:
            continue
        line = row["canonical_solution"].rstrip()
        cuts = {"line_start": len(line) - len(line.lstrip())}
        if inside := [match.start() for match in re.finditer(r"(?<=[A-Za-z])[A-Za-z]", line)]:
            cuts["mid_word"] = rng.choice(inside)
        for kind, cut in cuts.items():
            yield kind, row["prompt"] + line[:cut], line[cut:], "\n" + row["suffix"]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take the lines of every Nth of the 164 functions")
    parser.add_argument("--skip", type=int, default=0)
    arguments = parser.parse_args()
    for command, running in started(arguments):
        hits: dict[str, list[bool]] = {"line_start": [], "mid_word": []}
        with running as completer:
            for kind, before, answer, after in questions(arguments.data, arguments.every, arguments.skip):
                completer.open("solution.py", before + after)
                got = completer.suggest(before + after, len(before), invoked=True)
                hits[kind].append(got.split("\n")[0].rstrip() == answer)
        scores = {kind: round(sum(found) / len(found), 3) for kind, found in hits.items()}
        print(json.dumps({**scores, "lines": len(hits["line_start"]), "command": command}), flush=True)


if __name__ == "__main__":
    main()
