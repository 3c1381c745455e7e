"""Learning what an engine's function means by calling it, since its name proves nothing."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.operators import GUARD, OPERATORS

_ORDINARY = (0.13, 0.4, 0.77, 1.0, 1.6, 2.0, 2.9)
_EXTREME = (1e-150, 1e-30, 1e-11, 1e-7, 2e-4, GUARD, 1.1 * GUARD, 0.02, 40.0, 600.0, 1e7, 1e150)
"""Where protected operators put their thresholds and their clipping."""


@dataclass(frozen=True)
class Meaning:
    operator: str | None
    """The row of the operator table that the function agrees with on ordinary values."""
    exact: bool
    """Whether they agree on zeros, extremes and NaN too."""
    function: Callable[..., F64]
    """The function on arrays, with NaN where it raises."""


@contextmanager
def quietly() -> Iterator[None]:
    """Call the user's functions on values that they may not expect."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


@quietly()
def probe(function: Callable[..., Any], arity: int, scalars: bool) -> Meaning:
    """`scalars` says that the engine calls it on Python floats; arrays are tried otherwise."""
    arguments, ordinary = _arguments(arity)
    one_by_one, whole = _one_by_one(function), _whole(function)
    each, together = one_by_one(*arguments), whole(*arguments.copy())
    if not scalars or np.isnan(each).all():
        values, on_arrays = together, whole
    else:
        values, on_arrays = each, whole if _agree(each, together).all() else one_by_one
    expected = _expected(arity)
    for name, wanted in expected.items():
        if _agree(values, wanted).all():
            return Meaning(name, True, on_arrays)
    for name, wanted in expected.items():
        if _agree(values, wanted)[ordinary & np.isfinite(wanted)].all():
            return Meaning(name, False, on_arrays)
    return Meaning(None, False, on_arrays)


def _whole(function: Callable[..., Any]) -> Callable[..., F64]:
    def call(*arguments: F64) -> F64:
        try:
            return np.broadcast_to(np.asarray(function(*arguments), np.float64), len(arguments[0]))
        except Exception:
            return np.full(len(arguments[0]), math.nan)

    return call


def _one_by_one(function: Callable[..., Any]) -> Callable[..., F64]:
    def guarded(*arguments: float) -> float:
        try:
            return float(function(*arguments))
        except Exception:
            return math.nan

    return lambda *arrays: np.fromiter(
        map(guarded, *(a.tolist() for a in arrays), strict=True), np.float64
    )


def _agree(a: F64, b: F64) -> Any:
    return np.isclose(a, b, rtol=1e-9, atol=0) | ~(np.isfinite(a) | np.isfinite(b))


@cache
def _arguments(arity: int) -> tuple[F64, Any]:
    """Return (arity, probes) arguments, and which probes are all ordinary."""
    sizes = np.array(_ORDINARY + _EXTREME if arity < 3 else _ORDINARY[::3])
    values = [*sizes, *-sizes, 0.0, math.nan]
    grid = np.array(list(itertools.product(values, repeat=min(arity, 3)))).T
    arguments = grid[np.arange(arity) % 3]
    return arguments, np.isin(np.abs(arguments), _ORDINARY).all(axis=0)


@cache
def _expected(arity: int) -> dict[str, F64]:
    arguments, _ = _arguments(arity)
    rows = [row for row in OPERATORS.values() if row.arity == arity]
    return {
        row.name: np.fromiter(map(row.function, *arguments, strict=True), np.float64)
        for row in rows
    }
