"""The exact correlations of queries with the rows that no bound could rule out."""

from typing import Any

from sratlas_core.arrays import F32, I64, Float
from sratlas_core.jit import inner_kernel
from sratlas_core.phenotype import LANES
from sratlas_core.simd import fma, load, splat, total
from sratlas_search.nearest.boxes import FAN


@inner_kernel
def correlation(queries: F32, query: int, units: F32, row: int) -> Float:
    length = units.shape[1]
    i, j, sums = query * length, row * length, splat(0.0, FAN)
    for d in range(0, length - LANES, FAN):
        sums = fma(load(queries, i + d, FAN), load(units, j + d, FAN), sums)
    return _finished(sums, queries, i, units, j)


@inner_kernel
def correlate_pairs(queries: F32, units: F32, block: int, pairs: I64, count: int, out: F32) -> None:
    """Fill `out` for pairs of a query and a row of one block, each given as `query*FAN + place`.

    Four are summed at a time, so that the processor waits for none. Both arrays need room for that.
    """
    length, first, last = units.shape[1], block * FAN, count - 1
    for at in range(0, count, 4):
        a, b = pairs[at], pairs[min(at + 1, last)]
        c, d = pairs[min(at + 2, last)], pairs[min(at + 3, last)]
        i0, i1, i2, i3 = a // FAN * length, b // FAN * length, c // FAN * length, d // FAN * length
        j0, j1 = (first + a % FAN) * length, (first + b % FAN) * length
        j2, j3 = (first + c % FAN) * length, (first + d % FAN) * length
        s0 = s1 = s2 = s3 = splat(0.0, FAN)
        for step in range(0, length - LANES, FAN):
            s0 = fma(load(queries, i0 + step, FAN), load(units, j0 + step, FAN), s0)
            s1 = fma(load(queries, i1 + step, FAN), load(units, j1 + step, FAN), s1)
            s2 = fma(load(queries, i2 + step, FAN), load(units, j2 + step, FAN), s2)
            s3 = fma(load(queries, i3 + step, FAN), load(units, j3 + step, FAN), s3)
        out[at] = _finished(s0, queries, i0, units, j0)
        out[at + 1] = _finished(s1, queries, i1, units, j1)
        out[at + 2] = _finished(s2, queries, i2, units, j2)
        out[at + 3] = _finished(s3, queries, i3, units, j3)


@inner_kernel
def _finished(sums: Any, queries: F32, i: int, units: F32, j: int) -> Float:
    """Add up the lanes. An atlas of format 1 may have half a vector more at the end of its rows."""
    if units.shape[1] % FAN == 0:
        return total(sums)
    end, zero = units.shape[1] - LANES, splat(0.0, LANES)
    return total(sums) + total(
        fma(load(queries, i + end, LANES), load(units, j + end, LANES), zero)
    )
