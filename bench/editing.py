"""Makes real commits again, key by key, without waiting for the completer. See llm_ls/replay/editing.py.

    python -m bench.editing --lsp "OLD --model M.gguf" --lsp "llm-ls --model M.gguf" --commits 16 REPO...

Each commit's parent is checked out in a scratch clone, which is the workspace. A line is printed for each commit, and
after each repository come the figures so far, as [value, low, high] with 95% intervals over the commits. Every
completer after the first is also compared with the first.

    saved         the share of keys that suggestions saved
    right         the share of shown text that was accepted
    wrong_shown   wrong suggestions that stayed long enough to be read, for each 100 keys
    wrong_at_all  the same, however soon they went
    invented      suggestions with a member or an import that the repository never mentions, before or after the commit
    first_ms      the median time from arriving at a place to the first reply there
    resident_mb   the most memory that the completer's processes held after a commit, with the model's weights
    build_time    with --build, how many times longer the build took than it does alone

Most real edits are short and scattered, so this is mostly a test of the first suggestion at a new place.
"""

import argparse
import functools
import json
import math
import re
import statistics
from collections import defaultdict
from pathlib import Path

from bench.completers import argument_parser, started
from bench.intervals import Tally, differences, with_intervals
from bench.load import building, busy_cores, time_build
from llm_ls.replay.checkout import check_out_parent, scratch_clone
from llm_ls.replay.commits import Commit, quick_commits, run_git
from llm_ls.replay.editing import editing_pace, make_commit
from llm_ls.replay.editor import Completer
from llm_ls.replay.typist import Sighting, Typist
from llm_ls.replay.usage import cpu_seconds, processes, warm_up
from llm_ls.syntax.languages import language_id_of

MEMBER = re.compile(r"(?:(?<=[\w)\]?]\.)|(?<=::))[^\W\d]\w*")
IMPORT_LINE = re.compile(r"\s*(?:from|import|use|pub use) ")
NAME = re.compile(r"\b[^\W\d]\w*")


class Run:
    """One completer's results."""

    def __init__(self) -> None:
        self.tallies: list[Tally] = []
        self.first_waits: list[float] = []
        self.build_seconds: list[float] = []
        self._resident_bytes = 0

    def make(self, completer: Completer, clone: Path, commit: Commit, is_patient: bool) -> Tally:
        check_out_parent(clone, commit)
        typist = Typist(completer, editing_pace(is_patient))
        began = cpu_seconds(completer)
        make_commit(typist, commit)
        completer.leave()  # this ends the work ahead, so the next commit need not wait for it
        tally = typist.tally
        tally["cpu_ms"] = round(1000 * (cpu_seconds(completer) - began))
        tally["invented"] = sum(is_invented(each, clone, commit.id) for each in typist.sightings)
        self._resident_bytes = max(self._resident_bytes, sum(each.memory_info().rss for each in processes(completer)))
        self.tallies.append(tally)
        self.first_waits += typist.first_waits
        return tally

    def report(self, build_alone: float) -> dict[str, object]:
        build_time = round(statistics.mean(self.build_seconds) / build_alone, 2) if self.build_seconds else None
        first_wait = statistics.median(self.first_waits or [math.inf])
        return {
            **with_intervals(self.tallies),
            "first_ms": round(first_wait) if math.isfinite(first_wait) else None,
            "cpu_s_a_commit": round(statistics.mean(each["cpu_ms"] for each in self.tallies) / 1000, 1),
            "resident_mb": round(self._resident_bytes / 1e6),
            "build_time": build_time,
            "commits": len(self.tallies),
            "characters": sum(each["characters"] for each in self.tallies),
            "shown": sum(each["shown"] for each in self.tallies),
        }


def is_invented(sighting: Sighting, repo: Path, commit_id: str) -> bool:
    if sighting.is_right:
        return False
    line = sighting.line_start + sighting.text
    pattern = NAME if IMPORT_LINE.match(line) else MEMBER
    names = (match[0] for match in pattern.finditer(line) if match.end() > len(sighting.line_start))
    return not all(is_mentioned(name, repo, commit_id) for name in names)


@functools.cache
def is_mentioned(name: str, repo: Path, commit_id: str) -> bool:
    """The parent is on the disk, where a search is quick."""
    if run_git(repo, "grep", "-lwF", name):
        return True
    return name in NAME.findall(run_git(repo, "show", "--format=", commit_id))


def language_server_for(commits: list[Commit], arguments: argparse.Namespace) -> str | None:
    servers = dict(each.split("=", 1) for each in arguments.language_server)
    return servers.get(statistics.mode(language_id_of(commit.name) for commit in commits))


def print_line(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=16, help="from each repository")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patient", action="store_true")
    parser.add_argument("--language-server", action="append", default=[], metavar="LANGUAGE=COMMAND", help="go=gopls")
    parser.add_argument("--busy", type=int, default=0, metavar="N", help="keep so many cores busy")
    parser.add_argument("--build", metavar="COMMAND", help="run this again and again, and time it")
    arguments = parser.parse_args()
    build_alone = statistics.median(time_build(arguments.build) for _ in range(3)) if arguments.build else 0
    runs: dict[str, Run] = defaultdict(Run)
    for repo in arguments.repos:
        commits = quick_commits(repo, arguments.commits, arguments.seed)
        if not commits:
            parser.error(f"{repo} has no small commits of source files")
        with scratch_clone(repo) as clone:
            check_out_parent(clone, commits[0])
            language_server = language_server_for(commits, arguments)
            for command, running in started(arguments, clone, language_server=language_server):
                with running as completer:
                    warm_up(completer)
                    run = runs[command]
                    with busy_cores(arguments.busy), building(arguments.build, run.build_seconds):
                        for commit in commits:
                            tally = run.make(completer, clone, commit, arguments.patient)
                            print_line(commit=commit.id[:10], repo=repo.name, **tally, command=command)
        baseline = next(iter(runs.values()))
        for command, run in runs.items():
            print_line(**run.report(build_alone), busy=arguments.busy, command=command)
            if run is not baseline:
                print_line(above_the_first=differences(run.tallies, baseline.tallies), command=command)


if __name__ == "__main__":
    main()
