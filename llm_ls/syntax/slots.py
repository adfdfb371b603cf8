"""What kind of name belongs at a cursor. A keystroke asks, so this looks only at the line, and does not parse."""

import re
from typing import Literal, NamedTuple

WORD_BEGUN = re.compile(r"(?<!\w)[^\W\d]\w*$")
DEFINES = re.compile(r"\b(?:def|class|fn|func|function|let|mut|const|var|local|type|struct|enum|trait|interface) +$")
# Each pattern is for the text before the word begun. `module` is whole, and `parent` is the beginning of one's name.
IN_IMPORT = tuple(
    re.compile(pattern)
    for pattern in (
        r"^\s*from +(?P<module>[\w.]+) +import +\(?(?:[\w ,]*, *)?$",
        r"^\s*(?:from|import) +(?P<parent>[\w.]*\.)$",
        r"^\s*(?:pub +)?use +(?P<module>[\w:]+)::(?:\{(?:[\w ,]*,)? *)?$",
        r"""(?:\bfrom +|\bimport[ (]|\brequire\()["'](?P<parent>[\w./@~-]*/)$""",
    )
)
BEFORE_FROM = re.compile(r"^\s*(?:import|export) +(?:type +|\w+, *)?\{(?:[\w ]+,)* *$")
FROM = re.compile(r"""^[\w ,]*\} *from +["']([^"']+)["']""")
RECEIVER = re.compile(r"(?:(?<![\w.:])([^\W\d]\w*(?:(?:\.|::)\w+)*)|[^\W\d]\w*|[)\]?!\"'])(?:\.|::|->)$")
REACH = 200


class Slot(NamedTuple):
    """`of` is the module of an export, the beginning of a module's name, or a member's receiver if that is a path."""

    kind: Literal["any", "new", "member", "export", "module"]
    word: str  # as far as it has been typed
    of: str = ""


def slot_at(line_start: str, rest: str) -> Slot:
    begun = WORD_BEGUN.search(line_start[-REACH:])
    word = begun[0] if begun else ""
    lead = line_start.removesuffix(word)[-REACH:]
    for pattern in IN_IMPORT:
        if match := pattern.search(lead):
            return Slot("module" if match.lastgroup == "parent" else "export", word, match[1])
    source = FROM.match(rest)
    if source and BEFORE_FROM.match(lead):
        return Slot("export", word, source[1])
    if lead.endswith((".", "::", "->")) and (receiver := RECEIVER.search(lead)):
        return Slot("member", word, receiver[1] or "")
    return Slot("new" if DEFINES.search(lead) else "any", word)
