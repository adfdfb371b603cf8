"""Chooses the pieces of other files that go with a place."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from llm_ls.assist.context.imports import imported_files, imports_above
from llm_ls.assist.context.pieces import Piece, as_files, best, cut_up, score
from llm_ls.assist.context.secrets import PRIVATE_KEY, is_secret
from llm_ls.assist.document import START, Document, Point, with_lf
from llm_ls.core.languages import is_prose
from llm_ls.core.requests import File

MOST_DOCUMENTS, MOST_IMPORTED, MOST_CHARACTERS = 12, 24, 200_000
ABOVE, BELOW = 1500, 500  # characters
CHARACTERS_PER_TOKEN = 3.3
# New pieces cost evaluating the whole prompt, so they must be this much better than the old.
WORTH_A_CHANGE = 1.5


@dataclass(frozen=True)
class Selection:
    pieces: tuple[Piece, ...] = ()
    files: tuple[File, ...] = ()


@dataclass(frozen=True)
class Source:
    path: str
    file: Path | None
    text: str
    edited_line: int = -1


async def select(
    document: Document, cursor: Point, others: Iterable[Document], exclude: Sequence[str], tokens: int, old: Selection
) -> Selection:
    """`others` come with the last edited first. Returns `old` itself unless it is outdated or clearly worse."""
    usable = (other for other in others if other.path and not is_secret(other) and not is_prose(other.language))
    sources = [
        Source(other.path or "", other.file, other.after(START, MOST_CHARACTERS), other.edited_line)
        for other, _ in zip(usable, range(MOST_DOCUMENTS), strict=False)
    ]
    nearby, imports = document.before(cursor, ABOVE) + document.after(cursor, BELOW), imports_above(document, cursor)

    def choose() -> Selection:
        from llm_ls.assist.context.exclusions import Exclusions  # slow to import

        exclusions, by_path = Exclusions(exclude, document.root), {source.path: source for source in reversed(sources)}
        if document.file and document.root:
            for file in list(dict.fromkeys(imported_files(imports, document.file, document.root)))[:MOST_IMPORTED]:
                path = file.relative_to(document.root.resolve()).as_posix()
                if path not in by_path and not exclusions.excludes(path, file):
                    by_path[path] = Source(path, file, read(file))
        allowed = [
            source
            for source in by_path.values()
            if source.path != document.path
            and not (source.file and document.file and source.file.resolve() == document.file.resolve())
            and not exclusions.excludes(source.path, source.file)
            and not PRIVATE_KEY.search(source.text)
        ]
        pieces = [piece for source in allowed for piece in cut_up(source.path, source.text)]
        scores = score(pieces, nearby, "\n".join(imports), {source.path: source.edited_line for source in allowed})
        new = best(scores, int(tokens * CHARACTERS_PER_TOKEN))
        now = {(piece.path, piece.text): scores.get(piece, 0) for piece in pieces}
        kept = [now.get((piece.path, piece.text)) for piece in old.pieces]
        if None not in kept and sum(map(scores.__getitem__, new)) <= WORTH_A_CHANGE * sum(filter(None, kept)):
            return old
        return Selection(tuple(new), as_files(new))

    return await asyncio.to_thread(choose)


def read(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return with_lf(stream.read(MOST_CHARACTERS).decode("utf-8-sig", errors="replace"))
    return ""
