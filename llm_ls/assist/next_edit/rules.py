"""Turns one edit into rules: the ways of making the same change somewhere else.

A rule is a pattern and a way to rewrite what it matches. What the edit only kept or moved becomes a hole in the
pattern, which any name, string or argument fills.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.diff import Hunk, word_diff
from llm_ls.assist.next_edit.syntax import line_at, line_end, line_start, unmatched_brackets
from llm_ls.core.text import indent_of, leading_space

WORD = re.compile(r"\w+")
KEYWORD = re.compile(r"(?:if|else|for|while|in|is|not|and|or|as|return|let|var|const|mut|new|await|import|from|self)")
MIN_LETTERS = 3
STATEMENT_START = re.compile(r"(?:return|if|assert|let|const|var) |[\w., ]+ :?= ")
LOOSE_OPERATOR = re.compile(r"\b(?:or|and|not|if|lambda|in|is)\b|&&|\|\||[=!<>]=|\s[?<>]\s")
NEEDS_STATEMENT = re.compile(r"(?:^\s*(?:\} *)?(?:(?:else +)?(?:if|for|while) *\(.*\)|else))\s*$")
# A line is not added where the same line stands within so many characters.
NEARBY = 80
Kind = Literal["replace", "rename", "variant", "argument", "add line", "delete line"]


class Splice(NamedTuple):
    start: int
    end: int
    text: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


@dataclass(frozen=True)
class Example:
    """An edit, as the text around it before and after. The lines that changed start at `start` in both."""

    before: str
    after: str
    start: int
    old: str
    new: str
    line: int  # the document's line at `start`
    language: str

    def line_of(self, offset: int) -> int:
        """The document's line at an offset of `after`."""
        return self.line + self.after.count("\n", 0, offset) - self.after.count("\n", 0, self.start)

    @functools.cached_property
    def hunks(self) -> list[Hunk]:
        return word_diff(self.old, self.new, self.start)


@dataclass(frozen=True, eq=False)
class Rule:
    kind: Kind
    needle: str  # a text that the first line of every match holds
    pattern: re.Pattern[str]
    rewrite: Callable[[re.Match[str]], Splice | None]
    letters: int  # how many letters of the pattern are no holes
    has_holes: bool = False
    follows_definition: bool = False  # the edit changed a definition, so its uses have to change too
    scope: range | None = None  # the lines that can use it, if the edit renamed a parameter or a local variable
    is_loose: bool = False  # it inserts text, and looks at only one side of the place
    is_required: bool = False  # the code is broken until the change is made


def replacement_rules(example: Example) -> Iterator[Rule]:
    """Rules for the change with and without holes, each with more or less of the text on either side."""
    before, after, hunks = example.before, example.after, example.hunks
    if len({(before[a:b], after[c:d]) for a, b, c, d in hunks}) == 1:
        hunks = hunks[:1]  # the same change was made several times in the line
    start, end, growth = hunks[0][0], hunks[-1][1], hunks[-1][3] - hunks[-1][1]
    after = after[: end + growth] + before[end:]
    is_whole = unmatched_brackets(before[start:end]) == ([], [])
    forms = [((start, end), False), (balanced(before, start, end), True), *[((start, end), True)] * is_whole]
    for span, has_holes in dict.fromkeys(forms):
        old, new = before[span[0] : span[1]], after[span[0] : span[1] + growth]
        holes = kept_parts(old, new, example.language) if has_holes else []
        if holes and len(WORD.findall(old)) == sum(len(WORD.findall(old[a:b])) for a, b, _ in holes):
            holes = holes[1:]  # all was kept, as in a wrap, so its first name has to find its likes
        indent = leading_space(line_at(before, span[0]))
        if has_holes and not holes and span == (start, end):
            continue
        head, tail = before[line_start(before, span[0]) : span[0]], before[span[1] : line_end(before, span[1])]
        for lead, trail in itertools.product(sides(head[::-1]), sides(tail)):
            lead = lead[::-1].lstrip()
            shifted = [(a + len(lead), b + len(lead), hole) for a, b, hole in holes]
            for rule in template_rule("replace", lead + old + trail, lead + new + trail, shifted, indent):
                # What was added at a line's end belongs only at the end of other lines.
                ending = r"(?=[ \t]*(?:\n|\Z))" * (not (old or tail.strip()))
                is_loose = not old and not (lead and (trail or ending))
                rule = replace(rule, pattern=re.compile(rule.pattern.pattern + ending), is_loose=is_loose)
                is_statement = not head.strip() and STATEMENT_START.match(new) and not STATEMENT_START.match(old)
                if is_statement:
                    yield only_where(rule, lambda text, offset: not syntax.head_of(text, offset).strip())
                else:
                    yield rule if lead else in_role(rule, syntax.role_at(before, span[0]))


def only_where(rule: Rule, is_place: Callable[[str, int], bool]) -> Rule:
    """The rule, for the matches whose text and start pass a test."""
    return replace(rule, rewrite=lambda match: rule.rewrite(match) if is_place(match.string, match.start()) else None)


def in_role(rule: Rule, role: str) -> Rule:
    """What was done to `load(…)` does not suit `api.load(…)` or `def load(…)`."""
    return only_where(rule, lambda text, offset: syntax.role_at(text, offset) == role)


def sides(text: str) -> list[str]:
    """The beginnings of a text that a pattern may take in: none, its first mark, and all up to its first word's end."""
    beginnings = (re.match(pattern, text) for pattern in ("", r"\s*[^\w\s]?", r"\W*\w*"))
    return [*dict.fromkeys(match[0].rstrip() for match in beginnings if match)]


def balanced(before: str, start: int, end: int) -> tuple[int, int]:
    """Widens a stretch of the old text until its brackets match, and takes in the name of a call that it opens."""
    closers, openers = unmatched_brackets(before[start:end])
    is_inside = not (closers or openers) and before.startswith(")", end)
    if wanted := len(closers) + is_inside:
        floor = line_start(before, start)
        start = floor + [0, *unmatched_brackets(before[floor:start])[1]][-wanted:][0]
        openers = unmatched_brackets(before[start:end])[1]
    if openers:
        needed = unmatched_brackets(before[end : end + syntax.MAX_CALL])[0][: len(openers)]
        end += needed[-1] + 1 if needed else 0
    if before.startswith(("(", "["), start) and (name := re.search(r"\w+!?$", before[max(0, start - 80) : start])):
        start -= len(name[0])
    return start, end


def calls_in(text: str, language: str) -> Iterator[syntax.Call]:
    return filter(None, (syntax.call_at(text, mark.start(), language) for mark in re.finditer(r"\(", text)))


def kept_parts(old: str, new: str, language: str) -> list[tuple[int, int, str]]:
    """The arguments and operands of the old text that the new one still has, each with the pattern of its likes."""
    parts = []
    for call in calls_in(old, language):
        if call.arguments:
            start, end = call.arguments[0][0], call.arguments[-1][1]
            is_whole = len(call.arguments) > 1 or f"({old[start:end]})" in new
            parts += [(start, end, syntax.ARGUMENTS)] * is_whole
            parts += [(*argument, syntax.ARGUMENT) for argument in call.arguments]
    parts += [
        (*each.span(), syntax.OPERAND) for each in re.finditer(syntax.OPERAND, old) if not KEYWORD.fullmatch(each[0])
    ]
    kept: list[tuple[int, int, str]] = []
    for start, end, pattern in parts:
        if re.search(bounded(old[start:end]), new) and all(end <= a or b <= start for a, b, _ in kept):
            kept.append((start, end, pattern))
    return sorted(kept)


def bounded(text: str) -> str:
    """A pattern for this text, which does not match inside a longer name, number or comparison."""
    starts = {r"\w": r"(?<!\w)", r"\d": r"(?<!\d\.)", "=": "(?<![=!<>])"}
    ends = {r"\w": r"(?!\w)", r"\d": r"(?!\.\d)", "=": "(?!=)"}
    start = "".join(guard for first, guard in starts.items() if re.match(first, text))
    return start + re.escape(text) + "".join(guard for last, guard in ends.items() if re.match(last, text[-1:]))


def is_done(match: re.Match[str], new: str) -> bool:
    """An edit that only adds leaves its pattern in place, so the place may have been changed already."""
    places = (each.start() for each in re.finditer(f"(?={re.escape(match[0])})", new))
    return any(at <= match.start() and match.string.startswith(new, match.start() - at) for at in places)


def replace_match(new: str, match: re.Match[str]) -> Splice | None:
    return None if is_done(match, new) else Splice(match.start(), match.end(), new)


def needs_brackets(part: str, before: str, after: str) -> bool:
    """Whether an expression would mean something else between these two texts."""
    is_set_off_before = re.search(r"(?:^|[(\[{,]|(?<![=!<>])=|\b(?:return|assert))\s*$", before)
    if is_set_off_before and re.match(r"\s*(?:[)\]},;]|$)", after):
        return False
    outermost = syntax.without_brackets(part)
    binds_tightly = before.endswith(("!", "&", "*", "-")) or after.startswith((".", "["))
    return bool(re.search(r"\s", outermost) if binds_tightly else LOOSE_OPERATOR.search(outermost))


def template_rule(kind: Kind, old: str, new: str, holes: list[tuple[int, int, str]], indent: str) -> Iterator[Rule]:
    """The rule that rewrites `old` as `new`, if enough of it is left beside the holes to find its likes by."""
    pattern, at, literals, groups = "", 0, [], dict[str, str]()
    for start, end, hole in [*holes, (len(old), len(old), "")]:
        literals.append(old[at:start])
        pattern += r"\s*\n\s*".join(map(bounded, re.split(r"\s*\n\s*", old[at:start])))
        if (text := old[start:end]) in groups:
            pattern += f"(?P={groups[text]})"
        elif hole:
            groups[text] = f"hole{len(groups)}"
            pattern += f"(?P<{groups[text]}>{hole})"
        at = end
    words = WORD.findall(" ".join(literals).partition("\n")[0])
    if (letters := len("".join(WORD.findall(" ".join(literals))))) < MIN_LETTERS or not words:
        return
    kept = "|".join(map(bounded, sorted(groups, key=len, reverse=True))) or "(?!)"

    def rewrite(match: re.Match[str]) -> Splice | None:
        own_indent = leading_space(line_at(match.string, match.start()))
        text = re.sub(kept, lambda part: match[groups[part[0]]], new.replace("\n" + indent, "\n" + own_indent))
        for part in re.finditer(kept, new):
            around = new[: part.start()], new[part.end() :]
            if needs_brackets(match[groups[part[0]]], *around) and not needs_brackets(part[0], *around):
                return None
        return replace_match(text, match)

    yield Rule(kind, max(words, key=len), re.compile(pattern), rewrite, letters, bool(holes))


def line_rules(example: Example) -> Iterator[Rule]:
    """Rules for whole lines that were added or deleted."""
    lines, start = example.new or example.old, example.start
    indent, text = leading_space(lines.lstrip("\n")), lines.strip()
    if not WORD.search(text):
        return
    if example.old:
        outermost = next(calls_in(text, example.language), None)
        for holes in ([], *([[(*outermost.inside, syntax.ARGUMENTS)]] if outermost and outermost.arguments else [])):
            for rule in template_rule("delete line", text, "", holes, indent):
                yield on_whole_lines(rule, delete_line)
        return
    above, below = (
        example.before[:start].rstrip().rpartition("\n")[2],
        example.before[start:].lstrip("\n").partition("\n")[0],
    )
    gap_above = example.before[len(example.before[:start].rstrip()) : start].count("\n") - 1
    for neighbour, is_above in ((above, True), (below, False)):
        old, own_indent = neighbour.strip(), leading_space(neighbour)
        is_apart = gap_above if is_above else example.before.startswith("\n", start)
        if is_apart or len(neighbour) > syntax.MAX_LINE_LENGTH:
            continue
        new = f"{neighbour}\n{lines[:-1]}" if is_above else lines + neighbour
        for holes in ([], *filter(None, [kept_parts(old, text, example.language)])):
            for rule in template_rule("add line", old, f"\n{new}", holes, own_indent):
                yield on_whole_lines(rule, functools.partial(add_line, rule, is_above))


def delete_line(match: re.Match[str], start: int, end: int) -> Splice | None:
    """A block with no braces cannot lose its only statement."""
    text = match.string
    above = text[max(0, start - syntax.MAX_CALL) : start].rstrip().rpartition("\n")[2]
    below = text[end : end + syntax.MAX_CALL].lstrip("\n")
    is_only = above.endswith(":") and (not below or indent_of(below) <= indent_of(above))
    return None if is_only or NEEDS_STATEMENT.search(above) else Splice(start, end + 1, "")


def add_line(rule: Rule, is_below_match: bool, match: re.Match[str], start: int, end: int) -> Splice | None:
    if not (splice := rule.rewrite(match)):
        return None
    text, line = splice.text[1:], match.string[start:end]
    added = text[len(line) :] if is_below_match else text[: -len(line)]
    reach = len(added) + NEARBY
    above, below = match.string[max(0, start - reach) : start], match.string[start : end + reach]
    # A line at the margin ends a function, and what lies beyond it is not near.
    if line[:1].isspace():
        above, below = re.split(r"\n\S", above)[-1], re.split(r"\n\S", below)[0]
    return None if added.strip() in above + below else Splice(start, end, text)


def on_whole_lines(rule: Rule, rewrite: Callable[[re.Match[str], int, int], Splice | None]) -> Rule:
    """The rule, for matches that have their lines to themselves. `rewrite` also gets those lines' start and end."""

    def rewrite_lines(match: re.Match[str]) -> Splice | None:
        start, end = line_start(match.string, match.start()), line_end(match.string, match.end())
        is_alone = match.string[start:end].strip() == match[0] and end < len(match.string)
        return rewrite(match, start, end) if is_alone else None

    return replace(rule, rewrite=rewrite_lines)
