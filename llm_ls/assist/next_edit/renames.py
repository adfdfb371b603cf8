"""Rules for a renamed name: its other uses, and the same words in other cases."""

import functools
import re
from collections.abc import Iterator

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.rules import KEYWORD, MIN_LETTERS, Example, Rule, Splice, bounded

NAME = re.compile(r"[^\W\d]\w*")
NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
DECLARES = re.compile(r"\b(?:let|var|const|static|local|val|mut|for|as)\s+$")


def rename_rules(example: Example) -> Iterator[Rule]:
    before, hunks = example.before, example.hunks
    pairs = {(before[a:b], example.after[c:d]) for a, b, c, d in hunks}
    (old, new), (start, end, *_) = min(pairs), hunks[0]
    if len(pairs) > 1 or not (NAME.fullmatch(old) and NAME.fullmatch(new)) or KEYWORD.fullmatch(old):
        return
    head, tail = before[syntax.line_start(before, start) : start], before[end : syntax.line_end(before, end)]
    call = next(syntax.enclosing_calls(before, start), None)
    if call and call.is_definition and is_parameter_name(before, call, start, end):
        last = syntax.block_end(example.after, call.start, call.inside[1] + len(new) - len(old))
        scope = range(example.line_of(call.start), example.line_of(last) + 1)
        yield Rule(
            "rename", old, re.compile(rf"(?<!\.){bounded(old)}"), variable_rewriter(new), len(old), False, True, scope
        )
        keyword = re.compile(rf"{bounded(old)}(?==(?!=))")
        yield Rule("rename", old, keyword, functools.partial(rewrite_keyword, call.name, new), len(old), False, True)
        return
    is_assigned = re.fullmatch(r"\s*(?:self\.|this\.)?", head) and re.match(r"\s*(?::=|(?::[^=]+)?=(?!=))", tail)
    is_definition = bool(syntax.DEFINES.search(head) or DECLARES.search(head) or (is_assigned and not call))
    if len(old) < MIN_LETTERS and not is_definition:
        return
    # A variable and a member with one name are two things, but a function is also called as a member.
    dot = "" if syntax.DEFINES.search(head) else r"(?<=\.)" if head.endswith(".") else r"(?<!\.)"
    rewrite = variable_rewriter(new) if is_definition and dot == r"(?<!\.)" else rewriter(new)
    yield Rule("rename", old, re.compile(dot + bounded(old)), rewrite, len(old), follows_definition=is_definition)
    if not is_definition and len(NAME_PART.findall(old)) < 2:
        return  # one common word turns up in many names that have nothing to do with it
    for was, now in zip(case_variants(old), case_variants(new), strict=True):
        if was != now and len(was) > MIN_LETTERS:
            before_it = "(?<![A-Z])" if was[0].isupper() else "(?<![A-Za-z])"
            after_it = "(?![A-Za-z])" if was.isupper() else "(?![a-z])"
            pattern = rf"(?!{bounded(old)}){before_it}{re.escape(was)}{after_it}"
            yield Rule("variant", was, re.compile(pattern), rewriter(now), len(was), follows_definition=is_definition)


def is_parameter_name(text: str, call: syntax.Call, start: int, end: int) -> bool:
    return any(
        a <= start < b and parameter_name(text[a:b], False) == text[start:end] for a, b in call.arguments
    ) or any(a <= start < b == end and not re.search(r"[:=]", text[a:b]) for a, b in call.arguments)


def parameter_name(parameter: str, type_comes_first: bool) -> str:
    """The name in a parameter such as `mut size: usize`, `size int` or `int size`."""
    declared, *rest = re.split(r"[:=](?!:)(?<!::)", parameter)
    names = NAME.findall(declared) or [""]
    return str(names[-1 if type_comes_first or rest else 0])


def case_variants(name: str) -> list[str]:
    """The name in snake_case, SCREAMING_CASE, camelCase and PascalCase."""
    parts = [part.lower() for part in NAME_PART.findall(name)] or [name]
    pascal = "".join(map(str.capitalize, parts))
    return ["_".join(parts), "_".join(parts).upper(), parts[0] + pascal[len(parts[0]) :], pascal]


def rewriter(new: str) -> functools.partial[Splice | None]:
    return functools.partial(rewrite_name, new)


def rewrite_name(new: str, match: re.Match[str]) -> Splice | None:
    is_done = match[0] in new and match.string.startswith(new, max(0, match.start() - new.index(match[0])))
    return None if is_done else Splice(match.start(), match.end(), new)


def variable_rewriter(new: str) -> functools.partial[Splice | None]:
    return functools.partial(rewrite_variable, new)


def rewrite_variable(new: str, match: re.Match[str]) -> Splice | None:
    """In `f(size=size)`, the first name belongs to the function that is called."""
    text = match.string
    is_keyword = re.match(r"=(?!=)", text[match.end() : match.end() + 2]) and next(
        syntax.enclosing_calls(text, match.start()), None
    )
    return None if is_keyword else rewrite_name(new, match)


def rewrite_keyword(function: str, new: str, match: re.Match[str]) -> Splice | None:
    call = next(syntax.enclosing_calls(match.string, match.start()), None)
    return rewrite_name(new, match) if call and call.name == function and not call.is_definition else None
