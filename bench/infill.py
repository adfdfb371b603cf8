"""HumanEval single-line infilling, asked as an editor asks while someone types.

    python -m bench.infill --lsp "llm-ls --model M.gguf" --peer "llama-server -m M.gguf" DATA

DATA is data/HumanEval-SingleLineInfilling.jsonl.gz from github.com/openai/human-eval-infilling.
Each missing line is asked for twice: at its indentation (`line_start`), and with its beginning typed
up to the inside of a word (`mid_word`). These shares of the questions are reported, by the reply's first line:

    whole    it is the rest of the missing line
    part     it is a beginning of that
    wrong    it is anything else, but not empty
    broken   whether right or wrong, it ends inside a string or a number, or on a dot or an operator
"""

import gzip
import json
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.completers import argument_parser, started
from llm_ls.replay.usage import wait_until_idle
from llm_ls.suggest.prefetch import PAUSE_SECONDS

STRING_OR_COMMENT = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
OUTCOMES = ("whole", "part", "wrong", "broken")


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


def is_broken(line: str, left: str) -> bool:
    """`left` is what the true line goes on with, if this one is its beginning."""
    is_in_number = line[-1].isdigit() and re.match(r"\.?\d", left)
    return bool(is_in_number or re.search(r"""["']|[-+*/%<>=.&|]\s*$""", STRING_OR_COMMENT.sub("s", line)))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=8, help="take the lines of every Nth of the 164 functions")
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--pause", action="store_true", help="rest the cursor until the model is idle, and then ask")
    arguments = parser.parse_args()
    for command, running in started(arguments, works_ahead=arguments.pause):
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        with running as completer:
            for kind, before, answer, after in questions(arguments.data, arguments.every, arguments.skip):
                completer.open("solution.py", before + after)
                tallies[kind]["lines"] += 1
                if arguments.pause:
                    completer.settle(before + after, len(before))
                    wait_until_idle()
                    time.sleep(PAUSE_SECONDS)
                    wait_until_idle()
                if got := completer.suggest(before + after, len(before)).split("\n")[0].rstrip():
                    outcome = "whole" if got == answer else "part" if answer.startswith(got) else "wrong"
                    left = answer[len(got) :] * (outcome == "part")
                    tallies[kind].update({outcome: 1, "broken": is_broken(before.rpartition("\n")[2] + got, left)})
        shares = {kind: {name: round(t[name] / t["lines"], 3) for name in OUTCOMES} for kind, t in tallies.items()}
        print(json.dumps({**shares, "lines": tallies["line_start"]["lines"], "command": command}), flush=True)


if __name__ == "__main__":
    main()
