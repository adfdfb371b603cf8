"""A file's import statements, and the workspace's files that they name."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from llm_ls.assist.document import START, Document, Point

HEAD_LINES, HEAD_CHARACTERS = 300, 20_000
STATEMENT = re.compile(
    r"""
    ^(?:
        from\ \S+\ import\ \([^()]{0,2000}\) | import\ \([^()]{0,2000}\)
        | (?:import|use|pub\ use)\ [^{}\n]*\{[^{}]{0,2000}\}.*
        | (?:from\ \S+\ import|import|use|pub\ use|using|require|require_relative|\#\ *include)[ <"'].*
        | (?:const|let|var|local)\ .{1,200}=\ *require\b.*
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")


def imports_above(document: Document, point: Point) -> tuple[str, ...]:
    lines = document.after(START, HEAD_CHARACTERS).split("\n")
    head = lines[: min(point.line, HEAD_LINES, len(lines) - 1)]  # the last line may have been cut short
    head += [line[: point.column] for line in lines[point.line : point.line + 1] if point.line < HEAD_LINES]
    return tuple(STATEMENT.findall("\n".join(head)))


def named_paths(statement: str, file: Path) -> Iterator[list[str]]:
    """For each module, the paths that it may have. One that starts with a dot starts from the file's folder."""
    if file.suffix in (".py", ".pyi", ".ipynb"):
        modules = re.findall(r"(?:^import|,) +([\w.]+)", statement)
        if match := re.match(r"from (\S+) import (.*)", statement, re.DOTALL):
            package = match[1] if match[1].endswith(".") else f"{match[1]}."
            modules = [match[1], *(package + name for name in re.findall(r"\w+", match[2]))]
        for module in modules:
            dots = len(module) - len(module.lstrip("."))
            path = "./" * bool(dots) + "../" * (dots - 1) + module[dots:].replace(".", "/")
            yield [f"{path}.py", f"{path}/__init__.py"]
    elif quoted := re.search(r"""["']([^"'\n]+)["']""", statement):
        name = quoted[1]
        if file.suffix == ".lua":
            yield [f"{name.replace('.', '/')}{ending}" for ending in (".lua", "/init.lua")]
        elif statement.startswith("#"):
            yield [name]
        elif name.startswith("."):
            yield [re.sub(r"\.[cm]?js$", "", name) + ending for ending in SCRIPT_ENDINGS] + [name + file.suffix]


def imported_files(statements: tuple[str, ...], file: Path, root: Path) -> Iterator[Path]:
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    searched = [folder / inner for folder in folders for inner in ("", "src", "lua", "include")]
    for statement in statements:
        for paths in named_paths(statement, file):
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
