"""One file of a commit, as a user works through its edits."""

import random

from llm_ls.next_edit.rules import Splice
from llm_ls.replay.commits import Commit


class Work:
    """A commit in the making: the text so far, and the edits that are left, with their offsets in that text."""

    def __init__(self, commit: Commit, rng: random.Random) -> None:
        self.text, left, shift = commit.before, [], 0
        for start, end, text in commit.edits:
            left.append(Splice(start - shift, end - shift, text))
            shift += len(text) - (end - start)
        first = rng.randrange(len(left))
        self.left = left[first:] + left[:first]

    def make(self, edit: Splice) -> int:
        """Returns where the cursor is afterwards."""
        self.left.remove(edit)
        self.text, shift = edit.applied_to(self.text), len(edit.text) - (edit.end - edit.start)
        self.left = [
            Splice(a + shift, b + shift, text) if a >= edit.end else Splice(a, b, text) for a, b, text in self.left
        ]
        return edit.start + len(edit.text)

    def same_as(self, offer: Splice) -> Splice | None:
        return next((edit for edit in self.left if edit.applied_to(self.text) == offer.applied_to(self.text)), None)
