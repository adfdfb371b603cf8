"""Which of a file's names could stand at a place, as a variable or as a member of the object itself."""

import re

from llm_ls.syntax.bindings import resolve
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import DEFAULT_NAMESPACE, Name, Scope
from llm_ls.syntax.undefined import WORD, Use

OWN_OBJECT = ("self", "this", "$this", "cls")
# Any object may have these, with no definition in sight.
COMMON_MEMBERS = frozenset(
    ("borrow", "clone", "constructor", "equals", "getClass", "hashCode", "notify", "toString", "valueOf", "Equals")
)
# What may follow a type's name without bringing members in.
PLAIN_WORDS = frozenset(("extends", "object", "public", "ABC", "abc", "Generic", "typing", "t"))
# It ends at a brace or with its line, unless the next line names the bases.
REST_OF_HEADER = r"(?:[^{\n]|\n(?=\s*(?:extends|implements|:)))*"
TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^][]*\]")
# With any of these, members come from elsewhere or are made while the program runs.
OPEN_TYPE = re.compile(
    r"__getattr|setattr\(|__dict__|__get\(|__call\(|\.assign\(this|\bthis\[|\bpartial (?:class|struct)|\bDeref\b"
    r"|^[ \t]+(?:use [A-Z]|include [A-Z]|attr_)|\.prototype\b",
    re.MULTILINE,
)
BRINGS_VARIABLES = re.compile(r"^(?:import|using) static |\bextract\(|\b(?:include|require)(?:_once)?[ (]+[$_]", re.M)


def is_visible_at(code: Code, word: str, place: Name) -> bool:
    """Whether a word would have a definition, if it stood in place of this name."""
    definitions = [name for name in code.names(word) if name.is_definition]
    definition = resolve([*definitions, place])[place].definition
    # Beside a file's own globals, a header may declare others that are much like them.
    return bool(definition and not (definition.home.kind == "file" and code.language.has_prototypes))


def can_tell_undefined(code: Code, use: Use) -> bool:
    """Where imports are not read, a type, a constant or a function may come from anywhere, but a variable does not."""
    name = use.name
    if name.namespace != DEFAULT_NAMESPACE:
        return False
    if code.language.module_system or code.language.query == "lua":
        return True
    if use.is_called or use.is_path or name.is_type or not name.text[0].islower() or BRINGS_VARIABLES.search(code.text):
        return False
    types = [scope for scope in name.scopes if scope.kind == "type"] if code.language.has_implicit_self else []
    return all(family_of(code, scope) for scope in types)


def is_own_member(code: Code, name: Name) -> bool:
    """Whether a name reads a member of the object itself, such as `self.size`."""
    is_on_own_object = bool(name.receiver and name.receiver.of(code.text) in OWN_OBJECT)
    is_assigned = re.match(r"\s*(?::[^=\n]*)?=(?!=)", code.text[name.span.end : name.span.end + 80])
    is_common = name.text in COMMON_MEMBERS or name.text.startswith("__")
    return name.role == "member" and is_on_own_object and not (name.is_definition or is_assigned or is_common)


def has_member(code: Code, family: set[str], word: str, like: Name) -> bool:
    """Whether one of these types defines a member that could stand in place of a name."""
    for name in code.names(word):
        owner = name.enclosing_type
        is_member = name.role == "member" or name.is_also_member or name.home == owner
        if owner and owner.name in family and name.is_definition and is_member and name.namespace == like.namespace:
            return True
    return False


def family_of(code: Code, scope: Scope | None) -> set[str]:
    """The names of a type and of all that it inherits from. It is empty unless all their members are in this file."""
    if not scope or not scope.name or OPEN_TYPE.search(code.text):
        return set()
    return family_named(code, scope.name, frozenset())


def family_named(code: Code, name: str, seen: frozenset[str]) -> set[str]:
    header = re.search(rf"\b(?:class|struct) +{re.escape(name)}\b({REST_OF_HEADER})", code.text)
    if not header or name in seen or header[1].count("(") != header[1].count(")"):
        return set()
    family = {name}
    bases = TYPE_ARGUMENTS.sub("", header[1]).partition("#")[0]
    for base in set(WORD.findall(bases)) - PLAIN_WORDS:
        inherited = family_named(code, base, seen | {name})
        if not inherited:
            return set()
        family |= inherited
    return family
