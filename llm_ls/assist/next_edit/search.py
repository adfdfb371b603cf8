"""Finds the places where an edit's rules apply, and weighs the evidence that the user wants each of them changed."""

import functools
import heapq
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llm_ls.assist.next_edit import syntax
from llm_ls.assist.next_edit.arguments import argument_rules
from llm_ls.assist.next_edit.callers import for_known_members
from llm_ls.assist.next_edit.diff import similarity
from llm_ls.assist.next_edit.renames import rename_rules
from llm_ls.assist.next_edit.rules import WORD, Example, Rule, Splice, line_rules, replacement_rules
from llm_ls.assist.next_edit.syntax import MAX_LINE_LENGTH, Regions, line_at, line_end, line_start

MAX_LINES_SEARCHED, MAX_PLACES = 500, 24
# Making patterns of an edit takes quadratic time, and nobody repeats one of more characters than this.
MAX_PATTERN_EDIT = 1500
EARLIER_EDITS, NO_IMBALANCE = 4, (0, 0, 0)
MARK_OR_WORD = re.compile(r"\w+|\S")
DANGLING = re.compile(
    r"(?m)(?:[-+*/%=.&|<]|(?<![\w)\]])[!?])\s*(?:[,);\]]|$)|\w\.\(|"
    r"[(,]\s*,|,[ \t]*\)|[\s(]\.\w|\(\s*[=:]|^\s*[=:]"
)
# What each fact adds to the log-odds that the user wants a change. `python -m bench.next_edits --fit` fits them.
WEIGHTS = {
    "bias": -1.5,
    # The kind of rule.
    "replace": 0.2,
    "rename": 0.6,
    "variant": -2.0,
    "argument": 0.4,
    "add line": 0.5,
    "delete line": -1.3,
    # The rule's pattern.
    "holes": -0.5,
    "loose": -0.9,
    "definition": 0.5,
    "letters": 0.4,
    "places": -0.5,
    # The place.
    "likeness": 2.1,
    "distance": -0.1,
    "upwards": -0.9,
    "has new words": -3.5,
    "neighbours": 0.9,
    # The change there.
    "added words": -0.8,
    "adds lines": -1.6,
    "leftover": -1.6,
    # The user's edit.
    "call": 0.0,
    "again": 0.4,
    "often": 0.7,
    "no new words": -1.3,
    "known words": -0.7,
    "respelling": 0.9,
}
# Commits undercount these, since the place is right even where the user would pass another value.
REQUIRED = 3
# Calling another function is usually meant for the whole file, and the model doubts a name that is not yet imported.
CHANGED_CALL = 0.6
# With this much evidence, a candidate needs no model.
CLEAR_EVIDENCE = 1.0


class Match(NamedTuple):
    anchor: int  # the offset of the rule's needle, which tells whether the match is in code
    splice: Splice


class Candidate(NamedTuple):
    splice: Splice
    rule: Rule
    facts: dict[str, float]

    @property
    def evidence(self) -> float:
        """The log-odds that the user wants it."""
        fitted = sum(WEIGHTS[name] * value for name, value in self.facts.items())
        return fitted + REQUIRED * self.rule.is_required + CHANGED_CALL * self.facts["call"]

    @property
    def rank(self) -> tuple[float, ...]:
        """The best supported come first, but clear ones come in the order of a reader, who goes down the file."""
        return -min(self.evidence, CLEAR_EVIDENCE), self.facts["upwards"], self.facts["distance"]


class Lesson:
    """What one edit teaches. `repeats` counts how often the user has made that change, by hand or by accepting it."""

    def __init__(self, example: Example) -> None:
        self.example, self.repeats = example, 1
        self.rules = [] if is_half_typed(example) else [*infer_rules(example)]
        old_words, new_words = (set(WORD.findall(lines)) for lines in (example.old, example.new))
        self._new_words, self._gone_words = new_words - old_words, old_words - new_words
        self._regions = Regions(example.before, example.language)

    def count_repeats(self, earlier: Sequence[Example]) -> None:
        self.repeats += sum(map(self._explains, earlier[-EARLIER_EDITS:]))

    def _explains(self, other: Example) -> bool:
        """Whether one of the rules makes the other edit."""
        text = other.before
        starts = (line_start(text, max(0, other.start - 1)), other.start)
        splices = (join(text, matches_in(rule, text, start)) for rule in self.rules for start in starts)
        return any(splice and splice.applied_to(text) == other.after for splice in splices)

    def candidates(self, text: str, language: str, cursor: int, is_own_file: bool = True) -> Iterator[Candidate]:
        """The changes that the rules suggest in a text, the best supported first."""
        found = []
        for rule in self.rules:
            starts = itertools.islice(lines_with(rule.needle, text, cursor), MAX_LINES_SEARCHED)
            if rule.scope is not None:
                first, last = (syntax.offset_of_line(text, line) for line in (rule.scope.start, rule.scope.stop))
                starts = itertools.islice(filter(range(first, last).__contains__, starts), MAX_PLACES * is_own_file)
            places = [*itertools.islice(filter(None, (matches_in(rule, text, start) for start in starts)), MAX_PLACES)]
            for matches in places:
                start, end, new = join(text, matches) or matches[0].splice
                first, last = line_start(text, start), line_end(text, end)
                was, now = text[first:last], text[first:start] + new + text[end:last]
                if imbalance(was, now) in (NO_IMBALANCE, self._own_imbalance):
                    facts = self._facts(rule, text, matches[0].anchor, cursor) | self._change_facts(was, now)
                    facts |= {"places": math.log(len(places)), "neighbours": self._neighbours(text, first, last)}
                    found.append((Candidate(matches[0].splice, rule, facts), matches))
        regions, seen = Regions(text, language), set[Splice | None]([None])
        for candidate, matches in sorted(found, key=lambda each: each[0].rank):
            wanted = self._regions.at(self._own_offset(candidate.rule))
            if (splice := join(text, [each for each in matches if regions.at(each.anchor) == wanted])) not in seen:
                seen.add(splice)
                yield candidate._replace(splice=splice or candidate.splice)

    def _own_offset(self, rule: Rule) -> int:
        """Where the rule's needle is in the text that the user's own edit changed."""
        before, place, needle = self.example.before, self.example.hunks[0][0], rule.needle
        found = (before.find(needle, place), before.rfind(needle, 0, place + len(needle)))
        return min((at for at in found if at >= 0), key=lambda at: abs(at - place), default=place)

    @functools.cached_property
    def _own_imbalance(self) -> tuple[int, ...]:
        return imbalance(self.example.old, self.example.new)

    @functools.cached_property
    def _knows_new_words(self) -> bool:
        return all(re.search(rf"\b{word}\b", self.example.before) for word in self._new_words)

    @functools.cached_property
    def _changes_callee(self) -> bool:
        """Whether the edit only put another function in place of the one that is called."""
        before, after, hunks = self.example.before, self.example.after, self.example.hunks
        names = before[hunks[0][0] : hunks[-1][1]], after[hunks[0][2] : hunks[-1][3]]
        return all(re.fullmatch(r"[\w.:!]+", name) for name in names) and before.startswith(("(", "!("), hunks[-1][1])

    def _facts(self, rule: Rule, text: str, offset: int, cursor: int) -> dict[str, float]:
        line, own_line = line_at(text, offset), line_at(self.example.before, self._own_offset(rule))
        new_words = self._new_words
        return {
            "bias": 1,
            rule.kind: 1,
            "holes": rule.has_holes and rule.kind != "argument",
            "loose": rule.is_loose,
            "definition": rule.follows_definition,
            "letters": math.log(min(rule.letters, 30)),
            "likeness": likeness(own_line[:MAX_LINE_LENGTH], line),
            "distance": math.log(1 + abs(offset - cursor) / 40),
            "upwards": offset < cursor,
            "call": self._changes_callee and rule.kind != "variant",
            "again": self.repeats > 1,
            "often": self.repeats > 2,
            "no new words": not new_words,
            "has new words": bool(new_words) and new_words <= set(WORD.findall(line)),
            # A change to a name that the file already has is often a fix of this one place.
            "known words": bool(new_words) and self.repeats == 1 and self._knows_new_words,
            "respelling": self._respelling,
        }

    def _change_facts(self, was: str, now: str) -> dict[str, float]:
        return {
            "added words": math.log(1 + len(set(WORD.findall(now)) - set(WORD.findall(was)))),
            "adds lines": now.count("\n") > was.count("\n"),
            # The user got rid of a word that this line would still have, so the change is only a part of theirs.
            "leftover": not self._gone_words.isdisjoint(WORD.findall(now)),
        }

    def _neighbours(self, text: str, first: int, last: int) -> float:
        """How much the lines above and below are like those of the user's edit."""
        before, start = self.example.before, self.example.start
        own = line_at(before, max(0, start - 1)) + line_at(before, start + len(self.example.old))
        return likeness(
            (line_at(text, max(0, first - 1)) + line_at(text, last + 1))[:MAX_LINE_LENGTH], own[:MAX_LINE_LENGTH]
        )

    @functools.cached_property
    def _respelling(self) -> float:
        """How much the new words are like those that they replace."""
        gone, new = (" ".join(sorted(words)) for words in (self._gone_words, self._new_words))
        return similarity(gone, new) if gone and new else 0


def imbalance(old: str, new: str) -> tuple[int, ...]:
    """How a change upsets brackets and quotes. An offer may do so only as the user's own edit did."""
    (old_closers, old_openers), (closers, openers) = map(syntax.unmatched_brackets, (old, new))
    old_quotes, quotes = (len(re.findall('["`]', re.sub(syntax.STRING, "", text))) for text in (old, new))
    return len(closers) - len(old_closers), len(openers) - len(old_openers), quotes - old_quotes


def likeness(one: str, other: str) -> float:
    """How alike two lines are, from 0 to 1, with or without what their strings say."""
    pairs = ((one, other), (re.sub(syntax.STRING, "s", one), re.sub(syntax.STRING, "s", other)))
    return max(similarity(MARK_OR_WORD.findall(a), MARK_OR_WORD.findall(b)) for a, b in pairs)


def infer_rules(example: Example) -> Iterator[Rule]:
    if "".join(example.old.split()) == "".join(example.new.split()):
        return
    specific = [*argument_rules(example), *rename_rules(example)]
    is_large = max(len(example.old), len(example.new)) > MAX_PATTERN_EDIT
    if is_large or any(rule.follows_definition for rule in specific):
        yield from specific
        return
    rules = [*specific, *(replacement_rules(example) if example.old and example.new else line_rules(example))]
    yield from for_known_members(rules, example)


def is_half_typed(example: Example) -> bool:
    """Whether the edit has left a bracket or a string open, or a gap where a name is still to be typed."""

    def faults(text: str) -> tuple[int, int, int]:
        closers, openers = syntax.unmatched_brackets(text)
        code = re.sub(syntax.STRING, "s", text)
        return len(openers) - len(closers), code.count('"') % 2, len(DANGLING.findall(code))

    (old_depth, old_quotes, old_gaps), (depth, quotes, gaps) = faults(example.old), faults(example.new)
    if depth != old_depth or quotes > old_quotes or (gaps > old_gaps and example.old):
        return True
    # A deleted name is nearly always about to be replaced, unless it stood between spaces, like `async`.
    return any(c == d and re.fullmatch(r"[\w.]*\w", example.before[a:b]) for a, b, c, d in example.hunks[:1])


def lines_with(needle: str, text: str, cursor: int) -> Iterator[int]:
    """The starts of the lines that hold the needle, the nearest to the cursor first."""

    def downwards(at: int) -> Iterator[int]:
        while (at := text.find(needle, at)) >= 0:
            yield line_start(text, at)
            at = line_end(text, at)

    def upwards(at: int) -> Iterator[int]:
        while (at := text.rfind(needle, 0, at)) >= 0:
            yield (at := line_start(text, at))

    here = line_start(text, cursor)
    return heapq.merge(downwards(here), upwards(here), key=lambda start: abs(start - here))


def matches_in(rule: Rule, text: str, start: int) -> list[Match]:
    """The rule's matches that begin in the line at this offset."""
    matches, end = list[Match](), line_end(text, start)
    if end - start <= MAX_LINE_LENGTH:
        reach = end_of_reach(text, end) if rule.has_holes or "\\s*\\n" in rule.pattern.pattern else end
        for match in itertools.takewhile(lambda each: each.start() < end, rule.pattern.finditer(text, start, reach)):
            if (splice := rule.rewrite(match)) and (not matches or matches[-1].splice.end <= splice.start):
                matches.append(Match(text.find(rule.needle, match.start()), splice))
    return matches


def end_of_reach(text: str, end: int) -> int:
    """Where a match must end that goes on past the line's `end`. That is never in a line too long to search."""
    farthest = end + syntax.MAX_CALL
    last_start = line_start(text, farthest)
    last_end = line_end(text, farthest)
    return last_end if last_end - last_start <= MAX_LINE_LENGTH else last_start - 1


def join(text: str, matches: Sequence[Match]) -> Splice | None:
    """All the matches of one line as one change, since nobody wants half a line renamed."""
    start = at = matches[0].splice.start if matches else 0
    new = ""
    for _, splice in matches:
        new, at = new + text[at : splice.start] + splice.text, splice.end
    return None if new == text[start:at] else Splice(start, at, new)
