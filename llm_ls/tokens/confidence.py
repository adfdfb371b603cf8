"""Whether the model is sure enough of a line to show it whole, and if not, how much of its beginning."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from llm_ls.core.text import splits_word
from llm_ls.tokens.inline_rules import Ending

# So many of the likeliest tokens are looked at. The rest hardly ever change a decision.
CANDIDATES = 8
# A token that is at least this likely counts for nothing against its line.
SURE = 0.7


class Candidate(NamedTuple):
    """A token that the model considered. An end token adds nothing."""

    text: str
    probability: float


class Confidence:
    """A line shows whole while the product of its doubtful tokens' probabilities reaches `least`.

    A product of all its tokens would count against every long line. That suits a beginning, though, which saves few
    keys, and so is worth showing only if it is nearly always right.
    """

    def __init__(self, least: float) -> None:
        self._least, self._least_product = least, math.sqrt(least)
        self._product = self._doubtful_product = 1.0
        self._sure_size = 0  # of the longest beginning that the model is very sure of, and that ends no word early

    def weigh(self, before: str, candidates: Sequence[Candidate]) -> Ending | None:
        """Judges the token that follows the text `before`. The chosen one is the first of the candidates."""
        chosen = candidates[0]
        on_this_line, _, on_next_line = chosen.text.partition("\n")
        # Tokens such as ")", ")\n" and ")\n\n" all agree about this line.
        agreeing = sum(each.probability for each in candidates if each.text.partition("\n")[0] == on_this_line)
        if "\n" not in before and not splits_word(before, chosen.text):
            word_goes_on = sum(each.probability for each in candidates if splits_word(before, each.text))
            if self._product * (1 - word_goes_on) >= self._least_product:
                self._sure_size = len(before)
        self._product *= agreeing
        self._doubtful_product *= doubt(agreeing)
        if self._doubtful_product < self._least:
            return Ending(before.rindex("\n"), "line") if "\n" in before else Ending(self._sure_size, "unsure")
        if "\n" in chosen.text:  # each line is judged on its own
            self._doubtful_product = doubt(chosen.probability) if on_next_line.strip() else 1
        return Ending(len(before + on_this_line), "line") if self._doubtful_product < self._least else None


def doubt(probability: float) -> float:
    return probability if probability < SURE else 1
