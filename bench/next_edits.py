"""How many of a real commit's edits a Tab would make, once the first has been typed.

    python -m bench.next_edits --lsp "llm-ls --model M.gguf" REPO...
    python -m bench.next_edits --whole --lsp "llm-ls --model M.gguf" REPO...
    python -m bench.next_edits --fit --skip 100 --commits 300 REPO...

The user starts at any of a commit's edits, goes down the file and wraps around. After each edit the server is asked
for the next. An offer that is exactly one of the commit's remaining edits is accepted, and any other is wrong. `made`
is the share of edits, beyond each commit's first, that were accepted, and `right` the share of offers.

With --whole, all the source files of a commit count, and not one of them. Its parent is checked out, only the file of
the first edit is opened, and offers are followed into any file.

With --fit, no server runs. Every doubtful candidate is labelled by the commit, and new WEIGHTS for
llm_ls/next_edit/evidence.py are printed. Fit on other commits than those that you measure.
"""

import itertools
import json
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import whole_commits
from bench.commit_work import Work
from bench.completers import argument_parser, started
from llm_ls.next_edit.evidence import WEIGHTS, Candidate
from llm_ls.next_edit.example import example_of
from llm_ls.next_edit.lesson import Lesson
from llm_ls.next_edit.predictor import past_edit
from llm_ls.next_edit.rules import Need, Splice, Target
from llm_ls.project.document import Document
from llm_ls.project.history import EditHistory
from llm_ls.replay.commits import Commit, small_commits
from llm_ls.replay.editor import Editor, offset_of
from llm_ls.syntax.languages import language_id_of

FITTED_CANDIDATES, NEWTON_STEPS = 8, 30
MIN_FITTED_EVIDENCE = -4.5


def measure(editor: Editor, commits: list[Commit], rng: random.Random) -> dict[str, float]:
    tally, waits = Counter[str](), defaultdict[str, list[float]](list)
    editor.open("warm.py", "import ")
    editor.suggest("import ", 7, invoked=True)
    for commit in commits:
        work, accepted = Work(commit, rng), None
        editor.open(commit.name, work.text)
        tally["edits"] += len(work.left) - 1
        while work.left:
            edit, kind = accepted or work.left[0], "following_ms" if accepted else "wait_ms"
            for size in [len(edit.text)] if accepted else range(len(edit.text) + 1):
                editor.edit(edit._replace(text=edit.text[:size]).applied_to(work.text))
            cursor, began = work.make(edit), time.perf_counter()
            offers = editor.client.request("textDocument/copilotInlineEdit", editor.place(cursor))["edits"]
            accepted = None
            for offer in offers:
                waits[kind].append(1000 * (time.perf_counter() - began))
                start, end = (offset_of(work.text, offer["range"][side]) for side in ("start", "end"))
                accepted = work.same_as(Splice(start, end, offer["text"]))
            tally.update(offers=len(offers), accepted=bool(accepted))
    shares = {"made": tally["accepted"] / tally["edits"], "right": tally["accepted"] / max(1, tally["offers"])}
    medians = {kind: round(statistics.median(each)) for kind, each in waits.items()}
    return {**{name: round(share, 3) for name, share in shares.items()}, **medians, **tally}


def requests_of(commit: Commit, rng: random.Random) -> Iterator[list[tuple[Candidate, bool]]]:
    """After each edit: the best doubtful candidates, and whether the commit makes them. A right best one is taken."""
    work = Work(commit, rng)
    history = EditHistory()
    document = Document(work.text, language=language_id_of(commit.name))
    accepted = None
    while work.left:
        cursor = work.make(accepted or work.left[0])
        change = document.replace_all(work.text).trimmed()
        if not accepted:
            earlier = [past_edit(each, document) for each in history.edits]
            lesson = Lesson(example_of(document, change, earlier, None))
            taken = 0
        history.record(document, change)
        target = Target(lesson.example.after.edited(work.text, cursor), cursor, is_own_file=True)
        best = list(itertools.islice(lesson.candidates(target, taken, MIN_FITTED_EVIDENCE), FITTED_CANDIDATES))
        if best and best[0].match.need == Need.UNKNOWN:
            yield [(each, bool(work.same_as(each.match.splice))) for each in best]
        accepted = work.same_as(best[0].match.splice) if best else None
        taken += 1


def labelled(commit: Commit, rng: random.Random) -> Iterator[tuple[list[float], bool, float]]:
    """For each candidate: its facts, whether the commit makes it, and a weight that evens out lists and commits."""
    requests = list(requests_of(commit, rng))
    for candidates in requests:
        weight = len(candidates) ** -0.7 * len(requests) ** -0.25
        for candidate, is_made in candidates:
            yield [candidate.facts.get(name, 0) for name in WEIGHTS], is_made, weight


def fit(commits: list[Commit], rng: random.Random) -> dict[str, float]:
    """Logistic regression with a ridge penalty, by Newton's method."""
    rows = [row for commit in commits for row in labelled(commit, rng)]
    facts, labels, shares = (np.array(column, float) for column in zip(*rows, strict=True))
    weights = np.zeros(len(WEIGHTS))
    for _ in range(NEWTON_STEPS):
        likely = 1 / (1 + np.exp(-facts @ weights))
        curvature = (facts.T * shares * likely * (1 - likely)) @ facts + np.eye(len(weights))
        weights += np.linalg.solve(curvature, facts.T @ (shares * (labels - likely)) - weights)
    return dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="from each repository")
    parser.add_argument("--skip", type=int, default=0, help="leave out so many commits of each first")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--whole", action="store_true", help="follow offers through all the files of each commit")
    arguments = parser.parse_args()
    last = arguments.skip + arguments.commits
    if arguments.whole:
        for command in arguments.lsp:
            figures = whole_commits.measure(command, arguments.repos, range(arguments.skip, last), arguments.seed)
            print(json.dumps({**figures, "command": command}), flush=True)
        return
    found = (itertools.islice(small_commits(repo, arguments.seed), arguments.skip, last) for repo in arguments.repos)
    commits = [*itertools.chain.from_iterable(found)]
    if arguments.fit:
        print(json.dumps(fit(commits, random.Random(arguments.seed))))
    for command, running in started(arguments):
        with running as editor:
            assert isinstance(editor, Editor), "llama-server offers no next edits"
            print(
                json.dumps({**measure(editor, commits, random.Random(arguments.seed)), "command": command}), flush=True
            )


if __name__ == "__main__":
    main()
