"""Rules for a renamed name's words in other cases and in longer names, such as `MAX_USER_NAME` for `userName`."""

import functools
import re
from collections.abc import Iterator

from llm_ls.next_edit.rules import MIN_LETTERS, Match, Rule, Splice, Target, lines_with
from llm_ls.syntax.names import Name

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
# Commits rarely follow a rename into longer names, but one of several words is seldom there by chance.
SAME_WORDS = 2.9


def variant_rules(name: Name, new: str, follows_definition: bool) -> Iterator[Rule]:
    has_several_words = len(NAME_PART.findall(name.text)) > 1
    if not (follows_definition or has_several_words):
        return  # one common word turns up in many names that have nothing to do with it
    bonus = SAME_WORDS if follows_definition and has_several_words else 0
    for was, now in dict.fromkeys(zip(case_variants(name.text), case_variants(new), strict=True)):
        if was != now and len(was) > MIN_LETTERS:
            find = functools.partial(find_variant, name.text, was, now)
            yield Rule("variant", name.span.start, find, len(was), bonus=bonus)


def find_variant(own_name: str, was: str, now: str, target: Target) -> Iterator[list[Match]]:
    """The longer names that have these words among theirs."""
    code = target.code
    before = "(?<![A-Z])" if was[0].isupper() else "(?<![A-Za-z])"
    after = "(?![A-Za-z])" if was.isupper() else "(?![a-z])"
    pattern = re.compile(before + re.escape(was) + after)
    for line in lines_with(was, target):
        matches = []
        for found in pattern.finditer(code.text, *line):
            name = code.name_at(found.start())
            if name and name.text != own_name and not code.text.startswith(now, found.start()):
                matches.append(Match(found.start(), Splice(*found.span(), now)))
        if matches:
            yield matches


def case_variants(name: str) -> list[str]:
    """The name in snake_case, SCREAMING_CASE, camelCase and PascalCase."""
    parts = [part.lower() for part in NAME_PART.findall(name)] or [name]
    pascal = "".join(map(str.capitalize, parts))
    return ["_".join(parts), "_".join(parts).upper(), parts[0] + pascal[len(parts[0]) :], pascal]
