"""What one occurrence of a name is, and which scopes it stands in, from the captures around it."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from llm_ls.core.text import Span
from llm_ls.syntax.trees import Capture

# A variable is any name that is looked up through the scopes, also that of a function, a type or a label.
# An "imported" name is another module's, as the first in `import { a as b }`.
Role = Literal["variable", "member", "keyword", "imported"]
# An assignment defines its name only if none is visible. A link says that the name is that of an outer scope.
Effect = Literal["use", "define", "assign", "import", "link"]
ScopeKind = Literal["file", "module", "type", "function", "block"]

ROLES: dict[str, Role | None] = {
    "name": "variable",
    "type": "variable",
    "name.member": "variable",
    "member": "member",
    "member.define": "member",
    "keyword": "keyword",
    "imported": "imported",
    "text": None,
}
EFFECTS: dict[str, Effect] = {"use": "use", "define": "define", "assign": "assign", "import": "import", "link": "link"}
SCOPES: dict[str, ScopeKind] = {
    "scope": "block",
    "scope.function": "function",
    "scope.type": "type",
    "scope.module": "module",
}
DEFAULT_NAMESPACE = "value"
SELF = ("self", "this", "$this", "cls", "Self", "static", "super", "super()", "base", "parent")
# In a format string: an escaped brace, the name that a hole begins with, or a width such as the one in `{:width$}`.
FORMAT_PART = re.compile(r"\{\{|\\u\{|\{([^\W\d]\w*)(?=[:}])|(?<=[:.<^>0])([^\W\d]\w*)(?=\$[^{}]*\})")
NAMED_ARGUMENT = re.compile(r"(\w+)\s*=(?!=)")
WORD_OR_STRING = re.compile(r""""(?:\\.|[^"\\])*"|(?<![\w.])(?<!->)([^\W\d]\w*)""")


class Scope(NamedTuple):
    kind: ScopeKind
    span: Span
    name: str = ""  # that of a type or a module
    name_start: int = 0
    hides: str = ""  # a namespace whose outer names cannot be seen from inside
    is_private: bool = False  # the scopes inside it cannot see its names
    has_literals: bool = True  # a type whose values can be written with its fields as keys


FILE = Scope("file", Span(0, 0))


class Name(NamedTuple):
    span: Span
    text: str
    role: Role
    scopes: tuple[Scope, ...]  # the outermost first
    namespace: str = DEFAULT_NAMESPACE
    effect: Effect = "use"
    home: Scope = FILE  # the scope that its effect is in
    visible_from: int = 0
    shadows: bool = False  # it is a new variable even if its scope has one of that name
    is_type: bool = False
    is_also_member: bool = False  # such as a parameter that declares a field
    receiver: Span | None = None  # what a member belongs to: the `a.b` of `a.b.c`, or the `T` of `T{c: 1}`
    is_on_self: bool = False
    # Where one word is a key and a variable at once, as in `{ size }`: its span, and how the two are written apart.
    shorthand: tuple[Span, str] | None = None

    @property
    def is_definition(self) -> bool:
        return self.effect in ("define", "assign", "import")

    @property
    def enclosing_type(self) -> Scope | None:
        return next((scope for scope in reversed(self.scopes) if scope.kind == "type"), None)


def name_from(captures: Sequence[Capture], text: str) -> Name | None:
    """The name that these captures lie around, the outermost first."""
    own = next((capture for capture in reversed(captures) if capture.name in ROLES), None)
    role = ROLES[own.name] if own else None
    if not own or not role:
        return None
    receiver = own.beside.get("receiver")
    shorthand = own.beside.get("shorthand")
    scopes = scopes_from(captures, text)
    name = Name(
        own.span,
        own.span.of(text),
        role,
        scopes,
        own.settings.get("namespace") or DEFAULT_NAMESPACE,
        "define" if own.name == "member.define" else "use",
        scopes[-1],
        is_type=own.name == "type",
        is_also_member=own.name == "name.member",
        receiver=receiver,
        is_on_self="self" in own.settings or bool(receiver and receiver.of(text) in SELF),
        shorthand=(shorthand, own.settings["shorthand"] or "") if shorthand else None,
    )
    return with_effect(name, captures) if role == "variable" else name


def with_effect(name: Name, captures: Sequence[Capture]) -> Name:
    """The innermost capture decides, so a whole pattern can define its names, and a default inside it use its own."""
    capture = next((capture for capture in reversed(captures) if capture.name in EFFECTS), None)
    if not capture or (name.is_type and capture.span != name.span):
        return name
    home = home_in(name.scopes, capture.settings.get("scope"))
    # At the top level and among a type's members, the order of definitions rarely matters.
    is_ordered = home.kind in ("block", "function") or home.is_private or "shadows" in capture.settings
    after = capture.beside.get("after") if is_ordered else None
    visible_from = after.end if after else name.span.start if capture.name == "assign" and is_ordered else 0
    return name._replace(
        effect=EFFECTS[capture.name], home=home, visible_from=visible_from, shadows="shadows" in capture.settings
    )


def home_in(scopes: Sequence[Scope], wanted: str | None) -> Scope:
    """The scope that a definition goes into: the innermost, or that of the kind which its pattern asks for."""
    if wanted == "function":  # outside any function, that is the file or the type
        return next(scope for scope in reversed(scopes) if scope.kind != "block")
    return next((scope for scope in reversed(scopes) if scope.kind == wanted), scopes[-1])


def scopes_from(captures: Sequence[Capture], text: str) -> tuple[Scope, ...]:
    scopes = [FILE]
    for capture in captures:
        if capture.name in SCOPES:
            name = capture.beside.get("scope.name", Span(0, 0))
            hides = capture.settings.get("hides") or ""
            is_private = "private" in capture.settings
            has_literals = "class" not in capture.settings
            kind = SCOPES[capture.name]
            scopes.append(Scope(kind, capture.span, name.of(text), name.start, hides, is_private, has_literals))
        elif capture.name == "outer" and len(scopes) > 1:
            scopes.pop()
    return tuple(scopes)


def holes_in_format(text: str, arguments: Sequence[Span]) -> Iterator[Span]:
    """The names that the first argument, a format string, takes from its scope and not from one like `size = 1`."""
    given = {match[1] for argument in arguments[1:] if (match := NAMED_ARGUMENT.match(text, *argument))}
    for part in FORMAT_PART.finditer(text, *arguments[0]) if arguments else ():
        if part.lastindex and part[part.lastindex] not in given:
            yield Span(*part.span(part.lastindex))


def words_in(text: str, span: Span) -> Iterator[Span]:
    """The names in code that the grammar leaves unparsed, such as a macro's body."""
    return (Span(*found.span(1)) for found in WORD_OR_STRING.finditer(text, *span) if found[1])
