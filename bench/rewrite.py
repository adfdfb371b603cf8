"""Times rewrites that change little: in each of a Python file's first functions, one parameter is to be renamed.

    python -m bench.rewrite --lsp "OLD --model M.gguf" --lsp "llm-ls --model M.gguf" FILE

Only functions count whose every answer changed at most a quarter of the words, since a small model often writes
something else. `same_text` says for how many of all the functions the answer is the first server's.
"""

import ast
import difflib
import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.completers import argument_parser, started
from llm_ls.cli.terminal import read_text
from llm_ls.replay.editor import Editor
from llm_ls.replay.usage import warm_up

LINES = range(10, 30)
MAX_CHANGE = 1 / 4


class Case(NamedTuple):
    first: int  # lines, from 0
    last: int
    instruction: str


def cases_in(text: str) -> Iterator[Case]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and node.end_lineno and node.end_lineno - node.lineno in LINES:
            names = [each.arg for each in node.args.args if each.arg not in ("self", "cls")]
            if names:
                yield Case(node.lineno - 1, node.end_lineno - 1, f"Rename {names[0]} to given_{names[0]}.")


class Answer(NamedTuple):
    text: str  # empty if it was turned down
    changed: float  # the share of the words
    seconds: float


def rewrite(editor: Editor, case: Case) -> Answer:
    began = time.monotonic()
    start = {"line": case.first, "character": 0}
    end = {"line": case.last, "character": len(editor.text.split("\n")[case.last])}
    place = {"textDocument": {"uri": editor.uri}, "position": start, "range": {"start": start, "end": end}}
    editor.client.start("llm/notebook/rewrite", place | {"instruction": case.instruction})[1].result()
    view = editor.client.request("llm/notebook/view", place | {"firstLine": case.first, "lastLine": case.last})
    seconds = time.monotonic() - began
    text = (view.get("edit") or {}).get("newText", "")
    selection = " ".join(editor.text.split("\n")[case.first : case.last + 1])
    return Answer(text, 1 - difflib.SequenceMatcher(None, selection.split(), text.split()).ratio(), seconds)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=10)
    arguments = parser.parse_args()
    text = read_text(arguments.file)
    cases = list(cases_in(text))[: arguments.count]
    answers: dict[str, list[Answer]] = {}
    for command, running in started(arguments, works_ahead=False):
        with running as editor:
            assert isinstance(editor, Editor)
            warm_up(editor)
            for case in cases:
                editor.open(f"{time.time_ns()}.py", text)  # a new name has no stored takes
                answers.setdefault(command, []).append(rewrite(editor, case))
    by_case = enumerate(zip(*answers.values(), strict=True))
    counted = [number for number, each in by_case if all(answer.changed <= MAX_CHANGE for answer in each)]
    if not counted:
        parser.error("no function was rewritten with a small change")
    first = next(iter(answers.values()))
    for command, own in answers.items():
        report = {
            "seconds": round(statistics.mean(own[number].seconds for number in counted), 2),
            "changed": round(statistics.mean(own[number].changed for number in counted), 2),
            "counted": len(counted),
            "small_changes": sum(answer.changed <= MAX_CHANGE for answer in own),
            "same_text": sum(ours.text == theirs.text for ours, theirs in zip(own, first, strict=True)),
        }
        print(json.dumps(report | {"command": command}))


if __name__ == "__main__":
    main()
