"""What one edit teaches: it asks each source for rules, and ranks and checks what those find."""

import itertools
import math
from collections.abc import Iterator

from llm_ls.next_edit.arguments import infer_arguments
from llm_ls.next_edit.checks import Checks, is_half_typed
from llm_ls.next_edit.evidence import Candidate, Witness
from llm_ls.next_edit.example import Example, PastEdit, example_in, words_of
from llm_ls.next_edit.renames import infer_renames
from llm_ls.next_edit.repeats import infer_repeats
from llm_ls.next_edit.rules import Match, Rule, Splice, Target, join
from llm_ls.next_edit.tags import infer_tag

# The most specific comes first. One that explains the whole edit ends the list.
SOURCES = (infer_arguments, infer_renames, infer_repeats)
MAX_PLACES, MAX_CHECKED, EARLIER_EDITS = 24, 64, 4


class Lesson:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.rules = infer_rules(example)
        # How often the user has made this change by hand.
        self._repeats = 1 + sum(map(self._explains, example.earlier[-EARLIER_EDITS:] if self.rules else ()))
        self._witness = Witness(example)
        self._checks = Checks(example)

    def candidates(self, target: Target, taken: int = 0, min_evidence: float = -math.inf) -> Iterator[Candidate]:
        """The changes that pass the checks, the best supported first. The user has accepted `taken` offers so far."""
        text = target.code.text
        found = []
        for rule in self.rules:
            places = list(itertools.islice(rule.find(target), MAX_PLACES))
            for matches in places:
                match = join(text, matches)
                facts = self._witness.facts(rule, target, match, len(places), self._repeats + taken)
                found.append((Candidate(match, rule, facts), matches))
        checked: set[Splice] = set()
        for candidate, matches in sorted(found, key=lambda each: each[0].rank):
            if candidate.evidence < min_evidence or len(checked) == MAX_CHECKED:
                return
            alike = self._in_own_region(candidate.rule, target, matches)
            if alike and alike.splice not in checked:
                checked.add(alike.splice)
                if self._checks.allow(target.code, alike):
                    yield candidate._replace(match=alike)

    def _in_own_region(self, rule: Rule, target: Target, matches: list[Match]) -> Match | None:
        """A change in code is not offered in strings or comments, nor the other way round."""
        region = self.example.before.region_at(rule.anchor)
        alike = [match for match in matches if target.code.region_at(match.anchor) == region]
        return join(target.code.text, alike) if alike else None

    def _explains(self, edit: PastEdit) -> bool:
        """Whether an earlier edit changed the same words, or is one that the rules make."""
        example, after = self.example, self.example.after
        old, new = words_of(edit.old), words_of(edit.new)
        if old != new and (old - new, new - old) == (example.gone_words, example.new_words):
            return True
        start = after.start_of_line(edit.line) if edit.line is not None else None
        if start is None or not after.text.startswith(edit.new, start):
            return False
        before = example_in(after, start, edit.old, edit.new).before
        target = Target(before, start, is_own_file=False)
        # The user's line, or one beside an added line, is among the nearest.
        nearest = (matches for rule in self.rules for matches in itertools.islice(rule.find(target), 2))
        return any(join(before.text, matches).splice.applied_to(before.text) == after.text for matches in nearest)


def infer_rules(example: Example) -> list[Rule]:
    if "".join(example.old.split()) == "".join(example.new.split()):
        return []
    # Until both halves of a tag are renamed, the text may not parse.
    tag = infer_tag(example)
    if tag.is_complete or is_half_typed(example):
        return list(tag.rules)
    rules: list[Rule] = []
    for source in SOURCES:
        inference = source(example)
        if inference.is_complete:
            return list(inference.rules)
        rules += inference.rules
    return rules
