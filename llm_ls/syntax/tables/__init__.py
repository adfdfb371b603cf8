"""The names that a language gives without an import, and those of its standard library. Each has a file here."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from llm_ls.syntax.languages import Language


class Table(NamedTuple):
    builtins: frozenset[str]
    names: Mapping[str, frozenset[str]]  # for a module, the names that are commonly imported from it
    modules: Mapping[str, frozenset[str]]  # the modules that are imported whole, with their members if those are listed
    libraries: Mapping[str, frozenset[str]]  # as `names`, for the most used libraries that are not standard


@functools.cache
def table_named(name: str) -> Table:
    import tomllib

    file = Path(__file__).with_name(f"{name}.toml")
    data = tomllib.loads(file.read_text("utf-8")) if file.exists() else {}
    modules = dict.fromkeys(data.get("modules", "").split(), "") | data.get("members", {})
    builtins = frozenset(data.get("builtins", "").split())
    return Table(builtins, as_sets(data.get("names", {})), as_sets(modules), as_sets(data.get("libraries", {})))


def table_of(language: Language) -> Table:
    return table_named(language.family or language.query)


def as_sets(lists: Mapping[str, str]) -> dict[str, frozenset[str]]:
    return {key: frozenset(words.split()) for key, words in lists.items()}
