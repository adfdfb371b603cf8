"""Cuts the arguments out of real calls to functions of other files, pauses, and asks for the rest of the line.

    python -m bench.calls --lsp "llm-ls --model M.gguf" --definitions gopls PROJECT

PROJECT is a checkout in Python or Go, and only the calling file is open. With --definitions, that language server is
asked where the nearby names are defined, as the plugins ask it. `whole` is the share of suggestions that are exactly
the rest of the line. It is given with other files as context, and with `exclude = ["*"]`.
"""

import json
import random
import re
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from bench.completers import argument_parser
from llm_ls.cli.terminal import read_text
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient
from llm_ls.replay.usage import wait_until_idle
from llm_ls.suggest.prefetch import PAUSE_SECONDS

DEFINITION = re.compile(r"(?m)^(?:def|func) (\w{4,})\(")
MAX_ARGUMENT_CHARACTERS = 70


class Hole(NamedTuple):
    path: str
    before: str
    answer: str
    after: str


def holes(project: Path) -> Iterator[Hole]:
    """Each file's first one-line call of each such function, if it has several arguments. Tests are left out."""
    paths = (
        path.relative_to(project).as_posix() for path in sorted(project.rglob("*")) if path.suffix in (".py", ".go")
    )
    texts = {path: read_text(project / path) for path in paths if "test" not in path}
    counts = Counter(name for text in texts.values() for name in DEFINITION.findall(text))
    for path, text in texts.items():
        seen = set(DEFINITION.findall(text))
        for call in re.finditer(r"(?m)^[ \t]+(?![ \t#/>]|def )[^\"'\n]*?\b(\w+)\((.*)$", text):
            name, rest = call[1], call[2]
            is_whole = rest.count(")") > rest.count("(") and "," in rest and len(rest) <= MAX_ARGUMENT_CHARACTERS
            if counts[name] == 1 and name not in seen and is_whole:
                yield Hole(path, text[: call.start(2)], rest, text[call.end() :])
            seen.add(name)


def send_definitions(editor: Editor, other: Editor, path: str, cursor: int) -> None:
    other.open(path, editor.text)
    definitions = []
    for position in editor.client.request("llm/names", editor.place(cursor))["positions"]:
        place = {"textDocument": {"uri": other.uri}, "position": position}
        reply = other.client.start("textDocument/definition", place)[1]
        for found in [] if reply.exception(60) else (reply.result() or [])[:1]:
            definitions.append({"uri": found["uri"], "line": found["range"]["start"]["line"]})
    editor.client.notify("llm/definitions", {"textDocument": {"uri": editor.uri}, "definitions": definitions})


def is_whole(editor: Editor, other: Editor | None, hole: Hole) -> bool:
    text, cursor = hole.before + hole.after, len(hole.before)
    editor.open(hole.path, text)
    if other:
        send_definitions(editor, other, hole.path, cursor)
    editor.settle(text, cursor)
    wait_until_idle()
    time.sleep(PAUSE_SECONDS)
    wait_until_idle()
    return editor.suggest(text, cursor).split("\n")[0].rstrip() == hole.answer.rstrip()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--definitions", help="the command line of the project's own language server")
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    found, root = [*holes(arguments.project)], arguments.project.resolve().as_uri()
    chosen = sorted(random.Random(arguments.seed).sample(found, min(len(found), arguments.calls)))
    for command in arguments.lsp:
        for exclude in ([], ["*"]):
            with ExitStack() as stack:

                def start(line: str, settings: object = None) -> Editor:
                    return stack.enter_context(closing(Editor(LspClient(shlex.split(line)), settings, root=root)))

                editor = start(command, {"keepAlive": 0, "exclude": exclude})
                other = start(arguments.definitions) if arguments.definitions and not exclude else None
                whole = sum(is_whole(editor, other, hole) for hole in chosen)
            print(
                json.dumps({"whole": whole, "calls": len(chosen), "exclude": exclude, "command": command}), flush=True
            )


if __name__ == "__main__":
    main()
