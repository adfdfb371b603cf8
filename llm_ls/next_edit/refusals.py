"""A kind of offer that the user keeps refusing goes quiet for a while."""

from collections import Counter

# Three dismissals in a row are enough. Typing on says much less.
DISMISSED, PASSED_OVER, ENOUGH = 4, 1, 12
QUIET_EDITS = 40


class Refusals:
    def __init__(self) -> None:
        self._weights: Counter[str] = Counter()  # of each kind's refusals since one was last taken
        self._quiet_edits: Counter[str] = Counter()

    def is_quiet(self, kind: str) -> bool:
        return self._quiet_edits[kind] > 0

    def note_taken(self, kind: str) -> None:
        del self._weights[kind]

    def note_dismissed(self, kind: str) -> None:
        self._refuse(kind, DISMISSED)

    def note_passed_over(self, kind: str) -> None:
        self._refuse(kind, PASSED_OVER)

    def note_edit(self) -> None:
        self._quiet_edits -= Counter(self._quiet_edits.keys())

    def _refuse(self, kind: str, weight: int) -> None:
        """The weight stays, so after a quiet time one more refusal begins the next."""
        self._weights[kind] += weight
        if self._weights[kind] >= ENOUGH:
            self._quiet_edits[kind] = QUIET_EDITS
