"""Where and how a new import is written, and what the standard library offers. Each module system has a file here."""

import importlib
from typing import cast

from llm_ls.syntax.importing.writer import ImportWriter
from llm_ls.syntax.languages import language_with_id


def writer_of(language_id: str) -> ImportWriter | None:
    name = language_with_id(language_id).module_system
    return cast(ImportWriter, importlib.import_module(f"{__name__}.{name}").WRITER) if name else None
