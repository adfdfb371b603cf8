"""Times rewrites that change little: in each of a Python file's first functions, one parameter is to be renamed.

    python -m bench.rewrite --lsp "OLD --model M.gguf" --lsp "llm-ls --model M.gguf" FILE

`changed` is the share of the selections' words that the answers changed, and `same_text` says for how many the
answer is the first server's.
"""

import ast
import difflib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.completers import argument_parser, started
from llm_ls.cli.terminal import read_text
from llm_ls.replay.editor import Editor
from llm_ls.replay.usage import warm_up

LINES = range(15, 40)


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


def rewrite(editor: Editor, case: Case) -> str:
    """The answer, which is empty if it was turned down."""
    start = {"line": case.first, "character": 0}
    end = {"line": case.last, "character": len(editor.text.split("\n")[case.last])}
    place = {"textDocument": {"uri": editor.uri}, "position": start, "range": {"start": start, "end": end}}
    editor.client.start("llm/notebook/rewrite", place | {"instruction": case.instruction})[1].result()
    view = editor.client.request("llm/notebook/view", place | {"firstLine": case.first, "lastLine": case.last})
    return str((view.get("edit") or {}).get("newText", ""))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=6)
    arguments = parser.parse_args()
    text = read_text(arguments.file)
    cases = list(cases_in(text))[: arguments.count]
    first_answers: list[str] = []
    for command, running in started(arguments, works_ahead=False):
        with running as editor:
            assert isinstance(editor, Editor)
            warm_up(editor)
            answers = []
            began = time.monotonic()
            for number, case in enumerate(cases):
                editor.open(f"{time.time_ns()}-{number}.py", text)  # a new name has no stored takes
                answers.append(rewrite(editor, case))
            seconds = (time.monotonic() - began) / len(cases)
        first_answers = first_answers or answers
        selections = ("\n".join(text.split("\n")[case.first : case.last + 1]) for case in cases)
        pairs = [(old.split(), new.split()) for old, new in zip(selections, answers, strict=True) if new]
        changes = [1 - difflib.SequenceMatcher(None, old, new).ratio() for old, new in pairs]
        report = {
            "seconds": round(seconds, 2),
            "answers": len(pairs),
            "changed": round(sum(changes) / max(1, len(changes)), 2),
            "same_text": sum(ours == theirs for ours, theirs in zip(answers, first_answers, strict=True)),
        }
        print(json.dumps(report | {"command": command}), flush=True)


if __name__ == "__main__":
    main()
