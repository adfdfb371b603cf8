"""Rules for an argument that was added to or removed from a call, or a parameter of a definition."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.callers import Function
from llm_ls.assist.next_edit.rules import Example, Rule, Splice, bounded, in_role
from llm_ls.assist.next_edit.variables import parameter_name
from llm_ls.core.text import common_prefix_length

RECEIVER = re.compile(r"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls)\b")
KEYWORD_ARGUMENT = re.compile(r"(\w+)\s*=(?![=>])")
# Nobody can tell how many arguments a splat stands for, and a generator needs brackets once it has a neighbour.
UNCOUNTABLE = re.compile(r"^\.\.\.|\.\.\.$")
UNCOUNTABLE_IN_PYTHON = re.compile(r"^\*|\sfor\s")


class ArgumentChange(NamedTuple):
    position: int
    counts: range  # how many arguments a call has that still needs the change
    added: list[str]  # none if the argument is removed
    keyword: str  # the name that a call may give the argument
    language: str
    function: Function | None  # if the user changed the definition


def argument_rules(example: Example) -> Iterator[Rule]:
    before, after, start, language = example.before, example.after, example.hunks[0][0], example.language
    for old_call in syntax.enclosing_calls(before, start, language):
        if not old_call.name or not (new_call := syntax.call_at(after, old_call.inside[0] - 1, language)):
            continue
        old, new = ([text[a:b] for a, b in call.arguments] for text, call in ((before, old_call), (after, new_call)))
        shorter, longer = sorted((old, new), key=len)
        index, size, is_added = common_prefix_length(old, new), len(longer) - len(shorter), longer is new
        if longer[:index] + longer[index + size :] != shorter or not size or (size > 1 and not is_added):
            continue
        texts, counts, function = longer[index : index + size], range(len(old), len(old) + 1), None
        keyword = named[1] if (named := KEYWORD_ARGUMENT.match(texts[0])) else ""
        if old_call.is_definition:
            texts = [each for each in texts if not (is_added and has_default(each))]
            if not texts or RECEIVER.match(texts[0]):
                return
            receivers, required = bool(old and RECEIVER.match(old[0])), sum(not has_default(each) for each in old)
            index, counts = index - receivers, range(required - receivers, len(old) - receivers + 1)
            texts = [parameter_name(each, language in syntax.TYPE_COMES_FIRST) for each in texts]
            keyword, function = texts[0], Function(example, old_call)
        elif keyword:
            counts = range(len(old) + 8)
        change = ArgumentChange(index, counts, texts * is_added, keyword, language, function)
        name = function.name if function else old_call.name
        pattern = re.compile(rf"{bounded(name)}!?(?:(?:::)?<[^()]*>)?\(")
        rewrite = functools.partial(rewrite_call, change)
        rule = Rule("argument", name, pattern, rewrite, len(name), True, bool(function), is_required=bool(function))
        yield rule if function else in_role(rule, syntax.role_at(before, old_call.start))
        return


def has_default(parameter: str) -> bool:
    return bool(re.search(r"=(?!>)|\?:|^\*|\.\.\.", parameter))


def rewrite_call(change: ArgumentChange, match: re.Match[str]) -> Splice | None:
    text, language = match.string, change.language
    call = syntax.call_at(text, match.end() - 1, language)
    if not call or call.is_definition or len(spans := call.arguments) not in change.counts:
        return None
    if change.function and not change.function.is_meant_at(text, match.start()):
        return None
    uncountable = UNCOUNTABLE_IN_PYTHON if language == "python" else UNCOUNTABLE
    unclear = [at for at, (a, b) in enumerate(spans) if uncountable.search(syntax.without_brackets(text[a:b]))]
    keywords = [named[1] if (named := KEYWORD_ARGUMENT.match(text, a, b)) else None for a, b in spans]
    index, added, positional = change.position, change.added, keywords.count(None)
    if not added and change.keyword in keywords:
        return without_argument(text, call, keywords.index(change.keyword), language)
    if unclear and (unclear[0] <= index or KEYWORD_ARGUMENT.match("".join(added))):
        return None
    if not added:
        is_absent = index >= positional or (change.keyword and len(change.counts) > len(spans) + 4)
        return None if is_absent else without_argument(text, call, index, language)
    if change.keyword in keywords or added[0] in (text[a:b] for a, b in spans):
        return None
    if KEYWORD_ARGUMENT.match(added[0]):
        index = len(spans)
    elif index > positional:
        index, added = len(spans), [f"{each}={each}" for each in added]
    return with_arguments(text, call, index, added, language)


def without_argument(text: str, call: syntax.Call, index: int, language: str) -> Splice | None:
    """The change that removes an argument. None if that would also remove another argument's comment."""
    spans, (start, end) = call.arguments, call.arguments[index]
    first, last = syntax.line_start(text, start), syntax.line_end(text, end)
    if len(spans) == 1:
        return Splice(*call.inside, "")
    if not text[first:start].strip() and syntax.blanked(text[end:last], language).strip() == ",":
        return Splice(first, last + 1, "")
    gap = (spans[index - 1][1], start) if index else (end, spans[1][0])
    return Splice(min(start, gap[0]), max(end, gap[1]), "") if text[slice(*gap)].strip() == "," else None


def with_arguments(text: str, call: syntax.Call, index: int, added: list[str], language: str) -> Splice:
    if not (spans := call.arguments):
        return Splice(call.inside[0], call.inside[0], ", ".join(added))
    # A call with an argument on each line gets a line for each new one too.
    lead, end = syntax.head_of(text, spans[-1][0]), spans[-1][1]
    separator = f",\n{lead}" if not lead.strip() else ", "
    if index < len(spans):
        return Splice(spans[index][0], spans[index][0], separator.join(added) + separator)
    rest = text[end : syntax.line_end(text, end)]
    if not lead.strip() and (comma := syntax.blanked(rest, language).strip()) in ("", ","):
        # The last argument's comment stays beside it.
        return Splice(end, end + len(rest), f"{',' * (not comma)}{rest}\n{lead}{separator.join(added)}{comma}")
    return Splice(end, end, separator + separator.join(added))
