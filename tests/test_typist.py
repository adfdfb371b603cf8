"""The simulated typists, whose figures decide what is shown."""

import math
import random
import subprocess

import pytest

from bench import calibration
from bench.editing import is_invented
from bench.intervals import Tally, differences
from bench.recordings import Recorder, words_in
from llm_ls.replay import typist
from llm_ls.replay.checkout import check_out_parent, scratch_clone
from llm_ls.replay.commits import quick_commits
from llm_ls.replay.holes import Hole
from llm_ls.suggest.chance import WEIGHTS, Features, chance_of
from tests.ggufs import write_scripted
from tests.systems import require_git

FILLER = "step(1)\n" * 70


class Guesser:
    """Has one suggestion for each text before the cursor."""

    def __init__(self, guesses):
        self._guesses = guesses

    def edit(self, _text):
        pass

    def suggest(self, text, cursor):
        return self._guesses.get(text[:cursor], "")


@pytest.fixture
def repo(tmp_path):
    require_git()
    (folder := tmp_path / "repo/src").mkdir(parents=True)
    git = ["git", "-C", folder.parent, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for last_lines in ("end\n", "total = first.second\nend\n"):
        (folder / "a.py").write_text(FILLER + last_lines)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "Change"], check=True)
    return folder.parent


@pytest.mark.parametrize(("reading_seconds", "read"), [(0, 2), (math.inf, 0)])
def test_a_wrong_suggestion_counts_once_however_long_it_stays(monkeypatch, reading_seconds, read):
    monkeypatch.setattr(typist, "READING_SECONDS", reading_seconds)
    person = typist.Typist(Guesser({"": "no", "a": "b = cx", "ab = cd": "ef"}), typist.Pace())
    person.fill(Hole("a.py", "", ["ab = cdef"], ""))
    assert [person.tally[name] for name in ("shown", "wrong", "wrong_read")] == [3, 2, read]


def test_a_name_is_invented_only_if_neither_side_of_the_commit_has_it(repo):
    (commit,) = quick_commits(repo, 1)
    with scratch_clone(repo) as clone:
        check_out_parent(clone, commit)
        assert (clone / commit.path).read_text() == commit.before
        lines = (("a.", "step"), ("a.s", "econd"), ("a.third = ", "other"), ("a.s", "tep.third"), ("import ", "third"))
        found = [is_invented(typist.Sighting(*line, False, 0), clone, commit.id) for line in lines]
    assert found == [False, False, False, True, True]


def test_an_interval_is_of_the_difference_on_the_same_commits():
    baseline = [Tally(characters=100, keys=keys) for keys in (20, 50, 90)]
    better = [Tally(characters=100, keys=keys - 10) for keys in (20, 50, 90)]
    assert differences(better, baseline)["saved"] == [0.1, 0.1, 0.1]


def test_a_recording_is_typed_through_without_the_model(repo, tmp_path):
    write_scripted(model := tmp_path / "m.gguf", ["=", " first", ".", ("third", 0.35), "\n"])
    (commit,) = quick_commits(repo, 1)
    cases = calibration.cases_of(Recorder(model, 1, calibration.EAGER).record(commit, words_in(repo)))
    tally, _ = calibration.type_through(cases, 0.3)
    assert (tally["characters"], tally["accepted"]) == (len("total = first.second"), len(" first"))
    assert {is_right for _, is_right in calibration.examples(cases)} == {True, False}


def test_the_fit_finds_the_weights_that_made_the_outcomes():
    rng = random.Random(0)
    inputs = [Features(*(rng.gauss(0, 1) for _ in WEIGHTS)) for _ in range(5000)]
    assert calibration.fit([(each, rng.random() < chance_of(each)) for each in inputs]) == pytest.approx(
        WEIGHTS, abs=0.15
    )
