"""Cuts other files into definitions, and ranks those by what they have to do with the text at the cursor."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from llm_ls.core.requests import File
from llm_ls.core.syntax import indent_of

PIECE_LINES, LONGEST_LINE = 12, 200
NAME = re.compile(r"[^\W\d]\w{2,}")
DEFINITION = re.compile(
    r"""
    [ \t]{0,4}(?:(?:export|default|pub|async|local|static|abstract|public|typedef)\ )*
        (?:def|class|function|type|interface|enum|struct|trait|fn|func|\#define)\ +(?:\w+[.:])*(\w+)
    | (?:(?:export|const|let|var|local)\ )*(?:\w+\.)*(\w+)\ *[:=]
    | \w[\w *]*?[ *](\w+)\(
    """,
    re.VERBOSE,
)
DOCSTRING = re.compile(r'(?m)^[ \t]*r?"""(?:[^"]|"(?!""))*"""$')
COMMENT = re.compile(r"\s*(?:# |//|/\*|\* |\*/|--)")
# What a piece gains, beside its likeness to the text at the cursor, which is from 0 to 1.
IMPORTED, MEMBER_OF_IMPORTED, USED_NEARBY, JUST_EDITED, LEAST_SCORE = 0.3, 0.1, 0.4, 0.3, 0.1


@dataclass(frozen=True)
class Piece:
    path: str
    lines: range
    text: str
    defines: str
    owner: str  # the line of its class
    names: frozenset[str]


@functools.lru_cache(64)
def cut_up(path: str, text: str) -> tuple[Piece, ...]:
    """Without comments and docstrings: a small budget is better spent on names."""
    lines = DOCSTRING.sub(lambda match: "\n" * match[0].count("\n"), text).split("\n")
    code = [
        (n, line) for n, line in enumerate(lines) if 0 < len(line.strip()) < LONGEST_LINE and not COMMENT.match(line)
    ]
    pieces, owner = [], ""
    for group in groups(code):
        first, body = group[0][1], "".join(f"{line}\n" for _, line in group)
        defines = next(filter(None, match.groups()), "") if (match := DEFINITION.match(first)) else ""
        span, is_inner = range(group[0][0], group[-1][0] + 2), bool(indent_of(first))
        pieces.append(Piece(path, span, body, defines, owner if is_inner else "", frozenset(NAME.findall(body))))
        owner = owner if is_inner else first
    return tuple(pieces)


def groups(code: Iterable[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    group: list[tuple[int, str]] = []
    for number, line in code:
        if group and (len(group) == PIECE_LINES or DEFINITION.match(line)):
            yield group
            group = []
        group.append((number, line))
    yield from filter(None, [group])


def score(pieces: Sequence[Piece], nearby: str, imports: str, edited: dict[str, int]) -> dict[Piece, float]:
    """`edited` has the line of each file's last edit. Pieces that have nothing to do with the cursor are left out."""
    near, imported = set(NAME.findall(nearby)), set(NAME.findall(imports))
    counts = Counter(name for piece in pieces for name in piece.names)

    def weight(names: Iterable[str]) -> float:
        return sum(math.log(1 + len(pieces) / counts.get(name, 1)) for name in names)

    near_weight, scores = weight(near), {}
    for piece in pieces:
        likeness = weight(piece.names & near) / math.sqrt(near_weight * weight(piece.names) or 1)
        bonuses = (
            IMPORTED * (piece.defines in imported and not piece.owner),
            MEMBER_OF_IMPORTED * bool(piece.defines and imported.intersection(NAME.findall(piece.owner)[1:2])),
            USED_NEARBY * (piece.defines in near) / math.sqrt(counts[piece.defines] or 1),
            JUST_EDITED * (edited.get(piece.path, -1) in piece.lines),
        )
        scores[piece] = likeness + sum(bonuses)
    return {piece: value for piece, value in scores.items() if value >= LEAST_SCORE}


def best(scores: dict[Piece, float], characters: int) -> list[Piece]:
    chosen = []
    for piece in sorted(scores, key=scores.__getitem__, reverse=True):
        if (size := len(piece.text) + len(piece.owner)) <= characters:
            chosen.append(piece)
            characters -= size
    return chosen


def as_files(pieces: Sequence[Piece]) -> tuple[File, ...]:
    """The file of the first piece comes first."""
    files = []
    for path in dict.fromkeys(piece.path for piece in pieces):
        text = owner = ""
        for piece in sorted((piece for piece in pieces if piece.path == path), key=lambda piece: piece.lines.start):
            text += f"{piece.owner}\n" * (piece.owner not in ("", owner)) + piece.text
            owner = piece.owner or piece.text.partition("\n")[0]
        files.append(File(path, text))
    return tuple(files)
