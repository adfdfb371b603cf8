"""The figures of a typist's run, with bootstrap intervals over its commits."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

RESAMPLES = 2000
Tally = Counter[str]


def figures(tallies: Sequence[Tally]) -> dict[str, float]:
    total = Tally()
    for tally in tallies:
        total.update(tally)

    def share(part: str, whole: str) -> float:
        return total[part] / max(1, total[whole])

    return {
        "saved": 1 - share("keys", "characters"),
        "right": share("accepted", "offered"),
        "wrong_shown": 100 * share("wrong_read", "keys"),
        "wrong_at_all": 100 * share("wrong", "keys"),
        "invented": total["invented"],
        "answered": share("answered", "keys"),
    }


def with_intervals(tallies: Sequence[Tally]) -> dict[str, list[float]]:
    """Each figure, and the two ends of its 95% interval."""
    return bootstrap(len(tallies), lambda chosen: figures([tallies[each] for each in chosen]))


def differences(tallies: Sequence[Tally], baseline: Sequence[Tally]) -> dict[str, list[float]]:
    """The same for how far each figure lies above the baseline's. Both runs are resampled by the same commits."""

    def measure(chosen: Sequence[int]) -> dict[str, float]:
        ours = figures([tallies[each] for each in chosen])
        theirs = figures([baseline[each] for each in chosen])
        return {name: ours[name] - theirs[name] for name in ours}

    return bootstrap(min(len(tallies), len(baseline)), measure)


def bootstrap(count: int, measure: Callable[[Sequence[int]], dict[str, float]]) -> dict[str, list[float]]:
    rng = random.Random(0)
    samples = [measure(rng.choices(range(count), k=count)) for _ in range(RESAMPLES)]
    tail = RESAMPLES // 40
    result = {}
    for name, value in measure(range(count)).items():
        ordered = sorted(sample[name] for sample in samples)
        result[name] = [round(each, 3) for each in (value, ordered[tail], ordered[-1 - tail])]
    return result
