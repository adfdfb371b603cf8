"""Rules that make the user's edit again, at places that look like it."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from llm_ls.core.text import Span, leading_space, line_at, line_end, line_start
from llm_ls.next_edit.example import WORD, Example
from llm_ls.next_edit.parts import parts_of
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Inference, Kind, Match, Rule, Splice, Target, lines_with
from llm_ls.next_edit.templates import Found, Hole, Template, bounded, kept_parts
from llm_ls.syntax.calls import items_after
from llm_ls.syntax.code import Code
from llm_ls.syntax.pairs import unmatched_brackets

# Making patterns of an edit takes quadratic time, and nobody repeats one of more characters than this.
MAX_PATTERN_EDIT = 1500
# A line is not added where the same line stands within so many characters.
NEARBY = 80
# How much of the text beside a change a pattern may take in: none, its first mark, and all up to its first word's end.
SIDES = (re.compile(""), re.compile(r"\s*[^\w\s]?"), re.compile(r"\W*\w*"))

Rewrite = Callable[[Code, Found], Match | None]


def infer_repeats(example: Example) -> Inference:
    if max(len(example.old), len(example.new)) > MAX_PATTERN_EDIT:
        return Inference()
    if not example.new:
        return Inference(list(deletion_rules(example)))
    if not example.old:
        return Inference(list(addition_rules(example)))
    return Inference([*replacement_rules(example), *partial_rules(example)])


def partial_rules(example: Example) -> Iterator[Rule]:
    """Rules for each part of an edit. A line that has the likes of several parts gets them all in one offer."""
    parts = [list(replacement_rules(part)) for part in parts_of(example)]
    for rules in parts:
        others = [each[0] for each in parts if each and each is not rules]
        yield from (replace(rule, find=with_others(rule, others)) for rule in rules)


def with_others(rule: Rule, others: Sequence[Rule]) -> Callable[[Target], Iterator[list[Match]]]:
    def find(target: Target) -> Iterator[list[Match]]:
        text = target.code.text
        for matches in rule.find(target):
            line = line_start(text, matches[0].anchor)
            here = target._replace(cursor=line)
            nearest = (match for other in others for match in next(iter(other.find(here)), []))
            beside = [match for match in nearest if line_start(text, match.anchor) == line]
            yield sorted([*matches, *beside], key=lambda match: match.splice)

    return find


def rule_from(example: Example, kind: Kind, template: Template, rewrite: Rewrite) -> Rule:
    def find(target: Target) -> Iterator[list[Match]]:
        code = target.code
        for line in lines_with(template.needle, target):
            if kind == "replace" and line.of(code.text) == example.new.rstrip("\n"):
                continue  # what the user has left in their own line is meant to stay
            matches = (rewrite(code, found) for found in template.find(code, line))
            anchored = [each._replace(anchor=code.text.find(template.needle, each.anchor)) for each in matches if each]
            if anchored:
                yield anchored

    text, place = example.before.text, example.hunks[0][0]
    beside = (text.find(template.needle, place), text.rfind(template.needle, 0, place + len(template.needle)))
    anchor = min((at for at in beside if at >= 0), key=lambda at: abs(at - place), default=place)
    return Rule(kind, anchor, find, template.letters, bool(template.holes))


@dataclass(frozen=True)
class Replacement:
    """The new text of a template's matches. Wherever it has a hole's old filling, it gets the match's."""

    text: str
    indent: str  # that of its first line in the user's edit

    def match(self, code: Code, found: Found) -> Match | None:
        indent = leading_space(line_at(code.text, found.span.start))
        form = self.text.replace("\n" + self.indent, "\n" + indent)
        keys = "|".join(map(bounded, sorted(found.fillings, key=len, reverse=True)))
        new, kept = "", []
        # Splitting at a group puts the keys at the odd places.
        for index, part in enumerate(re.split(f"({keys})", form) if keys else [form]):
            if index % 2:
                filling = found.fillings[part]
                part = filling.of(code.text)
                if code.tree and code.tree.is_node(filling) and not WORD.fullmatch(part):
                    kept.append(Span(len(new), len(new) + len(part)))
            new += part
        if is_done(code.text, found.span, new):
            return None
        return Match(found.span.start, Splice(*found.span, new), kept=tuple(kept))


def is_done(text: str, span: Span, new: str) -> bool:
    """An edit that only adds leaves its pattern in place, so the place may have been changed already."""
    places = (each.start() for each in re.finditer(f"(?={re.escape(span.of(text))})", new))
    return any(at <= span.start and text.startswith(new, span.start - at) for at in places)


def replacement_rules(example: Example) -> Iterator[Rule]:
    """Rules for the change with and without holes, each with more or less of the text on either side."""
    before, hunks = example.before.text, example.hunks
    if len({(before[a:b], example.after.text[c:d]) for a, b, c, d in hunks}) == 1:
        hunks = hunks[:1]  # the same change was made several times in the line
    changed = Span(hunks[0][0], hunks[-1][1])
    inserted = example.after.text[hunks[0][2] : hunks[-1][3]]
    yield from rules_around(example, changed, inserted, [])
    spans = [balanced(before, changed)]
    if unmatched_brackets(changed.of(before)) == ([], []):
        spans.append(changed)
    for span in dict.fromkeys(spans):
        new = before[span.start : changed.start] + inserted + before[changed.end : span.end]
        holes = kept_parts(example.before, span, new)
        if len(WORD.findall(span.of(before))) == sum(len(WORD.findall(hole.span.of(before))) for hole in holes):
            holes = holes[1:]  # all was kept, as in a wrap, so its first name has to find its likes
        if holes or span != changed:
            yield from rules_around(example, span, new, holes)


def rules_around(example: Example, span: Span, new: str, holes: Sequence[Hole]) -> Iterator[Rule]:
    text = example.before.text
    head = text[line_start(text, span.start) : span.start]
    tail = text[span.end : line_end(text, span.end)]
    # What was added at a line's end belongs only at the end of other lines.
    ends_line = span.start == span.end and not tail.strip()
    for reversed_lead, trail in itertools.product(sides(head[::-1]), sides(tail)):
        if tail.startswith("(") and span.start < span.end and not trail:
            continue  # a name that was called is changed only where it is called
        lead = reversed_lead[::-1]
        template = Template(text, Span(span.start - len(lead), span.end + len(trail)), holes)
        # A short text that is replaced, such as `==`, can find its likes. A mark beside an insertion cannot.
        if template.is_distinct or (template.needle and span.start < span.end):
            replacement = Replacement(lead + new + trail, leading_space(line_at(text, span.start)))
            role = None if lead else example.before.role_at(span.start)
            yield rule_from(example, "replace", template, rewriter(replacement, role, ends_line))


def rewriter(replacement: Replacement, role: str | None, ends_line: bool) -> Rewrite:
    def rewrite(code: Code, found: Found) -> Match | None:
        start, end = found.span
        if ends_line and code.text[end : line_end(code.text, end)].strip():
            return None
        # What was done to `load(…)` does not suit `api.load(…)` or `def load(…)`.
        return replacement.match(code, found) if role in (None, code.role_at(start)) else None

    return rewrite


def sides(text: str) -> list[str]:
    return list(dict.fromkeys(match[0].rstrip() for pattern in SIDES if (match := pattern.match(text))))


def balanced(text: str, span: Span) -> Span:
    """Widens a span until its brackets match, and takes in the name of a call that it opens."""
    start, end = span
    closers, openers = unmatched_brackets(span.of(text))
    is_last_argument = not (closers or openers) and text.startswith(")", end)
    if wanted := len(closers) or int(is_last_argument):
        floor = line_start(text, start)
        start = floor + [0, *unmatched_brackets(text[floor:start]).openers][-wanted:][0]
        openers = unmatched_brackets(text[start:end]).openers
    if openers:
        needed = unmatched_brackets(text[end : end + MAX_PATTERN_EDIT]).closers[: len(openers)]
        end += needed[-1] + 1 if needed else 0
    name = re.search(r"\w+!?$", text[max(0, start - NEARBY) : start]) if text.startswith(("(", "["), start) else None
    return Span(start - len(name[0]) if name else start, end)


def deletion_rules(example: Example) -> Iterator[Rule]:
    code = example.before
    span = stripped(code.text, Span(example.start, example.start + len(example.old)))
    choices: list[list[Hole]] = [[]]
    opener = code.text.find("(", *span)
    items = items_after(code, opener) if opener >= 0 else []
    if items and items[-1].end <= span.end:
        choices.append([Hole(Span(items[0].start, items[-1].end), "arguments")])
    for holes in choices:
        template = Template(code.text, span, holes)
        if template.is_distinct:
            yield rule_from(example, "delete line", template, delete_line)


def delete_line(code: Code, found: Found) -> Match | None:
    """A block with no braces cannot lose its only statement."""
    lines = own_lines(code.text, found.span)
    if not lines or code.is_whole_body(found.span):
        return None
    return Match(found.span.start, Splice(lines.start, lines.end + 1, ""))


def addition_rules(example: Example) -> Iterator[Rule]:
    """Rules that add the new lines below the likes of the line above them, and above those of the line below."""
    text, start = example.before.text, example.start
    if not WORD.search(example.new):
        return
    if start:
        above = Span(line_start(text, start - 1), start - 1)
        yield from rules_beside(example, above, f"{above.of(text)}\n{example.new[:-1]}", is_above=True)
    below = Span(start, line_end(text, start))
    yield from rules_beside(example, below, example.new + below.of(text), is_above=False)


def rules_beside(example: Example, neighbour: Span, new: str, is_above: bool) -> Iterator[Rule]:
    code = example.before
    if neighbour.end - neighbour.start > MAX_LINE_LENGTH:
        return
    span = stripped(code.text, neighbour)
    # After a line break, the first line gets the match's indent like the others.
    replacement = Replacement(f"\n{new}", leading_space(neighbour.of(code.text)))

    def add_lines(code: Code, found: Found) -> Match | None:
        lines = own_lines(code.text, found.span)
        match = replacement.match(code, found) if lines else None
        if not (lines and match):
            return None
        both = match.splice.text[1:]
        size = lines.end - lines.start
        added = both[size:] if is_above else both[:-size]
        return None if is_near(added, code.text, lines) else Match(found.span.start, Splice(*lines, both))

    # The line is added beside the same line, one with other values for those that it repeats, or one of the same form.
    choices = (tuple(kept_parts(code, span, kept)) for kept in ("", example.new.strip(), span.of(code.text)))
    for choice in dict.fromkeys(choices):
        template = Template(code.text, span, choice)
        if template.is_distinct:
            yield rule_from(example, "add line", template, add_lines)


def is_near(added: str, text: str, lines: Span) -> bool:
    reach = len(added) + NEARBY
    above = text[max(0, lines.start - reach) : lines.start]
    below = text[lines.start : lines.end + reach]
    # A line at the margin ends a function, and what lies beyond it is not near.
    if text[lines.start].isspace():
        above = re.split(r"\n\S", above)[-1]
        below = re.split(r"\n\S", below)[0]
    return added.strip() in above + below


def own_lines(text: str, span: Span) -> Span | None:
    """The lines of a span, if it has them to itself."""
    lines = Span(line_start(text, span.start), line_end(text, span.end))
    return lines if stripped(text, lines) == span and lines.end < len(text) else None


def stripped(text: str, span: Span) -> Span:
    part = span.of(text)
    start = span.start + len(leading_space(part))
    return Span(start, start + len(part.strip()))
