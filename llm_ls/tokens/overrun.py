"""Where a run ends once its length is used: with its line, its sentence or its paragraph."""

import re

from llm_ls.core.requests import OVERRUN_TOKENS, Overrun

CLOSERS = r"""["'”’»)\]*_」』]*(?!["'”’»)\]*_」』])"""
ABBREVIATIONS = "".join(
    rf"(?<!\b{each})" for each in ("[A-HJ-Z]", "[MD]r", "Mrs", "Ms", "St", "Prof", "vs", r"e\.g", r"i\.e")
)
FULL_STOP = rf"(?:{ABBREVIATIONS}\.|[!?…।؟]){CLOSERS}"
LINE = r"\S(?=[ \t]*\n)"
PARAGRAPH = rf"\S(?=[ \t]*\n[ \t]*\n)|(?:{FULL_STOP}|[。！？]{CLOSERS})(?=[ \t]*\n)"
# In '"Stop!" she said', the small letter shows that the sentence goes on.
SENTENCE = rf"{PARAGRAPH}|{FULL_STOP}(?=\s+[^\sa-zß-ÿа-я])|[。！？]{CLOSERS}(?=[^。！？])"
WORD = r"\S(?=\s)"
# The ends that will do after each share of the overrun. A list or a poem may have no sentences.
ENDS = {
    "line": ((0, LINE), (0.75, WORD)),
    "sentence": ((0, SENTENCE), (0.5, LINE), (0.9, WORD)),
    "paragraph": ((0, PARAGRAPH), (0.7, SENTENCE), (0.85, LINE), (0.95, WORD)),
}
LOOK_BACK = 16


class EndFinder:
    def __init__(self, overrun: Overrun) -> None:
        extra = OVERRUN_TOKENS[overrun.unit]
        self._waiting = [(overrun.length + int(share * extra), re.compile(end)) for share, end in ENDS[overrun.unit]]
        self._active: list[tuple[re.Pattern[str], int]] = []  # each with the text's size when it became so

    def size_to_keep(self, text: str, token_count: int) -> int | None:
        """How much of the text to keep if it has reached an end. An end shows only once more text has followed it."""
        while self._waiting and token_count >= self._waiting[0][0]:
            self._active.append((self._waiting.pop(0)[1], len(text.rstrip())))
        found = (
            match.end()
            for end, size in self._active
            for match in end.finditer(text, max(0, size - LOOK_BACK))
            if match.end() >= size
        )
        return min(found, default=None)
