"""How many slips are corrected in real files, and how many repairs are offered where nothing is wrong.

    python -m bench.slips REPO...

Each line of each file is taken as just written, and `needless` counts the imports and corrections that this brings.
Then names that the file uses are sampled, and each gets one slip: two letters swapped, or one left out, added or
replaced. `right` is the share that get their name back, and `wrong` the share that get any other repair.
"""

import argparse
import asyncio
import json
import random
import string
import sys
from collections import Counter
from pathlib import Path

from bench.imports import view_of
from llm_ls.core.text import Span, line_at, line_end, line_start
from llm_ls.next_edit.repairs import Repair, Written, find_repairs
from llm_ls.next_edit.rules import Target
from llm_ls.project.document import Document
from llm_ls.project.view import ProjectView
from llm_ls.replay.commits import run_git
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of, language_with_id
from llm_ls.syntax.undefined import WORD

MIN_LETTERS = 5
LINES_AT_ONCE = 5


def slipped(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    letter = rng.choice(string.ascii_lowercase)
    head = word[:at]
    swapped = head + word[at + 1] + word[at] + word[at + 2 :]
    return rng.choice([swapped, head + word[at + 1 :], head + letter + word[at:], head + letter + word[at + 1 :]])


async def repairs_of(file: Path, code: Code, span: Span, view: ProjectView) -> list[Repair]:
    target = Target(code, 0, is_own_file=True, file=file)
    return await find_repairs(Written(Document(""), target, [span]), view, None)


async def count_needless(file: Path, code: Code, view: ProjectView) -> Counter[str]:
    lines = code.text.count("\n")
    tally = Counter(lines=lines, needless=0)
    for line in range(0, lines, LINES_AT_ONCE):
        span = Span(code.start_of_line(line), code.start_of_line(line + LINES_AT_ONCE))
        for repair in await repairs_of(file, code, span, view):
            tally["needless"] += 1
            print(f"needless {file}:{line + 1}: {repair.summary}", file=sys.stderr)
    return tally


async def count_corrected(file: Path, code: Code, view: ProjectView, count: int, rng: random.Random) -> Counter[str]:
    words = [word.start() for word in WORD.finditer(code.text) if len(word[0]) >= MIN_LETTERS]
    names = filter(None, map(code.name_at, rng.sample(words, min(len(words), 5 * count))))
    uses = [name for name in names if not name.is_definition and (name.role == "variable" or name.is_on_self)]
    tally = Counter[str]()
    for name in uses[:count]:
        typed = slipped(name.text, rng)
        if typed == name.text:
            continue
        text = code.text[: name.span.start] + typed + code.text[name.span.end :]
        line = Span(line_start(text, name.span.start), line_end(text, name.span.start))
        tally["slips"] += 1
        for repair in (await repairs_of(file, code.edited(text), line, view))[:1]:
            is_right = repair.splice.applied_to(text) == code.text
            tally["right" if is_right else "wrong"] += 1
            if not is_right:
                print(f"wrong {file}: {line_at(text, line.start).strip()}: {repair.summary}", file=sys.stderr)
    return tally


async def measure(repo: Path, arguments: argparse.Namespace) -> Counter[str]:
    rng = random.Random(arguments.seed)
    view = view_of(repo)
    paths = [path for path in run_git(repo, "ls-files").splitlines() if language_with_id(language_id_of(path)).grammar]
    tally = Counter[str]()
    for path in rng.sample(paths, min(len(paths), arguments.files)):
        file = repo / path
        code = Code(file.read_text("utf-8", "replace"), language_id_of(path))
        tally.update(await count_needless(file, code, view))
        tally.update(await count_corrected(file, code, view, arguments.slips, rng))
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=100, help="from each repository")
    parser.add_argument("--slips", type=int, default=3, help="in each file")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for repo in map(Path.resolve, arguments.repos):
        tally = asyncio.run(measure(repo, arguments))
        shares = {name: round(tally[name] / max(1, tally["slips"]), 3) for name in ("right", "wrong")}
        print(json.dumps({"repo": repo.name, **shares, "counts": tally}), flush=True)


if __name__ == "__main__":
    main()
