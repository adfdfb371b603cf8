"""The decode loop, turned inside out: a job advances by one small batch for each `step`."""

from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from llm_ls.core.requests import FimPrompt, Request
from llm_ls.core.results import Chunk, Generation, Span, Token, Usage
from llm_ls.engine.cache import Cache
from llm_ls.engine.distribution import Distribution, Logits
from llm_ls.engine.sampler import Chain, Greedy
from llm_ls.tokens.confidence import CANDIDATES, Candidate
from llm_ls.tokens.output import OutputText
from llm_ls.tokens.prompts import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer
from llm_ls.tokens.words import BannedWords

# In a prompt with no anchor, an edit near the end goes back to a multiple of this.
RETURN_STEP = 64
# After so many banned tokens in a row, other jobs get their turn.
REFUSALS_A_STEP = 16


class Job(Protocol):
    """Owns its tokens and its state, so that other jobs may use the cache between its steps."""

    def step(self) -> Generation | None: ...

    def take(self) -> Chunk | None:
        """What has become safe to stream."""


class Listing:
    """Gives a prompt's tokens, and evaluates nothing."""

    def __init__(self, prompt: TokenPrompt) -> None:
        self._prompt = prompt

    def step(self) -> Generation:
        ids = tuple(self._prompt.tokens)
        return Generation("", "length", Usage(len(ids)), self._prompt.truncated, ids=ids)

    def take(self) -> None:
        pass


class Writing:
    """Generates text."""

    def __init__(
        self,
        request: Request,
        prompt: TokenPrompt,
        tokenizer: Tokenizer,
        cache: Cache,
        sampler: Greedy | Chain,
        begin: Sequence[int] = (),
    ) -> None:
        """The output begins with the tokens in `begin`."""
        self._begin = begin
        size = len(prompt.tokens)
        self._returns = (
            max(0, size - 1) // RETURN_STEP * RETURN_STEP if prompt.anchor is None else prompt.anchor,
            size,
        )
        self._request, self._options = request, request.options
        self._prompt, self._tokenizer, self._cache, self._sampler = prompt, tokenizer, cache, sampler
        self._tokens, self._healing_bytes = list(prompt.tokens), prompt.healing_bytes
        self._evaluated = self._generated = 0
        options = request.options
        self._banned = BannedWords(options.banned_words) if options.banned_words else None
        self._excluded = set(tokenizer.markers if options.on_eos == "ignore" else ())
        self._refused: set[int] = set()  # the banned tokens at the present position
        self._undecided: Logits | None = None
        self._output = OutputText(options.stop or (), options.reverse_prompts, request.rules, options.top_probs > 0)

    def take(self) -> Chunk | None:
        return self._output.take()

    def step(self) -> Generation | None:
        output = self._output
        if (logits := self._next_logits() if self._undecided is None else self._undecided) is not None:
            if self._generated < self._options.max_tokens:
                token = self._choose(distribution := Distribution(logits, self._tokenizer, self._healing_bytes))
                if token is None:
                    self._undecided = logits.copy()  # the next job overwrites the model's own
                    return None
                self._undecided, self._refused = None, set()
                self._take_token(distribution, token)
            is_spent = self._generated >= self._options.max_tokens or len(self._tokens) >= self._cache.size
            if is_spent and not output.finish_reason:
                output.finish("length")
        if not output.finish_reason:
            return None
        usage = Usage(len(self._prompt.tokens), self._evaluated, self._generated)
        return Generation(output.text, output.finish_reason, usage, self._prompt.truncated, output.spans)

    def _next_logits(self) -> Logits | None:
        positions, rows = self._cache.advance(self._tokens, returns=self._returns)
        self._evaluated += len(range(positions.start, min(positions.stop, len(self._prompt.tokens))))
        return None if rows is None else rows[-1]

    def _take_token(self, distribution: Distribution, token: int) -> None:
        candidates = self._candidates(distribution, token)
        if token in self._tokenizer.markers:
            wants_turn = self._options.on_eos == "newline"
            self._output.add_end(candidates, self._hand_back(self._describe(distribution, token)) if wants_turn else ())
            return
        self._sampler.accept(token)
        self._tokens.append(token)
        piece = self._tokenizer.pieces[token]
        only_repeats = bool(self._healing_bytes) and len(piece) <= len(self._healing_bytes)
        new, self._healing_bytes = piece[len(self._healing_bytes) :], self._healing_bytes[len(piece) :]
        if not only_repeats:
            self._generated += 1
            self._output.add(new, candidates, self._describe(distribution, token))

    def _candidates(self, distribution: Distribution, chosen: int) -> list[Candidate]:
        """Empty where confidence does not count, as for a token that was given."""
        is_given = len(self._tokens) - len(self._prompt.tokens) < len(self._begin)
        if is_given or not (self._request.rules and self._request.rules.min_confidence):
            return []
        tokens, tokenizer = list(dict.fromkeys([chosen, *distribution.likeliest(CANDIDATES)])), self._tokenizer
        pieces = (
            b"" if token in tokenizer.markers else tokenizer.pieces[token][len(self._healing_bytes) :]
            for token in tokens
        )
        texts = (piece.decode(errors="backslashreplace") for piece in pieces)
        return list(map(Candidate, texts, distribution.probabilities(tokens)))

    def _choose(self, distribution: Distribution) -> int | None:
        """None if it has only found banned tokens so far."""
        if (count := len(self._tokens) - len(self._prompt.tokens)) < len(self._begin):
            return self._begin[count]
        for _ in range(REFUSALS_A_STEP):
            token = self._sampler.choose(distribution, self._excluded | self._refused)
            if token in self._refused or not self._is_banned(token):
                return token
            self._refused.add(token)
        return None

    def _is_banned(self, token: int) -> bool:
        if not self._banned or token in self._tokenizer.markers:
            return False
        before = self._tokenizer.decode(self._tokens[-self._banned.reach :]) + self._healing_bytes
        return self._banned.completed_by(before, self._tokenizer.pieces[token][len(self._healing_bytes) :])

    def _describe(self, distribution: Distribution, token: int) -> Token | None:
        count = self._options.top_probs
        return distribution.describe(token, count, self._output.is_inside_character) if count else None

    def _hand_back(self, end: Token | None) -> list[Span]:
        """The newline that stands for the end token, and the reverse prompt."""
        spans = [Span(text) for text in self._options.reverse_prompts[:1]]
        # A second line break in a row would add a blank line at each turn.
        if self._tokenizer.pieces[self._tokens[-1]].endswith(b"\n") and not isinstance(self._request.source, FimPrompt):
            return spans
        tokens = (replace(end, id=token, bytes=tuple(b"\n")) for token in self._tokenizer.newline if end)
        return [Span("\n", tuple(tokens)), *spans]
