"""What the notebook's commands tell the user."""

from llm_ls.notebook.runs import Run, Take

STOPPED = "Stopped."
EDITED = "You edited the text, so it stays as you have it. Ask again."
NO_CHANGE = "The model changed nothing. Retry, or say it in other words."
NO_RUNS = "The model has written nothing here yet. Continue the text first."
BROUGHT_BACK = "The original is back, on a line of its own."


def turned_down(fault: str, run: Run, kept: Take | None) -> str:
    message = f"Answer turned down: {fault}."
    return f"{message} It is take {run.choices.index(kept) + 1}." if kept else message


def position_among_takes(run: Run) -> str:
    return with_note_on_edits(f"Take {run.number} of {len(run.choices)}." if run.number else "", run)


def with_note_on_edits(message: str, run: Run) -> str:
    """Adds where the words went that the user has typed in a run, if they are about to leave the document."""
    edited = run.last_edited
    if not edited or edited is run.take:
        return message
    # Going back skips a version of the user's that a later rewrite has replaced.
    is_skipped = run.take is run.takes[0] and run.rewrite and run.rewrite.source == edited.text
    if not (edited is run.shown or is_skipped):
        return message
    return f"{message} Your edited version is kept as take {run.choices.index(edited) + 1}.".lstrip()
