"""How often an import that is taken out of a real file is offered again.

    python -m bench.imports --lsp "llm-ls" REPO...

Imported names that their file uses are sampled from each repository. One is taken out of its import, a line that uses
it is typed again, and the server is asked for a next edit. If that line ends with the name, the cursor first goes to
the next line. No file is written, and the server has no language server to ask.

An offer is `right` if it binds the name to the same thing, and `exact` if it also gives the file back as it was. A
library's name must come from the same module, and one of the project's from the same definition, as `Origins` finds it.
`wrong` is any other import or correction. `needless` counts those when the line is typed again with nothing missing.
"""

import itertools
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.completers import argument_parser, started
from llm_ls.core.settings import Settings
from llm_ls.core.text import Span, leading_space, line_at, line_end, line_start
from llm_ls.next_edit.import_sources import files_of, identity_of
from llm_ls.project.origins import Origins
from llm_ls.project.project import Project
from llm_ls.project.view import ProjectView
from llm_ls.project.workspace import Workspace
from llm_ls.replay.commits import run_git
from llm_ls.replay.editor import Editor, offset_of
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.modules.system import Import
from llm_ls.syntax.undefined import ancestors, word_pattern

KEYS_AT_ONCE = 8
# The nodes that hold one entry of a list of imports.
LISTS = (
    *("import_statement", "import_from_statement", "import_clause", "named_imports", "object_pattern"),
    *("import_spec_list", "use_list"),
)


class Trial(NamedTuple):
    file: Path
    item: Import
    whole: str
    cut: Span  # what is taken out
    use: Span  # in the whole text


def imports_of(code: Code) -> list[Import]:
    system = system_of(code.language_id)
    return list(system.read(code).imports) if system else []


def source_files(repo: Path) -> list[Path]:
    paths = run_git(repo, "ls-files").splitlines()
    return [repo / path for path in paths if system_of(language_id_of(path)) and not (repo / path).is_symlink()]


def view_of(repo: Path) -> ProjectView:
    project = Project(Workspace(roots=[repo]))
    project.configure(Settings())
    return project.view()


def cut_for(code: Code, item: Import, others: list[Import]) -> Span | None:
    text = code.text
    span = item.statement
    if any(other.statement == item.statement for other in others):
        places = list(word_pattern(item.local).finditer(text, *item.statement))
        # A package's name may be only in its path.
        quoted = text.find(f'"{item.module}"', *item.statement) if code.language_id == "go" else -1
        start = quoted if quoted >= 0 else places[-1].start() if places else -1
        nodes = ancestors(code, Span(start, start + 1))
        entry = next((node for node in nodes if node.parent and node.parent.type in LISTS), None)
        if not entry:
            return None
        span = Span(*entry.byte_range)
        if after := re.compile(r", *").match(text, span.end):
            span = Span(span.start, after.end())
        elif text.endswith(", ", 0, span.start):
            span = Span(span.start - 2, span.end)
    line = Span(line_start(text, span.start), line_end(text, span.end) + 1)
    return line if line.of(text).strip() == span.of(text).strip() else span


def trial_for(file: Path, code: Code, item: Import, rng: random.Random) -> Trial | None:
    """None if the file does not use the name, or has it in another way too."""
    imports = imports_of(code)
    others = [other for other in imports if other != item]
    cut = cut_for(code, item, others)
    if not cut or any(other.local == item.local for other in others):
        return None
    after = code.edited(code.text[: cut.start] + code.text[cut.end :])
    if (after.errors or 0) > (code.errors or 0) or len(imports_of(after)) != len(others):
        return None
    uses = []
    for name in after.names(item.local):
        binding = after.binding_of(name)
        start = name.span.start + (cut.end - cut.start if name.span.start >= cut.start else 0)
        span = Span(start, start + len(name.text))
        if binding and not binding.definition and not any(each.statement.covers(span) for each in imports):
            uses.append(span)
    return Trial(file, item, code.text, cut, rng.choice(uses)) if uses else None


def trials_in(repo: Path, rng: random.Random) -> Iterator[Trial]:
    codes = {file: Code(file.read_text("utf-8", "replace"), language_id_of(file.name)) for file in source_files(repo)}
    pairs = [(file, item) for file, code in codes.items() for item in imports_of(code)]
    rng.shuffle(pairs)
    for file, item in pairs:
        is_declaration = item.statement.of(codes[file].text).removeprefix("pub ").startswith("mod ")
        is_fit = item.local and item.is_top_level and not (item.is_only_passed_on or is_declaration)
        if is_fit and (trial := trial_for(file, codes[file], item, rng)):
            yield trial


def offer_after_retyping(editor: Editor, name: str, text: str, use: Span) -> dict[str, Any] | None:
    start = line_start(text, use.start) + len(leading_space(line_at(text, use.start)))
    end = line_end(text, use.start)
    editor.open(name, text[:start] + text[end:])
    for typed in (*range(start, end, KEYS_AT_ONCE), end):
        editor.edit(text[:typed] + text[end:])
    cursor = min(len(text), end + 1) if end == use.end else end
    offers = editor.client.request("textDocument/copilotInlineEdit", editor.place(cursor))["edits"]
    return next((offer for offer in offers if offer["textDocument"]["uri"] == editor.uri), None)


def meaning_of(item: Import, file: Path, view: ProjectView) -> object:
    origin = Origins(view).of_import(file, item)
    if files_of(origin):
        return identity_of(origin)
    if through := view.files_of(item.module, file):
        passed_on = [each for each in view.module_of(through[0]).imports if each.local == item.name]
        is_passed_on = passed_on and through[0] != file
        return meaning_of(passed_on[-1], through[0], view) if is_passed_on else (through, item.name)
    if item.module.startswith(("./", "../")):
        return (file.parent / item.module).resolve(), item.name
    path = [part for part in re.split(r"::|(?<=\w)\.", item.module.removeprefix("node:")) if part]
    if item.name not in ("", "default"):
        return [*path, item.name]
    return path[:1] if path[:1] == [item.local] else path  # `import a.b` binds `a`


def is_exported(item: Import, file: Path, view: ProjectView) -> bool:
    """A module may import a name without letting others take it from there."""
    modules = map(view.module_of, view.files_of(item.module, file))
    kept = [each.is_private for module in modules for each in module.imports if each.local == item.name]
    return not kept or not all(kept)


def outcome_of(editor: Editor, repo: Path, trial: Trial, view: ProjectView) -> tuple[list[str], str]:
    """The counts to raise, and what was offered."""
    file, item, whole, cut, use = trial
    text = whole[: cut.start] + whole[cut.end :]
    shift = cut.end - cut.start if use.start >= cut.end else 0
    name = file.relative_to(repo).as_posix()
    offer = offer_after_retyping(editor, name, text, Span(use.start - shift, use.end - shift))
    if not offer:
        return ["missing"], ""
    start, end = (offset_of(text, offer["range"][side]) for side in ("start", "end"))
    after = text[:start] + offer["text"] + text[end:]
    editor.edit(after)  # a server may stop making offers that are never taken
    bound = [each for each in imports_of(Code(after, language_id_of(name))) if each.local == item.local]
    shown = f"{offer.get('summary')}: {offer['text']!r} at line {offer['range']['start']['line'] + 1}"
    is_same = bound and meaning_of(bound[0], file, view) == meaning_of(item, file, view)
    if is_same and (bound[0].module == item.module or is_exported(bound[0], file, view)):
        return ["right", "exact" if after == whole else "inexact"], shown
    return ["wrong" if bound or offer.get("isRepair") else "missing"], shown


def measure(editor: Editor, repo: Path, trials: list[Trial], shown: list[str]) -> Counter[str]:
    view = view_of(repo)
    tally = Counter[str]()
    for trial in trials:
        counts, offered = outcome_of(editor, repo, trial, view)
        name = trial.file.relative_to(repo).as_posix()
        control = offer_after_retyping(editor, name, trial.whole, trial.use)
        if control and control.get("isRepair"):
            counts.append("needless")
            offered += f"; needless: {control['summary']}"
        tally.update(["trials", *counts])
        if set(counts).intersection(shown):
            item = trial.item
            line = trial.whole.count("\n", 0, trial.cut.start) + 1
            used = line_at(trial.whole, trial.use.start).strip()[:60]
            print(f"{counts[-1]} {name}:{line}: {item.local} of {item.module} | {used} | {offered}", file=sys.stderr)
    return tally


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--names", type=int, default=150, help="from each repository")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", default="", help="outcomes to print, such as wrong,missing,inexact,needless")
    arguments = parser.parse_args()
    for repo in map(Path.resolve, arguments.repos):
        trials = list(itertools.islice(trials_in(repo, random.Random(arguments.seed)), arguments.names))
        for command, running in started(arguments, repo):
            with running as editor:
                assert isinstance(editor, Editor), "llama-server offers no next edits"
                tally = measure(editor, repo, trials, arguments.show.split(","))
            shares = {name: round(tally[name] / max(1, len(trials)), 3) for name in ("right", "wrong")}
            print(json.dumps({"repo": repo.name, **shares, "counts": tally, "command": command}), flush=True)


if __name__ == "__main__":
    main()
