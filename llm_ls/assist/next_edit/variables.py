"""Rules for a renamed parameter or variable: which lines can use it, and which of its namesakes there are keys."""

import functools
import re
from collections.abc import Iterator

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.callers import Function
from llm_ls.assist.next_edit.rules import Example, Rule, Splice, bounded, replace_match

NAME = re.compile(r"[^\W\d]\w*")
DECLARES_LOCAL = re.compile(r"(?<![*\w])(?:let(?: +mut)?|var|const|local|val|for)\s+$")
FUNCTION_HEAD = re.compile(r"\b(?:def|fn|func|function|fun|sub)\b|=>\s*\{\s*$")
IN_TAG = re.compile(r"<[A-Za-z][\w.]*\s(?:[^;<]|;(?=[^<]*\}))*$")
OPENS_MAP = re.compile(r"\bmap\[[^\s,]*$")
NO_MEMBER = r"(?:(?<!\.)(?<!->)(?<!::)|(?<=\.\.))"
# Braces that follow these are a value with named fields, and not a block or a hole in JSX.
OPENS_STRUCT = re.compile(r"^(?!.*\b(?:if|while|match|fn)\b).*\b[A-Z]\w*\s*$")
OPENS_OBJECT = re.compile(r"(?:\breturn|\b(?:const|let|var)|[\w)]\(|=> \(|\s=)\s*$")
MAY_OPEN_OBJECT = re.compile(r"(?:^|[(\[,:?{])\s*$")


def parameter_rules(example: Example, call: syntax.Call, old: str, new: str) -> Iterator[Rule]:
    language, growth = example.language, len(example.after) - len(example.before)
    last = syntax.block_end(example.after, call.start, call.inside[1] + growth, language)
    yield from variable_rules(example, old, new, range(example.line_of(call.start), example.line_of(last) + 1), True)
    if call.name:
        rewrite = functools.partial(rewrite_keyword, Function(example, call), new, language)
        yield Rule("rename", old, re.compile(rf"{bounded(old)}(?==(?!=))"), rewrite, len(old), False, True)


def variable_rules(example: Example, old: str, new: str, scope: range | None, is_required: bool) -> Iterator[Rule]:
    """The rule that renames a variable's uses, unless the new name is taken and two variables would become one."""
    first = example.line_of(0)
    lines = example.before.split("\n")[max(0, scope.start - first) : scope.stop - first] if scope else []
    is_taken = any(re.match(rf"\s*(?:(?:let|mut|var|const|for) +)*{new}(?: in | *:?=(?!=))", line) for line in lines)
    if not (is_required and is_taken):
        pattern = re.compile(NO_MEMBER + bounded(old))
        rewrite = functools.partial(rewrite_variable, new, example.language)
        yield Rule("rename", old, pattern, rewrite, len(old), False, True, scope, is_required=is_required)


def scope_of_variable(example: Example, start: int, end: int) -> tuple[range | None, bool]:
    """The lines that can use a variable, if it is local to a function, and whether the edit was to its declaration."""
    text, language, name = example.after, example.language, example.before[start:end]
    head, declares_by_assigning = syntax.head_of(text, start), language in ("python", "ruby")
    is_declared = example.before.startswith(" :=", end) or DECLARES_LOCAL.search(head)
    if not (declares_by_assigning or is_declared) or language in syntax.TYPE_COMES_FIRST:
        return None, False
    for first in syntax.block_heads(text, start, language):
        call = syntax.call_at(text, text.find("(", first, syntax.line_end(text, first)), language)
        if FUNCTION_HEAD.search(syntax.line_at(text, first)) or (call and call.is_definition):
            stop = example.line_of(syntax.block_end(text, first, start, language)) + 1
            if re.search(rf"\b(?:global|nonlocal) .*{bounded(name)}", text[first:start]):
                break
            if declares_by_assigning and re.search(bounded(name), syntax.blanked(text[first:start], language)):
                return range(example.line_of(first), stop), False
            # On the line of `let size = size + 1`, the second name is another variable. A loop's is not.
            return range(example.line_of(start) + (not re.search(r"\bfor\b", head)), stop), True
    return None, False


def is_parameter_name(text: str, call: syntax.Call, start: int, end: int) -> bool:
    return any(
        a <= start < b and parameter_name(text[a:b], False) == text[start:end] for a, b in call.arguments
    ) or any(a <= start < b == end and not re.search(r"[:=]", text[a:b]) for a, b in call.arguments)


def parameter_name(parameter: str, type_comes_first: bool) -> str:
    """The name in a parameter such as `mut size: usize`, `size int` or `int size`."""
    declared, *rest = re.split(r"[:=](?!:)(?<!::)", parameter)
    names = NAME.findall(declared) or [""]
    return str(names[-1 if type_comes_first or rest else 0])


def rewrite_variable(new: str, language: str, match: re.Match[str]) -> Splice | None:
    """In `f(size=size)`, `{size: size}` and `<a size={size}>`, the first name is not the variable's."""
    text, start = match.string, match.start()
    opener = next(iter(syntax.openers_around(text, start, language)), -1)
    after, is_javascript = text[match.end() : match.end() + 200], syntax.is_javascript(language)
    if is_javascript and re.match(r"=[{\"']", after) and IN_TAG.search(text, max(0, start - syntax.MAX_CALL), start):
        return None
    if opener < 0 or not syntax.blanked(text[opener:start], language).rstrip().endswith((text[opener], ",")):
        return replace_match(new, match)
    if re.match(r"=(?![=>])", after) and (call := syntax.call_at(text, opener, language)):
        return replace_match(new, match) if syntax.STATEMENT.match(call.name) else None
    if language != "python" and text[opener] != "[" and re.match(r":(?![:=])", after):
        is_value = re.match(r"\s*case\b", syntax.head_of(text, start)) or OPENS_MAP.search(syntax.head_of(text, opener))
        return replace_match(new, match) if is_value else None
    if text[opener] == "{" and re.match(r"\s*[,}]", after):
        head, is_bare = syntax.head_of(text, opener), opener + 1 == start and after[0] == "}"
        is_object = OPENS_OBJECT.search(head) or (not is_bare and MAY_OPEN_OBJECT.search(head))
        if (is_javascript and is_object) or (language == "rust" and not is_bare and OPENS_STRUCT.search(head)):
            return Splice(start, match.end(), f"{match[0]}: {new}")  # the field keeps its name
    return replace_match(new, match)


def rewrite_keyword(function: Function, new: str, language: str, match: re.Match[str]) -> Splice | None:
    call = next(syntax.enclosing_calls(match.string, match.start(), language), None)
    if not call or call.name != function.name or call.is_definition:
        return None
    return replace_match(new, match) if function.is_meant_at(match.string, call.start) else None
