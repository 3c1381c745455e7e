"""Sparse and shrunken linear models, against which a formula has to earn its place."""

import math
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, plain
from sratlas_search.algebra import products
from sratlas_search.seeding import tuning
from sratlas_search.seeding.sample import Sample


class Line(NamedTuple):
    """A linear model of a sample's target."""

    bias: float
    slopes: F64
    error: float
    """The error to expect on new rows."""

    def predict(self, data: F64) -> F64:
        """Return its outputs on data of the shape (columns, rows)."""
        return np.asarray(self.bias + np.einsum("i,ij->j", self.slopes, data))


class _Design(NamedTuple):
    """Columns and then a target, centred, multiplied by the rows' scales, and of unit length."""

    units: F64
    gram: F64
    means: F64
    lengths: F64

    @staticmethod
    def of(columns: F64, y: F64, scales: F64) -> _Design:
        values = np.vstack([columns, y])
        peaks = np.abs(values).max(axis=1).clip(1e-300)
        values /= peaks[:, None]
        means = np.average(values, axis=1, weights=scales**2)
        units = plain((values - means[:, None]) * scales, np.float64)
        # A column that is constant but for rounding must not be magnified.
        lengths = np.linalg.norm(units, axis=1).clip(tuning.Drawing.least_variation)
        units /= lengths[:, None]
        products(units, units, len(y), False, gram := np.empty((len(units), len(units))))
        return _Design(units, gram, means * peaks, lengths * peaks)


def best_columns(columns: F64, y: F64, scales: F64, most: int, given: int = 0) -> list[int]:
    """Return the columns in the order in which forward selection takes them to fit y.

    The first `given` columns are in the model from the start, and are not returned.
    """
    return _forward(_Design.of(columns, y, scales).gram, most, given)


def average_line(sample: Sample, dependence: float = 1.0) -> Line:
    """Average ridge regressions of every strength, on few columns and on all, by their evidence.

    So a table with one strong column gets a sparse line, and one with many weak columns gets a
    shrunken one. Beforehand, using all the columns is as likely as not, and every smaller number of
    them is equally likely. It takes `dependence` rows to hold the evidence of one independent row.
    """
    tuned, rows, count = tuning.Blending, len(sample.y), len(sample.data)
    design = _Design.of(sample.rows, sample.y, sample.scales[:rows])
    order = _forward(design.gram, min(tuned.selected_columns, count - 1, rows // 3), 0)
    subsets = [*(order[:size] for size in range(1, len(order) + 1)), list(range(count))]
    ridges = np.logspace(*tuned.log_ridges, tuned.ridges)[:, None]
    slopes = np.zeros((len(subsets), len(ridges), count))
    evidence = np.empty((len(subsets), len(ridges)))
    for at, subset in enumerate(subsets):
        strengths, directions = np.linalg.eigh(design.gram[np.ix_(subset, subset)])
        along, damped = design.gram[-1, subset] @ directions, strengths.clip(0) + ridges
        slopes[at][:, subset] = along / damped @ directions.T
        left = (1 - (along**2 / damped).sum(axis=1)).clip(tuning.Fitting.exact)
        misfit = (rows - 1) / dependence * np.log(left)
        evidence[at] = -(misfit + np.log(damped / ridges).sum(axis=1)) / 2
        evidence[at] -= math.log(math.comb(count, len(subset)) * (count if at < len(order) else 1))
    chances = np.exp(evidence - evidence.max())
    mean = np.einsum("ij,ijk->k", chances / chances.sum(), slopes)
    mean *= design.lengths[-1] / design.lengths[:-1]
    at, strength = divmod(int(evidence.argmax()), len(ridges))
    error = _cross_validate(design, subsets[at], float(ridges[strength, 0]), sample.scales[:rows])
    return Line(float(design.means[-1] - mean @ design.means[:-1]), mean, error)


def _forward(gram: F64, most: int, given: int) -> list[int]:
    """Select columns by sweeping their Gram matrix, whose last row is the target's."""
    gram, order = gram.copy(), []
    for step in range(given + most):
        left = gram.diagonal()[:-1]
        usable = left > tuning.Blending.least_novelty
        gains = usable * gram[-1, :-1] ** 2 / np.where(usable, left, 1)
        best = step if step < given else int(gains.argmax())
        if usable[best]:
            order.append(best)
            gram -= np.outer(gram[best], gram[best] / gram[best, best])
    return [column for column in order if column >= given]


def _cross_validate(design: _Design, subset: list[int], ridge: float, scales: F64) -> float:
    """Return a ridge regression's error by rows and by runs, combined as for any other model."""
    tuned, rows = tuning.Validating, len(scales)
    strengths, directions = np.linalg.eigh(design.gram[np.ix_(subset, subset)])
    whitened = (directions / np.sqrt(strengths.clip(0) + ridge)).T @ design.units[subset]
    basis = np.vstack([whitened, scales / np.linalg.norm(scales)])
    residual = design.units[-1] - np.einsum("ij,j->i", basis, design.units[-1]) @ basis
    freedom = (1 - (basis**2).sum(axis=0)).clip(tuned.least_freedom)
    by_row, by_run = ((residual / freedom) ** 2).sum() + tuning.Fitting.exact, 0.0
    for run in np.array_split(np.arange(rows), tuned.runs):
        part = basis[:, run]
        others = (1 + tuned.least_freedom) * np.eye(len(basis)) - part @ part.T
        by_run += (
            (residual[run] + np.linalg.solve(others, part @ residual[run]) @ part) ** 2
        ).sum()
    ratio = np.clip(by_run / by_row, 1, tuned.largest_run_ratio)
    return float(by_row * ratio**0.5 * design.lengths[-1] ** 2 / rows)
