"""Jobs, which carry out requests. A job says which tokens it needs logits for, and the engine runs the model."""

import abc
from collections.abc import Sequence

from msgspec.structs import replace

from llm_ls.core.requests import GenerationRequest, Score, Suggest
from llm_ls.core.results import Chunk, Generation, Result, Token, TokenCount, TokenIds
from llm_ls.engine.pool import Need
from llm_ls.engine.sampling import BannedWords, Distribution, Logits, Sampler
from llm_ls.tokens.continuation import leading_bos
from llm_ls.tokens.decoder import Decoder, OutputText
from llm_ls.tokens.fim import TokenPrompt
from llm_ls.tokens.tokenizer import Tokenizer

# For a prompt with no anchor, a recurrent model keeps a checkpoint at the last multiple of this position.
CHECKPOINT_STEP = 64
# After so many banned tokens in a row, other jobs get their turn.
REFUSALS_A_STEP = 16
# Text is scored this many tokens at a time, since each takes a row of logits the size of the vocabulary.
SCORED_ROWS = 32


class Job(abc.ABC):
    """A job holds all its own state, so that other jobs can run between its steps."""

    model_seconds = 0.0  # the time of the passes that it took part in

    def prepare(self) -> list[Need]:
        """Does a little work that needs no pass of the model, and returns what the next pass should evaluate."""
        return []

    def advance(self) -> None:  # noqa: B027 - most jobs have only one stage
        """Moves on to the job's next stage, if the last step has ended one."""

    @abc.abstractmethod
    def result(self) -> Result | None:
        """The result, once the job has ended."""

    def take_chunk(self) -> Chunk | None:
        return None


class TokenizeJob(Job):
    def __init__(self, prompt: TokenPrompt) -> None:
        self._prompt = prompt

    def result(self) -> TokenIds:
        tokens = () if self._prompt.is_stand_in else tuple(self._prompt.tokens)
        return TokenIds(tokens, self._prompt.truncated)


class PrefillJob(Job):
    """Puts tokens in the pool, for later prompts to fork from."""

    def __init__(self, tokens: list[int]) -> None:
        self._tokens, self._is_done = tokens, not tokens

    def prepare(self) -> list[Need]:
        return [] if self._is_done else [Need(self._tokens, self._consume)]

    def result(self) -> TokenCount | None:
        return TokenCount(len(self._tokens)) if self._is_done else None

    def _consume(self, _positions: range, logits: Logits | None) -> None:
        self._is_done = logits is not None


class GenerateJob(Job):
    """Samples one token after another, and feeds them to a Decoder. The output begins with `forced_tokens`."""

    def __init__(
        self,
        request: GenerationRequest,
        prompt: TokenPrompt,
        tokenizer: Tokenizer,
        sampler: Sampler,
        forced_tokens: Sequence[int] = (),
    ) -> None:
        self._options, self._prompt, self._tokenizer, self._sampler = request.options, prompt, tokenizer, sampler
        self._forced_tokens = forced_tokens
        self._decoder = Decoder(request, prompt, tokenizer, tokenizer.decode(prompt.tokens[-1:]))
        self._weighs_confidence = isinstance(request, Suggest) and request.rules.min_confidence > 0
        self._tokens, self._evaluated, size = list(prompt.tokens), 0, len(prompt.tokens)
        self._checkpoint_positions = prompt.anchor_position or (size - 1) // CHECKPOINT_STEP * CHECKPOINT_STEP, size
        self._banned = BannedWords(self._options.banned_words) if self._options.banned_words else None
        self._excluded = set(tokenizer.markers if self._options.on_eos == "ignore" else ())
        self._refused: set[int] = set()  # the banned tokens that were sampled at this position
        self._undecided: Logits | None = None  # this position's logits, while only banned tokens have come of them

    def prepare(self) -> list[Need]:
        if self._undecided is None:
            tokens = self._prompt.followed_by(self._tokens[len(self._prompt.tokens) :])
            return [Need(tokens, self._consume, 1, self._checkpoint_positions)]
        self._add_token(self._undecided)
        return []

    def result(self) -> Generation | None:
        return self._decoder.generation(self._evaluated)

    def take_chunk(self) -> Chunk | None:
        return self._decoder.output.take_chunk()

    def _consume(self, positions: range, logits: Logits | None) -> None:
        is_prompt_dropped = self._prompt.is_stand_in and len(self._tokens) > len(self._prompt.tokens)
        if not is_prompt_dropped:
            self._evaluated += len(range(positions.start, min(positions.stop, len(self._prompt.tokens))))
        if logits is not None:
            self._add_token(logits[0])

    def _add_token(self, row: Logits) -> None:
        decoder, count = self._decoder, len(self._tokens) - len(self._prompt.tokens)
        if decoder.check_finished():
            return
        distribution, is_forced = (
            Distribution(row, self._tokenizer, decoder.healing_bytes),
            count < len(self._forced_tokens),
        )
        if (token := self._forced_tokens[count] if is_forced else self._sample(distribution)) is None:
            self._undecided = row.copy()  # the next pass overwrites the model's own
            return
        self._undecided, self._refused, top_probs = None, set(), self._options.top_probs
        candidates = distribution.candidate_pieces(token) if self._weighs_confidence and not is_forced else ()
        described = distribution.describe(token, top_probs, decoder.output.is_inside_character) if top_probs else None
        if token in self._tokenizer.markers:
            decoder.add_end(candidates, described)
            return
        self._sampler.accept(token)
        self._tokens.append(token)
        decoder.add(self._tokenizer.pieces[token], candidates, described)

    def _sample(self, distribution: Distribution) -> int | None:
        """The next token, or None if only banned tokens have come up so far."""
        for _ in range(REFUSALS_A_STEP):
            token = self._sampler.choose(distribution, self._excluded | self._refused)
            if token in self._refused or not self._is_banned(token):
                return token
            self._refused.add(token)
        return None

    def _is_banned(self, token: int) -> bool:
        if not self._banned or token in self._tokenizer.markers:
            return False
        typed = self._decoder.healing_bytes
        before = self._tokenizer.decode(self._tokens[-self._banned.reach :]) + typed
        return self._banned.completed_by(before, self._tokenizer.pieces[token][len(typed) :])


class ScoreJob(Job):
    """Streams the probability that the model gives each of a text's own tokens."""

    def __init__(self, request: Score, prompt: TokenPrompt, tokenizer: Tokenizer) -> None:
        self._prompt = prompt
        self._tokenizer = tokenizer
        self._top_probs = request.top_probs
        self._context_tokens = len(prompt.tokens) + prompt.output_room
        self._adds_space = bool(tokenizer.vocabulary.adds_space and request.text and not request.context)
        self._tokens = tokenizer.encode(f" {request.text}" if self._adds_space else request.text)
        self._seen = [] if prompt.is_stand_in else prompt.tokens.copy()
        self._done = 0
        self._output = OutputText(with_spans=True)

    def prepare(self) -> list[Need]:
        half = self._context_tokens // 2
        batch = self._tokens[self._done : self._done + min(SCORED_ROWS, half)]
        if not batch:
            self._output.finish("length")
            return []
        if not self._seen:
            return [Need(self._prompt.tokens, self._consume)]
        if len(self._seen) + len(batch) > self._context_tokens:
            # A model that expects a BOS token gives wrong probabilities in a window without one.
            bos = leading_bos(self._tokenizer)
            self._seen = bos + self._seen[len(bos) - half :]
        return [Need(self._seen + batch[:-1], self._consume, len(batch))]

    def result(self) -> TokenCount | None:
        return TokenCount(self._done) if self._output.finish_reason else None

    def take_chunk(self) -> Chunk | None:
        return self._output.take_chunk()

    def _consume(self, _positions: range, logits: Logits | None) -> None:
        for row in () if logits is None else logits:
            token = self._tokens[self._done]
            piece = self._tokenizer.pieces[token]
            distribution = Distribution(row, self._tokenizer)
            described = distribution.describe(token, self._top_probs, self._output.is_inside_character)
            if self._adds_space and not self._done:
                piece = piece.removeprefix(b" ")
                described = without_added_space(described)
            self._output.add(piece, token=described)
            self._seen.append(token)
            self._done += 1


def without_added_space(token: Token) -> Token:
    """The space that SentencePiece puts before a text is not in the document, so no alternative adds it."""
    alternatives = (replace(each, text=(each.text or "").removeprefix(" ") or None) for each in token.alternatives)
    return replace(token, alternatives=tuple(alternatives))
