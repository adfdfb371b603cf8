"""What one edit teaches: it asks each source for rules, and ranks and checks what those find."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from llm_ls.core.text import line_start
from llm_ls.next_edit.arguments import infer_arguments
from llm_ls.next_edit.checks import Checks, is_half_typed
from llm_ls.next_edit.evidence import Candidate, Witness
from llm_ls.next_edit.example import Example, PastEdit, example_in, words_of
from llm_ls.next_edit.fields import infer_fields
from llm_ls.next_edit.renames import infer_renames
from llm_ls.next_edit.repeats import infer_repeats
from llm_ls.next_edit.rules import FollowUp, Inference, Match, Need, Rule, Splice, Target, join
from llm_ls.next_edit.signatures import infer_signature
from llm_ls.next_edit.tags import infer_tag

# The most specific comes first. One that explains the whole edit ends the list.
SOURCES = (infer_signature, infer_arguments, infer_renames, infer_fields, infer_repeats)
MAX_NEEDED = 2000
MAX_PLACES, MAX_CHECKED, EARLIER_EDITS = 24, 64, 4


class Found(NamedTuple):
    candidate: Candidate
    matches: list[Match]  # those of one line, which the candidate joins

    @property
    def anchor(self) -> int:
        return self.candidate.match.anchor


class Lesson:
    def __init__(self, example: Example, follow_up: FollowUp | None = None) -> None:
        """`follow_up` is that of an earlier lesson, whose change this edit may go on with."""
        self.example = example
        is_only_space = "".join(example.old.split()) == "".join(example.new.split())
        # Until both halves of a tag are renamed, the text may not parse.
        inference = Inference() if is_only_space else infer_tag(example)
        self.is_half_typed = is_only_space or (not inference.is_complete and is_half_typed(example))
        self.is_follow_up = False
        if not (inference.is_complete or self.is_half_typed):
            going_on = follow_up(example) if follow_up else Inference()
            self.is_follow_up = going_on.is_complete
            inference = going_on if self.is_follow_up else infer(example)
        self.rules = inference.rules
        self.follow_up = inference.follow_up
        # How often the user has made this change by hand.
        self._repeats = 1 + sum(map(self._explains, example.earlier[-EARLIER_EDITS:] if self.rules else ()))
        self._witness = Witness(example)
        self._checks = Checks(example)

    def candidates(
        self, target: Target, taken: int = 0, min_evidence: float = -math.inf, finds_all: bool = False
    ) -> Iterator[Candidate]:
        """The changes that pass the checks, the best first. The user has accepted `taken` offers so far."""
        checked: set[Splice] = set()
        for candidate, matches in self._ranked(target, taken, min_evidence):
            if len(checked) == MAX_CHECKED and not finds_all:
                return
            alike = self._in_own_region(candidate.rule, target, matches)
            if alike and alike.splice not in checked:
                checked.add(alike.splice)
                if self._checks.allow(target.code, alike):
                    yield candidate._replace(match=alike)

    def _ranked(self, target: Target, taken: int, min_evidence: float) -> Iterator[Found]:
        """What the code needs comes first, from the cursor down and then up. The rest is weighed."""
        needed: list[Found] = []
        doubtful: list[tuple[Found, int]] = []
        for rule in self.rules:
            places = list(
                itertools.islice(
                    rule.find(target), MAX_NEEDED if rule.kind in ("rename", "argument", "field") else MAX_PLACES
                )
            )
            for number, matches in enumerate(places):
                found = Found(Candidate(join(target.code.text, matches), rule, {}), matches)
                if found.candidate.match.need > Need.UNKNOWN:
                    needed.append(found)
                elif number < MAX_PLACES:
                    doubtful.append((found, min(len(places), MAX_PLACES)))
        here = line_start(target.code.text, target.cursor)
        yield from sorted(needed, key=lambda each: (each.anchor < here, abs(each.anchor - here)))
        weighed = []
        for (candidate, matches), count in doubtful:
            facts = self._witness.facts(candidate.rule, target, candidate.match, count, self._repeats + taken)
            weighed.append(Found(candidate._replace(facts=facts), matches))
        ranked = sorted(weighed, key=lambda each: each.candidate.rank)
        yield from (each for each in ranked if each.candidate.evidence >= min_evidence)

    def _in_own_region(self, rule: Rule, target: Target, matches: list[Match]) -> Match | None:
        """A change in code is not offered in strings or comments, nor the other way round."""
        region = self.example.before.region_at(rule.anchor)
        alike = [
            match
            for match in matches
            if rule.is_anywhere or match.need == Need.CERTAIN or target.code.region_at(match.anchor) == region
        ]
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


def infer(example: Example) -> Inference:
    rules: list[Rule] = []
    for source in SOURCES:
        inference = source(example)
        if inference.is_complete:
            return inference
        rules += inference.rules
    return Inference(rules)
