"""The words that the output may not hold."""

import re
from collections.abc import Sequence

from llm_ls.core.letters import LETTER


class BannedWords:
    """In any case, and only as whole words: banning "cat" leaves "concat" alone."""

    def __init__(self, words: Sequence[str]) -> None:
        self._pattern = re.compile("|".join(whole(word.strip()) for word in words), re.IGNORECASE)
        self.reach = 4 * max(map(len, words)) + 4  # in bytes, and so in tokens: how far back a match can begin

    def completed_by(self, before: bytes, new: bytes) -> bool:
        old_size = len(before.decode(errors="ignore"))
        return any(match.end() > old_size for match in self._pattern.finditer((before + new).decode(errors="ignore")))


def whole(word: str) -> str:
    start = f"(?<!{LETTER})" if re.match(LETTER, word) else ""
    end = f"(?!{LETTER})" if re.match(LETTER, word[-1]) else ""
    return start + re.escape(word) + end
