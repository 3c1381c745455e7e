"""Boxes around runs of a cell's rows, so that a search can pass over many rows at once."""

import numpy as np

from sratlas_core.arrays import F32, I64
from sratlas_core.jit import kernel

FAN = 16
"""Rows in a block, blocks in a group, and groups in a set. A search tests them in one step."""
_ACROSS = 2.0
"""A query has about this many times more of its length across a subspace than along one axis."""


@kernel
def box_order(sketches: F32) -> I64:
    """Order (rows, coordinates) as a k-d tree does, so that blocks and groups are compact."""
    order, waiting = np.arange(len(sketches)), [(0, len(sketches))]
    while waiting:
        start, stop = waiting.pop()
        unit = FAN if stop - start <= FAN * FAN else FAN * FAN
        if stop - start <= FAN:
            continue
        axis, widest = 0, -1.0
        for column in range(sketches.shape[1]):
            low, high = np.inf, -np.inf
            for row in order[start:stop]:
                low, high = min(low, sketches[row, column]), max(high, sketches[row, column])
            width = (high - low) * (_ACROSS if column == sketches.shape[1] - 1 else 1.0)
            if width > widest:
                axis, widest = column, width
        keys = np.empty(stop - start, np.float32)
        for at in range(len(keys)):
            keys[at] = sketches[order[start + at], axis]
        rows = order[start:stop].copy()
        for at, place in enumerate(np.argsort(keys)):
            order[start + at] = rows[place]
        middle = start + -(-(stop - start) // unit) // 2 * unit
        waiting.append((start, middle))
        waiting.append((middle, stop))
    return order


def boxes(sketches: F32, size: int) -> F32:
    """Enclose each `size` rows of (rows, rank + 1), whose last column is the length across.

    Return (runs of FAN boxes, 2*rank + 1, FAN): the centres, the half widths, and the largest
    length across. That is minus infinity for the boxes that fill up the last run.
    """
    starts = np.arange(0, len(sketches), size)
    low, high = np.minimum.reduceat(sketches, starts), np.maximum.reduceat(sketches, starts)
    rank = sketches.shape[1] - 1
    table = np.zeros((-(-len(starts) // FAN) * FAN, 2 * rank + 1), np.float32)
    table[:, -1] = -np.inf
    table[: len(starts)] = np.c_[(high + low)[:, :-1] / 2, (high - low)[:, :-1] / 2, high[:, -1]]
    return table.reshape(-1, FAN, 2 * rank + 1).transpose(0, 2, 1)
