"""Checking the caller's data, and choosing a few of its rows."""

import math
from collections.abc import Iterable
from itertools import islice
from operator import length_hint
from typing import Any

import numpy as np

from sratlas_core import limits
from sratlas_core.arrays import F64, I64, Array, plain
from sratlas_core.errors import InputError


def numbers(values: Any, name: str) -> Array:
    """Return float64, or float32 if that is what was given."""
    limits.VALUES.check(math.prod(getattr(values, "shape", ())))
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def listed[T](items: Iterable[T]) -> list[T]:
    """Return a call's individuals, having read no more of them than the limit."""
    limits.TREES.check(length_hint(items))
    batch = list(islice(items, limits.TREES.most + 1))
    limits.TREES.check(len(batch))
    return batch


def as_rows(X: Any, finite: bool = True) -> F64:
    """Return (rows, columns). A vector is one column."""
    if X is None:
        raise InputError("X is missing")
    rows = numbers(X, "X")
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"X must have the shape (rows, columns), not {np.shape(X)}")
    limits.ROWS.check(rows.shape[0])
    limits.COLUMNS.check(rows.shape[1])
    if finite:
        _check_finite(rows, "X")
    return plain(rows, np.float64)


def as_target(y: Any, rows: int) -> F64:
    if y is None:
        raise InputError("y is missing")
    target = numbers(y, "y")
    if target.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y has the shape {target.shape}, but X has {rows:,} rows")
    _check_finite(target.ravel(), "y")
    return plain(target.ravel(), np.float64)


def thin(X: F64, most: int) -> I64:
    """Choose at most `most` rows, the same ones every time, from all through their sorted order.

    Each column's extremes and its value nearest to zero come first, because that is where
    expressions are undefined. The others are cut into equal runs, and each run gives one row at
    random. Evenly spaced rows would see a periodic function at one phase only.
    """
    if len(X) <= most:
        return np.arange(len(X))
    edges = np.unique([X.argmin(axis=0), X.argmax(axis=0), np.abs(X).argmin(axis=0)])[: most // 2]
    rest = np.lexsort(X.T[2::-1])
    rest = rest[~np.isin(rest, edges)]
    bounds = np.arange(most - len(edges) + 1) * len(rest) // (most - len(edges))
    drawn = np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
    return np.sort(np.concatenate([edges, rest[drawn]]))


def _check_finite(values: Array, name: str) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        at = np.unravel_index(finite.argmin(), values.shape)
        where = f"row {at[0]}" + (f", column {at[1]}" if len(at) > 1 else "")
        value = "NaN" if np.isnan(values[at]) else "infinite"
        raise InputError(f"{name} is {value} at {where} (counting from 0); drop or fill such rows")
