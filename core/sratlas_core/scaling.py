"""How well trees fit a target as they stand, and after linear scaling."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, Array, plain
from sratlas_core.errors import InputError
from sratlas_core.evaluate import evaluate
from sratlas_core.jit import borrowing_kernel, inner_kernel
from sratlas_core.noise import NOISE
from sratlas_core.phenotype import centre, peak, unit_scale
from sratlas_core.threads import parallel
from sratlas_core.trees import Trees

OUTPUTS_AT_ONCE = 2**22
"""At most this many outputs are held, which is 32 MB, unless one tree has more."""
WORST = -1e300
"""The R² of a model whose errors are too large to square. Unlike infinity, it can be averaged."""
_LEAST_PEAK = 1e-300
"""Smaller values count as 0, because scaling them up would overflow."""


def unit_target(y: F64) -> F64:
    """Return the target with zero mean and unit length."""
    largest = peak(y)
    unit = y * unit_scale(largest)
    squares = centre(unit)
    if squares <= len(y) * (NOISE * largest * unit_scale(largest)) ** 2:
        raise InputError(
            "the target is constant, so there is nothing to fit"
            if np.ptp(y) == 0
            else f"the target is constant up to rounding noise: it varies by under {NOISE:g} of "
            "its size; if those last digits are real, subtract its mean first"
        )
    centre(unit)  # once more, for what rounding left of a large offset
    return unit / np.linalg.norm(unit)


@dataclass(frozen=True)
class Target:
    """A target, which equals `centre + spread*standard`."""

    y: F64
    standard: F64
    """With zero mean and unit variance, under the weights."""
    centre: float
    spread: float
    roots: F64
    """The square roots of the rows' weights, whose mean is 1. It is empty if they are all equal."""

    @staticmethod
    def of(y: F64, weights: F64 | None = None) -> Target:
        """Standardise a target of any magnitude. One that is constant raises `InputError`.

        A row with a weight of 0 gets the mean as its target, so a wild value cannot overflow.
        """
        if weights is None or not np.ptp(weights):
            standard, scale = unit_target(y) * len(y) ** 0.5, unit_scale(peak(y))
            mean = float((y * scale).mean())
            spread = float(((y * scale - mean) * standard).mean())
            return Target(y, standard, mean / scale, spread / scale, np.empty(0))
        counted, weights = weights > 0, weights / weights.max()
        unit_target(y[counted])  # refuses a constant target
        scale = unit_scale(peak(y[counted]))
        scaled = np.where(counted, y, 0) * scale
        mean = float(np.average(scaled, weights=weights))
        spread = float(np.average((scaled - mean) ** 2, weights=weights)) ** 0.5
        standard, roots = counted * (scaled - mean) / spread, np.sqrt(weights / weights.mean())
        y = np.where(counted, y, mean / scale)
        return Target(y, standard, mean / scale, spread / scale, roots)


class Scaling(NamedTuple):
    """Four numbers for each tree. They are NaN for one that is not finite on every row."""

    r2: F64
    """1 - SSE/SST of the tree as it stands, under the target's weights."""
    scaled_r2: F64
    """The same for `slope*tree + intercept`, which is the best of all such lines."""
    slope: F64
    intercept: F64


def linear_scaling(trees: Trees, X: F64, target: Target) -> Scaling:
    """Evaluate trees on all rows of X, and compare their outputs with the target."""
    step = max(1, OUTPUTS_AT_ONCE // len(X))
    if len(trees) <= step:
        return compare(evaluate(trees, X), target)
    parts = (trees[first : first + step] for first in range(0, len(trees), step))
    return Scaling(*np.hstack([compare(evaluate(part, X), target) for part in parts]))


def compare(outputs: Array, target: Target) -> Scaling:
    """Compare each row of outputs with the target."""
    scaling = Scaling(*np.full((len(Scaling._fields), len(outputs)), np.nan))
    y, rows = plain(target.y, np.float64), len(target.y)

    def work(start: int, stop: int) -> None:
        found = Scaling(*(column[start:stop] for column in scaling))
        part = plain(outputs[start:stop], np.float64)
        numbers = target.standard, target.roots, target.centre, target.spread
        _compare(part, y, *numbers, np.empty(rows), found)

    parallel(work, len(outputs), 2**18 // rows)
    return scaling


def fit_of_trees(trees: Trees, X: F64, y: F64) -> F64:
    """Return what `fit_of_outputs` gives for the trees' outputs on all the rows."""
    return _recorded(linear_scaling(trees, X, Target.of(y)))


def fit_of_outputs(outputs: Array, y: F64) -> F64:
    """Return two numbers for each row of outputs: its R², and that of the best `a*outputs + b`.

    Both are NaN if an output is not finite.
    """
    return _recorded(compare(outputs, Target.of(y)))


def _recorded(found: Scaling) -> F64:
    r2 = np.maximum(found.r2, WORST)
    return np.column_stack([r2, np.maximum(r2, found.scaled_r2)])


@borrowing_kernel
def _compare(
    outputs: F64, y: F64, standard: F64, roots: F64, centre: float, spread: float, values: F64,
    found: Scaling,
) -> None:  # fmt: skip
    n = len(y)
    for tree in range(len(outputs)):
        r2 = 1 - _squared_distance(outputs[tree], y, roots, 1 / spread) / n
        mean, scale = centre_and_scale(outputs[tree], roots, values, n)
        if math.isfinite(mean):
            cross = squares = 0.0
            for i in range(n):
                cross += values[i] * standard[i] * _root(roots, i)
                squares += values[i] * values[i]
            slope = cross / squares if scale else 0.0
            found.r2[tree], found.scaled_r2[tree] = r2, min(slope * cross / n, 1.0)
            found.slope[tree] = slope * scale * spread
            found.intercept[tree] = centre - found.slope[tree] * mean


@inner_kernel
def _root(roots: F64, row: int) -> float:
    return float(roots[row]) if len(roots) else 1.0


@borrowing_kernel
def _squared_distance(a: F64, b: F64, roots: F64, scale: float) -> float:
    total = 0.0
    for i in range(len(a)):
        difference = (a[i] - b[i]) * scale * _root(roots, i)
        total += difference * difference
    return total


@borrowing_kernel
def centre_and_scale(values: F64, roots: F64, out: F64, n: int) -> tuple[float, float]:
    """Write `(values - mean)*scale*roots` to `out`, for the first n. Return the mean and the scale.

    `roots` is as in `Target`. The scale brings the weighted values under 1, so that their squares
    cannot overflow. It is 0, and so is all of `out`, if they are constant up to rounding noise or
    if their mean is not finite.
    """
    for i in range(len(roots)):
        out[i] = values[i] * roots[i]
    largest, share, mean, squares = peak(out[:n] if len(roots) else values[:n]), 1 / n, 0.0, 0.0
    scale = 1 / largest
    for i in range(n):
        mean += values[i] * (share * _root(roots, i) ** 2)
    for i in range(n):
        value = (values[i] - mean) * (scale * _root(roots, i))
        out[i], squares = value, squares + value * value
    if _LEAST_PEAK < largest < math.inf and squares > n * NOISE**2:
        return mean, scale
    for i in range(n):
        out[i] = 0.0
    return mean, 0.0
