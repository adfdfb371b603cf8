"""The words that the output may not hold."""

import re
from collections import defaultdict
from collections.abc import Sequence

from llm_ls.core.text import LETTER

IS_LETTER = re.compile(LETTER).match


class BannedWords:
    """In any case, and only as whole words: banning "cat" leaves "concat" alone.

    One regular expression for a thousand words takes seconds to compile, and would hold up every editor.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._by_last_character: dict[str, set[str]] = defaultdict(set)
        for word in (each.strip().casefold() for each in words):
            self._by_last_character[word[-1:]].add(word)
        self.reach = 4 * max(map(len, words)) + 4  # in bytes, and so in tokens: how far back a match can begin

    def completed_by(self, before: bytes, new: bytes) -> bool:
        old, text = (each.decode(errors="ignore").casefold() for each in (before, before + new))
        return any(
            text.endswith(word, 0, end) and not (is_in_word(text, end - len(word)) or is_in_word(text, end))
            for end in range(len(old) + 1, len(text) + 1)
            for word in self._by_last_character.get(text[end - 1], ())
        )


def is_in_word(text: str, place: int) -> bool:
    return bool(place and IS_LETTER(text, place - 1) and IS_LETTER(text, place))
