"""How many renames leave a real package whole, when only the definition is typed and Tab does the rest.

    python -m bench.project_renames --lsp "llm-ls --model /no/such.gguf" --check "go vet ./..." --suffix .go REPO

The functions are sampled from those whose name another file has too. All are renamed in one scratch clone, each with
only its own file open. Then the checker runs, such as a compiler. A rename has failed if a complaint that is new has
its old or its new name. `other_complaints` counts the new ones that have neither.
"""

import json
import random
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from bench.completers import argument_parser
from bench.project_editor import RICH, ProjectEditor
from llm_ls.replay.editor import Editor
from llm_ls.replay.lsp_client import LspClient
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of
from llm_ls.syntax.names import Name

ENDING = "Renamed"
TEST_FILE = re.compile(r"(?:^|[/_.])(?:tests?|examples?|docs|benchmarks?)[/_.]")


def functions_in(text: str, file: Path, wants_methods: bool) -> list[Name]:
    code = Code(text, language_id_of(file.name))
    heads = code.tree.captures(code.tree.span, ["function"]) if code.tree else []
    names = filter(None, (code.name_at(head.span.start) for head in heads))
    if wants_methods:
        return [name for name in names if name.role == "member" or name.home.kind == "type"]
    return [name for name in names if name.role == "variable" and name.home.kind == "file"]


def sample(root: Path, suffix: str, count: int, wants_methods: bool, seed: int) -> list[tuple[Path, str]]:
    texts = {file: file.read_text("utf-8") for file in sorted(root.rglob(f"*{suffix}")) if file.is_file()}
    files_with = Counter(word for text in texts.values() for word in set(re.findall(r"\w+", text)))
    found = {
        name.text: file
        for file, text in texts.items()
        if not TEST_FILE.search(file.relative_to(root).as_posix())
        for name in functions_in(text, file, wants_methods)
        if files_with[name.text] > 1 and not name.text.startswith("__") and name.text not in ("main", "constructor")
    }
    names = random.Random(seed).sample(sorted(found), min(count, len(found)))
    return [(found[name], name) for name in names]


def complaints(command: str, root: Path) -> Counter[str]:
    """Without their positions, which a rename moves."""
    done = subprocess.run(shlex.split(command), cwd=root, capture_output=True, text=True, check=False)
    return Counter(re.sub(r"\d+", "", line) for line in (done.stdout + done.stderr).splitlines())


def rename_all(command: str, root: Path, chosen: list[tuple[Path, str]], wants_methods: bool) -> int:
    """Returns how many offers were taken."""
    session = Editor(LspClient(shlex.split(command)), {"keepAlive": 0}, RICH, root.as_uri())
    editor = ProjectEditor(session.client, root)
    offers = 0
    for file, old in chosen:
        names = [each for each in functions_in(editor.open(file), file, wants_methods) if each.text == old]
        if names:  # an earlier rename may have led to this one, by its words
            editor.retype(*names[0].span, old + ENDING)
            offers += editor.take_all()
        editor.save_all()
        editor.close_all()
    session.close()
    return offers


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--check", required=True, help="a command that prints what is wrong with the package")
    parser.add_argument("--suffix", required=True)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", action="store_true", help="rename methods in place of functions")
    parser.add_argument("--show", action="store_true", help="print the new complaints")
    arguments = parser.parse_args()
    for command in arguments.lsp:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            subprocess.run(["git", "clone", "-q", "--shared", arguments.repo, root], check=True)
            chosen = sample(root, arguments.suffix, arguments.count, arguments.methods, arguments.seed)
            before = complaints(arguments.check, root)
            offers = rename_all(command, root, chosen, arguments.methods)
            after = complaints(arguments.check, root)
        new = Counter(line.replace(ENDING, "") for line in after.elements()) - before
        failed = [name for _, name in chosen if any(re.search(rf"\b{name}\b", line) for line in new)]
        others = [line for line in new if not any(re.search(rf"\b{name}\b", line) for name in failed)]
        if arguments.show:
            print(*new, sep="\n")
        report = {"renames": len(chosen), "whole": len(chosen) - len(failed), "offers": offers, "failed": failed}
        print(json.dumps({**report, "other_complaints": len(others), "command": command}), flush=True)


if __name__ == "__main__":
    main()
