"""Asks the code model for a value, where nothing else says what a call should pass."""

from llm_ls.backends.backend import Backend
from llm_ls.core.options import Options
from llm_ls.core.requests import FimPrompt, Infill
from llm_ls.core.text import line_end, line_start
from llm_ls.credentials.masks import MASK, find_with_copies, mask_parts
from llm_ls.next_edit.rules import Guess, Splice
from llm_ls.syntax.code import Code
from llm_ls.syntax.pairs import unmatched_brackets

# The model has about a second to read these.
HEAD_CHARACTERS, BEFORE_CHARACTERS, AFTER_CHARACTERS = 160, 320, 60
MAX_TOKENS = 10


def prompt_for(code: Code, splice: Splice, guess: Guess, own_lines: str) -> FimPrompt:
    """`own_lines` are those that the user wrote. The text may be another file's, so it is masked. This blocks."""
    before = code.text[: splice.start] + splice.text[: guess.span.start]
    after = splice.text[guess.span.end :] + code.text[splice.end :]
    parts = [own_lines, before, after]
    head, before, after = mask_parts(parts, find_with_copies("".join(parts), code.language_id))
    before = before.rstrip(" ")  # a token begins with its space
    start = line_start(before, max(0, len(before) - BEFORE_CHARACTERS))
    end = line_end(after, min(len(after), AFTER_CHARACTERS))
    return FimPrompt(
        f"{head[:HEAD_CHARACTERS]}\n{before[start:][-2 * BEFORE_CHARACTERS :]}", after[:end][: 4 * AFTER_CHARACTERS]
    )


async def models_value(backend: Backend, prompt: FimPrompt) -> str | None:
    """The one expression that the model puts in the gap, if it finishes one."""
    generation = await backend.run(Infill(prompt, Options(max_tokens=MAX_TOKENS, stop=("\n",))))
    text = generation.text
    for end, mark in enumerate(text):
        if mark in ",)}" and is_whole(text[:end]):
            return value_in(text[:end])
    return value_in(text) if generation.finish_reason != "length" and is_whole(text) else None


def is_whole(text: str) -> bool:
    return unmatched_brackets(text) == ([], []) and not (text.count('"') % 2 or text.count("'") % 2)


def value_in(text: str) -> str | None:
    value = text.strip()
    return value if value and value.isprintable() and MASK not in value and "=" not in value else None
