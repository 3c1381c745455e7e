"""Searching `Cells` for the largest correlations.

All queries go through the index together. Each cell, group and block is tested against the list of
the queries that are still interested in it, so its memory is read once. Those lists are made
without branches, which the processor could not guess, and which would cost more than the tests.
"""

import numpy as np

from sratlas_core.arrays import F32, I32, I64, Float
from sratlas_core.jit import inner_kernel, kernel
from sratlas_core.simd import (
    append_bits,
    splat,
    store,
    where_greater,
    with_bit,
)
from sratlas_core.threads import THREADS, parallel
from sratlas_search.nearest.alignment import aligned, aligned_copy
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
from sratlas_search.nearest.dots import correlate_pairs, correlation
from sratlas_search.nearest.matching import NONE, SLACK, STRIDE, no_matches, offer, project

_BATCH = 512
"""The most queries at a time, so that they and a cell's rows stay in the processor's cache."""


def search(cells: Cells, queries: F32, k: int, signed: bool, effort: float) -> tuple[I32, F32]:
    """Return the ids and correlations of each unit vector's k best rows, best first.

    Ties go to the lower id. If the index has fewer than k rows, the rest have id -1.
    """
    ids, correlations = no_matches(len(queries), k)

    def work(start: int, stop: int) -> None:
        width = -(-(stop - start) // STRIDE) * STRIDE
        along = aligned((len(cells.bases), RANK + 1, width))
        batch = aligned_copy(queries[start:stop], cells.units.shape[1])
        project(batch, cells.bases, along)
        bounds = cells.offsets, cells.farthest, cells.group_boxes, cells.block_boxes
        index = *bounds, cells.sketches, cells.units, cells.ids
        found = ids[start:stop], correlations[start:stop]
        _search(batch, along, *index, signed, np.float32(effort), *found)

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
    for cell in range(len(along)):
        for query in range(count):
            closer = along[cell, RANK, query] > held[query]
            homes[query] = cell if closer else homes[query]
            held[query] = along[cell, RANK, query] if closer else held[query]
    probes, lanes = np.empty((count, PROBE), np.float32), np.empty((2, FAN), np.float32)
    across, everyone = np.empty(count, np.float32), np.arange(count)
    # One row for each level: the queries that ask, and for each a bit for every part that is open.
    asking, masks = np.empty((3, count + FAN), np.int64), np.empty((4, count + FAN), np.int32)
    of_cell, of_group, of_block = asking[0], asking[1], asking[2]
    cell_masks, group_masks, block_masks, row_masks = masks[0], masks[1], masks[2], masks[3]
    pairs, exact = np.empty((count + 1) * FAN, np.int64), np.empty((count + 1) * FAN, np.float32)

    for turn in range(2):
        next_run = next_group = 0
        for cell in range(len(along)):
            size = -(-(blocks[cell + 1] - blocks[cell]) // FAN)
            first_run, first_group = next_run, next_group
            next_run, next_group = first_run + -(-size // FAN), first_group + size
            for query in range(count):
                cell_masks[query] = homes[query] == cell
            for query in range(count if turn else 0):
                squares = along[cell, RANK, query]
                across[query] = effort * length_across(squares)
                near = cell_bound(squares, across[query], farthest[cell]) >= thresholds[query]
                cell_masks[query] = near & (cell_masks[query] == 0)
            in_cell = _interested(everyone, cell_masks, count, 0, of_cell)
            for at in range(in_cell):
                query = of_cell[at]
                for i in range(RANK):
                    probes[query, i] = along[cell, i, query]
                if turn == 0:
                    across[query] = length_across(along[cell, RANK, query])  # at full effort
                    span = blocks[cell], blocks[cell + 1]
                    arrays = queries, probes, sketches, units, row_ids, lanes
                    thresholds[query] = _first_threshold(*arrays, query, *span, k, signed)
                probes[query, ACROSS], probes[query, THRESHOLD] = across[query], thresholds[query]

            open_groups = 0
            for group in range(size if in_cell else 0):
                if group % FAN == 0:
                    run = first_run + group // FAN
                    open_groups = _test_boxes(
                        probes, of_cell, in_cell, group_boxes, run, signed, group_masks
                    )
                if not open_groups >> group % FAN & 1:
                    continue
                in_group = _interested(of_cell, group_masks, in_cell, group % FAN, of_group)
                run = first_group + group
                open_blocks = _test_boxes(
                    probes, of_group, in_group, block_boxes, run, signed, block_masks
                )
                for place in range(FAN):
                    if not open_blocks >> place & 1:
                        continue
                    block = blocks[cell] + group * FAN + place
                    in_block = _interested(of_group, block_masks, in_group, place, of_block)
                    found = _test_rows(
                        probes, of_block, in_block, sketches, block, signed, row_masks, pairs
                    )
                    correlate_pairs(queries, units, block, pairs, found, exact)
                    for at in range(found):
                        query, row, r = pairs[at] // FAN, block * FAN + pairs[at] % FAN, exact[at]
                        if (r if signed else abs(r)) >= thresholds[query] and row_ids[row] >= 0:
                            offer(scores, ids, correlations, query, row_ids[row], r, signed)
                            thresholds[query] = max(thresholds[query], scores[query, k - 1] - SLACK)
                            probes[query, THRESHOLD] = thresholds[query]


@inner_kernel
def _interested(asking: I64, masks: I32, count: int, bit: int, chosen: I64) -> int:
    """List those of `count` queries whose masks have a bit set, and return how many they are."""
    found = 0
    for at in range(count, count + FAN):
        masks[at] = 0
    for at in range(0, count, FAN):
        found = append_bits(chosen, found, with_bit(masks, at, bit), at)
    for at in range(found):
        chosen[at] = asking[chosen[at]]
    return found


@inner_kernel
def _test_boxes(
    probes: F32, asking: I64, count: int, boxes: F32, run: int, signed: bool, masks: I32
) -> int:
    """Fill each query's mask of the open boxes in a run, and return those that are open to any."""
    opened = 0
    for at in range(count):
        masks[at] = bits = open_boxes(probes, asking[at], boxes, run, signed)
        opened |= bits
    return opened


@inner_kernel
def _test_rows(
    probes: F32, asking: I64, count: int, sketches: F32, block: int, signed: bool, masks: I32,
    pairs: I64,
) -> int:  # fmt: skip
    """List `query*FAN + place` for each of a block's rows that interests a query; count them."""
    opened = found = 0
    for at in range(count):
        masks[at] = bits = open_rows(probes, asking[at], sketches, block, signed)
        opened |= bits
    for at in range(count if opened else 0):
        found = append_bits(pairs, found, masks[at], asking[at] * FAN)
    return found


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
        r = correlation(queries, query, units, row)
        least = min(least, NONE if row_ids[row] < 0 else r if signed else abs(r))
    return least - SLACK
