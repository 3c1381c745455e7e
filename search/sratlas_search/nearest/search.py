"""Searching the cells of `sratlas_search.nearest.cells` for the largest correlations.

The bound takes a query and a row to be parallel across the cell's subspace, which they seldom
are. An effort under 1 takes their cosine there to be no larger than the effort.
"""

from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Float
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.phenotype import LANES
from sratlas_core.simd import (
    absolute,
    add,
    at_least,
    fma,
    load,
    load_one,
    lowest_bit,
    splat,
    total,
)
from sratlas_core.threads import THREADS, parallel
from sratlas_search.nearest.boxes import FAN
from sratlas_search.nearest.cells import RANK, Cells
from sratlas_search.nearest.matching import NONE, SLACK, STRIDE, no_matches, offer, project

_BATCH = 512
_ONE = np.float32(1.0)


def search(cells: Cells, queries: F32, k: int, signed: bool, effort: float) -> tuple[I32, F32]:
    """Return the ids and correlations of each unit vector's k best rows, best first.

    Ties go to the lower id. If the index has fewer than k rows, the rest have id -1.
    """
    ids, correlations = no_matches(len(queries), k)

    def work(start: int, stop: int) -> None:
        along = np.empty(
            (len(cells.bases), RANK + 1, -(-(stop - start) // STRIDE) * STRIDE), np.float32
        )
        project(queries[start:stop], cells.bases, along)
        bounds = cells.offsets, cells.farthest, cells.group_boxes, cells.block_boxes
        index = *bounds, cells.sketches, cells.units, cells.ids
        found = ids[start:stop], correlations[start:stop]
        _search(queries[start:stop], along, *index, signed, np.float32(effort), *found)

    each = -(-len(queries) // (2 * THREADS * STRIDE)) * STRIDE
    parallel(work, len(queries), min(_BATCH, max(32, each)))
    return ids, correlations


@kernel
def _search(
    queries: F32, along: F32, blocks: I64, farthest: F32, group_boxes: F32, block_boxes: F32,
    sketches: F32, units: F32, row_ids: I32, signed: bool, effort: Float, ids: I32,
    correlations: F32,
) -> None:  # fmt: skip
    """Search each query's closest cell, for a good match early; then the rest, cell by cell."""
    count, k = ids.shape
    width, dimensions = along.shape[2], units.shape[1]
    scores, worsts = np.full((count, k), NONE), np.full(count, NONE)
    home, held = np.zeros(count, np.int32), np.zeros(count, np.float32)
    for cell in range(len(along)):
        for query in range(count):
            closer = along[cell, RANK, query] > held[query]
            home[query] = cell if closer else home[query]
            held[query] = along[cell, RANK, query] if closer else held[query]
    wanted = np.empty(count, np.bool_)
    for turn in range(2):
        next_set = next_group = 0
        for cell in range(len(along)):
            groups = -(-(blocks[cell + 1] - blocks[cell]) // FAN)
            first_set, first_group = next_set, next_group
            next_set, next_group = first_set + -(-groups // FAN), first_group + groups
            for query in range(count):
                wanted[query] = home[query] == cell
            for query in range(count if turn else 0):
                near = _reach(along[cell, RANK, query], farthest[cell], effort) >= worsts[query]
                wanted[query] = near & ~wanted[query]
            for query in range(count):
                if not wanted[query]:
                    continue
                q = _coordinates(along, cell * (RANK + 1) * width + query, width)
                across, bar = (
                    splat(effort * _across(along[cell, RANK, query]), FAN),
                    worsts[query] - SLACK,
                )
                for run in range(next_set - first_set):
                    open_groups = _open_boxes(q, across, group_boxes, first_set + run, signed, bar)
                    while open_groups:
                        group = run * FAN + lowest_bit(open_groups)
                        open_groups &= open_groups - 1
                        open_blocks = _open_boxes(
                            q, across, block_boxes, first_group + group, signed, bar
                        )
                        while open_blocks:
                            block = blocks[cell] + group * FAN + lowest_bit(open_blocks)
                            open_blocks &= open_blocks - 1
                            open_rows = _open_rows(q, across, sketches, block, signed, bar)
                            while open_rows:
                                row = block * FAN + lowest_bit(open_rows)
                                open_rows &= open_rows - 1
                                r = _dot(
                                    queries, query * dimensions, units, row * dimensions, dimensions
                                )
                                if (r if signed else abs(r)) >= bar and row_ids[row] >= 0:
                                    offer(scores, ids, correlations, query, row_ids[row], r, signed)
                                    worsts[query] = scores[query, k - 1]
                                    bar = worsts[query] - SLACK


@inner_kernel
def _coordinates(along: F32, at: int, step: int) -> Any:
    return (
        load_one(along, at, FAN), load_one(along, at + step, FAN),
        load_one(along, at + 2 * step, FAN), load_one(along, at + 3 * step, FAN),
        load_one(along, at + 4 * step, FAN), load_one(along, at + 5 * step, FAN),
        load_one(along, at + 6 * step, FAN), load_one(along, at + 7 * step, FAN),
    )  # fmt: skip


@inner_kernel
def _products(q: Any, table: F32, at: int, magnitudes: bool) -> Any:
    """Return the dot products of `q`, or of its magnitudes, with FAN rows held as columns."""
    even = odd = splat(0.0, FAN)
    for i in range(0, RANK, 2):
        a, b = (absolute(q[i]), absolute(q[i + 1])) if magnitudes else (q[i], q[i + 1])
        even = fma(a, load(table, at + i * FAN, FAN), even)
        odd = fma(b, load(table, at + (i + 1) * FAN, FAN), odd)
    return add(even, odd)


@inner_kernel
def _open_boxes(q: Any, across: Any, boxes: F32, run: int, signed: bool, bar: Float) -> Any:
    at = run * (2 * RANK + 1) * FAN
    centres, widths = _products(q, boxes, at, False), _products(q, boxes, at + RANK * FAN, True)
    inside = add(centres if signed else absolute(centres), widths)
    return at_least(fma(across, load(boxes, at + 2 * RANK * FAN, FAN), inside), splat(bar, FAN))


@inner_kernel
def _open_rows(q: Any, across: Any, sketches: F32, block: int, signed: bool, bar: Float) -> Any:
    at = block * (RANK + 1) * FAN
    inside = _products(q, sketches, at, False)
    inside = inside if signed else absolute(inside)
    return at_least(fma(across, load(sketches, at + RANK * FAN, FAN), inside), splat(bar, FAN))


@inner_kernel
def _across(squares: Float) -> Float:
    return np.sqrt(max(_ONE + SLACK - squares, SLACK))


@inner_kernel
def _reach(squares: Float, farthest: Float, effort: Float) -> Float:
    """Bound a query's correlation with all rows no farther than this from the subspace."""
    across = effort * _across(squares)
    row_across = min(farthest, across / np.sqrt(squares + across * across))
    row_squares = max(_ONE + SLACK - row_across * row_across, np.float32(0.0))
    return np.sqrt(squares * row_squares) + across * row_across + SLACK


@inner_kernel
def _dot(a: F32, i: int, b: F32, j: int, length: int) -> Float:
    s0 = s1 = splat(0.0, FAN)
    whole, rest = length - length % (2 * FAN), splat(0.0, LANES)
    for d in range(0, whole, 2 * FAN):
        s0 = fma(load(a, i + d, FAN), load(b, j + d, FAN), s0)
        s1 = fma(load(a, i + d + FAN, FAN), load(b, j + d + FAN, FAN), s1)
    for d in range(whole, length, LANES):
        rest = fma(load(a, i + d, LANES), load(b, j + d, LANES), rest)
    return total(add(s0, s1)) + total(rest)
