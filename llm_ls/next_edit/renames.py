"""Rules for a renamed name: the other occurrences of what it means."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from llm_ls.next_edit.callers import Callee
from llm_ls.next_edit.example import WORD, Example
from llm_ls.next_edit.owners import last_word
from llm_ls.next_edit.places import Places
from llm_ls.next_edit.rules import (
    MIN_LETTERS,
    Inference,
    Match,
    Need,
    Rule,
    Splice,
    Target,
    by_line,
)
from llm_ls.next_edit.symbols import Symbol, Use
from llm_ls.next_edit.variants import variant_rules
from llm_ls.syntax.bindings import Binding, resolve
from llm_ls.syntax.calls import Signature, signature_around
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name

# The most changed stretches that are looked at in an edit, and the most in one that changes more than names.
MAX_HUNKS, MAX_MIXED_HUNKS = 12, 2
# What stands between a key that keeps the old name and the renamed variable.
ALIAS_MARKS = (": ", " = ", " as ")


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
    is_refused: bool = False  # it would make two things one, or the user has only put one name in another's place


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
    places = Places(example, (match for rename in renames for match in matches_for(example, rename)))

    def find(target: Target) -> list[list[Match]]:
        if target.is_own_file:
            return places.find(target)
        matches = (match for rename in renames for match in matches_elsewhere(example, rename, target))
        return by_line(target, matches)

    name = first.swap.name
    words = tuple(word for rename in renames for word in words_elsewhere(example, rename))
    rules = [Rule("rename", name.span.start, find, len(name.text), words=words)]
    if first.uses and not first.symbol.is_local:
        variants = variant_rules(name, first.swap.new, follows_definition)
        rules += (as_own_rename(rule, first.swap) if follows_definition else rule for rule in variants)
    return Inference(rules, is_complete=is_pure and follows_definition)


def as_own_rename(variant: Rule, swap: Swap) -> Rule:
    """Another name with the same words is offered only where a rename of it can begin, and is then followed whole."""

    def may_begin(target: Target, match: Match) -> bool:
        name = target.code.name_at(match.anchor)
        if not name or name.text == swap.new or name.effect == "import":
            return False
        if swap.name.text.isalpha() and swap.name.text.islower() and name.text.lower() != swap.name.text:
            return False  # one word, such as `get`, is in many names that have nothing to do with it
        binding = target.code.binding_of(name)
        if name.is_definition or not binding or binding.definition:
            return name.is_definition
        return not target.view or len(target.view.mentioning(name.text, target.code.language_id)) <= 1

    def find(target: Target) -> Iterator[list[Match]]:
        lines = ([match for match in matches if may_begin(target, match)] for matches in variant.find(target))
        return filter(None, lines)

    return replace(variant, find=find, teaches=True)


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
    """`is_pure` says that the edit has changed nothing but names."""
    code = example.before
    lines = lines_renamed_earlier(example, swap)
    done = [each for each in code.names(swap.new) if lines and code.line_of(each.span.start) in lines]
    namesakes = [each for each in code.names(swap.new) if each not in done]
    if swap.name.role == "member":
        return member_rename(example, swap, done, namesakes)
    return variable_rename(example, swap, done, namesakes, is_pure)


def variable_rename(example: Example, swap: Swap, done: list[Name], namesakes: list[Name], is_pure: bool) -> Rename:
    """`done` are the names that earlier edits renamed in the same way, and `namesakes` the others with the new name."""
    code, name = example.before, swap.name
    # What the user has renamed already counts as if it still had the old name.
    bindings = resolve([name, *code.names(name.text), *done])
    binding = bindings[name]
    definition = binding.definition
    group = [each for each in bindings if bindings[each] == binding]
    symbol = Symbol(code, definition or name, example.file, name.text, swap.new)
    is_resumed = definition in done
    is_new_name = is_pure and not namesakes
    if name.is_definition and name != definition and not is_resumed:
        # After `size = size + 1` has become `count = size + 1` there are two variables, and only later uses may change.
        line = code.line_of(name.span.start)
        if any(not each.is_definition and code.line_of(each.span.start) == line for each in group):
            later = [each for each in group if code.line_of(each.span.start) > line]
            return substitution(swap, symbol, binding, later, namesakes)
    if not definition or not (name == definition or is_resumed or is_new_name):
        return substitution(swap, symbol, binding, [each for each in group if each not in done], namesakes)
    follows_definition = is_resumed or name.is_definition or (symbol.is_local and not binding.is_import)
    if would_clash(group, namesakes):
        return Rename(swap, symbol, [], follows_definition, is_refused=True)
    needs = dict(symbol.uses_in(own_target(example), definition)) | dict.fromkeys(group, Need.CERTAIN)
    uses = [Use(each, need if follows_definition else Need.UNKNOWN) for each, need in needs.items() if each not in done]
    return Rename(swap, symbol, uses, follows_definition, stays_in_file=binding.is_import)


def would_clash(group: list[Name], namesakes: list[Name]) -> bool:
    """Whether one variable's occurrences, once renamed, would capture one of their namesakes or be captured by one."""
    renamed = resolve([*group, *namesakes])
    return {each for each in renamed if renamed[each] == renamed[group[0]]} != set(group)


def substitution(swap: Swap, symbol: Symbol, binding: Binding, group: list[Name], namesakes: list[Name]) -> Rename:
    """The user has put another variable in one place. That can go only where the new name means the same."""
    uses = [each for each in group if not each.is_definition]
    renamed = resolve([swap.name, *uses, *namesakes])
    meant = renamed[swap.name]
    # A name that nothing defines has become a local that nothing used, so its definition was renamed some time ago.
    was_stranded = meant.is_local and not binding.definition and len(namesakes) == 1
    need = Need.LIKELY if was_stranded else Need.UNKNOWN
    alike = [Use(each, need) for each in uses if renamed[each] == meant]
    return Rename(swap, symbol, alike, was_stranded, meant.is_local or binding.is_import, is_refused=not alike)


def member_rename(example: Example, swap: Swap, done: list[Name], namesakes: list[Name]) -> Rename:
    code, name = example.before, swap.name
    renamed_definition = next((each for each in done if each.is_definition and Symbol(code, each).is_member), None)
    symbol = Symbol(code, renamed_definition or name, example.file, name.text, swap.new)
    members = (Symbol(code, each) for each in namesakes if each.is_definition and each.namespace == name.namespace)
    is_taken = any(each.is_member and each.owner == symbol.owner for each in members)
    uses = list(symbol.uses_in(own_target(example), name))
    if (name.is_definition or renamed_definition) and not is_taken:
        return Rename(swap, symbol, uses, True)
    uses = [Use(use.name, Need.UNKNOWN) for use in uses if not (namesakes and use.name.is_definition)]
    return Rename(swap, symbol, uses, False)


def lines_renamed_earlier(example: Example, swap: Swap) -> set[int]:
    old, new = (last_word(name.rstrip("?!")) for name in (swap.name.text, swap.new))
    lines: set[int] = set()
    for edit in example.earlier:
        was, now = Counter(WORD.findall(edit.old)), Counter(WORD.findall(edit.new))
        has_alias = any(f"{old}{mark}{new}" in edit.new for mark in ALIAS_MARKS)
        if edit.line is not None and now[new] > was[new] and (now[old] < was[old] or has_alias):
            lines.update(range(edit.line, edit.line + max(1, edit.new.count("\n"))))
    return lines


def own_target(example: Example) -> Target:
    return Target(example.before, example.start, True, example.file)


def matches_for(example: Example, rename: Rename) -> Iterator[Match]:
    code = example.before
    for use in rename.uses:
        if use.name == rename.swap.name:  # it is still there if the user has only given it an alias
            continue
        is_key = rename.symbol.is_member and code.binding_of(use.name) != code.binding_of(rename.swap.name)
        yield match_for(use, rename.swap.new, is_key)
    yield from matches_in_callers(example, rename, own_target(example))


def words_elsewhere(example: Example, rename: Rename) -> tuple[str, ...]:
    if rename.is_refused or rename.stays_in_file:
        return ()
    if not rename.symbol.is_local:
        return (rename.swap.name.text,)
    head = head_with_parameter(example.before, rename)
    return Callee(example.before, head, example.file).words if head else ()


def matches_elsewhere(example: Example, rename: Rename, target: Target) -> Iterator[Match]:
    if rename.is_refused or rename.stays_in_file:
        return
    old, new = rename.swap.name.text, rename.swap.new
    is_sure = rename.follows_definition or has_lost_definition(rename, target)
    uses = list(rename.symbol.uses_in(target, None))
    importer = rename.symbol.importer(target) if rename.symbol.is_top_level else None
    if importer and any(is_captured(target.code, use.name, new) for use in uses):
        return
    for use in uses:
        name = use.name._replace(shorthand=None) if use.name.effect == "import" else use.name
        yield match_for(Use(name, use.need if is_sure else Need.UNKNOWN), new, is_key=rename.symbol.is_member)
    for span in importer.in_strings() if importer and is_sure and old in target.code.text else ():
        yield Match(span.start, Splice(*span, new), Need.CERTAIN)
    yield from matches_in_callers(example, rename, target)


def has_lost_definition(rename: Rename, target: Target) -> bool:
    """Whether a rename that began at a use has since reached the definition."""
    if not (target.view and rename.symbol.file and rename.symbol.is_top_level):
        return False
    definitions = target.view.module_of(rename.symbol.file).definitions
    return rename.swap.new in definitions and rename.swap.name.text not in definitions


def is_captured(code: Code, use: Name, new: str) -> bool:
    """Whether the new name would mean something of the file's own at this place."""
    binding = code.binding_at(use, new)
    is_own = bool(binding.definition) and not binding.is_import
    # Only a file that imports the name can have a top-level namesake. Any other has that very definition again.
    imports_it = any(each.effect == "import" for each in code.names(use.text))
    return use.role == "variable" and is_own and (binding.scope.kind != "file" or imports_it)


def head_with_parameter(code: Code, rename: Rename) -> Signature | None:
    """The function whose parameter has been renamed, if calls can pass that by its name."""
    binding = code.binding_of(rename.swap.name)
    if not (rename.follows_definition and binding and binding.definition and code.language.keyword_argument):
        return None
    head = signature_around(code, binding.definition.span.start)
    return head if head and any(each.name == binding.definition for each in head.parameters) else None


def matches_in_callers(example: Example, rename: Rename, target: Target) -> Iterator[Match]:
    """A renamed parameter's `name=` in the calls of its function, and that parameter in the function's overrides."""
    head = head_with_parameter(example.before, rename)
    if not head or rename.is_refused:
        return
    code, old, new = target.code, rename.swap.name.text, rename.swap.new
    callee = Callee(example.before, head, example.file)
    for call, need in callee.calls_in(target):
        for argument in call.arguments:
            if argument.keyword and argument.keyword.text == old:
                yield match_for(Use(argument.keyword, need), new, is_key=True)
    for override, need in callee.overrides_in(target):
        # Its head may have been renamed already.
        for parameter in (each.name for each in override.parameters if each.name and each.name.text in (old, new)):
            namesakes = [each for each in code.names(new) if each.is_definition and each.home == parameter.home]
            bindings = resolve([parameter, *code.names(old)])
            if all(each == parameter for each in namesakes):
                uses = (name for name in code.names(old) if bindings.get(name) == bindings[parameter])
                yield from (match_for(Use(name, need), new, is_key=False) for name in uses)


def match_for(use: Use, new: str, is_key: bool) -> Match:
    """Where one word is both a key and a variable, the one that is not renamed keeps its name."""
    name = use.name
    if not name.shorthand:
        return Match(name.span.start, Splice(*name.span, new), use.need)
    span, form = name.shorthand
    text = form.format(key=new, name=name.text) if is_key else form.format(key=name.text, name=new)
    return Match(name.span.start, Splice(*span, text), use.need)
