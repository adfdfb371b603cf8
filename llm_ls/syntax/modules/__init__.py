"""What a file imports and defines, and which files its imports name. Each way of importing has a module here."""

import importlib
from typing import cast

from llm_ls.syntax.languages import language_with_id
from llm_ls.syntax.modules.system import ModuleSystem

# The files that say what a package is called, or where its imports lead.
MANIFESTS = frozenset(("go.mod", "Cargo.toml", "package.json", "tsconfig.json", "jsconfig.json"))


def system_of(language_id: str) -> ModuleSystem | None:
    name = language_with_id(language_id).module_system
    return cast(ModuleSystem, importlib.import_module(f"{__name__}.{name}").SYSTEM) if name else None
