"""Cuts other files into definitions, and ranks those by how much they have to do with the text at the cursor."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from llm_ls.core.requests import ContextFile
from llm_ls.core.text import indent_of
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import language_id_of
from llm_ls.syntax.outline import outline_of

SNIPPET_LINES, MAX_LINE_LENGTH = 12, 200
NAME = re.compile(r"[^\W\d]\w{2,}")
# What a snippet gains, beside its likeness to the text at the cursor, which is from 0 to 1.
IMPORTED, MEMBER_OF_IMPORTED, USED_NEARBY, JUST_EDITED, MIN_SCORE = 0.3, 0.1, 0.4, 0.3, 0.1
LOOKED_UP, BEING_CALLED = 0.5, 1.0


@dataclass(frozen=True)
class Snippet:
    path: str
    lines: range
    text: str
    defines: str
    owner: str  # the line of its class
    names: frozenset[str]


@functools.lru_cache(64)
def split_into_snippets(path: str, text: str, starts: frozenset[int] = frozenset()) -> tuple[Snippet, ...]:
    """Cuts a file at its definitions and at `starts`. Comments and docstrings are dropped, to leave room for names."""
    outline = outline_of(Code(text, language_id_of(path)))
    lines = [(n, line) for n, line in enumerate(text.split("\n")) if n not in outline.documentation]
    code = [(n, line) for n, line in lines if 0 < len(line.strip()) < MAX_LINE_LENGTH]
    # A definition that is nested more deeply than a method is a detail of the one around it.
    defined = {n: outline.definitions[n] for n, line in code if n in outline.definitions and indent_of(line) <= 4}
    snippets, owner = [], ""
    for group in groups(code, starts.union(defined)):
        first, body = group[0][1], "".join(f"{line}\n" for _, line in group)
        defines = defined.get(group[0][0], "")
        if not defines and group[0][0] in starts and (method := re.search(r"\w+(?=\()", first)):
            defines = method[0]
        span, is_inner = range(group[0][0], group[-1][0] + 2), bool(indent_of(first))
        snippets.append(Snippet(path, span, body, defines, owner if is_inner else "", frozenset(NAME.findall(body))))
        owner = owner if is_inner else first
    return tuple(snippets)


def groups(code: Iterable[tuple[int, str]], starts: frozenset[int]) -> Iterator[list[tuple[int, str]]]:
    group: list[tuple[int, str]] = []
    for number, line in code:
        if group and (len(group) == SNIPPET_LINES or number in starts):
            yield group
            group = []
        group.append((number, line))
    yield from filter(None, [group])


def score_snippets(
    snippets: Sequence[Snippet],
    nearby: str,
    imports: str,
    edited: dict[str, int],
    defined: set[tuple[str, int]],
    called: str,
) -> dict[Snippet, float]:
    """Scores the snippets that bear on the text `nearby`. `edited` has the line of each file's last edit.

    `defined` has the paths and lines that the user's language server named, and `called` is the call at the cursor.
    """
    near, imported = set(NAME.findall(nearby)), set(NAME.findall(imports))
    counts = Counter(name for snippet in snippets for name in snippet.names)

    def weight(names: Iterable[str]) -> float:
        return sum(math.log(1 + len(snippets) / counts.get(name, 1)) for name in names)

    near_weight, scores = weight(near), {}
    for snippet in snippets:
        likeness = weight(snippet.names & near) / math.sqrt(near_weight * weight(snippet.names) or 1)
        bonuses = (
            IMPORTED * (snippet.defines in imported and not snippet.owner),
            MEMBER_OF_IMPORTED * bool(snippet.defines and imported.intersection(NAME.findall(snippet.owner)[1:2])),
            USED_NEARBY * (snippet.defines in near) / math.sqrt(counts[snippet.defines] or 1),
            JUST_EDITED * (edited.get(snippet.path, -1) in snippet.lines),
            LOOKED_UP * ((snippet.path, snippet.lines.start) in defined),
            BEING_CALLED * (snippet.defines == called != ""),
        )
        scores[snippet] = likeness + sum(bonuses)
    return {snippet: value for snippet, value in scores.items() if value >= MIN_SCORE}


def best_snippets(scores: dict[Snippet, float], characters: int) -> list[Snippet]:
    chosen = []
    for snippet in sorted(scores, key=scores.__getitem__, reverse=True):
        if (size := len(snippet.text) + len(snippet.owner)) <= characters:
            chosen.append(snippet)
            characters -= size
    return chosen


def as_files(snippets: Sequence[Snippet]) -> tuple[ContextFile, ...]:
    """Joins the snippets by file, each in its own order. The file of the first snippet comes first."""
    files = []
    for path in dict.fromkeys(snippet.path for snippet in snippets):
        text = owner = ""
        for snippet in sorted(
            (snippet for snippet in snippets if snippet.path == path), key=lambda snippet: snippet.lines.start
        ):
            text += f"{snippet.owner}\n" * (snippet.owner not in ("", owner)) + snippet.text
            owner = snippet.owner or snippet.text.partition("\n")[0]
        files.append(ContextFile(path, text))
    return tuple(files)
