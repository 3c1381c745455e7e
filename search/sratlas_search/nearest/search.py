"""Searching `Cells` for the largest correlations.

A cell is searched for all queries at once, a level at a time: the groups that may hold a match are
listed, then their blocks, then those blocks' rows. Going down for one query at a time would do the
same tests, but the processor would guess most of their outcomes wrong, which costs more than they.
"""

from typing import Any

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Float
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.phenotype import LANES
from sratlas_core.simd import add, append_bits, fma, load, splat, store, total, where_greater
from sratlas_core.threads import THREADS, parallel
from sratlas_search.nearest.bounds import (
    ACROSS,
    PROBE,
    THRESHOLD,
    cell_bound,
    estimates,
    length_across,
    open_boxes,
    open_rows,
)
from sratlas_search.nearest.boxes import FAN
from sratlas_search.nearest.cells import RANK, Cells
from sratlas_search.nearest.matching import NONE, SLACK, STRIDE, no_matches, offer, project

_BATCH = 512
"""The most queries at a time, so that they and a cell's rows stay in the processor's cache."""
_GROUPS = 32
"""Open groups that are followed down at a time, which bounds the lists below them."""
_SHIFT = 40
_PLACE = 2**_SHIFT - 1
"""An item in a list has its query in the high bits, and its group, block or row in the low ones."""


def search(cells: Cells, queries: F32, k: int, signed: bool, effort: float) -> tuple[I32, F32]:
    """Return the ids and correlations of each unit vector's k best rows, best first.

    Ties go to the lower id. If the index has fewer than k rows, the rest have id -1.
    """
    ids, correlations = no_matches(len(queries), k)

    def work(start: int, stop: int) -> None:
        width = -(-(stop - start) // STRIDE) * STRIDE
        along = np.empty((len(cells.bases), RANK + 1, width), np.float32)
        project(queries[start:stop], cells.bases, along)
        bounds = cells.offsets, cells.farthest, cells.group_boxes, cells.block_boxes
        index = *bounds, cells.sketches, cells.units, cells.ids
        found = ids[start:stop], correlations[start:stop]
        _search(queries[start:stop], along, *index, signed, np.float32(effort), *found)

    each = -(-len(queries) // (THREADS * STRIDE)) * STRIDE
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
    scores, thresholds = np.full((count, k), NONE), np.full(count, NONE)
    homes, held = np.zeros(count, np.int32), np.zeros(count, np.float32)
    most_groups = 0
    for cell in range(len(along)):
        most_groups = max(most_groups, (blocks[cell + 1] - blocks[cell]) // FAN + 1)
        for query in range(count):
            closer = along[cell, RANK, query] > held[query]
            homes[query] = cell if closer else homes[query]
            held[query] = along[cell, RANK, query] if closer else held[query]
    probes, lanes = np.empty((count, PROBE), np.float32), np.empty((2, FAN), np.float32)
    across, wanted = np.empty(count, np.float32), np.empty(count, np.int32)
    asking, groups = np.empty(count + 1, np.int64), np.empty(count * most_groups + FAN, np.int64)
    listed = np.empty((_GROUPS + 1) * FAN, np.int64), np.empty((_GROUPS + 1) * FAN**2, np.int64)
    masks = np.empty(max(count, _GROUPS * FAN), np.int64)

    for turn in range(2):
        next_run = next_group = 0
        for cell in range(len(along)):
            size = -(-(blocks[cell + 1] - blocks[cell]) // FAN)
            first_run, first_group = next_run, next_group
            next_run, next_group = first_run + -(-size // FAN), first_group + size
            for query in range(count):
                wanted[query] = homes[query] == cell
            for query in range(count if turn else 0):
                squares = along[cell, RANK, query]
                across[query] = effort * length_across(squares)
                near = cell_bound(squares, across[query], farthest[cell]) >= thresholds[query]
                wanted[query] = near & (wanted[query] == 0)
            askers = opened = 0
            for query in range(count):
                asking[askers] = query
                askers += wanted[query]
            for query in asking[:askers]:
                for i in range(RANK):
                    probes[query, i] = along[cell, i, query]
                if turn == 0:
                    across[query] = effort * length_across(along[cell, RANK, query])
                    span = blocks[cell], blocks[cell + 1]
                    arrays = queries, probes, sketches, units, row_ids, lanes
                    thresholds[query] = _first_threshold(*arrays, query, *span, k, signed)
                probes[query, ACROSS], probes[query, THRESHOLD] = across[query], thresholds[query]
            for run in range(next_run - first_run):
                for at in range(askers):
                    masks[at] = open_boxes(probes, asking[at], group_boxes, first_run + run, signed)
                for at in range(askers):
                    opened = append_bits(
                        groups, opened, masks[at], (asking[at] << _SHIFT) + run * FAN
                    )

            for start in range(0, opened, _GROUPS):
                some = groups[start : min(start + _GROUPS, opened)]
                tables = probes, block_boxes, sketches, masks, *listed
                rows = _candidates(some, *tables, first_group, blocks[cell], signed)
                for item in listed[1][:rows]:
                    query, row = item >> _SHIFT, item & _PLACE
                    r = _dot(queries, query, units, row)
                    if (r if signed else abs(r)) >= thresholds[query] and row_ids[row] >= 0:
                        offer(scores, ids, correlations, query, row_ids[row], r, signed)
                        thresholds[query] = max(thresholds[query], scores[query, k - 1] - SLACK)
                        probes[query, THRESHOLD] = thresholds[query]


@inner_kernel
def _candidates(
    groups: I64, probes: F32, block_boxes: F32, sketches: F32, masks: I64, blocks: I64, rows: I64,
    first_group: int, first_block: int, signed: bool,
) -> int:  # fmt: skip
    """List the rows in some of a cell's open groups that may be of interest, and count them."""
    opened = found = 0
    for at in range(len(groups)):
        query, group = groups[at] >> _SHIFT, groups[at] & _PLACE
        masks[at] = open_boxes(probes, query, block_boxes, first_group + group, signed)
    for at in range(len(groups)):
        opened = append_bits(blocks, opened, masks[at], _first_part(groups[at]) + first_block)
    for at in range(opened):
        masks[at] = open_rows(probes, blocks[at] >> _SHIFT, sketches, blocks[at] & _PLACE, signed)
    for at in range(opened):
        found = append_bits(rows, found, masks[at], _first_part(blocks[at]))
    return found


@inner_kernel
def _first_part(item: np.int64) -> Any:
    """Return the item for a group's first block, or for a block's first row."""
    return item + (item & _PLACE) * (FAN - 1)


@inner_kernel
def _first_threshold(
    queries: F32, probes: F32, sketches: F32, units: F32, row_ids: I32, lanes: F32, query: int,
    start: int, stop: int, k: int, signed: bool,
) -> Float:  # fmt: skip
    """Return a correlation that k rows are known to reach, from the likeliest in some blocks."""
    if k > FAN:
        return NONE
    best, chosen = splat(NONE, FAN), splat(0.0, FAN)
    for block in range(start, stop):
        estimate = estimates(probes, query, sketches, block, signed)
        chosen = where_greater(estimate, best, splat(block - start, FAN), chosen)
        best = where_greater(estimate, best, estimate, best)
    store(lanes, 0, best)
    store(lanes, FAN, chosen)
    least = np.float32(1.0)
    for _ in range(k):
        lane = 0
        for other in range(1, FAN):
            lane = other if lanes[0, other] > lanes[0, lane] else lane
        row, lanes[0, lane] = (start + int(lanes[1, lane])) * FAN + lane, -np.inf
        r = _dot(queries, query, units, row)
        least = min(least, NONE if row_ids[row] < 0 else r if signed else abs(r))
    return least - SLACK


@inner_kernel
def _dot(queries: F32, query: int, units: F32, row: int) -> Float:
    length = units.shape[1]
    i, j, whole = query * length, row * length, length - length % (2 * FAN)
    s0, s1, rest = splat(0.0, FAN), splat(0.0, FAN), splat(0.0, LANES)
    for d in range(0, whole, 2 * FAN):
        s0 = fma(load(queries, i + d, FAN), load(units, j + d, FAN), s0)
        s1 = fma(load(queries, i + d + FAN, FAN), load(units, j + d + FAN, FAN), s1)
    for d in range(whole, length, LANES):
        rest = fma(load(queries, i + d, LANES), load(units, j + d, LANES), rest)
    return total(add(s0, s1)) + total(rest)
