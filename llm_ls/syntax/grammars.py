"""Loads a language's grammar and its query on first use, so that starting the server loads none."""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from llm_ls.syntax.languages import Language

if TYPE_CHECKING:
    import tree_sitter

QUERIES = Path(__file__).with_name("queries")
INHERITS = "; inherits:"

Settings = Mapping[str, str | None]


class Grammar(NamedTuple):
    language: "tree_sitter.Language"
    query: "tree_sitter.Query"
    settings: list[Settings]  # what each of the query's patterns says with #set!


def grammar_of(language: Language, text: str) -> Grammar | None:
    if language.grammar_without and language.grammar_without[0] not in text:
        return load(language.grammar_without[1], language.query)
    return load(language.grammar, language.query) if language.grammar else None


@functools.cache
def load(entry_point: str, query_name: str) -> Grammar:
    import tree_sitter

    module, _, function = entry_point.partition(":")
    language = tree_sitter.Language(getattr(importlib.import_module(module), function or "language")())
    query = tree_sitter.Query(language, query_text(query_name))
    return Grammar(language, query, [query.pattern_settings(index) for index in range(query.pattern_count)])


def query_text(name: str) -> str:
    """A query file, after those that it inherits. So its own patterns come later, and win."""
    text = (QUERIES / f"{name}.scm").read_text("utf-8")
    first_line = text.partition("\n")[0]
    parents = first_line.removeprefix(INHERITS).split() if first_line.startswith(INHERITS) else []
    return "".join(map(query_text, parents)) + text
