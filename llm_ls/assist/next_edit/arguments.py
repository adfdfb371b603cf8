"""Rules for an argument that was added to or removed from a call, or a parameter of a definition."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.renames import parameter_name
from llm_ls.assist.next_edit.rules import Example, Rule, Splice, bounded
from llm_ls.core.text import common_prefix_length

RECEIVER = re.compile(r"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls)\b")
KEYWORD_ARGUMENT = re.compile(r"(\w+)\s*=(?![=>])")
TYPE_COMES_FIRST = ("c", "cpp", "cuda", "cuda-cpp", "java", "csharp", "cs", "dart")


class ArgumentChange(NamedTuple):
    position: int
    counts: range  # how many arguments a call has that still needs the change
    text: str  # what is added, or nothing if the argument is removed
    keyword: str  # the name that a call may give the argument


def argument_rules(example: Example, language: str) -> Iterator[Rule]:
    before, after, start = example.before, example.after, example.hunks[0][0]
    for old_call in syntax.enclosing_calls(before, start):
        if not (new_call := syntax.call_at(after, old_call.inside[0] - 1)):
            continue
        old, new = ([text[a:b] for a, b in call.arguments] for text, call in ((before, old_call), (after, new_call)))
        shorter, longer = sorted((old, new), key=len)
        index = common_prefix_length(old, new)
        if longer[:index] + longer[index + 1 :] != shorter or len(longer) == len(shorter):
            continue
        text, counts, is_added = longer[index], range(len(old), len(old) + 1), longer is new
        keyword = named[1] if (named := KEYWORD_ARGUMENT.match(text)) else ""
        if old_call.is_definition:
            has_default = [bool(re.search(r"=(?!>)|\?:|^\*|\.\.\.", each)) for each in (text, *old)]
            if (is_added and has_default[0]) or RECEIVER.match(text):
                return
            receivers = bool(old and RECEIVER.match(old[0]))
            index, counts = index - receivers, range(has_default[1:].count(False) - receivers, len(old) - receivers + 1)
            text = keyword = parameter_name(text, language in TYPE_COMES_FIRST)
        elif keyword:
            counts = range(len(old) + 8)
        rewrite = functools.partial(rewrite_call, ArgumentChange(index, counts, text * is_added, keyword))
        pattern = re.compile(rf"{bounded(old_call.name)}!?\(")
        yield Rule("argument", old_call.name, pattern, rewrite, len(old_call.name), True, old_call.is_definition)
        return


def rewrite_call(change: ArgumentChange, match: re.Match[str]) -> Splice | None:
    text, call = match.string, syntax.call_at(match.string, match.end() - 1)
    if not call or call.is_definition or len(spans := call.arguments) not in change.counts:
        return None
    keywords = [named[1] if (named := KEYWORD_ARGUMENT.match(text, a, b)) else None for a, b in spans]
    index, added, positional = change.position, change.text, keywords.count(None)
    if not added:
        if change.keyword in keywords:
            index = keywords.index(change.keyword)
        elif index >= positional or (change.keyword and len(change.counts) > len(spans) + 4):
            return None
        if len(spans) == 1:
            return Splice(*call.inside, "")
        return Splice(spans[index - 1][1], spans[index][1], "") if index else Splice(spans[0][0], spans[1][0], "")
    if change.keyword in keywords or added in (text[a:b] for a, b in spans):
        return None
    if KEYWORD_ARGUMENT.match(added):
        index = len(spans)
    elif index > positional:
        index, added = len(spans), f"{added}={added}"
    if not spans:
        return Splice(*call.inside, added)
    # A call with an argument on each line gets a line for the new one too.
    last = spans[-1][0]
    lead = text[syntax.line_start(text, last) : last]
    separator = f",\n{lead}" if not lead.strip() else ", "
    if index < len(spans):
        return Splice(spans[index][0], spans[index][0], added + separator)
    return Splice(spans[-1][1], spans[-1][1], separator + added)
