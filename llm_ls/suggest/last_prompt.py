"""The page that shows the user what the model was last given, and which files were kept out of it."""

from llm_ls.backends.backend import Backend
from llm_ls.suggest.selection import Selections

NO_PROMPT = "The model has not been asked for a suggestion yet.\n"
NOT_READ_YET = "there was no room, or the model has not read it yet"
ONLY_IN_PAUSES = "Other files are looked for when you pause, and only while workAhead is on."


async def describe_last_prompt(backend: Backend | None, selections: Selections) -> str:
    last = await backend.last_prompt() if backend else None
    if not (backend and last):
        return NO_PROMPT
    sent, text = last
    # The prompt's own text decides which files are in it, since the planner may cut or drop one.
    first_lines = {file.path: file.text.partition("\n")[0] for file in sent.files}
    used = [path for path, line in first_lines.items() if f"{path}\n{line}" in text]
    selection = selections.of(sent.path)
    reasons = {source.path: selections.gate.why_kept_out(source) for source in selection.sources}
    reasons |= dict.fromkeys(first_lines, NOT_READ_YET) | dict(selection.kept_out)
    kept_out = [f"{path}: {reason}" for path, reason in reasons.items() if reason and path not in used]

    status = backend.status
    destination = f"{status.model} on {status.device}" if status.device else "the model"
    paragraphs = [
        f"The last prompt was for {sent.path or 'an untitled document'}, and went to {destination}.",
        "\n  ".join(["Other files in it:", *(used or ["none"])]),
        "\n  ".join(["Kept out:", *(kept_out or ["none"])]),
        ONLY_IN_PAUSES,
        "The prompt, with the model's markers:",
        text,
    ]
    return "\n\n".join(paragraphs)
