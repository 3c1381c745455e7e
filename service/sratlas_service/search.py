"""Exact search for the largest correlations, over the cells of `sratlas_indexer.cells`."""

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Float
from sratlas_core.jit import kernel
from sratlas_core.phenotype import LANES, padded
from sratlas_core.simd import (
    absolute,
    add,
    at_least,
    fma,
    load,
    load_one,
    lowest_bit,
    splat,
    store,
    total,
)  # fmt: skip
from sratlas_core.threads import THREADS, parallel
from sratlas_indexer.cells import RANK, Cells

_SLACK = np.float32(2e-6)
"""Added to every bound, to cover float32 rounding."""
_NONE = np.float32(-2.0)


def search(cells: Cells, queries: F32, k: int, signed: bool) -> tuple[I32, F32]:
    """Return the ids and correlations of each unit vector's k best rows, best first.

    Ties go to the lower id. If the index has fewer than k rows, the rest have id -1.
    """
    ids = np.full((len(queries), k), -1, np.int32)
    correlations = np.full((len(queries), k), np.nan, np.float32)

    def work(start: int, stop: int) -> None:
        along = _project(queries[start:stop], cells.bases)
        index = cells.blocks, cells.sketches, cells.units, cells.ids
        found = ids[start:stop], correlations[start:stop]
        _search(queries[start:stop], along, *index, signed, *found)

    parallel(work, len(queries), min(256, max(32, padded(-(-len(queries) // THREADS)))))
    return ids, correlations


@kernel
def _project(queries: F32, bases: F32) -> F32:
    """Return (cells, RANK + 1, queries): the coordinates in each cell, then their squared sum."""
    cells, dimensions, _ = bases.shape
    width = -(-len(queries) // LANES) * LANES
    columns = np.zeros((width // LANES, dimensions, LANES), np.float32)
    for query in range(len(queries)):
        for d in range(dimensions):
            columns[query // LANES, d, query % LANES] = queries[query, d]
    along = np.empty((cells, RANK + 1, width), np.float32)
    for cell in range(cells):
        for first in range(0, width, LANES):
            a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = squares = splat(0.0)
            for d in range(dimensions):
                q, at = (
                    load(columns, first * dimensions + d * LANES),
                    (cell * dimensions + d) * RANK,
                )
                a0, a1 = fma(q, load_one(bases, at), a0), fma(q, load_one(bases, at + 1), a1)
                a2, a3 = fma(q, load_one(bases, at + 2), a2), fma(q, load_one(bases, at + 3), a3)
                a4, a5 = fma(q, load_one(bases, at + 4), a4), fma(q, load_one(bases, at + 5), a5)
                a6, a7 = fma(q, load_one(bases, at + 6), a6), fma(q, load_one(bases, at + 7), a7)
            at = cell * (RANK + 1) * width + first
            for coordinate in (a0, a1, a2, a3, a4, a5, a6, a7):
                store(along, at, coordinate)
                squares = fma(coordinate, coordinate, squares)
                at += width
            store(along, at, squares)
    return along


@kernel
def _search(
    queries: F32, along: F32, blocks: I64, sketches: F32, units: F32, row_ids: I32, signed: bool,
    ids: I32, correlations: F32,
) -> None:  # fmt: skip
    """Scan each query's closest cell, for a good match early; then the rest, cell by cell."""
    count, k = ids.shape
    cells, width, dimensions = len(along), along.shape[2], units.shape[1]
    scores = np.full((count, k), _NONE)
    home, held = np.zeros(count, np.int64), np.zeros(count, np.float32)
    for cell in range(cells):
        for query in range(count):
            closer = along[cell, RANK, query] > held[query]
            home[query] = cell if closer else home[query]
            held[query] = along[cell, RANK, query] if closer else held[query]
    visits = np.empty(count, np.int64)
    for turn in range(2 * cells):
        cell, first_pass = turn % cells, turn < cells
        if blocks[cell] == blocks[cell + 1]:
            continue
        farthest, visitors = sketches[blocks[cell], RANK, 0], 0
        for query in range(count):
            visits[visitors] = query
            if first_pass:
                visitors += home[query] == cell
            else:
                near = _reach(along[cell, RANK, query], farthest) >= scores[query, k - 1]
                visitors += near & (home[query] != cell)
        for query in visits[:visitors]:
            at, squares = cell * (RANK + 1) * width + query, along[cell, RANK, query]
            q0, q1 = load_one(along, at), load_one(along, at + width)
            q2, q3 = load_one(along, at + 2 * width), load_one(along, at + 3 * width)
            q4, q5 = load_one(along, at + 4 * width), load_one(along, at + 5 * width)
            q6, q7 = load_one(along, at + 6 * width), load_one(along, at + 7 * width)
            across, worst = splat(_across(squares)), scores[query, k - 1]
            for block in range(blocks[cell], blocks[cell + 1]):
                if block % 4 == 0 and _reach(squares, sketches[block, RANK, 0]) < worst:
                    break
                at = block * (RANK + 1) * LANES
                even = fma(q0, load(sketches, at), splat(0.0))
                odd = fma(q1, load(sketches, at + 8), splat(0.0))
                even, odd = (
                    fma(q2, load(sketches, at + 16), even),
                    fma(q3, load(sketches, at + 24), odd),
                )
                even, odd = (
                    fma(q4, load(sketches, at + 32), even),
                    fma(q5, load(sketches, at + 40), odd),
                )
                even, odd = (
                    fma(q6, load(sketches, at + 48), even),
                    fma(q7, load(sketches, at + 56), odd),
                )
                inside = add(even, odd) if signed else absolute(add(even, odd))
                open_lanes = at_least(
                    fma(across, load(sketches, at + 64), inside), splat(worst - _SLACK)
                )
                while open_lanes:
                    row = block * LANES + lowest_bit(open_lanes)
                    open_lanes &= open_lanes - 1
                    r = _dot(queries, query * dimensions, units, row * dimensions, dimensions)
                    score = r if signed else abs(r)
                    if score >= worst and row_ids[row] >= 0:
                        _insert(scores, ids, correlations, query, score, row_ids[row], r)
                        worst = scores[query, k - 1]


@kernel
def _across(squares: Float) -> Float:
    return np.sqrt(max(np.float32(1.0) + _SLACK - squares, _SLACK))


@kernel
def _reach(squares: Float, farthest: Float) -> Float:
    """Bound a query's correlation with all rows no farther than this from the subspace."""
    across = _across(squares)
    row_across = min(farthest, across)
    row_squares = max(np.float32(1.0) + _SLACK - row_across * row_across, np.float32(0.0))
    return np.sqrt(squares * row_squares) + across * row_across + _SLACK


@kernel
def _dot(a: F32, i: int, b: F32, j: int, length: int) -> Float:
    s0 = s1 = s2 = s3 = splat(0.0)
    whole = length - length % 32
    for d in range(0, whole, 32):
        s0 = fma(load(a, i + d), load(b, j + d), s0)
        s1 = fma(load(a, i + d + 8), load(b, j + d + 8), s1)
        s2 = fma(load(a, i + d + 16), load(b, j + d + 16), s2)
        s3 = fma(load(a, i + d + 24), load(b, j + d + 24), s3)
    for d in range(whole, length, 8):
        s0 = fma(load(a, i + d), load(b, j + d), s0)
    return total(add(add(s0, s1), add(s2, s3)))


@kernel
def _insert(
    scores: F32, ids: I32, correlations: F32, query: int, score: np.float32, id: int, r: np.float32
) -> None:
    """Put a match in its place among a query's best, if it has one."""
    at = k = scores.shape[1]
    while at and (score, ids[query, at - 1]) > (scores[query, at - 1], id):
        if at < k:
            scores[query, at], ids[query, at] = scores[query, at - 1], ids[query, at - 1]
            correlations[query, at] = correlations[query, at - 1]
        at -= 1
    if at < k:
        scores[query, at], ids[query, at], correlations[query, at] = score, id, r
