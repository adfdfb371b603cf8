"""The job that finds the likeliest whole words at the end of a text, by a best-first search over tokens."""

import functools
import heapq
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llm_ls.core.results import WordEndings
from llm_ls.core.text import LETTER, UNSPACED
from llm_ls.engine.jobs import Job
from llm_ls.engine.pool import Need
from llm_ls.engine.sampling import Distribution, Logits
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

WORDS, MAX_PASSES, BRANCHES, MIN_PROBABILITY = 5, 16, 24, 0.002
WORD = re.compile(rf" ?(?:['’]?{LETTER})+|[{UNSPACED}]+")
# Also a space, or an apostrophe, that a word may yet follow.
WORD_BEGINNING = re.compile(rf" ?(?:['’]?{LETTER})*['’]?|[{UNSPACED}]+")


class Branch(NamedTuple):
    cost: float  # the probability, negated for the heap
    tokens: tuple[int, ...]
    healing_bytes: bytes
    added: bytes


@functools.cache
def word_enders(tokenizer: Tokenizer) -> NDArray[np.bool_]:
    """For each token, whether it shows that the word before it is over. Part of a character counts as a letter."""
    goes_on = re.compile(rf"['’]?(?:{LETTER}|\ufffd)")
    return np.array([not goes_on.match(piece.decode(errors="replace")) for piece in tokenizer.pieces])


class NextWordsJob(Job):
    def __init__(self, prompt: TokenPrompt, tokenizer: Tokenizer) -> None:
        self._prompt, self._tokenizer, self._passes = prompt, tokenizer, 0
        self._branches = [Branch(-1, (), prompt.healing_bytes, b"")]
        self._words: dict[str, float] = defaultdict(float)
        last_character = (tokenizer.decode(prompt.tokens[-4:]) + prompt.healing_bytes).decode(errors="ignore")[-1:]
        self._may_add_space = not re.match(rf"{LETTER}|\s", last_character)

    def prepare(self) -> list[Need]:
        return [Need(self._prompt.followed_by(self._branches[0].tokens), self._consume)]

    def result(self) -> WordEndings | None:
        likely = (word for word in self._words.items() if word[1] >= MIN_PROBABILITY)
        words = heapq.nlargest(WORDS, likely, key=lambda word: word[1])
        to_beat = words[-1][1] if len(words) == WORDS else MIN_PROBABILITY
        could_improve = self._branches and -self._branches[0].cost > to_beat
        return None if could_improve and self._passes < MAX_PASSES else WordEndings(dict(words))

    def _consume(self, _positions: range, logits: Logits | None) -> None:
        if logits is not None:
            self._passes += 1
            branch = heapq.heappop(self._branches)
            self._grow(branch, Distribution(logits[0], self._tokenizer, branch.healing_bytes))

    def _grow(self, branch: Branch, distribution: Distribution) -> None:
        if WORD.fullmatch(ending := branch.added.decode(errors="replace")):
            self._words[ending] -= branch.cost * distribution.share(word_enders(self._tokenizer))
            if re.match(f"[{UNSPACED}]", ending):
                return  # with no spaces to go by, a token is the best guess at a word
        for token in distribution.likeliest(BRANCHES):
            piece = self._tokenizer.pieces[token]
            added = branch.added + piece[len(branch.healing_bytes) :]
            if not piece or token in self._tokenizer.markers or (added.startswith(b" ") and not self._may_add_space):
                continue
            if WORD_BEGINNING.fullmatch(added.decode(errors="ignore")):
                cost = branch.cost * distribution.probability(token)
                heapq.heappush(
                    self._branches, Branch(cost, (*branch.tokens, token), branch.healing_bytes[len(piece) :], added)
                )
