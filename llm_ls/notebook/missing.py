"""Runs whose text has gone from the document. It may come back: by undo, a paste, a swap file or a git branch."""

import time
from typing import NamedTuple

from llm_ls.credentials.masks import find_credentials
from llm_ls.notebook.runs import Run

KEPT_SECONDS, MAX_MISSING = 7 * 24 * 3600, 2000
# A shorter text that is found somewhere is likely to be there by chance.
TELLING_CHARACTERS = 24
MAX_PASTED_CHARACTERS = 100  # a short line with its indent
CREDENTIAL_REACH = 300  # characters


class MissingRun(NamedTuple):
    run: Run  # its start is where its text was, and follows later edits
    lead: str  # the text that stood before it, which tells a short run from chance
    since: float
    is_borrowed: bool = False  # it is stored with another text that had this file's name, and stays there

    @staticmethod
    def from_text(run: Run, text: str, start: int) -> "MissingRun":
        above = text[max(0, start - CREDENTIAL_REACH) : start]
        after_credentials = max((end for _, end in find_credentials(above)), default=0)  # the lead is stored
        return MissingRun(run, above[after_credentials:][-TELLING_CHARACTERS:], time.time())

    @property
    def is_worth_keeping(self) -> bool:
        is_recent = self.since > time.time() - KEPT_SECONDS
        return self.run.has_models_text and (is_recent or self.run.hides_original)

    def find(self, text: str, start: int, end: int) -> bool:
        """Moves the run to where one of its takes stands whole, if that is in or across this part of the text."""
        for take in sorted((each for each in self.run.takes if each.text.strip()), key=lambda each: -len(each.text)):
            is_telling = len(take.text) >= TELLING_CHARACTERS or self._is_pasted(take.text, text, start, end)
            for lead in (self.lead, "") if is_telling else (self.lead,):
                wanted = lead + take.text
                last = end + len(wanted) - 1 if is_telling or len(wanted) >= TELLING_CHARACTERS else len(wanted)
                if (place := text.find(wanted, max(0, start - len(wanted) + 1), last)) >= 0:
                    self.run.start = place + len(lead)
                    self.run.show(take)
                    return True
        return False

    def _is_pasted(self, take: str, text: str, start: int, end: int) -> bool:
        """Whether this part of the text is just a rewritten line. The edit may have been found a little to one side."""
        if not self.run.has_original or end - start > MAX_PASTED_CHARACTERS or "\n" not in text[start:end]:
            return False
        return sorted("".join(text[start:end].split())) == sorted("".join(take.split()))


def worth_keeping(missing: list[MissingRun]) -> list[MissingRun]:
    """The newest of these runs, and every one that may have the only copy of the user's words."""
    oldest = len(missing) - MAX_MISSING
    return [
        each
        for index, each in enumerate(missing)
        if each.is_worth_keeping and (index >= oldest or each.run.hides_original)
    ]
