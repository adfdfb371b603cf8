"""Decides whether text that is typed at a run's edge belongs to the run.

Normally it does not: a new sentence after a rewritten one must outlast going back to the original. It does if the user
has just deleted there, since it then takes the place of the run's own words, or has left a bracket open in the run.
"""

import re
from dataclasses import dataclass

from llm_ls.core.text import leading_space
from llm_ls.syntax.pairs import unmatched_brackets

# The end of a line or of a sentence. Finding the second needs two characters of what stands before it.
BREAK = re.compile(r"""\n|(?<=[\w)"'”’][.!?]) |(?<=[.!?]["'”’]) |(?<=[。！？])[^」』]""")
LOOK_BEHIND = 2
# Thai, Japanese and Chinese put no spaces between words, so each of their letters counts as a word.
SPACED_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"


@dataclass
class Edge:
    is_open: bool = False
    removed_breaks: int = 0  # so many lines or sentences may be typed again, besides the one at the edge

    def note_removal(self, removed: str, before: str) -> None:
        if removed:
            self.is_open = True
            self.removed_breaks += len(breaks_in(removed, before))

    def claim_beginning(self, typed: str, before: str) -> slice:
        """The part of a text, typed at the run's open end, that belongs to the run."""
        breaks = breaks_in(typed, before)
        if len(breaks) <= self.removed_breaks:
            self.removed_breaks -= len(breaks)
            return slice(0, len(typed))
        end = breaks[self.removed_breaks]
        self._close()
        return slice(0, end)

    def claim_ending(self, typed: str) -> slice:
        """The part of a text, typed at the run's start, that belongs to the run."""
        if not self.is_open:
            return slice(0, 0)
        breaks = breaks_in(typed, "")
        start = 0
        if len(breaks) > self.removed_breaks:
            start = breaks[-1 - self.removed_breaks]
            start += len(leading_space(typed[start:]))
        self.removed_breaks = max(0, self.removed_breaks - len(breaks))
        if typed.strip():  # the next key lands inside the run
            self._close()
        return slice(start, len(typed))

    def _close(self) -> None:
        self.is_open = False
        self.removed_breaks = 0


def rest_of_word(typed: str, before: str) -> slice:
    """The part of a text that lengthens the word before it."""
    letters = re.match(f"{SPACED_LETTER}+", typed)
    return slice(0, letters.end() if letters and re.match(r"\w", before[-1:]) else 0)


def rest_of_brackets(typed: str, edited: str, unedited: str) -> slice:
    """The part of a text, typed after an edited run, that closes the brackets which the edits have left open."""
    owed = len(unmatched_brackets(edited)[1]) - len(unmatched_brackets(unedited)[1])
    if owed <= 0:
        return slice(0, 0)
    closers = unmatched_brackets(typed)[0][:owed]
    return slice(0, closers[-1] + 1 if len(closers) == owed else len(typed.partition("\n")[0]))


def breaks_in(text: str, before: str) -> list[int]:
    """The offsets at which a line or a sentence has ended, in a text that follows `before`."""
    lead = before[-LOOK_BEHIND:]
    return [match.start() - len(lead) for match in BREAK.finditer(lead + text, len(lead))]
