"""Runs whose text has gone from the document. It may come back: by undo, a paste, a swap file or a git branch."""

import time
from typing import NamedTuple

from llm_ls.assist.notebook.runs import Run

KEPT_SECONDS, MAX_MISSING = 7 * 24 * 3600, 2000
# A shorter text that is found somewhere is likely to be there by chance.
TELLING_CHARACTERS = 24


class MissingRun(NamedTuple):
    run: Run
    lead: str  # the text that stood before it, which tells a short run from chance
    since: float

    @staticmethod
    def from_text(run: Run, text: str, start: int) -> "MissingRun":
        return MissingRun(run, text[max(0, start - TELLING_CHARACTERS) : start], time.time())

    @property
    def is_worth_keeping(self) -> bool:
        return self.run.has_models_text and self.since > time.time() - KEPT_SECONDS

    def find(self, text: str, start: int, end: int) -> bool:
        """Moves the run to where one of its takes stands whole, if that is in or across this part of the text."""
        for take in sorted((each for each in self.run.takes if each.text.strip()), key=lambda each: -len(each.text)):
            for lead in (self.lead, "")[: 1 + (len(take.text) >= TELLING_CHARACTERS)]:
                wanted = lead + take.text
                last = end + len(wanted) - 1 if len(wanted) >= TELLING_CHARACTERS else len(wanted)
                if (place := text.find(wanted, max(0, start - len(wanted) + 1), last)) >= 0:
                    self.run.start, self.run.placed = place + len(lead), take.passage
                    self.run.take = self.run.shown = take
                    return True
        return False
