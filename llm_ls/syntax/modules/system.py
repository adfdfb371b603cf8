"""What the module systems of all languages have in common."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from llm_ls.core.text import Span
from llm_ls.syntax.code import Code

if TYPE_CHECKING:
    from tree_sitter import Node

WHOLE_MODULE, ALL_NAMES, DEFAULT_EXPORT = "", "*", "default"


class Import(NamedTuple):
    module: str  # as it is written: `.http`, `./http`, `net/http`, `crate::http`
    name: str  # what is taken from it: one of its names, or one of the three above
    local: str  # what this file calls it. It is empty for ALL_NAMES, and for an import that is there for its effect.
    statement: Span
    is_top_level: bool = True
    is_only_passed_on: bool = False  # other files can import it from this one, but this one cannot use it
    is_type_only: bool = False
    is_private: bool = False  # other files cannot take the name from this one


class Module(NamedTuple):
    imports: Sequence[Import] = ()
    definitions: Mapping[str, bool] = {}  # the top-level names, and whether each is meant for other files
    package: str = ""  # the name that the file declares for its folder's package
    default_export: str = ""  # the definition that has that role


class Files(Protocol):
    """The project's source files and manifests. These questions are quick."""

    def has(self, file: Path) -> bool: ...

    def named(self, name: str) -> Sequence[Path]: ...

    def in_folder(self, folder: Path) -> Sequence[Path]: ...

    def manifest(self, file: Path) -> str:
        """Its text, which is empty if there is no such file."""


class ModuleSystem(Protocol):
    def read(self, code: Code) -> Module: ...

    def files_of(self, module: str, importer: Path, files: Files) -> Sequence[Path]:
        """The project's files that hold a module's names. There are none for a library."""

    def submodule(self, module: str, name: str) -> str | None:
        """What a module's name would be if this name, taken from that module, were a module too."""

    def siblings_of(self, file: Path, files: Files) -> Sequence[Path]:
        """The files whose top-level names this one may use with no import."""


class Reader:
    """Gives the text and the place of a code's nodes."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._origin = code.tree.span.start if code.tree else 0

    def top_level(self) -> list["Node"]:
        return self.code.tree.parsed.root_node.named_children if self.code.tree else []

    def span(self, node: "Node") -> Span:
        return Span(self._origin + node.start_byte, self._origin + node.end_byte)

    def text(self, node: "Node | None") -> str:
        return self.span(node).of(self.code.text) if node else ""

    def field(self, node: "Node", name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def nodes_at(self, keyword: str, kinds: Sequence[str]) -> Iterator["Node"]:
        """The nodes of these kinds that hold a keyword, at any depth. This is much quicker than a walk."""
        tree = self.code.tree
        at = tree.source.find(keyword.encode()) if tree else -1
        while tree and at >= 0:
            word = tree.parsed.root_node.descendant_for_byte_range(at, at + len(keyword))
            if word and word.type == keyword and word.parent and word.parent.type in kinds:
                yield word.parent
            at = tree.source.find(keyword.encode(), at + 1)

    def leaves(self, node: "Node | None", kinds: Sequence[str]) -> Iterator[str]:
        """The texts of the nodes of these kinds in a pattern."""
        if node and node.type in kinds:
            yield self.text(node)
        for child in node.named_children if node else ():
            yield from self.leaves(child, kinds)
