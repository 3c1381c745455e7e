"""Array types, and ragged arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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


def batches(count: int, size: int) -> Iterator[I64]:
    """Yield `range(count)` in arrays of at most `size`."""
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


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
    def from_labels(cls, labels: Array) -> Self:
        """Row i lists the positions whose label is i, rising. A label of -1 is in no row."""
        sizes = np.bincount(labels + 1)
        narrow = labels.astype(np.min_scalar_type(-len(sizes)))  # which sorts by radix
        return cls(
            np.argsort(narrow, stable=True)[sizes[0] :].astype(np.int32), offsets_of(sizes[1:])
        )

    @classmethod
    def singles(cls, count: int) -> Self:
        """Row i is just i."""
        return cls(np.arange(count, dtype=np.int32), np.arange(count + 1))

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

    def __getitem__(self, row: int) -> Array:
        return self.items[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: Array) -> Self:
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return type(self)(self.items[spans(self.offsets[rows], lengths)], offsets_of(lengths))

    def reduce(self, ufunc: np.ufunc, values: Array) -> Array:
        """Reduce `values[row]` for each row; none may be empty."""
        return ufunc.reduceat(values[self.items], self.offsets[:-1])

    def strings(self) -> list[str]:
        """Decode rows of UTF-8 bytes, none of which holds a line break."""
        return (
            np.insert(self.items, self.offsets[1:], ord("\n")).tobytes().decode().split("\n")[:-1]
        )
