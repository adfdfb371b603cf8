"""What is kept so that it need not be evaluated again: copies of the sequence, and logits."""

from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from llm_ls.engine.distribution import Logits
from llm_ls.engine.sequence import State

MAX_BYTES, MAX_SNAPSHOTS = 512 * 2**20, 12
MAX_LOGITS_BYTES, MAX_LOGITS = 48 * 2**20, 256
# A recurrent model's own state, by the number of tokens that it has read.
Checkpoints = dict[int, State]


@dataclass(frozen=True, eq=False)
class Snapshot:
    tokens: list[int]
    state: State
    checkpoints: Checkpoints
    owner: int

    @property
    def size(self) -> int:
        return sum(state.nbytes for state in (self.state, *self.checkpoints.values()))


class Snapshots:
    """Whoever holds the most loses their oldest.

    The newest stays even if it is over the budget, or a long text could never be pre-empted.
    """

    def __init__(self) -> None:
        self._kept: list[Snapshot] = []

    def keep(self, snapshot: Snapshot) -> None:
        self._kept.append(snapshot)
        while self._kept[1:] and (len(self._kept) > MAX_SNAPSHOTS or sum(each.size for each in self._kept) > MAX_BYTES):
            held = Counter(each.owner for each in self._kept)
            self.forget(max(self._kept[:-1], key=lambda each: held[each.owner]))

    def best(self, worth: Callable[[Snapshot], int]) -> tuple[int, Snapshot | None]:
        return max(((worth(each), each) for each in self._kept), key=lambda pair: pair[0], default=(0, None))

    def forget(self, snapshot: Snapshot) -> None:
        self._kept = [each for each in self._kept if each is not snapshot]


class RecentLogits:
    """By all the tokens before them. A request that follows the path of an earlier one needs no pass."""

    def __init__(self) -> None:
        self._rows: dict[bytes, Logits] = {}

    def get(self, tokens: "array[int]") -> Logits | None:
        if (row := self._rows.pop(key := tokens.tobytes(), None)) is not None:
            self._rows[key] = row
        return row

    def keep(self, tokens: "array[int]", row: Logits) -> None:
        if len(self._rows) >= min(MAX_LOGITS, max(1, MAX_LOGITS_BYTES // row.nbytes)):
            del self._rows[next(iter(self._rows))]
        self._rows[tokens.tobytes()] = row.copy()
