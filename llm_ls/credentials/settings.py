"""The values in a file of secrets. There, everything but the names of its settings counts as one."""

import re
from collections.abc import Iterator

from llm_ls.credentials.values import is_placeholder, looks_random

LINE = re.compile(
    r"""[ \t]*(?:(?:export |- )?["']?(?P<name>[\w.-]{1,80})["']?(?: ?=|:(?!\S))[ \t]*)?(?P<value>[^\r\n]*)""", re.ASCII
)


def find(text: str) -> Iterator[tuple[int, int]]:
    for line in LINE.finditer(text):
        if looks_random(line["name"] or ""):  # base64 ends with = too
            yield line.start("name"), line.end()
        elif not is_placeholder(line["value"]):
            yield line.span("value")
