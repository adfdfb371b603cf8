"""The pool of token sequences that the model has read. It gets logits for any tokens with the least evaluating.

A prompt that begins like a sequence forks from it, which copies nothing. When the KV cache is full, the least recently
used sequence is evicted, and swapped to main memory if it would take long to evaluate again.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from llm_ls.core.errors import LlmLsError
from llm_ls.core.speed import SpeedMeter
from llm_ls.core.text import common_prefix_length
from llm_ls.engine.context import BatchEntry, CacheFullError, LlamaContext, SavedState
from llm_ls.engine.sampling import Logits

# Swapping a sequence back in costs about as much as evaluating this many tokens.
SWAP_IN_TOKENS = 32
# A sequence with fewer tokens of its own, such as a line that the user did not want, is not worth swapping out.
MIN_SWAPPED_TOKENS = 96
# The swapped sequences may together hold this share of the context's tokens.
MAX_SWAPPED_SHARE, MAX_SWAPPED_SEQUENCES = 3 / 4, 12


class Need(NamedTuple):
    """What a job wants from the model: the logits after each of the last `rows` of these tokens."""

    tokens: list[int]
    # This is called after each pass with the positions evaluated. The logits are None until the last of those passes.
    consume: Callable[[range, Logits | None], None]
    rows: int = 1
    # A recurrent model cannot go back, so it keeps a sequence at each position that later prompts may fork from.
    checkpoint_positions: tuple[int, ...] = ()


@dataclass(eq=False)
class CachedSequence:
    id: int
    tokens: list[int]
    is_checkpoint: bool = False  # a checkpoint is forked, and never extended
    saved: SavedState | None = None  # set while it is swapped out


class SequencePool:
    def __init__(self, context: LlamaContext, meter: SpeedMeter) -> None:
        self._context, self._meter = context, meter
        self._resident: list[CachedSequence] = []  # the most recently used last
        self._swapped: list[CachedSequence] = []

    def uncached(self, tokens: list[int]) -> int:
        """How many of these tokens would have to be evaluated."""
        return len(tokens) - self._longest_match(tokens, self._resident + self._swapped)[0]

    def evaluate(self, needs: list[Need], is_background: bool = False) -> int:
        """Runs one pass for the first need, and for any others that are cheap to add. Returns its number of tokens."""
        self._swap_in_for(needs[0].tokens[: -needs[0].rows])
        batch: dict[CachedSequence, tuple[Need, BatchEntry]] = {}
        shared_size, began = min(self._meter.speed.shared_batch_size, self._context.batch_size), self._context.seconds
        speed = self._meter.speed
        batch_size = speed.background_batch_size if is_background else speed.batch_size
        for need in needs:
            size, source = self._longest_match(need.tokens[: -need.rows], self._resident)
            room = shared_size - sum(len(entry.tokens) for _, entry in batch.values())
            if not batch or (len(need.tokens) - size <= room and len(batch) < self._context.max_sequences // 2):
                sequence = self._extend_or_fork(source, size, batch)
                batch[sequence] = need, self._next_entry(sequence, need, batch_size)
        if (logits := self._decode(batch)) is None:
            return 0
        evaluated = sum(len(entry.tokens) for _, entry in batch.values())
        self._meter.record(evaluated, self._context.seconds - began)
        for sequence, (need, entry) in batch.items():
            sequence.tokens += entry.tokens
            sequence.is_checkpoint = self._context.is_recurrent and len(sequence.tokens) in need.checkpoint_positions
            need.consume(range(entry.start, len(sequence.tokens)), logits[: entry.rows] if entry.rows else None)
            logits = logits[entry.rows :]
        return evaluated

    def _next_entry(self, sequence: CachedSequence, need: Need, batch_size: int) -> BatchEntry:
        """The next batch on the way to the need's tokens. All the rows come from the last one."""
        start, end, first_row = len(sequence.tokens), len(need.tokens), len(need.tokens) - need.rows
        if end - start > (size := min(self._context.batch_size, max(batch_size, need.rows))):
            end = min(start + size, first_row)
        if self._context.is_recurrent:
            end = min([end, *(position for position in need.checkpoint_positions if start < position <= first_row)])
        return BatchEntry(sequence.id, start, need.tokens[start:end], need.rows * (end == len(need.tokens)))

    def _decode(self, batch: dict[CachedSequence, tuple[Need, BatchEntry]]) -> Logits | None:
        """Makes room until the batch fits, by evicting other sequences and then by leaving out its last needs."""
        while batch:
            try:
                return self._context.decode([entry for _, entry in batch.values()])
            except CacheFullError:
                if not self._evict(keep=batch):
                    batch.popitem()
            except LlmLsError:
                for sequence in batch:
                    self._remove(sequence)
                raise
        raise LlmLsError("The prompt does not fit in the model's cache. Raise contextTokens.")

    def _reusable(self, sequence: CachedSequence, tokens: list[int]) -> int:
        """How many of the first tokens need no evaluating if they start from this sequence."""
        shared, window = common_prefix_length(sequence.tokens, tokens), self._context.sliding_window
        if shared == len(sequence.tokens) or not (window or self._context.is_recurrent):
            return shared
        if self._context.is_recurrent:
            return 0
        # Going back needs the whole window before that place, and llama.cpp saves only a sequence's last window.
        if sequence.saved is not None:
            return shared if len(sequence.tokens) <= window else 0
        return shared if self._context.first_position(sequence.id) <= max(0, shared - window) else 0

    def _longest_match(self, tokens: list[int], among: list[CachedSequence]) -> tuple[int, CachedSequence | None]:
        if among and among[-1].tokens == tokens:  # the usual case while a text is generated
            return len(tokens), among[-1]
        matches = ((self._reusable(sequence, tokens), sequence) for sequence in among)
        return max(matches, key=lambda match: (match[0], -len(match[1].tokens)), default=(0, None))

    def _extend_or_fork(
        self, source: CachedSequence | None, size: int, busy: Collection[CachedSequence]
    ) -> CachedSequence:
        """A sequence that holds exactly the first `size` tokens of the source, and may be added to."""
        if source and size == len(source.tokens):
            self._resident.append(self._resident.pop(self._resident.index(source)))
            if not source.is_checkpoint and source not in busy:
                return source
        fork = CachedSequence(self._free_id(keep=[*busy, source]), [])
        if source and size and self._context.fork(source.id, fork.id, size):
            fork.tokens = source.tokens[:size]
        self._resident.append(fork)
        return fork

    def _free_id(self, keep: Collection[CachedSequence | None] = ()) -> int:
        if len(self._resident) == self._context.max_sequences:
            self._evict(keep)
        return min(set(range(self._context.max_sequences)) - {sequence.id for sequence in self._resident})

    def _swap_in_for(self, tokens: list[int]) -> None:
        size, sequence = self._longest_match(tokens, self._swapped)
        resident_size = self._longest_match(tokens, self._resident)[0]
        if not sequence or sequence.saved is None or size < resident_size + SWAP_IN_TOKENS:
            return
        self._swapped.remove(sequence)
        sequence.id = self._free_id()
        while not self._context.restore(sequence.id, sequence.saved):
            if not self._evict(keep=()):
                return
        sequence.saved = None
        self._resident.append(sequence)

    def _evict(self, keep: Collection[CachedSequence | None]) -> bool:
        """Evicts an old sequence that loses little, or else swaps out the oldest. False if all must be kept."""
        if not (candidates := [sequence for sequence in self._resident if sequence not in keep]):
            return False
        older_half = candidates[: len(candidates) // 2 + 1]
        if not (victim := next(filter(self._is_mostly_shared, older_half), None)):
            victim = candidates[0]
            self._swap_out(victim)
        self._remove(victim)
        return True

    def _is_mostly_shared(self, sequence: CachedSequence) -> bool:
        min_shared = len(sequence.tokens) - MIN_SWAPPED_TOKENS
        others = (other for other in self._resident if other is not sequence)
        return min_shared < 0 or any(self._reusable(other, sequence.tokens) > min_shared for other in others)

    def _swap_out(self, sequence: CachedSequence) -> None:
        """The newest stays even if it alone is over the budget, or a long text could never be interrupted."""
        sequence.saved = self._context.save(sequence.id)
        self._swapped = [*self._swapped, sequence][-MAX_SWAPPED_SEQUENCES:]
        budget = MAX_SWAPPED_SHARE * self._context.size
        while self._swapped[1:] and sum(len(each.tokens) for each in self._swapped) > budget:
            del self._swapped[0]

    def _remove(self, sequence: CachedSequence) -> None:
        self._context.clear(sequence.id)
        self._resident.remove(sequence)
