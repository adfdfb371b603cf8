"""Rules for an argument that was added to a call or removed from it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llm_ls.core.text import Span, common_prefix_length
from llm_ls.next_edit.example import Example
from llm_ls.next_edit.lists import with_items, without_item
from llm_ls.next_edit.rules import Inference, Match, Need, Rule, Splice, Target, by_line
from llm_ls.syntax.calls import Call, call_of, calls_around, signature_of
from llm_ls.syntax.code import Code
from llm_ls.syntax.names import Name


class Difference(NamedTuple):
    """Neighbouring items that one list has, and another lacks."""

    position: int
    size: int
    is_added: bool


class ArgumentChange(NamedTuple):
    position: int | None  # None for an argument that is passed by keyword
    counts: range | None  # how many arguments a call has that still needs the change, if that is known
    added: Sequence[str]  # the arguments to pass by position. There are none if an argument is removed.
    added_by_keyword: Sequence[str]  # the same, for a call that cannot take them by position
    keyword: str  # the name that a call may give the first of them


def infer_arguments(example: Example) -> Inference:
    before, after = example.before, example.after
    for old, new in edited_calls(example):
        if change := change_of_arguments(before, old, after, new):
            return Inference([rule_for_likes(before, old.name, change)])
        if rule := rule_for_undefined(before, old, after, new):
            return Inference([rule], is_complete=True)
    return Inference()


def edited_calls(example: Example) -> Iterator[tuple[Call, Call]]:
    """Each call around the edit, before it and after it, the innermost first."""
    start = example.hunks[0][0]
    # With no parentheses, what is added after the last argument lies outside the list.
    for old in calls_around(example.before, start) or calls_around(example.before, start - 1):
        new = call_of(example.after, old.name)
        if new and new.name.text == old.name.text:
            yield old, new


def difference(old: Sequence[str], new: Sequence[str]) -> Difference | None:
    shorter, longer = sorted((list(old), list(new)), key=len)
    position = common_prefix_length(list(old), list(new))
    size = len(longer) - len(shorter)
    is_added = len(new) > len(old)
    is_all = longer[:position] + longer[position + size :] == shorter
    return Difference(position, size, is_added) if is_all and (size == 1 or (size and is_added)) else None


def change_of_arguments(before: Code, old: Call, after: Code, new: Call) -> ArgumentChange | None:
    old_texts, new_texts = texts_of(before, old), texts_of(after, new)
    if not (found := difference(old_texts, new_texts)):
        return None
    added = new_texts[found.position : found.position + found.size] if found.is_added else []
    if keyword := (new if found.is_added else old).arguments[found.position].keyword:
        return ArgumentChange(None, None, added, added, keyword.text)
    return ArgumentChange(found.position, range(len(old_texts), len(old_texts) + 1), added, [], "")


def rule_for_likes(before: Code, own: Name, change: ArgumentChange) -> Rule:
    def matches(code: Code) -> Iterator[Match]:
        for call in likes_of(before, own, code):
            has_it = bool(change.added) and change.added[0] in texts_of(code, call)
            if not has_it and (splice := rewrite_call(code, call, change)):
                yield Match(call.name.span.start, splice)

    return Rule("argument", own.span.start, lambda target: by_line(target, matches(target.code)), len(own.text))


def rule_for_undefined(before: Code, old: Call, after: Code, new: Call) -> Rule | None:
    """The user has put a value in the place of a name that nothing defines. So have the calls that pass that name."""
    pairs = zip(texts_of(before, old), texts_of(after, new), strict=False)
    changed = [index for index, (was, now) in enumerate(pairs) if was != now]
    if len(changed) != 1 or len(old.arguments) != len(new.arguments):
        return None
    (index,) = changed
    name = undefined_name(before, old.arguments[index].span)
    value = new.arguments[index].span.of(after.text)
    is_rename = after.name_at(new.arguments[index].span.start) and value.isidentifier()
    if not name or is_rename or name.text not in parameter_names(before, old.name):
        return None

    def find(target: Target) -> list[list[Match]]:
        spans = (each.span for call in likes_of(before, old.name, target.code) for each in call.arguments[index:][:1])
        found = (span for span in spans if span.of(target.code.text) == name.text and undefined_name(target.code, span))
        return by_line(target, (Match(span.start, Splice(*span, value), Need.LIKELY) for span in found))

    return Rule("argument", old.name.span.start, find, len(old.name.text), words=(old.name.text,))


def undefined_name(code: Code, span: Span) -> Name | None:
    name = code.name_at(span.start)
    binding = code.binding_of(name) if name and name.span == span else None
    return name if binding and not binding.definition else None


def parameter_names(code: Code, callee: Name) -> list[str]:
    heads = filter(None, (signature_of(code, name) for name in code.names(callee.text)))
    return [each.name.text for head in heads for each in head.parameters if each.name]


def likes_of(own_code: Code, own: Name, code: Code) -> Iterator[Call]:
    """What was done to `load(…)` does not suit `api.load(…)`."""
    role = own_code.role_at(own.span.start)
    names = (name for name in code.names(own.text) if code.role_at(name.span.start) == role)
    return filter(None, (call_of(code, name) for name in names))


def rewrite_call(code: Code, call: Call, change: ArgumentChange) -> Splice | None:
    if change.counts is not None and len(call.arguments) not in change.counts:
        return None
    spans = [each.span for each in call.arguments]
    keywords = [each.keyword.text if each.keyword else None for each in call.arguments]
    if change.keyword in keywords:
        return None if change.added else without_item(code, call.inside, spans, keywords.index(change.keyword))
    # Nobody can tell how many arguments a splat stands for, or which keywords.
    up_to_place = call.arguments if change.position is None else call.arguments[: change.position + 1]
    if any(each.is_splat for each in up_to_place):
        return None
    positional = keywords.count(None)
    if not change.added:
        is_passed = change.position is not None and change.position < positional
        return without_item(code, call.inside, spans, change.position or 0) if is_passed else None
    if change.position is not None and change.position <= positional:
        return with_items(code, call.inside, spans, change.position, change.added)
    if change.added_by_keyword:
        return with_items(code, call.inside, spans, len(spans), change.added_by_keyword)
    return None


def texts_of(code: Code, call: Call) -> list[str]:
    return [each.span.of(code.text) for each in call.arguments]
