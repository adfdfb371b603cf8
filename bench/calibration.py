"""Fits and checks the estimate in llm_ls/suggest/chance.py, on what a model wrote at the positions of real commits.

    python -m bench.calibration record FILE --model M.gguf REPO...   # the only step that runs the model
    python -m bench.calibration fit FILE                             # prints WEIGHTS
    python -m bench.calibration check OTHER_FILE                     # record that one on other repositories

`check` prints the predicted and the observed share of right beginnings, in bins, and the figures of a typist who
waits for every reply. There, a wrong suggestion counts as read if it came at a line's start or outlasted a key.
"""

import argparse
import functools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from bench.intervals import Tally, with_intervals
from bench.recordings import Position, Recorder, Recording, load, positions_of, words_in
from llm_ls.core.results import Generation
from llm_ls.core.settings import Settings
from llm_ls.models.sources import locate
from llm_ls.replay.checkout import check_out_parent, scratch_clone
from llm_ls.replay.commits import quick_commits
from llm_ls.replay.typist import accepted_part
from llm_ls.suggest.cache import ModelAnswer
from llm_ls.suggest.chance import Features, Piece, chance_of, pieces_of
from llm_ls.suggest.decision import worth_showing
from llm_ls.tokens.stop_rules import Confidence

# The fit takes the positions that an eager and a careful typist ask at. Recordings serve any setting from the first on.
EAGER, CAREFUL = 0.1, 0.5
RIDGE, NEWTON_STEPS, BINS = 2, 20, 5


class Case:
    """One recorded position. The answers are worked out only where a typist asks."""

    def __init__(self, position: Position, generation: Generation | None, recording: Recording) -> None:
        self.position = position
        self._generation = generation
        self._names = recording.names_at(position.context)

    def shown(self, min_confidence: float) -> str:
        """What accepting the suggestion would add to the line."""
        if not self._generation:
            return ""
        context = self.position.context
        generation = stopped_at(self._generation, min_confidence)
        answer = ModelAnswer(context, generation.text, generation.finish_reason)
        plain = worth_showing(answer, generation.choices, self._names, min_confidence).suggestion.plain(context.rest)
        line = plain.text + context.rest[plain.replaces :]
        return line.removesuffix(context.rest).partition("\n")[0].rstrip() if line.endswith(context.rest) else ""

    @functools.cached_property
    def pieces(self) -> list[tuple[Piece, bool]]:
        """Each with whether the text is right up to its end."""
        if not self._generation:
            return []
        answer = ModelAnswer(self.position.context, self._generation.text, self._generation.finish_reason)
        pieces = pieces_of(answer, self._generation.choices, self._names)
        return [(piece, self._is_right(answer.text[: piece.end])) for piece in pieces]

    def _is_right(self, text: str) -> bool:
        truth = self.position.truth
        if self.position.context.suffix_omits_rest:
            truth += self.position.context.rest
        return truth.startswith(text) and not re.fullmatch(r"\w\w", truth[len(text) - 1 : len(text) + 1])


def stopped_at(generation: Generation, min_confidence: float) -> Generation:
    """The generation as it would have been if it had stopped at this confidence."""
    confidence = Confidence(min_confidence)
    text = ""
    for choice in generation.choices:
        if ending := confidence.weigh(text, choice):
            text = generation.text[: ending.size]
            return Generation(text, ending.reason, generation.usage, False, choices=tuple(confidence.choices))
        text += choice[0].text
    return generation


def cases_of(recording: Recording) -> list[Case]:
    pairs = zip(positions_of(recording.commit), recording.generations, strict=True)
    return [Case(position, generation, recording) for position, generation in pairs]


def type_through(cases: Sequence[Case], min_confidence: float) -> tuple[Tally, list[Case]]:
    """The rules of `Typist`, with no clock. Also returns the cases that were asked about."""
    tally = Tally()
    asked = []
    ghost = ""
    is_unread = False
    at = 0
    while at < len(cases):
        _, _, truth, starts_line = cases[at].position
        is_new = starts_line or not ghost
        if is_new:
            asked.append(cases[at])
            ghost = cases[at].shown(min_confidence)
            is_unread = not truth.startswith(ghost)
            tally.update(offered=len(ghost), wrong=is_unread)
        if is_unread and (starts_line or not is_new):
            tally.update(wrong_read=1)
            is_unread = False
        accepted = accepted_part(ghost, truth)
        typed = accepted or truth[0]
        tally.update(keys=1, answered=1, characters=len(typed), accepted=len(accepted))
        ghost = ghost[len(typed) :] if ghost.startswith(typed) else ""
        at += len(typed)
    return tally, asked


def examples(cases: Sequence[Case]) -> Iterator[tuple[Features, bool]]:
    """A piece is an example only if those before it were right."""
    for case in dict.fromkeys(type_through(cases, EAGER)[1] + type_through(cases, CAREFUL)[1]):
        for piece, is_right in case.pieces:
            yield piece.features, is_right
            if not is_right:
                break


def fit(found: Sequence[tuple[Features, bool]]) -> Features:
    """Logistic regression with a ridge penalty, by Newton's method."""
    inputs = np.array([features for features, _ in found], float)
    outcomes = np.array([is_right for _, is_right in found], float)
    weights = np.zeros(inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, inputs.T @ (outcomes - chances) - RIDGE * weights)
    return Features(*weights.round(2).tolist())


def check(commits: Sequence[list[Case]], min_confidence: float) -> None:
    runs = [type_through(cases, min_confidence) for cases in commits]
    bins: list[list[tuple[float, bool]]] = [[] for _ in range(BINS)]
    for case in (case for _, asked in runs for case in asked):
        chance = 1.0
        for piece, is_right in case.pieces:
            chance *= chance_of(piece.features)
            bins[min(BINS - 1, int(chance * BINS))].append((chance, is_right))
    for members in filter(None, bins):
        predicted, observed = np.mean(members, axis=0).round(3).tolist()
        print(json.dumps({"predicted": predicted, "observed": observed, "beginnings": len(members)}))
    figures = with_intervals([tally for tally, _ in runs])
    print(json.dumps({name: figures[name] for name in ("saved", "right", "wrong_shown", "wrong_at_all")}))


def record(arguments: argparse.Namespace) -> None:
    model = locate(arguments.model)
    if not model:
        raise SystemExit(f"Download {arguments.model} first.")
    recorder = Recorder(model, arguments.threads, EAGER)
    with arguments.file.open("wb") as file:
        for repo in arguments.repos:
            with scratch_clone(repo) as clone:
                for commit in quick_commits(repo, arguments.commits):
                    check_out_parent(clone, commit)
                    file.write(msgspec.json.encode(recorder.record(commit, words_in(clone))) + b"\n")
                    file.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("record", "fit", "check"))
    parser.add_argument("file", type=Path)
    parser.add_argument("repos", nargs="*", type=Path)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--commits", type=int, default=16, help="from each repository")
    parser.add_argument("--min-confidence", type=float, default=Settings().min_confidence)
    arguments = parser.parse_intermixed_args()
    if arguments.step == "record":
        record(arguments)
        return
    commits = [cases_of(recording) for recording in load(arguments.file)]
    if arguments.step == "fit":
        print(fit([each for cases in commits for each in examples(cases)]))
    else:
        check(commits, arguments.min_confidence)


if __name__ == "__main__":
    main()
