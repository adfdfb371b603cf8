"""Rules for a renamed name: its other uses, and the same words in other cases."""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.callers import Function
from llm_ls.assist.next_edit.rules import (
    KEYWORD,
    MIN_LETTERS,
    Example,
    Rule,
    Splice,
    bounded,
    only_where,
    replace_match,
)
from llm_ls.assist.next_edit.variables import (
    NAME,
    is_parameter_name,
    parameter_rules,
    scope_of_variable,
    variable_rules,
)

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
DECLARES = re.compile(r"\b(?:let|var|const|static|local|val|mut|for|as)\s+$")
TYPE_HEAD = re.compile(r"\b(?:class|struct|interface)\b")
MODIFIERS = re.compile(r"\s+(?:(?:pub(?:\(\w+\))?|public|private|protected|readonly|static) +)*")
FIELD = re.compile(r"\w+(?:[?!]?:| +[=\w*\[])")


def rename_rules(example: Example) -> Iterator[Rule]:
    before, hunks, language = example.before, example.hunks, example.language
    pairs = {(before[a:b], example.after[c:d]) for a, b, c, d in hunks}
    (old, new), (start, end, *_) = min(pairs), hunks[0]
    names = [name for pair in pairs for name in pair]
    # Names that only changed places were not renamed.
    if not all(map(NAME.fullmatch, names)) or KEYWORD.fullmatch(old) or len({*names}) < len(names):
        return
    head, tail = before[syntax.line_start(before, start) : start], before[end : syntax.line_end(before, end)]
    call = next(syntax.enclosing_calls(before, start, language), None)
    # A function on one line may have had its parameter renamed in its body too.
    firsts = {before[a:b]: (a, b) for a, b, *_ in hunks[::-1]}.values()
    if call and call.is_definition and all(is_parameter_name(before, call, *span) for span in firsts):
        for pair in sorted(pairs):
            yield from parameter_rules(example, call, *pair)
        return
    if len(pairs) > 1:
        return
    is_assigned = re.fullmatch(r"\s*(?:self\.|this\.)?", head) and re.match(r"\s*(?::=|(?::[^=]+)?=(?!=))", tail)
    defined = syntax.call_at(before, before.find("(", end), language)
    function = Function(example, defined) if defined and defined.is_definition and defined.start == start else None
    is_type, is_field = bool(syntax.DEFINES.search(head)) and not function, not call and declares_field(example, start)
    is_variable = bool(DECLARES.search(head) or (is_assigned and not call))
    is_definition = bool(function) or is_type or is_field or is_variable
    if len(old) < MIN_LETTERS and not is_definition:
        return
    rule = Rule("rename", old, re.compile(bounded(old)), rewriter(new), len(old), follows_definition=is_definition)
    # A variable and a member with one name are two things, but a function is also called as a member.
    if function:
        yield only_where(replace(rule, is_required=True), function.is_meant_at)
    elif is_type:
        yield rule
    elif is_field:
        yield only_where(replace(rule, is_required=True), functools.partial(is_use_of_field, old, language))
    elif head.endswith("."):
        roles = ("member", "definition") if tail.startswith("(") else ("member",)
        yield only_where(rule, lambda text, offset: syntax.role_at(text, offset) in roles)
    elif is_variable:
        yield from variable_rules(example, old, new, *scope_of_variable(example, start, end))
    else:
        yield only_where(rule, lambda text, offset: not text.endswith(".", 0, offset))
    if not is_definition and len(NAME_PART.findall(old)) < 2:
        return  # one common word turns up in many names that have nothing to do with it
    for was, now in zip(case_variants(old), case_variants(new), strict=True):
        if was != now and len(was) > MIN_LETTERS:
            before_it = "(?<![A-Z])" if was[0].isupper() else "(?<![A-Za-z])"
            after_it = "(?![A-Za-z])" if was.isupper() else "(?![a-z])"
            pattern = rf"(?!{bounded(old)}){before_it}{re.escape(was)}{after_it}"
            yield Rule("variant", was, re.compile(pattern), rewriter(now), len(was), follows_definition=is_definition)


def declares_field(example: Example, offset: int) -> bool:
    text = example.before
    if example.language in syntax.TYPE_COMES_FIRST or not MODIFIERS.fullmatch(syntax.head_of(text, offset)):
        return False
    is_in_type = TYPE_HEAD.search(syntax.enclosing_head(text, offset, example.language))
    return bool(is_in_type and FIELD.match(text, offset))


def is_use_of_field(name: str, language: str, text: str, offset: int) -> bool:
    """Whether the name stands after a dot, or sets a field as in `Point{size: 1}` or `Point(size=1)`."""
    if syntax.role_at(text, offset) == "member" or name.isupper():  # a class's body uses its constants bare
        return True
    if not (openers := syntax.openers_around(text, offset, language)):
        return False
    lead, after = syntax.head_of(text, openers[0] + 1), text[offset + len(name) : offset + len(name) + 2]
    if language == "python":
        return bool(re.search(r"(?<!def )\b[A-Z]\w*\($", lead) and re.match("=(?!=)", after))
    is_key = after.startswith(":") and re.search(r"(?:^|\{|,)\s*$", syntax.head_of(text, offset))
    return bool(is_key and lead.endswith("{") and not TYPE_HEAD.search(lead))


def case_variants(name: str) -> list[str]:
    """The name in snake_case, SCREAMING_CASE, camelCase and PascalCase."""
    parts = [part.lower() for part in NAME_PART.findall(name)] or [name]
    pascal = "".join(map(str.capitalize, parts))
    return ["_".join(parts), "_".join(parts).upper(), parts[0] + pascal[len(parts[0]) :], pascal]


def rewriter(new: str) -> functools.partial[Splice | None]:
    return functools.partial(replace_match, new)
