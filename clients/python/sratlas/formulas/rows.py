"""Choosing the rows of a fit, and their weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas.formulas.data import Data
from sratlas.formulas.inputs import Inputs
from sratlas_core.arrays import F64, I64, Bools, plain
from sratlas_core.errors import InputError
from sratlas_search.inference.parametric import Rows

_SORTED = 30_000
"""A longer table is taken in its own order, and is not searched for copies."""
_EXTREME = 1e140
"""The squared errors of a target beyond this, or under its inverse, would not fit in a float."""
_HINT = 'mend it, or leave such rows out with missing="drop" (--drop-missing)'


@dataclass(frozen=True)
class Table:
    """What the user gave for one target."""

    data: Data
    target: str
    y: F64
    weights: F64 | None
    uncertainty: str | None


@dataclass(frozen=True)
class Usable:
    """The rows of a table that are complete and have some weight."""

    rows: Rows
    places: I64
    """Where each is in the table."""
    missing: I64
    """The table's rows that have an empty cell."""

    def take(self, which: slice) -> Usable:
        return Usable(self.rows.take(which), self.places[which], self.missing)


def usable(table: Table, inputs: Inputs, drop: bool) -> Usable:
    """Check a table's cells, and turn its uncertainties into weights."""
    data, X = table.data, inputs.encode(table.data)
    if len(table.y) != len(data):
        raise InputError(f"the target has {len(table.y):,} rows, but X has {len(data):,}")
    columns = [variable.column for variable in inputs.variables]
    empty = empty_rows(data, X, columns, drop)
    if len(data) and empty.all():
        emptiest = columns[np.isnan(X).sum(axis=0).argmax()]
        raise InputError(f"every row has an empty cell, most often in the column {emptiest!r}")
    empty |= empty_rows(data, table.y[:, None], [table.target], drop)
    weights = np.ones(len(data)) if table.weights is None else table.weights
    if weights.shape != table.y.shape:
        raise InputError(
            f"the weights have the shape {weights.shape}, but X has {len(data):,} rows"
        )
    empty |= empty_rows(data, weights[:, None], ["weights"], drop)
    _refuse(data, weights < 0, "weights must not be negative")
    if table.uncertainty is not None:
        errors = data.column(table.uncertainty)
        empty |= empty_rows(data, errors[:, None], [table.uncertainty], drop)
        with np.errstate(all="ignore"):
            weights = weights / errors**2
        wrong = (errors <= 0) | np.isinf(weights)
        _refuse(data, wrong & ~empty, f"the uncertainties in {table.uncertainty!r} must be above 0")
    places = np.flatnonzero(~empty & (weights > 0))
    if not len(places):
        cause = "every row has an empty cell" if empty.all() else "all the weights are zero"
        raise InputError(cause if len(data) else "the table has no rows")
    if (largest := np.abs(table.y[places]).max()) and not 1 / _EXTREME < largest < _EXTREME:
        raise InputError(
            f"{table.target!r} reaches {largest:.3g}; rescale it, or fit its logarithm"
        )
    rows = Rows(X, table.y, weights)
    return Usable(
        rows.take(places) if len(places) < len(X) else rows, places, np.flatnonzero(empty)
    )


def split(whole: Usable, last: float) -> tuple[Usable, Usable]:
    """Set the last rows apart: so many of them, or if `last` is under 1 that share."""
    count = len(whole.places)
    kept = count - math.ceil(round(last * count if last < 1 else last, 6))
    if not 2 <= kept < count:
        raise InputError(
            f"testing on the last {last:g} leaves {max(kept, 0)} of {count:,} rows to fit"
        )
    return whole.take(slice(kept)), whole.take(slice(kept, None))


def canonical(rows: Rows) -> tuple[Rows, I64]:
    """Make the rows independent of their order, and merge copies by adding up their weights.

    A copy is no new evidence, and it would spoil cross-validation. But where equal inputs also
    have unequal targets, equal rows are measurements that happen to agree, and they all stay.
    Return the new rows, and for each old one its place among them.
    """
    count = len(rows.y)
    if count > _SORTED:
        return Rows(*(plain(part, np.float64) for part in rows)), np.arange(count)
    order = np.lexsort([rows.weights, rows.y, *rows.X.T[::-1]])
    X, y, weights = rows.take(order)
    repeated = np.append(False, (X[1:] == X[:-1]).all(axis=1))
    repeated &= not (np.diff(y) != 0)[repeated[1:]].any()
    firsts = np.flatnonzero(~repeated)
    shuffled = np.random.default_rng(0).permutation(len(firsts))
    merged = Rows(X[firsts], y[firsts], np.add.reduceat(weights, firsts)).take(shuffled)
    places = np.empty(count, np.int64)
    places[order] = np.argsort(shuffled)[np.cumsum(~repeated) - 1]
    return Rows(*(plain(part, np.float64) for part in merged)), places


def empty_rows(data: Data, cells: F64, names: Sequence[str], allowed: bool) -> Bools:
    """Find the rows with an empty cell. An infinite one is always refused."""
    finite = np.isfinite(cells)
    if finite.all():
        return np.zeros(len(cells), bool)
    wrong = np.isinf(cells) if allowed else ~finite
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), wrong.shape[1])
        fault = "infinite; mend it" if np.isinf(cells[row, column]) else f"empty (NaN); {_HINT}"
        raise InputError(f"{data.places([row])} of column {names[column]!r} is {fault}")
    return np.asarray(~finite.all(axis=1))


def _refuse(data: Data, wrong: Bools, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{rule}; see {data.places(np.flatnonzero(wrong), 3)}")
