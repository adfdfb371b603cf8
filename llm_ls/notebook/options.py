"""A notebook's options as a writer types them, and as a list shows them."""

import json
import re
import tomllib
from typing import Any

import msgspec

from llm_ls.core.errors import BadRequestError
from llm_ls.core.options import NotebookOptions

# What each option does, and the values to choose from where there are few.
ABOUT: dict[str, tuple[str, tuple[object, ...]]] = {
    "maxTokens": ("A run's length, in tokens", ()),
    "endAt": ("Where a run ends once its length is used", ("sentence", "paragraph", "token")),
    "temperature": ("0 always takes the likeliest token, and higher is more varied", ()),
    "dry": ("Penalise text that repeats itself", (True, False)),
    "repeatPenalty": ("Above 1, makes the last 64 tokens less likely to come again", ()),
    "bannedWords": ("Words that are never written", ()),
    "stop": ("Texts that end a run, and are left out", ()),
    "reversePrompts": ("Texts that end a run and stay, such as your name in a dialogue", ()),
    "onEos": ("What to do when the model ends the text", ("stop", "ignore", "newline")),
    "minP": ("Skip tokens that are less than this share as likely as the best", ()),
    "topK": ("Sample only among so many likeliest tokens, or all if 0", ()),
    "topP": ("Sample only among the likeliest tokens whose probabilities add up to this", ()),
    "seed": ("A number that makes the next take repeatable", ()),
    "topProbs": ("How many alternatives are kept for each token", ()),
}
# A string, which is left alone, or the gap between one option and the next.
STRING_OR_GAP = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|(?<=[^\s,])\s+(?=\w+\s*=)""")


def parse_options(options: dict[str, Any] | str) -> dict[str, Any]:
    """Reads the inside of a TOML inline table, where the commas between options may be left out."""
    if not isinstance(options, str):
        return options
    try:
        table = STRING_OR_GAP.sub(lambda match: match[1] or ", ", options.strip().rstrip(","))
        return dict(tomllib.loads(f"options = {{{table}}}")["options"])
    except tomllib.TOMLDecodeError:
        raise BadRequestError('write options as in temperature = 1.2, reversePrompts = ["User:"]') from None


def describe_options(options: NotebookOptions) -> list[dict[str, object]]:
    """Each option with its present value, written as `parse_options` reads it."""

    def written(value: object) -> str:
        return "" if value is None else json.dumps(value, ensure_ascii=False)

    values = msgspec.to_builtins(options) | {"stop": options.stop or ()}
    return [
        {"name": name, "value": written(values[name]), "detail": detail, "choices": [*map(written, choices)]}
        for name, (detail, choices) in ABOUT.items()
    ]
