"""Which run a command means, from the cursor or the selection."""

from collections.abc import Sequence

from llm_ls.notebook.annotated import AnnotatedText, Region
from llm_ls.notebook.missing import MissingRun
from llm_ls.notebook.runs import Run


def runs_at(annotated: AnnotatedText, place: Region) -> list[Run]:
    """The runs in a selection, the one that it covers best first. Else those at the cursor, or else on its line."""
    text, runs = annotated.text, annotated.runs[::-1]

    def likeness(run: Run) -> float:
        shared = min(run.end, place.end) - max(run.start, place.start)
        return shared / (max(run.end, place.end) - min(run.start, place.start))

    if place.start < place.end and (selected := [run for run in runs if likeness(run) > 0]):
        return sorted(selected, key=likeness, reverse=True)
    line_start = text.rfind("\n", 0, place.start) + 1
    line_end = (text + "\n").find("\n", max(place.start, place.end - 1))
    on_line = by_distance([run for run in runs if run.start <= line_end and line_start <= run.end], place)
    touching = [run for run in on_line if not distance(run.start, run.end, place)]
    return touching or on_line[:1]


def nearest_run(annotated: AnnotatedText, place: Region) -> Run:
    written = [run for run in annotated.runs[::-1] if run.has_models_text] or annotated.runs
    return next((run for run in runs_at(annotated, place) if run in written), None) or by_distance(written, place)[0]


def run_to_restore(annotated: AnnotatedText, place: Region) -> Run | MissingRun | None:
    """The run whose original the user wants back. Where runs lie inside each other, asking again takes the next."""
    here = [run for run in runs_at(annotated, place) if run.has_models_text]
    if here:
        return next((run for run in here if run.hides_original), here[0])
    runs = [run for run in annotated.runs[::-1] if run.has_models_text]
    # A run that a larger rewrite has covered comes back with the original of that one.
    gone = [
        each
        for each in annotated.missing[::-1]
        if each.run.has_original
        and each.run.has_models_text
        and not any(run.has_original and run.start <= each.run.start < run.end for run in runs)
    ]
    distances: dict[Run | MissingRun, int] = {
        run: distance(run.start, run.end, place) for run in runs if run.has_original
    }
    distances |= {each: distance(each.run.start, each.run.start, place) for each in gone}
    return min(distances, key=distances.__getitem__, default=None) or next(iter(by_distance(runs, place)), None)


def by_distance(runs: Sequence[Run], place: Region) -> list[Run]:
    """Of two that are equally far, the one before the cursor comes first, since a selection ends after its text."""
    return sorted(runs, key=lambda run: (distance(run.start, run.end, place), run.start > place.end))


def distance(start: int, end: int, place: Region) -> int:
    return max(0, start - place.end, place.start - end)
