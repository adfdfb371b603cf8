"""A file's import statements, and the workspace's files that they name."""

import os
from collections.abc import Iterator
from pathlib import Path

from llm_ls.project.document import START, Document, Point
from llm_ls.syntax.imports import HEAD_CHARACTERS, SOURCE_FOLDERS, import_statements, module_paths
from llm_ls.syntax.languages import language_id_of

HEAD_LINES = 300


def imports_above(document: Document, point: Point) -> tuple[str, ...]:
    lines = document.after(START, HEAD_CHARACTERS).split("\n")
    head = lines[: min(point.line, HEAD_LINES, len(lines) - 1)]  # the last line may have been cut short
    head += [line[: point.column] for line in lines[point.line : point.line + 1] if point.line < HEAD_LINES]
    return import_statements("\n".join(head))


def imported_files(statements: tuple[str, ...], file: Path, root: Path) -> Iterator[Path]:
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    searched = [folder / inner for folder in folders for inner in SOURCE_FOLDERS]
    for statement in statements:
        for paths in module_paths(statement, language_id_of(file.name), file.suffix):
            places = (
                Path(os.path.normpath(folder / path))
                for path in paths
                for folder in ([file.parent] if path[0] == "." else searched)
            )
            found = next(filter(is_file, places), None)
            if found and found.is_relative_to(root) and inside_workspace(found, root):
                yield found


def inside_workspace(file: Path, root: Path) -> Path | None:
    """The file's path below the root, or None if it lies outside. A language server may name it by its real path."""
    real, real_root = Path(os.path.realpath(file)), Path(os.path.realpath(root))
    if not (real.is_relative_to(real_root) and is_file(real)):
        return None
    return file if file.is_relative_to(root) and ".." not in file.parts else root / real.relative_to(real_root)


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # as for a name that is too long
        return False
