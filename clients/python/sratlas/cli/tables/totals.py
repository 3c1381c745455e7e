"""Finding rows that only add up the rows above them."""

from bisect import bisect_left

import numpy as np

from sratlas.cli.tables.cells import Cells
from sratlas.cli.tables.layout import DataRange
from sratlas_core.arrays import F64, Bools
from sratlas_core.errors import InputError

_ROUNDING = 1e-3
"""A total may differ this much, relatively, from the sum of the rounded numbers above it."""
_FEWEST_SUMMED = 5
"""With fewer rows, data such as 1, 2, 3 too often ends in its own sum by chance."""


def without_totals(cells: Cells, layout: DataRange, values: F64) -> tuple[F64, Bools]:
    """Drop the labelled subtotals, and refuse a last row that is a total without saying so.

    Return the other rows, and which of the given ones they are. An empty cell counts as 0.
    """
    kept = np.ones(len(values), dtype=bool)
    start, earlier = 0, np.zeros(values.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        since = np.zeros(values.shape[1])
        for row in layout.called_totals:
            index = bisect_left(layout.rows, row)
            since += _total(values[start:index])
            start = index
            if _is_sum(values[index], since) or _is_sum(values[index], earlier + since):
                kept[index], start = False, index + 1
                earlier, since = earlier + since, np.zeros_like(since)
        if not kept.all():
            cells.leave_out([layout.rows[i] for i in np.flatnonzero(~kept).tolist()], "as a total")
            values = values[kept]
        if (
            (cells.names is None or cells.separator)
            and len(values) > _FEWEST_SUMMED
            and values.shape[1] > 1
        ):
            above = _total(values[:-2])
            # In a series that doubles, every row is about the sum of those above it.
            doubling = np.isclose(values[-2], above, rtol=0.1).all()
            if _is_sum(values[-1], above + values[-2]) and not doubling:
                raise InputError(
                    f"{cells.show(layout.rows[-1])} is the sum of the rows above it; "
                    "delete it if it is a total, or move it up if it is data"
                )
    return values, kept


def _total(rows: F64) -> F64:
    total = rows.sum(axis=0)
    return np.asarray(np.nansum(rows, axis=0) if np.isnan(total).any() else total)


def _is_sum(row: F64, sums: F64) -> bool:
    return bool(row.all() and np.isclose(row, sums, rtol=_ROUNDING, atol=0).all())
