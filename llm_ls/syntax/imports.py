"""A file's import statements, and the paths that they may name.

A keystroke asks for the statements when it sets an anchor, so they are found by a pattern, with no parsing.
"""

import re
from collections.abc import Iterator

from llm_ls.syntax.languages import language_with_id

HEAD_CHARACTERS = 20_000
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
QUOTED = re.compile(r"""["']([^"'\n]+)["']""")
SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")
# Beside each folder above a file, these are searched for the modules that it names.
SOURCE_FOLDERS = ("", "src", "lua", "include")


def import_statements(text: str) -> tuple[str, ...]:
    return tuple(STATEMENT.findall(text[:HEAD_CHARACTERS]))


def imported_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(import_statements(text))))


def module_paths(statement: str, language_id: str, suffix: str) -> Iterator[list[str]]:
    """For each module, the paths that it may have. One that starts with a dot starts from the importing file.

    `suffix` is that file's own, such as ".vue".
    """
    style = language_with_id(language_id).modules
    if style == "dotted":
        yield from dotted_paths(statement)
    elif quoted := QUOTED.search(statement):
        name = quoted[1]
        if style == "required":
            yield [name.replace(".", "/") + ending for ending in (suffix, f"/init{suffix}")]
        elif statement.startswith("#"):
            yield [name]
        elif name.startswith("."):
            yield [re.sub(r"\.[cm]?js$", "", name) + ending for ending in SCRIPT_ENDINGS] + [name + suffix]


def dotted_paths(statement: str) -> Iterator[list[str]]:
    modules = re.findall(r"(?:^import|,) +([\w.]+)", statement)
    if match := re.match(r"from (\S+) import (.*)", statement, re.DOTALL):
        package = match[1] if match[1].endswith(".") else f"{match[1]}."
        modules = [match[1], *(package + name for name in re.findall(r"\w+", match[2]))]
    for module in modules:
        dots = len(module) - len(module.lstrip("."))
        folder = "./" + "../" * (dots - 1) if dots else ""
        path = folder + module[dots:].replace(".", "/")
        yield [f"{path}.py", f"{path}/__init__.py"]
