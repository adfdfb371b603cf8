"""Brings the live sequence to any tokens by the cheapest way."""

from collections.abc import Collection

from llm_ls.core.text import common_prefix_length
from llm_ls.engine.distribution import Logits
from llm_ls.engine.sequence import Sequence
from llm_ls.engine.snapshots import Checkpoints, RecentLogits, Snapshot, Snapshots

# Copying the sequence costs about as much as evaluating this many tokens.
WORTH_A_COPY = 32
# A line that was generated ahead and not wanted is no place to come back to.
WORTH_KEEPING = 96
MAX_CHECKPOINTS = 6


class Cache:
    def __init__(self, sequence: Sequence) -> None:
        self.sequence, self.size = sequence, sequence.size
        self.logits = RecentLogits()
        self.user = self._owner = 0  # the client that is being served, and the one whose prompt is live
        self._snapshots = Snapshots()
        self._checkpoints: Checkpoints = {}

    def advance(self, tokens: list[int], rows: int = 1, returns: Collection[int] = ()) -> tuple[range, Logits | None]:
        """Evaluates one batch on the way to holding `tokens`, and returns its positions.

        With the last batch come the logits after each of the last `rows` tokens. They are valid until the next call.
        `returns` are the places that later prompts are likely to go back to, the most lasting first.
        """
        sequence = self.sequence
        # Even a full hit evaluates those tokens again, for their logits.
        self._go_back_to(tokens[:-rows])
        start, end = len(sequence.tokens), len(tokens)
        if end - start > sequence.batch_size:
            end = min(start + sequence.batch_size, end - rows)
        if sequence.is_recurrent:
            end = min([end, *(place for place in returns if start < place <= len(tokens) - rows)])
        logits = sequence.decode(tokens[start:end], rows if end == len(tokens) else 1)
        if sequence.is_recurrent and end in returns:
            self._checkpoints[end] = sequence.save(only_recurrent=True)
            if len(self._checkpoints) > MAX_CHECKPOINTS:
                del self._checkpoints[min(self._checkpoints.keys() - returns)]
        return range(start, len(sequence.tokens)), logits if end == len(tokens) else None

    def missing(self, tokens: list[int]) -> int:
        return len(tokens) - self._best_start(tokens)[0]

    def _usable(self, held: list[int], checkpoints: Checkpoints, wanted: list[int]) -> int:
        shared = common_prefix_length(held, wanted)
        if not self.sequence.is_recurrent or shared == len(held):
            return shared
        return max((place for place in checkpoints if place <= shared), default=0)

    def _best_start(self, wanted: list[int]) -> tuple[int, Snapshot | None]:
        """The longest beginning that needs no evaluating, and its snapshot if the live sequence lacks it."""
        live = self._usable(self.sequence.tokens, self._checkpoints, wanted)
        if len(wanted) - live <= WORTH_A_COPY:
            return live, None
        stored, snapshot = self._snapshots.best(lambda each: self._usable(each.tokens, each.checkpoints, wanted))
        return (stored, snapshot) if stored >= live + WORTH_A_COPY else (live, None)

    def _go_back_to(self, wanted: list[int]) -> None:
        sequence = self.sequence
        size, snapshot = self._best_start(wanted)
        if snapshot and len(snapshot.tokens) - size < WORTH_KEEPING:
            self._snapshots.forget(snapshot)  # it lives on as the sequence
        if len(sequence.tokens) - common_prefix_length(sequence.tokens, wanted) >= WORTH_KEEPING:
            self._snapshots.keep(Snapshot(sequence.tokens.copy(), sequence.save(), self._checkpoints, self._owner))
        self._owner = self.user
        if snapshot:
            sequence.restore(snapshot.tokens, snapshot.state)
            self._checkpoints = snapshot.checkpoints
        if size < len(sequence.tokens) and size in self._checkpoints:
            sequence.rewind(size, self._checkpoints[size])
        else:
            sequence.cut(min(size, len(sequence.tokens)))
        self._checkpoints = {place: each for place, each in self._checkpoints.items() if place <= len(sequence.tokens)}
