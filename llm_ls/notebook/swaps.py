"""Notices that a changed text holds another of a run's takes.

The file may have been saved with that take, or several runs may have been undone at once. A comparison of the texts
alone would take that for the user's own edits, and misplace the run's ends.
"""

from collections.abc import Iterator

from llm_ls.notebook.diff import FARTHEST_SLIDE, Replacement, find_edits, size_of
from llm_ls.notebook.missing import TELLING_CHARACTERS
from llm_ls.notebook.runs import Run, Take


def likelier_takes(runs: list[Run], old: str, new: str, edits: list[Replacement]) -> Iterator[tuple[Run, Take]]:
    """For each run that the edits touch, a take that leaves much less of them to explain, if there is one."""
    for run in reversed(runs):
        touching = [edit for edit in edits if may_touch(edit, run)]
        if not (touching and run.has_other_takes):
            continue
        start = max(0, min(run.start, touching[-1].start) - TELLING_CHARACTERS)
        end = min(len(old), max(run.end, touching[0].end) + TELLING_CHARACTERS)
        new_start = start + sum(edit.growth for edit in edits if edit.end < start)
        new_end = end + sum(edit.growth for edit in edits if edit.start <= end)
        around = old[start : run.start], old[run.end : end]
        window = new[new_start:new_end]
        others = (take for take in run.takes if take is not run.shown and take.text and take.text in window)
        costs = {take: unexplained(take.text, around, window) for take in others}
        if not costs:
            continue
        # A take that only adds to the present text looks like an edit beside the run, however much else has changed.
        grown = [take for take in costs if run.placed.text in take.text and take.text not in old[start:end]]
        if grown and run.placed.text:
            yield run, max(grown, key=lambda take: len(take.text))
        best = min(costs, key=costs.__getitem__)
        are_ends_sure = all(leaves_the_ends(edit, run) for edit in touching)
        allowed = 0 if are_ends_sure else unexplained(run.placed.text, around, window) // 2
        if costs[best] <= allowed:
            yield run, best


def may_touch(edit: Replacement, run: Run) -> bool:
    """Adding " Two." after a run "One." may also be found as adding "Two. " after the space that follows it."""
    slide = min(abs(edit.growth), FARTHEST_SLIDE)
    return edit.start - slide <= run.end and run.start <= edit.end + slide


def unexplained(take: str, around: tuple[str, str], window: str) -> int:
    return size_of(find_edits(around[0] + take + around[1], window, lambda _: 0))


def leaves_the_ends(edit: Replacement, run: Run) -> bool:
    is_strictly_inside = run.start < edit.start and edit.end < run.end
    is_apart = edit.end < run.start or run.end < edit.start
    return is_strictly_inside or is_apart or (run.contains(edit) and not edit.size)
