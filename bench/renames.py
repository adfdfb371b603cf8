"""How well the uses that we would rename agree with a real language server's references.

    python -m bench.renames --server "gopls" --suffix .go REPO
    python -m bench.renames --server "pyright-langserver --stdio" --suffix .py REPO
    python -m bench.renames --server "typescript-language-server --stdio" --suffix .ts REPO

Definitions of local variables and parameters are sampled from the repository's files. Each is renamed, and the places
in that file where llm-ls is sure to offer the rename are compared with the server's references in that file.
`precision` is the share of our places that are theirs, and `recall` the share of theirs that we find.

In `const { size } = box`, one word is a variable and a property, and its references are those of both. So there the
server is asked what it would rename.

The sample is of the names that our own grammar takes for local definitions. `unanswered` counts those for which the
server had no reference at all, as in a file that is not part of the build. They are left out.
"""

import argparse
import json
import random
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from llm_ls.core.text import Span, line_at, line_end, line_start
from llm_ls.next_edit.example import WORD, example_in
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.rules import Need, Target
from llm_ls.replay.commits import run_git
from llm_ls.replay.editor import offset_of, position
from llm_ls.replay.lsp_client import LspClient, LspError
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of


def local_definitions(code: Code) -> list[Span]:
    names = (name for word in sorted(set(WORD.findall(code.text)) - {"_"}) for name in code.names(word))
    bindings = {code.binding_of(name) for name in names}
    return sorted(each.definition.span for each in bindings if each and each.is_local and each.definition)


def our_places(code: Code, definition: Span) -> set[int]:
    """The new name is as long as the old one, so that offsets hold. No other name has its first letter."""
    text = code.text
    after = code.edited(f"{text[: definition.start]}ǆ{text[definition.start + 1 :]}")
    line = Span(line_start(text, definition.start), line_end(text, definition.start) + 1)
    rules = Lesson(example_in(after, line.start, line.of(text), line.of(after.text))).rules
    found = (matches for rule in rules for matches in rule.find(Target(after, definition.start, is_own_file=True)))
    anchors = (match.anchor for matches in found for match in matches if match.need > Need.UNKNOWN)
    return {text.index(definition.of(text), anchor) for anchor in anchors}


def their_places(client: LspClient, file: Path, code: Code, definition: Span, asks_to_rename: bool) -> set[int]:
    uri = file.as_uri()
    place = {"textDocument": {"uri": uri}, "position": position(code.text, definition.start)}
    name = code.name_at(definition.start)
    try:
        if asks_to_rename and name and name.shorthand:
            found = (client.request("textDocument/rename", place | {"newName": "other"}) or {}).get("changes", {})
            ranges = [edit["range"] for edit in found.get(uri, ())]
        else:
            found = client.request("textDocument/references", place | {"context": {"includeDeclaration": True}})
            ranges = [each["range"] for each in found or () if each["uri"] == uri]
    except LspError:
        return set()
    spans = (Span(offset_of(code.text, each["start"]), offset_of(code.text, each["end"])) for each in ranges)
    # A label's or a lifetime's range may begin with a mark. A mention in a comment is no use, and is never offered.
    starts = (code.text.find(definition.of(code.text), *span) for span in spans)
    return {start for start in starts if start >= 0 and code.region_at(start) != "comment"}


def sample(repo: Path, suffix: str, files: int, names: int, rng: random.Random) -> dict[Path, list[Span]]:
    paths = [repo / path for path in run_git(repo, "ls-files").splitlines() if path.endswith(suffix)]
    chosen = rng.sample(paths, min(files, len(paths)))
    definitions = [(file, span) for file in chosen for span in local_definitions(read(file))]
    by_file = defaultdict(list)
    for file, span in sorted(rng.sample(definitions, min(names, len(definitions)))):
        by_file[file].append(span)
    return by_file


def read(file: Path) -> Code:
    return Code(file.read_text("utf-8"), language_id_of(file.name))


def compare(client: LspClient, file: Path, definitions: list[Span], arguments: argparse.Namespace) -> Counter[str]:
    code = read(file)
    item = {"uri": file.as_uri(), "languageId": code.language_id, "version": 1, "text": code.text}
    client.notify("textDocument/didOpen", {"textDocument": item})
    tally = Counter[str]()
    for definition in definitions:
        theirs = their_places(client, file, code, definition, not arguments.references_only)
        if not theirs:
            tally["unanswered"] += 1
            continue
        theirs.discard(definition.start)
        ours = our_places(code, definition)
        tally.update(names=1, ours=len(ours), theirs=len(theirs), shared=len(ours & theirs))
        for offset in sorted(ours ^ theirs) if arguments.differences else ():
            whose = "only ours" if offset in ours else "only theirs"
            where = f"{file}:{code.line_of(offset) + 1}: {definition.of(code.text)}"
            print(f"{where}: {whose}: {line_at(code.text, offset).strip()}", file=sys.stderr)
    client.notify("textDocument/didClose", {"textDocument": {"uri": file.as_uri()}})
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--server", required=True, help="the language server's command line")
    parser.add_argument("--suffix", required=True, help="of the files to sample, such as .go")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--names", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--differences", action="store_true", help="print each place that only one side has")
    parser.add_argument("--references-only", action="store_true", help="also for a name such as in `const { a } = b`")
    arguments = parser.parse_args()
    repo = arguments.repo.resolve()
    by_file = sample(repo, arguments.suffix, arguments.files, arguments.names, random.Random(arguments.seed))
    client = LspClient(shlex.split(arguments.server), cwd=repo, stderr=subprocess.DEVNULL)
    tally = Counter[str]()
    try:
        folders = [{"uri": repo.as_uri(), "name": repo.name}]
        start: dict[str, object] = {
            "processId": None,
            "rootUri": repo.as_uri(),
            "workspaceFolders": folders,
            "capabilities": {},
        }
        # TypeScript's server would otherwise download the types of the repository's dependencies.
        client.request("initialize", start | {"initializationOptions": {"disableAutomaticTypingAcquisition": True}})
        client.notify("initialized", {})
        for file, definitions in by_file.items():
            tally += compare(client, file, definitions, arguments)
    finally:
        client.close()
    precision = tally["shared"] / max(1, tally["ours"])
    recall = tally["shared"] / max(1, tally["theirs"])
    print(json.dumps({"precision": round(precision, 4), "recall": round(recall, 4), **tally, "repo": repo.name}))


if __name__ == "__main__":
    main()
