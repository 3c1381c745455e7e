"""Array types, and ragged arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
U64 = NDArray[np.uint64]
Float = Any
"""A scalar inside a kernel, whose width numba infers."""


def plain(array: ArrayLike, dtype: DTypeLike) -> Array:
    """Return a contiguous, writable array: numba compiles a kernel anew for any other kind."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


def offsets_of(lengths: ArrayLike) -> I64:
    """Return the n + 1 boundaries of n consecutive runs."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def spans(starts: Array, lengths: Array) -> I64:
    """Return `range(start, start + length)` for each pair, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts.astype(np.int64) - offsets[:-1], lengths)


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row i is `items[offsets[i]:offsets[i + 1]]`."""

    items: Array
    offsets: I64

    @classmethod
    def from_padded(cls, rows: Array) -> Self:
        """Drop the negative entries of a matrix."""
        used = rows >= 0
        return cls(rows[used].astype(np.int32), offsets_of(used.sum(axis=1)))

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> Self:
        encoded = [string.encode() for string in strings]
        items = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(items, offsets_of([len(string) for string in encoded]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> I64:
        return np.diff(self.offsets)

    def take(self, rows: Array) -> Self:
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return type(self)(self.items[spans(self.offsets[rows], lengths)], offsets_of(lengths))

    def compact(self) -> tuple[Self, Array]:
        """Number the items that occur from 0, and also return what they were."""
        used, items = np.unique(self.items, return_inverse=True)
        return type(self)(items.astype(np.int32), self.offsets), used

    def reduce(self, ufunc: np.ufunc, values: Array) -> Array:
        """Reduce `values[row]` for each row; none may be empty."""
        return ufunc.reduceat(values[self.items], self.offsets[:-1])

    def lists(self) -> list[list[int]]:
        items, offsets = self.items.tolist(), self.offsets.tolist()
        return [items[start:stop] for start, stop in pairwise(offsets)]

    def strings(self, rows: Array) -> list[str]:
        """Decode rows of UTF-8 bytes."""
        data = self.items.data
        bounds = zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True)
        return [str(data[start:stop], "utf-8") for start, stop in bounds]
