import bisect
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def common_start(a: Sequence[T], b: Sequence[T]) -> int:
    """How many items begin both. They must be of one type."""
    size = min(len(a), len(b))
    # Typing changes only the last few items; comparing slices keeps the rest out of Python.
    known = near if a[: (near := max(0, size - 16))] == b[:near] else 0
    return known + bisect.bisect(range(known + 1, size + 1), False, key=lambda end: a[known:end] != b[known:end])
