"""A page that shows the user what the model was last given for a suggestion. It is made on request, and never kept."""

from collections.abc import Iterable

from llm_ls.core.requests import AnchoredPrompt

NO_PROMPT = "The model has not been asked for a suggestion yet.\n"
NOT_READ_YET = "there was no room, or the model has not read it yet"
ONLY_IN_PAUSES = "Other files are looked for when you pause, and only while workAhead is on."


def describe_prompt(gap: AnchoredPrompt, prompt: str, kept_out: Iterable[tuple[str, str]], destination: str) -> str:
    # The prompt's own text decides, since the model's side may cut or drop a file.
    used = [file.path for file in gap.files if f"{file.path}\n{file.text.partition(chr(10))[0]}" in prompt]
    unused = {file.path: NOT_READ_YET for file in gap.files if file.path not in used} | dict(kept_out)
    lines = [f"The last prompt was for {gap.path or 'an untitled document'}, and went to {destination}.", ""]
    lines += ["Other files in it:", *(f"  {path}" for path in used or ["none"]), ""]
    lines += ["Kept out:", *([f"  {path}: {reason}" for path, reason in unused.items()] or ["  none"]), ""]
    return "\n".join([*lines, ONLY_IN_PAUSES, "", "The prompt, with the model's markers:", "", prompt])
