"""What both searches are made of: many dot products at once, and each query's list of the best."""

import numpy as np

from sratlas_core.arrays import F32, I32, Float
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.simd import WIDE, fma, load, load_one, splat, store
from sratlas_search.nearest.cells import RANK

STRIDE = 32 if WIDE == 16 else WIDE
"""Queries projected at a time: eight sums of so many lanes fill half of the registers."""
SLACK = np.float32(2.5e-6)
"""Added to every bound, to cover rounding."""
NONE = np.float32(-2.0)
STEPS = np.float32(2**20)
"""Correlations are rounded to multiples of its inverse."""


def no_matches(queries: int, k: int) -> tuple[I32, F32]:
    return np.full((queries, k), -1, np.int32), np.full((queries, k), np.nan, np.float32)


@kernel
def project(queries: F32, bases: F32, along: F32) -> None:
    """Fill (bases, RANK + 1, queries padded to STRIDE): coordinates, then their squared sum."""
    count, dimensions, _ = bases.shape
    width = along.shape[2]
    columns = np.zeros((width // STRIDE, dimensions, STRIDE), np.float32)
    for query in range(len(queries)):
        for d in range(dimensions):
            columns[query // STRIDE, d, query % STRIDE] = queries[query, d]
    for basis in range(count):
        for first in range(0, len(queries), STRIDE):
            a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = squares = splat(0.0, STRIDE)
            for d in range(dimensions):
                q, at = (
                    load(columns, first * dimensions + d * STRIDE, STRIDE),
                    (basis * dimensions + d) * RANK,
                )
                a0 = fma(q, load_one(bases, at, STRIDE), a0)
                a1 = fma(q, load_one(bases, at + 1, STRIDE), a1)
                a2 = fma(q, load_one(bases, at + 2, STRIDE), a2)
                a3 = fma(q, load_one(bases, at + 3, STRIDE), a3)
                a4 = fma(q, load_one(bases, at + 4, STRIDE), a4)
                a5 = fma(q, load_one(bases, at + 5, STRIDE), a5)
                a6 = fma(q, load_one(bases, at + 6, STRIDE), a6)
                a7 = fma(q, load_one(bases, at + 7, STRIDE), a7)
            at = basis * (RANK + 1) * width + first
            for coordinate in (a0, a1, a2, a3, a4, a5, a6, a7):
                store(along, at, coordinate)
                squares = fma(coordinate, coordinate, squares)
                at += width
            store(along, at, squares)


@inner_kernel
def offer(
    scores: F32, ids: I32, correlations: F32, query: int, id: int, r: Float, signed: bool
) -> None:
    """Put a match in its place among a query's best, if it has one.

    r is rounded to about six decimals, so that rounding noise does not outweigh a lower id.
    """
    r = min(max(np.rint(r * STEPS), -STEPS), STEPS) / STEPS
    at = k = scores.shape[1]
    score = r if signed else abs(r)
    while at and (score, ids[query, at - 1]) > (scores[query, at - 1], id):
        if at < k:
            scores[query, at], ids[query, at] = scores[query, at - 1], ids[query, at - 1]
            correlations[query, at] = correlations[query, at - 1]
        at -= 1
    if at < k:
        scores[query, at], ids[query, at], correlations[query, at] = score, id, r
