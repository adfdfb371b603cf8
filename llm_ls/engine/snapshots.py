"""Copies of the KV sequence, so that going back to a prompt does not evaluate it again."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_BYTES, MOST_SNAPSHOTS = 512 * 2**20, 8


@dataclass(frozen=True, eq=False)
class Snapshot:
    tokens: list[int]
    state: NDArray[np.uint8]


class Snapshots:
    """The oldest go first. The newest stays even if it is over the budget, or a long text could never be pre-empted."""

    def __init__(self) -> None:
        self._kept: list[Snapshot] = []

    def keep(self, snapshot: Snapshot) -> None:
        self._kept.append(snapshot)
        while self._kept[1:] and (len(self._kept) > MOST_SNAPSHOTS or self.size > MOST_BYTES):
            del self._kept[0]

    @property
    def size(self) -> int:
        return sum(snapshot.state.nbytes for snapshot in self._kept)

    def best(self, worth: Callable[[list[int]], int]) -> tuple[int, Snapshot | None]:
        return max(((worth(each.tokens), each) for each in self._kept), key=lambda pair: pair[0], default=(0, None))

    def forget(self, snapshot: Snapshot) -> None:
        self._kept = [each for each in self._kept if each is not snapshot]
