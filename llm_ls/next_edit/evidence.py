"""Weighs the evidence that the user wants a change."""

import functools
import itertools
import math
import re
from typing import NamedTuple

from llm_ls.core.text import Span, common_prefix_length, line_end, line_start
from llm_ls.next_edit.diff import similarity
from llm_ls.next_edit.example import Example, words_of
from llm_ls.next_edit.rules import Match, Need, Rule, Target
from llm_ls.next_edit.sites import Site, names_among, overlap
from llm_ls.syntax.code import Code

# What each fact adds to the log-odds that the user wants a change. `python -m bench.next_edits --fit` fits them.
WEIGHTS = {
    "bias": -1.7,
    # The kind of rule.
    "replace": -0.5,
    "rename": 0.1,
    "variant": -1.4,
    "argument": 0.5,
    "field": 0.2,
    "add line": 0.3,
    "delete line": -0.5,
    # The rule's pattern.
    "holes": -0.7,
    "letters": 0.1,
    "places": -0.35,
    # The place.
    "distance": -0.2,
    "upwards": -0.3,
    "same on the left": 0.5,
    "same on the right": 0.4,
    "same neighbours": 0.4,
    "words in the line": 0.7,
    "words around": 0.7,
    "same function": 0.3,
    "string": -0.2,
    "has new words": -1.6,
    "lacks source": -0.5,
    # The change there.
    "same change": 1.4,
    "same form": 0.4,
    "insertion": -1.1,
    "insertion in the same form": 0.7,
    "holes in the same form": 0.5,
    "added words": -1.0,
    "adds lines": -0.8,
    "leftover": -0.9,
    "definition": -0.5,
    "removes a name": 0.6,
    "common name": -0.35,
    "stranded": 0.9,
    # The user's edit.
    "repeats": 1.4,
    "sweeping": 0.0,
    "no new words": -0.7,
    "known words": -0.5,
    "respelling": 1.0,
}
# More words and marks in common, or more uses of a name, say no more than these.
MAX_SAME, MAX_USES = 12, 50
CACHED_PLACES = 128
# Commits undercount these, since the place is right even where the user would pass another value.
NEEDS = {Need.UNKNOWN: 0, Need.LIKELY: 3, Need.CERTAIN: math.inf}
# Another function or keyword is usually meant for the whole file, and the model doubts a name that is not yet imported.
SWEEPING = 0.6
# Users expect one example to do when the same function is called, or the same thing is done to other operands.
SAME_OPERATION = 0.5
# A candidate is offered if its evidence, with the model's verdict, reaches this.
MIN_EVIDENCE = 0.0
# A user who has just accepted an offer is going through the file, and is told of more doubtful places too.
MIN_FOLLOWING_EVIDENCE = -0.3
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
        is_same_operation = self.rule.kind == "argument" or self.facts["holes in the same form"]
        expected = SWEEPING * self.facts["sweeping"] + SAME_OPERATION * is_same_operation
        return fitted + NEEDS[self.match.need] + self.rule.bonus + expected

    @property
    def rank(self) -> tuple[float, ...]:
        """The best supported come first, but clear ones come in the order of a reader, who goes down the file."""
        return -min(self.evidence, CLEAR_EVIDENCE), self.facts["upwards"], self.facts["distance"]


class Witness:
    """Gives the facts about a match, by comparing it with the user's edit."""

    def __init__(self, example: Example) -> None:
        self._example = example
        # Most places are found by several rules.
        self._compare = functools.lru_cache(CACHED_PLACES)(self._compared)
        self._own_site = functools.cache(
            functools.partial(Site, example.before, example.start, example.old, example.new)
        )

    def facts(self, rule: Rule, target: Target, match: Match, places: int, repeats: int) -> Facts:
        """`places` counts the rule's lines, and `repeats` how often the user has made this change."""
        text = target.code.text
        start, end, new = match.splice
        first = line_start(text, start)
        last = line_end(text, end)
        now = text[first:start] + new + text[end:last]
        compared = self._compare(self._own_site(rule.anchor), target.code, first, text[first:last], now, match.anchor)
        facts: Facts = {
            "bias": 1,
            rule.kind: 1,
            "holes": rule.has_holes,
            "letters": math.log(max(1, min(rule.letters, 30))),
            "places": math.log(places),
            "distance": math.log(1 + abs(match.anchor - target.cursor) / 40),
            "upwards": match.anchor < target.cursor,
            **compared,
            "holes in the same form": rule.has_holes and compared["same form"],
            "repeats": math.log(repeats),
            "sweeping": self._is_sweeping and rule.kind != "variant",
            "no new words": not self._example.new_words,
            # A change to a name that the file already has is often a fix of this one place.
            "known words": repeats == 1 and self._knows_new_words,
            "respelling": self._respelling,
        }
        if rule.kind == "variant":
            # What became of one name's uses says nothing about other names with its words.
            facts.update(repeats=0, stranded=0)
        return facts

    def _compared(self, own: Site, code: Code, start: int, old: str, new: str, anchor: int) -> Facts:
        example = self._example
        site = Site(code, start, old, new, anchor)
        removed = names_among(site.removed)
        own_around = own.words_around(own.span)
        sources = own_around.intersection(names_among(site.added))
        region = code.region_at(anchor)
        is_same_change = own.removed == site.removed and own.added == site.added
        is_same_form = is_same_change and region == "code" and own.form == site.form
        # A function or keyword that is used often is no less likely to be replaced everywhere.
        uses = 0 if self._is_sweeping else min((uses_of(word, code.text) for word in removed), default=0)
        return {
            "same on the left": math.log1p(min(MAX_SAME, common_prefix_length(own.left, site.left))),
            "same on the right": math.log1p(min(MAX_SAME, common_prefix_length(own.right, site.right))),
            "same neighbours": own.neighbours == site.neighbours,
            "words in the line": overlap(own.kept_words, site.kept_words),
            "words around": overlap(own_around, site.words_around(site.span)),
            "same function": bool(own.function) and own.function == site.function,
            "string": region == "string",
            "has new words": bool(example.new_words) and example.new_words <= site.old_words,
            # The user took a name from the lines around their edit, and the lines around this place lack it.
            "lacks source": not sources <= site.words_around(site.lines),
            "same change": is_same_change,
            "same form": is_same_form,
            "insertion in the same form": is_same_form and not site.removed,
            "insertion": not site.removed,
            "added words": math.log1p(len(site.new_words - site.old_words)),
            "adds lines": site.adds_lines,
            # The user got rid of a word that this line would still have, so the change is only a part of theirs.
            "leftover": not example.gone_words.isdisjoint(site.new_words),
            "definition": site.changes_definition,
            "removes a name": bool(removed),
            "common name": math.log1p(uses),
            # An earlier edit has taken away what this line still uses, such as an import.
            "stranded": any(map(site.has_undefined, self._gone_earlier.intersection(removed))),
        }

    @functools.cached_property
    def _gone_earlier(self) -> set[str]:
        return {word for edit in self._example.earlier for word in words_of(edit.old) - words_of(edit.new)}

    @functools.cached_property
    def _knows_new_words(self) -> bool:
        words, text = self._example.new_words, self._example.before.text
        return bool(words) and all(word in text and re.search(rf"\b{word}\b", text) for word in words)

    @functools.cached_property
    def _is_sweeping(self) -> bool:
        return self._changes_callee or self._changes_keyword

    @property
    def _changes_keyword(self) -> bool:
        """Whether the edit only put a keyword in place of another or of an operator, as `const` for `var`."""
        example = self._example
        start, end, new_start, new_end = example.hunks[0]
        tree = example.after.tree
        is_swap = len(example.hunks) == 1 and start < end
        return is_swap and bool(tree and tree.is_keyword(Span(new_start, new_end)))

    @property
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


def uses_of(word: str, text: str) -> int:
    # A pattern that begins with its word is searched for much faster.
    uses = re.finditer(rf"{word}(?!\w)(?<!\w.{{{len(word)}}})", text)
    return len(list(itertools.islice(uses, MAX_USES)))
