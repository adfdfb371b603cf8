"""The project's files at one moment, as they are in the editor or else on the disk, behind the privacy gate."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from llm_ls.project.availability import why_off
from llm_ls.project.disk import read, read_as_saved
from llm_ls.project.document import Document
from llm_ls.project.gate import ContextGate, SourceFile
from llm_ls.project.index import MAX_FILE_BYTES, Contents, Index, stamp_of
from llm_ls.project.secrets import PRIVATE_KEY
from llm_ls.project.workspace import Workspace
from llm_ls.syntax.code import Code
from llm_ls.syntax.languages import are_related, language_id_of
from llm_ls.syntax.modules import system_of
from llm_ls.syntax.modules.system import Module

# A tree takes about twenty times the memory of its text, and a module's names very little.
MAX_PARSED_CHARACTERS, MAX_MODULES = 1_000_000, 1000


class Parsed(NamedTuple):
    version: object
    document: Document  # the editor's own if the file is open
    code: Code


class ParsedFiles:
    """The files that were last parsed. Several threads share them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parsed: OrderedDict[Path, Parsed] = OrderedDict()
        self._modules: OrderedDict[Path, tuple[object, Module]] = OrderedDict()

    def last(self, file: Path) -> Parsed | None:
        return self._parsed.get(file)

    def keep(self, file: Path, parsed: Parsed) -> None:
        with self._lock:
            self._parsed[file] = parsed
            self._parsed.move_to_end(file)
            while len(self._parsed) > 1 and self._size() > MAX_PARSED_CHARACTERS:
                self._parsed.popitem(last=False)

    def module(self, file: Path, version: object) -> Module | None:
        kept_version, module = self._modules.get(file, (None, None))
        return module if kept_version == version else None

    def keep_module(self, file: Path, version: object, module: Module) -> None:
        with self._lock:
            self._modules[file] = (version, module)
            if len(self._modules) > MAX_MODULES:
                self._modules.popitem(last=False)

    def forget(self, file: Path) -> None:
        with self._lock:
            self._parsed.pop(file, None)
            self._modules.pop(file, None)

    def _size(self) -> int:
        return sum(len(each.code.text) for each in self._parsed.values())


class Opened(NamedTuple):
    document: Document
    copy: Document  # as it was when the view was made


class ProjectView:
    """Make it on the event loop, and ask it in a thread: its answers read the disk and parse."""

    def __init__(self, workspace: Workspace, gate: ContextGate, index: Index, parsed: ParsedFiles) -> None:
        self._gate = gate
        self._index = index
        self._parsed = parsed
        self._encoding = workspace.encoding
        documents = [each for each in workspace.recent_documents() if each.file]
        self._edited = documents[0].file if documents else None
        self._opened = {each.file: Opened(each, each.copy()) for each in reversed(documents) if each.file}
        self._manifests: dict[Path, str] = {}
        self._is_admitted: dict[Path, bool] = {}

    def mentioning(self, word: str, language_id: str) -> list[Path]:
        """The files that have this word, in any language that may share names with this one."""
        on_disk = [file for file in self._contents.mentioning(word) if file not in self._opened]
        opened = [file for file, text in self._opened_texts.items() if word in text]
        return self._admitted(file for file in (*opened, *on_disk) if are_related(self.language_of(file), language_id))

    def language_of(self, file: Path) -> str:
        return self._opened[file].copy.language if file in self._opened else language_id_of(file.name)

    def is_open(self, file: Path) -> bool:
        return file in self._opened

    def version_of(self, file: Path) -> object:
        """A value that changes when the file's text does."""
        if file in self._opened:
            return self._opened[file].document, self._opened[file].copy.revision
        return stamp_of(str(file))

    def parsed(self, file: Path) -> Parsed:
        version = self.version_of(file)
        last = self._parsed.last(file)
        if not last or last.version != version:
            document, copy = self._opened.get(file) or self._read(file)
            is_alike = last and last.code.language_id == copy.language
            code = last.code.edited(copy.text()) if last and is_alike else Code(copy.text(), copy.language)
            last = Parsed(version, document, code)
        self._parsed.keep(file, last)
        return last

    def share(self, file: Path, code: Code) -> None:
        """An open file has been parsed elsewhere, and need not be again."""
        if file in self._opened and code.text == self._opened[file].copy.text():
            self._parsed.keep(file, Parsed(self.version_of(file), self._opened[file].document, code))

    def copy_of(self, parsed: Parsed) -> Document:
        """The document as it was when it was parsed."""
        file = parsed.document.file
        return self._opened[file].copy if file in self._opened else parsed.document

    def may_be_context(self, *files: Path | None) -> bool:
        """Whether a model may see a part of these files, once it is masked."""
        sources = [SourceFile(file.name, file, wanted_for=self._edited) for file in files if file]
        self._gate.prepare(sources)
        has_key = any(PRIVATE_KEY.search(self.parsed(source.file).code.text) for source in sources)
        return len(sources) == len(files) and not has_key and not any(map(self._gate.why_kept_out, sources))

    def module_of(self, file: Path) -> Module:
        version = self.version_of(file)
        if not (module := self._parsed.module(file, version)):
            system = system_of(self.language_of(file))
            module = system.read(self.parsed(file).code) if system else Module()
            self._parsed.keep_module(file, version, module)
        return module

    def files_of(self, module: str, importer: Path) -> list[Path]:
        """The project's files that hold the names of a module, as this file would write it. None for a library."""
        system = system_of(self.language_of(importer))
        return self._admitted(system.files_of(module, importer, self)) if system else []

    def siblings_of(self, file: Path) -> list[Path]:
        """The files whose top-level names this one may use with no import."""
        system = system_of(self.language_of(file))
        return self._admitted(system.siblings_of(file, self)) if system else []

    # The next four are the `Files` that a module system asks. They tell only what the files are called.

    def has(self, file: Path) -> bool:
        # On Windows, paths that differ in case are equal, but the class `Config` is not the module `config`.
        opened = self._opened[file].document.file if file in self._opened else None
        return (opened is not None and opened.name == file.name) or self._contents.has(file)

    def named(self, name: str) -> Sequence[Path]:
        return sorted({*self._contents.named(name), *(file for file in self._opened if file.name == name)})

    def in_folder(self, folder: Path) -> Sequence[Path]:
        return sorted({*self._contents.in_folder(folder), *(file for file in self._opened if file.parent == folder)})

    def manifest(self, file: Path) -> str:
        if file not in self._manifests:
            self._manifests[file] = read(file) if self._contents.has(file) else ""
        return self._manifests[file]

    @functools.cached_property
    def _contents(self) -> Contents:
        return self._index.up_to_date()

    @functools.cached_property
    def _opened_texts(self) -> dict[Path, str]:
        return {file: each.copy.text() for file, each in self._opened.items()}

    def _admitted(self, files: Iterable[Path]) -> list[Path]:
        files = list(files)
        for file in (each for each in files if each not in self._is_admitted):
            if file in self._opened:  # the user has it before their eyes, and no model is shown it from here
                self._is_admitted[file] = not why_off(self._opened[file].copy)
            else:  # git was asked when the file was listed
                source = SourceFile(file.name, file, wanted_for=self._edited)
                self._is_admitted[file] = not self._gate.why_kept_out_by_us(source)
        return [file for file in files if self._is_admitted[file]]

    def _read(self, file: Path) -> Opened:
        document = Document(read_as_saved(file, MAX_FILE_BYTES), file.name, self.language_of(file), self._encoding)
        document.file = file
        document.location = file.as_posix()
        return Opened(document, document)
