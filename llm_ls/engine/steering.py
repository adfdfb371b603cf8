"""Steers a suggestion's first word toward names that exist, by raising the logits of the tokens that spell them.

No token is ruled out, so a model that is sure of a new name still writes it.
"""

import bisect
import math
import re
from collections.abc import Sequence

from llm_ls.core.requests import Endings
from llm_ls.engine.sampling import Distribution, Logits
from llm_ls.tokens.tokenizer import Tokenizer

# Any byte outside ASCII counts as part of a word, since a token may hold half a character.
WORD = re.compile(rb"[\w\x80-\xff]*")
# So many of the likeliest tokens are compared with the names. Few names are tokenized too.
COMPARED_TOKENS, FEW_NAMES = 48, 24


class Steering:
    def __init__(self, endings: Sequence[Endings], tokenizer: Tokenizer) -> None:
        self._groups = [(sorted(map(str.encode, each.texts)), math.log(each.weight)) for each in endings]
        self._tokenizer = tokenizer

    def max_lift(self, written: str) -> float:
        """The most that is added to a logit after the text `written`."""
        is_in_first_word = WORD.fullmatch(written.encode())
        return max((lift for _, lift in self._groups if is_in_first_word), default=0)

    def applied(self, row: Logits, written: str, healing_bytes: bytes) -> Logits:
        """The logits for the token after the text `written`. The row itself may be cached, and is left as it is."""
        if not self.max_lift(written):
            return row
        so_far = written.encode()
        likeliest = Distribution(row, self._tokenizer, healing_bytes).likeliest(COMPARED_TOKENS)
        lifts: dict[int, float] = {}
        for endings, lift in self._groups:
            left = [each[len(so_far) :] for each in endings if each.startswith(so_far)]
            for token in self._tokens_for(left, likeliest, healing_bytes):
                lifts[token] = max(lift, lifts.get(token, 0))
        steered = row.copy()
        for token, lift in lifts.items():
            steered[token] += lift
        return steered

    def _tokens_for(self, endings: list[bytes], likeliest: list[int], healing_bytes: bytes) -> list[int]:
        """The tokens that lead to one of the sorted endings.

        A token that is shorter than a name's usual one is likely only because it begins other words. So where the
        names are few enough to be tokenized, it does not count.
        """
        added = {token: self._added_by(token, healing_bytes) for token in likeliest}
        if len(endings) > FEW_NAMES:
            return [token for token in likeliest if agrees(endings, added[token])]
        whole = [token for token in likeliest if added[token] and WORD.findall(added[token])[0] in endings]
        return whole + [token for each in endings for token in self._usual_first_token(healing_bytes + each)]

    def _usual_first_token(self, text: bytes) -> list[int]:
        try:
            return self._tokenizer.encode(text.decode())[:1]
        except UnicodeDecodeError:  # it starts inside a character
            return self._tokenizer.beginnings_of(text)[-1:]

    def _added_by(self, token: int, healing_bytes: bytes) -> bytes:
        """A marker ends the word, as a line break does."""
        return b"\n" if token in self._tokenizer.markers else self._tokenizer.pieces[token][len(healing_bytes) :]


def agrees(endings: Sequence[bytes], added: bytes) -> bool:
    """Whether these bytes begin one of the sorted endings, or hold all of one and then leave the word."""
    in_word = WORD.findall(added)[0]
    at = bisect.bisect_left(endings, in_word)
    if at == len(endings):
        return False
    return endings[at].startswith(added) or endings[at] == in_word
