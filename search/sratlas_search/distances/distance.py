"""The hash-based Sørensen–Dice distance of Burlacu et al.: 1 - 2|M| / (n1 + n2)."""

from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32, I64, U8
from sratlas_core.jit import kernel
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees
from sratlas_proto.results import Distances
from sratlas_search.distances.tokens import tokens_of

_COMMON = 48
"""A token in over one tree in this many is added as a row of bytes, not from a list of trees."""


def distance_matrix(population: Trees, mode: str) -> Distances:
    """Return the distance of every pair of trees, as a matrix that is computed as it is read."""
    return Distances(population.errors, DistanceMatrix(population, mode))


class DistanceMatrix:
    """The (trees, trees) distances. Rows are computed when they are sliced."""

    dtype = np.dtype(np.float32)

    def __init__(self, trees: Trees, mode: str) -> None:
        self.shape = len(trees), len(trees)
        tokens, counts = tokens_of(trees, mode)
        sizes = np.where(trees.lengths > 0, trees.lengths, np.nan).astype(np.float32)
        self._arrays = tokens, trees.offsets, sizes, *_invert(tokens, counts, trees.offsets)

    def __getitem__(self, rows: slice) -> F32:
        first, stop, _ = rows.indices(self.shape[0])
        block = np.empty((stop - first, self.shape[1]), np.float32)
        grain = max(8, 100_000 // max(1, self.shape[1]))
        parallel(lambda a, b: _fill(*self._arrays, first + a, block[a:b]), len(block), grain)
        return block

    def __array__(self, dtype: Any = None, copy: Any = None) -> F32:
        return self[:]


@kernel
def _invert(tokens: I32, counts: I32, offsets: I64) -> tuple[I32, U8, I64, I32]:
    """List who holds each token: a row of `dense` if it is common, else a run of `holders`."""
    count = len(offsets) - 1
    rows, starts = np.full(len(counts), -1, np.int32), np.zeros(len(counts) + 1, np.int64)
    common = 0
    for token, holding in enumerate(counts):
        if holding > 1 and holding * _COMMON > count:
            rows[token], common, holding = common, common + 1, 0
        starts[token + 1] = starts[token] + holding
    dense, holders = np.zeros((common, count), np.uint8), np.empty(starts[-1], np.int32)
    ends = starts.copy()
    for tree in range(count):
        for token in tokens[offsets[tree] : offsets[tree + 1]]:
            if rows[token] >= 0:
                dense[rows[token], tree] = 1
            else:
                holders[ends[token]] = tree
                ends[token] += 1
    return rows, dense, starts, holders


@kernel
def _fill(
    tokens: I32, offsets: I64, sizes: F32, rows: I32, dense: U8, starts: I64, holders: I32,
    first: int, block: F32,
) -> None:  # fmt: skip
    count = len(sizes)
    recent = np.empty(count, np.uint8)
    for tree in range(first, first + len(block)):
        shared = block[tree - first]
        shared[:] = 0.0
        for begin in range(offsets[tree], offsets[tree + 1], 255):  # a byte counts no further
            recent[:] = 0
            for token in tokens[begin : min(begin + 255, offsets[tree + 1])]:
                row = rows[token]
                if row >= 0:
                    for other in range(count):
                        recent[other] += dense[row, other]
                for at in range(starts[token], starts[token + 1]):
                    recent[np.uint32(holders[at])] += 1
            for other in range(count):
                shared[other] += np.float32(recent[other])
        size = sizes[tree]
        for other in range(count):
            both = size + sizes[other]
            shared[other] = (both - shared[other] - shared[other]) / both
