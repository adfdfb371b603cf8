"""What our own rules lose: a stand-in model writes the true text of real commits, and the line must come out right.

    python -m bench.fitting REPO...

It reports the share of lines that are right after one accepted suggestion, with the cursor in three kinds of place:

    line_end     a new line is typed up to a random place
    auto_pairs   the same, with the closers that an editor's auto-pairs have put after the cursor
    mid_line     the commit changed a part of a line, and the rest of the line follows the cursor
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from bench.habits import closers_for
from llm_ls.backends.backend import OnChunk
from llm_ls.core.requests import R, Request, Suggest
from llm_ls.core.results import Generation, ModelStatus, SuggestResult, Usage
from llm_ls.core.settings import Settings
from llm_ls.project.document import START, Document
from llm_ls.project.workspace import Workspace
from llm_ls.replay.commits import Commit, small_commits
from llm_ls.suggest.fitting import Suggestion
from llm_ls.suggest.suggester import Suggester
from llm_ls.syntax.languages import language_id_of
from llm_ls.tokens.decoder import OutputText

MAX_PAIRED_LINES = 8


class Cut(NamedTuple):
    """The true file is `before`, `missing` and `after`. The editor has put `closers` after the cursor."""

    kind: str
    name: str
    before: str
    missing: str
    after: str
    closers: str = ""


class StandIn:
    """A model that is sure of the true text, and ends where the suffix that it is given begins."""

    status, is_backing_off = ModelStatus("ready"), False

    def __init__(self, cut: Cut) -> None:
        self._cut = cut

    def start(self) -> None:
        pass

    async def last_prompt(self) -> None:
        pass

    async def close(self) -> None:
        pass

    async def run(self, request: Request[R], on_chunk: OnChunk | None = None) -> R:
        assert isinstance(request, Suggest)
        rest = (self._cut.closers + self._cut.after).partition("\n")[0]
        text = self._cut.missing + self._cut.after.partition("\n")[0]
        if rest and request.prompt.suffix.startswith(rest):
            text = text.removesuffix(rest) if text.endswith(rest) else f"{text}\n"
        if request.rules.dedent_from:  # it is asked without the line's indent
            text = self._cut.before.rpartition("\n")[2] + text
        output = OutputText(rules=request.rules)
        for piece in re.findall(r"\w+|.", text, re.DOTALL):
            if not output.finish_reason:
                output.add(piece.encode())
        if not output.finish_reason:
            output.add_end(())
        return cast(R, SuggestResult((Generation(output.text, output.finish_reason or "eos", Usage(), False),)))


def suggestion_at(cut: Cut) -> Suggestion:
    model, document = StandIn(cut), Document(cut.before + cut.closers + cut.after, cut.name, language_id_of(cut.name))
    suggester = Suggester(Workspace(takes_rich_items=True), lambda _: model, Settings(work_ahead=False))
    found = asyncio.run(suggester.suggest(document, START.after(cut.before), invoked=False))
    return next(iter(found.items), Suggestion())


def accepted(cut: Cut, suggestion: Suggestion) -> str:
    above, line_break, line_start = cut.before.rpartition("\n")
    before = cut.before if suggestion.indent is None else above + line_break + suggestion.indent + line_start.lstrip()
    return before + suggestion.text + (cut.closers + cut.after)[suggestion.replaces :]


def is_line_right(cut: Cut) -> bool:
    number, texts = cut.before.count("\n"), (accepted(cut, suggestion_at(cut)), cut.before + cut.missing + cut.after)
    return len({text.split("\n")[number].rstrip() for text in texts}) == 1


def cuts_at(name: str, text: str, offset: int) -> Iterator[Cut]:
    """The ways to cut away what follows this place on its line."""
    line_start, lines = text[text.rfind("\n", 0, offset) + 1 : offset], text[offset:].split("\n")
    yield Cut("line_end", name, text[:offset], lines[0], text[offset + len(lines[0]) :])
    if closers := "".join(closer for _, closer in closers_for(line_start)):
        # An auto-paired bracket is still empty, so the lines up to its true closer are missing too.
        holes = ("\n".join(lines[: count + 1]) for count in range(MAX_PAIRED_LINES))
        if missing := next((hole for hole in holes if not closers_for(line_start + hole)), None):
            yield Cut("auto_pairs", name, text[:offset], missing, text[offset + len(missing) :], closers)


def cuts_of(change: Commit, rng: random.Random) -> Iterator[Cut]:
    texts = itertools.accumulate(
        change.edits, lambda text, edit: text[: edit.start] + edit.text + text[edit.end :], initial=change.before
    )
    *_, text = texts  # the edits go down the file, so each one's offsets still hold in the last text
    for start, _, new in change.edits:
        end = start + len(new)
        if new.strip() and "\n" not in new and text[end:].partition("\n")[0].strip():
            yield Cut("mid_line", change.name, text[:start], new, text[end:])
        else:
            for line in re.finditer(r"\S(?:.*\S)?", new):
                yield from cuts_at(change.name, text, start + rng.randrange(*line.span()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repos", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="from each repository")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print the lines that come out wrong")
    arguments = parser.parse_args()
    rng, results = random.Random(arguments.seed), defaultdict(list)
    for repo in arguments.repos:
        for change in itertools.islice(small_commits(repo, arguments.seed), arguments.commits):
            for cut in cuts_of(change, rng):
                results[cut.kind].append(is_line_right(cut))
                if arguments.misses and not results[cut.kind][-1]:
                    line = cut.before.rpartition("\n")[2] + "‸" + (cut.closers + cut.after).partition("\n")[0]
                    print(cut.kind, cut.name, *map(repr, (line, cut.missing, suggestion_at(cut).text)), file=sys.stderr)
    print(json.dumps({kind: {"right": round(sum(r) / len(r), 3), "lines": len(r)} for kind, r in results.items()}))


if __name__ == "__main__":
    main()
