"""Weighs the evidence that the user wants a change."""

import functools
import math
import re
from typing import NamedTuple

from llm_ls.core.text import line_at, line_end, line_start
from llm_ls.next_edit.diff import similarity
from llm_ls.next_edit.example import Example, words_of
from llm_ls.next_edit.rules import MAX_LINE_LENGTH, Match, Need, Rule, Target
from llm_ls.syntax.pairs import simple_lexer

MARK_OR_WORD = re.compile(r"\w+|\S")
# What each fact adds to the log-odds that the user wants a change. `python -m bench.next_edits --fit` fits them.
WEIGHTS = {
    "bias": -1.6,
    # The kind of rule.
    "replace": 0.1,
    "rename": 1.0,
    "variant": -2.0,
    "argument": 0.3,
    "field": 0.3,
    "add line": 0.5,
    "delete line": -1.6,
    # The rule's pattern.
    "holes": -0.4,
    "loose": -0.7,
    "letters": 0.4,
    "places": -0.5,
    # The place.
    "likeness": 2.5,
    "distance": -0.1,
    "upwards": -0.7,
    "has new words": -3.2,
    "neighbours": 0.9,
    # The change there.
    "added words": -0.9,
    "adds lines": -1.8,
    "leftover": -1.7,
    # The user's edit.
    "call": 0.1,
    "again": 0.5,
    "often": 0.6,
    "no new words": -1.3,
    "known words": -0.7,
    "respelling": 0.7,
}
# Commits undercount these, since the place is right even where the user would pass another value.
NEEDS = {Need.UNKNOWN: 0, Need.LIKELY: 3, Need.CERTAIN: math.inf}
# Calling another function is usually meant for the whole file, and the model doubts a name that is not yet imported.
CHANGED_CALL = 0.6
# A candidate is offered if its evidence, with the model's verdict, reaches this.
MIN_EVIDENCE = -0.6
# A user who has just accepted an offer is going through the file, and is told of more doubtful places too.
MIN_FOLLOWING_EVIDENCE = -0.8
# With this much evidence, a candidate needs no model.
CLEAR_EVIDENCE = 1.0

Facts = dict[str, float]


class Candidate(NamedTuple):
    match: Match
    rule: Rule
    facts: Facts

    @property
    def evidence(self) -> float:
        """The log-odds that the user wants it."""
        fitted = sum(WEIGHTS[name] * value for name, value in self.facts.items())
        return fitted + NEEDS[self.match.need] + self.rule.bonus + CHANGED_CALL * self.facts["call"]

    @property
    def rank(self) -> tuple[float, ...]:
        """The best supported come first, but clear ones come in the order of a reader, who goes down the file."""
        return -min(self.evidence, CLEAR_EVIDENCE), self.facts["upwards"], self.facts["distance"]


class Witness:
    """Gives the facts about a match, by comparing it with the user's edit."""

    def __init__(self, example: Example) -> None:
        self._example = example

    def facts(self, rule: Rule, target: Target, match: Match, places: int, repeats: int) -> Facts:
        """`places` counts the rule's lines, and `repeats` how often the user has made this change."""
        example, text = self._example, target.code.text
        start, end, new = match.splice
        first, last = line_start(text, start), line_end(text, end)
        was = text[first:last]
        now = text[first:start] + new + text[end:last]
        line = line_at(text, match.anchor)
        neighbours = line_at(text, max(0, first - 1)) + line_at(text, last + 1)
        return {
            "bias": 1,
            rule.kind: 1,
            "holes": rule.has_holes,
            "loose": rule.is_loose,
            "letters": math.log(max(1, min(rule.letters, 30))),
            "places": math.log(places),
            "likeness": likeness(line_at(example.before.text, rule.anchor), line),
            "distance": math.log(1 + abs(match.anchor - target.cursor) / 40),
            "upwards": match.anchor < target.cursor,
            "has new words": bool(example.new_words) and example.new_words <= words_of(line),
            "neighbours": likeness(neighbours, self._own_neighbours),
            "added words": math.log(1 + len(words_of(now) - words_of(was))),
            "adds lines": now.count("\n") > was.count("\n"),
            # The user got rid of a word that this line would still have, so the change is only a part of theirs.
            "leftover": not example.gone_words.isdisjoint(words_of(now)),
            "call": self._changes_callee and rule.kind != "variant",
            "again": repeats > 1,
            "often": repeats > 2,
            "no new words": not example.new_words,
            # A change to a name that the file already has is often a fix of this one place.
            "known words": repeats == 1 and self._knows_new_words,
            "respelling": self._respelling,
        }

    @functools.cached_property
    def _own_neighbours(self) -> str:
        text, start = self._example.before.text, self._example.start
        return line_at(text, max(0, start - 1)) + line_at(text, start + len(self._example.old))

    @functools.cached_property
    def _knows_new_words(self) -> bool:
        words, text = self._example.new_words, self._example.before.text
        return bool(words) and all(word in text and re.search(rf"\b{word}\b", text) for word in words)

    @functools.cached_property
    def _changes_callee(self) -> bool:
        """Whether the edit only put another function in place of the one that is called."""
        before, after, hunks = self._example.before.text, self._example.after.text, self._example.hunks
        names = before[hunks[0][0] : hunks[-1][1]], after[hunks[0][2] : hunks[-1][3]]
        return all(re.fullmatch(r"[\w.:!]+", name) for name in names) and before.startswith(("(", "!("), hunks[-1][1])

    @functools.cached_property
    def _respelling(self) -> float:
        """How much the new words are like those that they replace."""
        gone = " ".join(sorted(self._example.gone_words))
        new = " ".join(sorted(self._example.new_words))
        return similarity(gone, new) if gone and new else 0


def likeness(one: str, other: str) -> float:
    """How alike two lines are, from 0 to 1, with or without what their strings say."""
    forms = zip(forms_of(one[:MAX_LINE_LENGTH]), forms_of(other[:MAX_LINE_LENGTH]), strict=True)
    return max(similarity(*pair) for pair in forms)


def forms_of(line: str) -> tuple[list[str], list[str]]:
    lexemes = [each for each in simple_lexer(line) if not each.text.isspace()]
    return MARK_OR_WORD.findall(line), ["s" if each.kind == "string" else each.text for each in lexemes]
