"""Rules for an argument that was added to or removed from a call, or a parameter of a definition."""

from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.core.text import Span, common_prefix_length, line_at, line_end, line_start
from llm_ls.next_edit.example import Example
from llm_ls.next_edit.rules import Inference, Match, Rule, Splice, Target, by_line
from llm_ls.next_edit.symbols import Symbol, callee_of
from llm_ls.syntax.calls import Call, Signature, call_of, calls_around, signature_around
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
    added: list[str]  # the arguments to pass by position. There are none if an argument is removed.
    added_by_keyword: list[str]  # the same, for a call that cannot take them by position
    keyword: str  # the name that a call may give the first of them


def infer_arguments(example: Example) -> Inference:
    before, after = example.before, example.after
    start = example.hunks[0][0]
    if old_head := signature_around(before, start):
        new_head = signature_around(after, old_head.inside.start)
        if new_head and (change := change_of_parameters(before, old_head, after, new_head)):
            return Inference([rule_for_callers(after, new_head, change)], is_complete=True)
    # With no parentheses, what is added after the last argument lies outside the list.
    for old in calls_around(before, start) or calls_around(before, start - 1):
        new = call_of(after, old.name)
        if new and new.name.text == old.name.text and (change := change_of_arguments(before, old, after, new)):
            return Inference([rule_for_likes(before, old.name, change)])
    return Inference()


def difference(old: list[str], new: list[str]) -> Difference | None:
    shorter, longer = sorted((old, new), key=len)
    position = common_prefix_length(old, new)
    size = len(longer) - len(shorter)
    is_added = longer is new
    is_all = longer[:position] + longer[position + size :] == shorter
    return Difference(position, size, is_added) if is_all and (size == 1 or (size and is_added)) else None


def change_of_parameters(before: Code, old: Signature, after: Code, new: Signature) -> ArgumentChange | None:
    old_names = [each.variable or each.span.of(before.text) for each in old.parameters]
    new_names = [each.variable or each.span.of(after.text) for each in new.parameters]
    found = difference(old_names, new_names)
    if not found or old.has_receiver != new.has_receiver:
        return None
    changed = (new if found.is_added else old).parameters[found.position : found.position + found.size]
    if found.is_added:
        changed = [each for each in changed if not each.is_optional]
    if not changed or (found.is_added and not all(each.name for each in changed)):
        return None
    required = sum(not each.is_optional for each in old.parameters)
    counts = range(required, len(old.parameters) + 1)
    keywords = [each.name.text if each.name else "" for each in changed]
    position = None if changed[0].needs_keyword else found.position
    values = [each.variable for each in changed] if found.is_added else []
    form = after.language.keyword_argument
    by_keyword = [form.format(key=key, name=value) for key, value in zip(keywords, values, strict=False) if form]
    return ArgumentChange(position, counts, values, by_keyword, keywords[0])


def change_of_arguments(before: Code, old: Call, after: Code, new: Call) -> ArgumentChange | None:
    old_texts = [each.span.of(before.text) for each in old.arguments]
    new_texts = [each.span.of(after.text) for each in new.arguments]
    if not (found := difference(old_texts, new_texts)):
        return None
    added = new_texts[found.position : found.position + found.size] if found.is_added else []
    if keyword := (new if found.is_added else old).arguments[found.position].keyword:
        return ArgumentChange(None, None, added, added, keyword.text)
    return ArgumentChange(found.position, range(len(old_texts), len(old_texts) + 1), added, [], "")


def rule_for_callers(after: Code, head: Signature, change: ArgumentChange) -> Rule:
    callee = callee_of(after, head)
    symbol = Symbol(after, callee)
    line = line_at(after.text, callee.span.start)

    def matches(target: Target) -> Iterator[Match]:
        code = target.code
        # The offers that were taken have moved the definition, but have left its line as it was.
        same = [name for name in code.names(callee.text) if line_at(code.text, name.span.start) == line]
        nearest = min(same, key=lambda name: abs(name.span.start - callee.span.start), default=None)
        for use in symbol.uses_in(code, nearest if target.is_own_file else None):
            if splice := rewrite_call(code, use.name, change):
                yield Match(use.name.span.start, splice, use.need)

    def find(target: Target) -> list[list[Match]]:
        return by_line(target, matches(target))

    return Rule("argument", head.name.span.start, find, len(callee.text))


def rule_for_likes(before: Code, own: Name, change: ArgumentChange) -> Rule:
    """What was done to `load(…)` does not suit `api.load(…)`."""
    role = before.role_at(own.span.start)

    def matches(code: Code) -> Iterator[Match]:
        for name in code.names(own.text):
            if code.role_at(name.span.start) == role and (splice := rewrite_call(code, name, change)):
                yield Match(name.span.start, splice)

    return Rule("argument", own.span.start, lambda target: by_line(target, matches(target.code)), len(own.text))


def rewrite_call(code: Code, name: Name, change: ArgumentChange) -> Splice | None:
    call = call_of(code, name)
    if not call or (change.counts is not None and len(call.arguments) not in change.counts):
        return None
    keywords = [each.keyword.text if each.keyword else None for each in call.arguments]
    if change.keyword in keywords:
        return None if change.added else without_argument(code, call, keywords.index(change.keyword))
    # Nobody can tell how many arguments a splat stands for, or which keywords.
    up_to_place = call.arguments if change.position is None else call.arguments[: change.position + 1]
    if any(each.is_splat for each in up_to_place):
        return None
    positional = keywords.count(None)
    if not change.added:
        is_passed = change.position is not None and change.position < positional
        return without_argument(code, call, change.position or 0) if is_passed else None
    if any(each.span.of(code.text) == change.added[0] for each in call.arguments):
        return None
    if change.position is not None and change.position <= positional:
        return with_arguments(code, call, change.position, change.added)
    return with_arguments(code, call, len(keywords), change.added_by_keyword) if change.added_by_keyword else None


def without_argument(code: Code, call: Call, index: int) -> Splice | None:
    """The change that removes an argument. None if that would also remove another argument's comment."""
    text = code.text
    spans = [each.span for each in call.arguments]
    start, end = spans[index]
    if len(spans) == 1:
        return Splice(*call.inside, "") if call.inside.of(text).strip(", \t\n") == spans[0].of(text) else None
    first = line_start(text, start)
    if not text[first:start].strip() and code_after(code, end) == ",":
        return Splice(first, line_end(text, end) + 1, "")
    gap = Span(spans[index - 1].end, start) if index else Span(end, spans[1].start)
    return Splice(min(start, gap.start), max(end, gap.end), "") if gap.of(text).strip() == "," else None


def with_arguments(code: Code, call: Call, index: int, added: list[str]) -> Splice:
    text = code.text
    if not call.arguments:
        rest = ", " if code_after(code, call.inside.start)[:1] not in ("", ")") else ""  # such as a block
        return Splice(call.inside.start, call.inside.start, ", ".join(added) + rest)
    last = call.arguments[-1].span
    lead = text[line_start(text, last.start) : last.start]
    has_own_line = not lead.strip()
    separator = f",\n{lead}" if has_own_line else ", "
    new = separator.join(added)
    if index < len(call.arguments):
        start = call.arguments[index].span.start
        return Splice(start, start, new + separator)
    comma = code_after(code, last.end)
    if has_own_line and comma in ("", ","):
        # The last argument's comment stays beside it.
        rest = text[last.end : line_end(text, last.end)]
        return Splice(last.end, last.end + len(rest), f"{'' if comma else ','}{rest}\n{lead}{new}{comma}")
    return Splice(last.end, last.end, separator + new)


def code_after(code: Code, offset: int) -> str:
    """The first two marks in the rest of a line that are in no comment."""
    rest = range(offset, line_end(code.text, offset))
    marks = (code.text[at] for at in rest if not code.text[at].isspace() and code.region_at(at) != "comment")
    return next(marks, "") + next(marks, "")
