"""Upper bounds on a query's correlation with a cell, with its boxes and with its rows.

The bounds take a query and a row to be parallel across the cell's subspace, which they seldom are.
An effort under 1 takes their cosine there to be no larger than the effort.

Kernels read a query from its `probe`: a row of `PROBE` numbers, which are its coordinates in the
subspace, its length across it, and the correlation that a row must reach to be of interest.
"""

from typing import Any

import numpy as np

from sratlas_core.arrays import F32, Float
from sratlas_core.jit import inner_kernel
from sratlas_core.simd import absolute, add, at_least, fma, load, load_one, splat
from sratlas_search.nearest.boxes import FAN
from sratlas_search.nearest.cells import RANK
from sratlas_search.nearest.matching import SLACK

ACROSS, THRESHOLD, PROBE = RANK, RANK + 1, RANK + 2
_ONE = np.float32(1.0)


@inner_kernel
def length_across(squares: Float) -> Float:
    """Return a unit vector's length across a subspace, given its squared length along it."""
    return np.sqrt(max(_ONE + SLACK - squares, SLACK))


@inner_kernel
def cell_bound(squares: Float, across: Float, farthest: Float) -> Float:
    """Bound a query's correlation with all rows no farther than `farthest` from the subspace."""
    row_across = min(farthest, across / np.sqrt(squares + across * across))
    row_squares = max(_ONE + SLACK - row_across * row_across, np.float32(0.0))
    return np.sqrt(squares * row_squares) + across * row_across + SLACK


@inner_kernel
def open_boxes(probes: F32, query: int, boxes: F32, run: int, signed: bool) -> Any:
    """Return a bit for each box in a run that may hold a row of interest."""
    at = run * (2 * RANK + 1) * FAN
    centres = _products(probes, query, boxes, at, False)
    widths = _products(probes, query, boxes, at + RANK * FAN, True)
    inside = add(centres if signed else absolute(centres), widths)
    return _reaching(probes, query, inside, load(boxes, at + 2 * RANK * FAN, FAN))


@inner_kernel
def open_rows(probes: F32, query: int, sketches: F32, block: int, signed: bool) -> Any:
    """Return a bit for each row in a block that may be of interest."""
    inside = estimates(probes, query, sketches, block, signed)
    return _reaching(probes, query, inside, load(sketches, (block * (RANK + 1) + RANK) * FAN, FAN))


@inner_kernel
def estimates(probes: F32, query: int, sketches: F32, block: int, signed: bool) -> Any:
    """Return the part of each correlation in a block that lies along the subspace."""
    inside = _products(probes, query, sketches, block * (RANK + 1) * FAN, False)
    return inside if signed else absolute(inside)


@inner_kernel
def _reaching(probes: F32, query: int, inside: Any, across: Any) -> Any:
    bound = fma(load_one(probes, query * PROBE + ACROSS, FAN), across, inside)
    return at_least(bound, load_one(probes, query * PROBE + THRESHOLD, FAN))


@inner_kernel
def _products(probes: F32, query: int, table: F32, at: int, magnitudes: bool) -> Any:
    """Multiply a query's coordinates, or their magnitudes, with FAN rows held as columns."""
    even = odd = splat(0.0, FAN)
    for i in range(0, RANK, 2):
        a = load_one(probes, query * PROBE + i, FAN)
        b = load_one(probes, query * PROBE + i + 1, FAN)
        even = fma(absolute(a) if magnitudes else a, load(table, at + i * FAN, FAN), even)
        odd = fma(absolute(b) if magnitudes else b, load(table, at + (i + 1) * FAN, FAN), odd)
    return add(even, odd)
