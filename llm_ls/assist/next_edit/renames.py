"""Rules for a renamed name: the other occurrences of what it means, and the same words in other cases."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from llm_ls.assist.next_edit.example import WORD, Example, words_of
from llm_ls.assist.next_edit.rules import (
    MIN_LETTERS,
    Inference,
    Match,
    Need,
    Rule,
    Splice,
    Target,
    by_line,
    lines_with,
)
from llm_ls.assist.next_edit.symbols import Symbol, Use, callee_of
from llm_ls.core.text import line_at, line_start
from llm_ls.syntax.bindings import resolve
from llm_ls.syntax.calls import call_of, signature_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name

NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
TAG_NAME = re.compile(r"[^\W\d][\w.:-]*")
MAX_HUNKS, MAX_MIXED_HUNKS = 12, 2
# Commits rarely follow a rename into longer names, but one of several words is seldom there by chance.
SAME_WORDS = 1.5


class Swap(NamedTuple):
    """A name in the text before the edit, and the one that has taken its place."""

    name: Name
    new: str


class Rename(NamedTuple):
    swap: Swap
    symbol: Symbol
    uses: list[Use]  # in the text before the edit
    follows_definition: bool  # otherwise the user may only have meant something else at one place
    stays_in_file: bool = False


def infer_tag(example: Example) -> Inference:
    """A renamed tag needs its other half renamed, and nothing else."""
    before = example.before
    start, end = example.hunks[0][0], example.hunks[-1][1]
    tags = before.tags_at(start) or before.tags_at(start - 1)
    if not tags or end > tags[0].end:
        return Inference()
    old = tags[0].of(before.text)
    new = example.after.text[tags[0].start : tags[0].end + len(example.new) - len(example.old)]
    if not TAG_NAME.fullmatch(new):  # it may have gained an attribute
        return Inference()
    matches = [Match(tag.start, Splice(*tag, new), Need.CERTAIN) for tag in tags[1:] if tag.of(before.text) == old]
    rule = Rule("rename", tags[0].start, Places(example, matches).find, len(old))
    return Inference([rule], is_complete=True)


def infer_renames(example: Example) -> Inference:
    found = [swap_in(example, *hunk) for hunk in example.hunks[:MAX_HUNKS]]
    swaps = [swap for swap in found if swap]
    # Names that only changed places were not renamed.
    if not {swap.name.text for swap in swaps}.isdisjoint(swap.new for swap in swaps):
        return Inference()
    is_pure = len(swaps) == len(example.hunks)
    if not is_pure:
        swaps = [swap for swap in swaps if is_still_a_rename(example, swap)]
    # Of several occurrences of one name on the line, a definition says most.
    distinct: dict[str, Swap] = {}
    for swap in sorted(swaps, key=lambda swap: not swap.name.is_definition):
        distinct.setdefault(swap.name.text, swap)
    renames = [rename_from(example, swap, is_pure) for swap in distinct.values()]
    if not is_pure or len(renames) > 1:
        renames = [rename for rename in renames if rename.follows_definition]
    if not renames:
        return Inference()
    first = renames[0]
    follows_definition = first.follows_definition
    if len(first.swap.name.text) < MIN_LETTERS and not follows_definition:
        return Inference()
    places = Places(example, (match for rename in renames for match in matches_for(example.before, rename)))

    def find(target: Target) -> list[list[Match]]:
        if target.is_own_file:
            return places.find(target)
        return by_line(target, (match for rename in renames for match in matches_elsewhere(example, rename, target)))

    name = first.swap.name
    rules = [Rule("rename", name.span.start, find, len(name.text))]
    if first.uses and not first.symbol.is_local:
        rules += variant_rules(first)
    return Inference(rules, is_complete=is_pure and follows_definition)


def is_still_a_rename(example: Example, swap: Swap) -> bool:
    """Among other changes, such as to a parameter's type, a name may only have been put where another one was."""
    is_small = example.old.count("\n") == example.new.count("\n") <= 1 and len(example.hunks) <= MAX_MIXED_HUNKS
    is_variable = swap.name.role == "variable" and swap.name.effect == "define"
    is_replaced = swap.name.text in example.gone_words and swap.new in example.new_words
    return (is_small and is_variable and is_replaced) or bool(lines_renamed_earlier(example, swap))


def swap_in(example: Example, start: int, end: int, new_start: int, new_end: int) -> Swap | None:
    before, after = example.before, example.after
    if new_start == new_end:
        return None
    if start == end:  # `{ size }` may have become `{ size: count }`, or `import a` `import a as b`
        old, still, new = before.name_at(start - 1), after.name_at(new_start - 1), after.name_at(new_end - 1)
        has_alias = old and old.is_definition and new and new.is_definition and not (still and still.is_definition)
        return Swap(old, new.text) if has_alias and old and new and old.role == new.role else None
    old, new = before.name_at(start), after.name_at(new_start)
    if not (old and new and old.role == new.role and old.role in ("variable", "member")):
        return None
    is_inside = end <= old.span.end and old.span.end - end == new.span.end - new_end
    return Swap(old, new.text) if is_inside else None


def rename_from(example: Example, swap: Swap, is_pure: bool) -> Rename:
    code, name = example.before, swap.name
    lines = lines_renamed_earlier(example, swap)
    done = [each for each in code.names(swap.new) if lines and code.line_of(each.span.start) in lines]
    namesakes = [each for each in code.names(swap.new) if each not in done]
    if name.role == "member":
        return member_rename(code, swap, done, namesakes)
    # What the user has renamed already counts as if it still had the old name.
    bindings = resolve([*code.names(name.text), *done])
    binding = bindings.get(name)
    if not binding:
        return Rename(swap, Symbol(code, name), [], False)
    group = [each for each in bindings if bindings[each] == binding]
    definition = binding.definition
    symbol = Symbol(code, definition or name, name.text)
    renamed = resolve([*group, *namesakes])
    is_captured = {each for each in renamed if renamed[each] == renamed[name]} != set(group)
    is_resumed = definition in done
    is_fresh = is_pure and not namesakes
    if definition and (is_resumed or name == definition or is_fresh):
        uses = {use.name: use.need for use in symbol.uses_in(code, definition)} | dict.fromkeys(group, Need.CERTAIN)
        is_begun = is_resumed or name.is_definition or (symbol.is_local and not binding.is_import)
        left = [Use(each, need if is_begun else Need.UNKNOWN) for each, need in uses.items() if each not in done]
        return Rename(swap, symbol, [] if is_captured else left, is_begun, stays_in_file=binding.is_import)
    # The user has put one name in place of another. The same goes only for uses where the new one means the same.
    meant = renamed[name]
    others = [each for each in group if not each.is_definition and each not in done]
    renamed = resolve([*others, name, *namesakes])
    was_stranded = meant.is_local and not definition and len(namesakes) == 1
    need = Need.LIKELY if was_stranded else Need.UNKNOWN
    uses_left = [Use(each, need) for each in others if renamed[each] == renamed[name]]
    return Rename(swap, symbol, uses_left, was_stranded, stays_in_file=meant.is_local or binding.is_import)


def member_rename(code: Code, swap: Swap, done: list[Name], namesakes: list[Name]) -> Rename:
    name = swap.name
    renamed_definition = next((each for each in done if each.is_definition and Symbol(code, each).is_member), None)
    symbol = Symbol(code, renamed_definition or name, name.text)
    members = (Symbol(code, each) for each in namesakes if each.is_definition and each.namespace == name.namespace)
    is_taken = any(each.is_member and each.owner == symbol.owner for each in members)
    uses = list(symbol.uses_in(code, name))
    if (name.is_definition or renamed_definition) and not is_taken:
        return Rename(swap, symbol, uses, True)
    uses = [Use(use.name, Need.UNKNOWN) for use in uses if not (namesakes and use.name.is_definition)]
    return Rename(swap, symbol, uses, False)


def lines_renamed_earlier(example: Example, swap: Swap) -> set[int]:
    old, new = (WORD.findall(name)[-1:] for name in (swap.name.text, swap.new))
    lines: set[int] = set()
    for edit in example.earlier:
        has_more = WORD.findall(edit.new).count("".join(new)) > WORD.findall(edit.old).count("".join(new))
        if edit.line is not None and has_more and words_of(edit.old).issuperset(old):
            lines.update(range(edit.line, edit.line + max(1, edit.new.count("\n"))))
    return lines


def matches_for(code: Code, rename: Rename) -> Iterator[Match]:
    for use in rename.uses:
        is_key = rename.symbol.is_member and code.binding_of(use.name) != code.binding_of(rename.swap.name)
        yield match_for(use, rename.swap.new, is_key)
    if rename.uses:
        yield from keyword_matches(code, rename, code, is_own_file=True)


def matches_elsewhere(example: Example, rename: Rename, target: Target) -> Iterator[Match]:
    if not rename.uses or rename.stays_in_file:
        return
    for use in rename.symbol.uses_in(target.code, None):
        need = use.need if rename.follows_definition else Need.UNKNOWN
        yield match_for(Use(use.name, need), rename.swap.new, is_key=rename.symbol.is_member)
    yield from keyword_matches(example.before, rename, target.code, is_own_file=False)


def keyword_matches(own_code: Code, rename: Rename, code: Code, is_own_file: bool) -> Iterator[Match]:
    """A renamed parameter's `name=` in the calls of its function."""
    old = rename.swap.name.text
    binding = own_code.binding_of(rename.swap.name)
    if not (rename.follows_definition and binding and binding.definition and code.language.keyword_argument):
        return
    signature = signature_around(own_code, binding.definition.span.start)
    if not signature or all(parameter.name != binding.definition for parameter in signature.parameters):
        return
    callee = callee_of(own_code, signature)
    for use in Symbol(own_code, callee).uses_in(code, callee if is_own_file else None):
        call = call_of(code, use.name)
        for argument in call.arguments if call else ():
            if argument.keyword and argument.keyword.text == old:
                yield match_for(Use(argument.keyword, use.need), rename.swap.new, is_key=True)


def match_for(use: Use, new: str, is_key: bool) -> Match:
    """Where one word is both a key and a variable, the one that is not renamed keeps its name."""
    name = use.name
    if not name.shorthand:
        return Match(name.span.start, Splice(*name.span, new), use.need)
    span, form = name.shorthand
    text = form.format(key=new, name=name.text) if is_key else form.format(key=name.text, name=new)
    return Match(name.span.start, Splice(*span, text), use.need)


class Places:
    """Matches in the text before the edit. Renaming adds no lines, so each holds while its line stays as it is."""

    def __init__(self, example: Example, matches: Iterable[Match]) -> None:
        self._after = example.after
        self._matches = []
        for match in matches:
            start, end, text = match.splice
            moved = example.moved(start, end)
            if moved is not None and not is_aliased(example, end):
                self._matches.append(Match(moved, Splice(moved, moved + end - start, text), match.need))

    def find(self, target: Target) -> list[list[Match]]:
        return by_line(target, self._still_in(target.code)) if target.is_own_file else []

    def _still_in(self, code: Code) -> Iterator[Match]:
        was = self._after
        for match in self._matches:
            start = code.start_of_line(was.line_of(match.anchor))
            if line_at(code.text, start) == line_at(was.text, match.anchor):
                shift = start - line_start(was.text, match.anchor)
                splice = Splice(match.splice.start + shift, match.splice.end + shift, match.splice.text)
                yield Match(splice.start, splice, match.need)


def is_aliased(example: Example, end: int) -> bool:
    """Whether the user has written an alias after the name that ends here."""
    return any(hunk[0] == hunk[1] == end and swap_in(example, *hunk) for hunk in example.hunks)


def variant_rules(rename: Rename) -> Iterator[Rule]:
    name, new = rename.swap
    follows_definition = rename.follows_definition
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
