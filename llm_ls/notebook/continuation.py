"""Where a continuation begins and ends, and what the user is told about it."""

from msgspec.structs import replace

from llm_ls.core.options import MAX_TOKENS, NotebookOptions
from llm_ls.core.requests import OVERRUN_TOKENS, Continue, Overrun
from llm_ls.core.results import Generation
from llm_ls.syntax.languages import is_prose

# Whoever asks for no more tokens than this wants a word, not a sentence.
WORD_TOKENS = 2

TRUNCATED = "Too long for the context: the model saw the start (or pin) and the end."
ENDED = 'The model ended the text here. Retry, or set onEos = "ignore".'
SKIPPED = "The model skipped its turn. Retry, or begin its line for it."


def with_overrun(request: Continue, options: NotebookOptions, language: str) -> Continue:
    """Lets a run go on past its length, to where the options say that it is to end."""
    if options.end_at == "token" or options.max_tokens <= WORD_TOKENS:
        return request
    is_code = bool(language) and not is_prose(language)
    overrun = Overrun(options.max_tokens, "line" if is_code and options.end_at == "sentence" else options.end_at)
    longest = min(MAX_TOKENS, options.max_tokens + OVERRUN_TOKENS[overrun.unit])
    return replace(request, options=replace(options, max_tokens=longest), overrun=overrun)


def ends_a_turn(text: str, reverse_prompts: tuple[str, ...]) -> bool:
    """Whether the last line is a reverse prompt and the user's words, so that the answer needs a line of its own."""
    line = text.rpartition("\n")[2].strip()
    return any(line.startswith(name) and line != name for name in map(str.strip, reverse_prompts) if name)


def summarise(generation: Generation, reverse_prompts: tuple[str, ...]) -> str:
    if not generation.text.strip():
        return ENDED if generation.finish_reason == "eos" else "The model wrote nothing before it was stopped."
    if generation.text.strip() in map(str.strip, reverse_prompts):
        return SKIPPED
    return TRUNCATED if generation.truncated else ""
