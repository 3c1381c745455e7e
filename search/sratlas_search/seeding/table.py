"""The caller's table, with the weight that each of its rows has in a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.errors import InputError
from sratlas_core.evaluate import evaluate
from sratlas_core.phenotype import peak, unit_scale
from sratlas_core.scaling import OUTPUTS_AT_ONCE, Scaling, Target, compare
from sratlas_core.trees import Trees


@dataclass(frozen=True)
class Table:
    """The caller's rows, without those that were given no weight."""

    X: F64
    y: F64
    given: F64 | None
    """The caller's weights, unless they are all equal."""
    places: I64
    """Each row's number in the caller's table."""
    wild: Bools
    """The rows that are not fitted. Models must still be defined on them."""

    @staticmethod
    def of(X: F64, y: F64, weights: F64 | None = None) -> Table:
        """Make a table with no wild rows. The weights must not be negative."""
        places = np.arange(len(y))
        if weights is not None and not weights.all():
            places = np.flatnonzero(weights)
            X, y, weights = X[places], y[places], weights[places]
        if not len(y):
            raise InputError("every row has a weight of 0, so there is nothing to fit")
        given = weights / weights.max() if weights is not None and np.ptp(weights) else None
        return Table(X, y, given, places, np.zeros(len(y), bool))

    @cached_property
    def weights(self) -> F64 | None:
        """Each row's weight in a fit, with a mean of 1, or None if they are all equal."""
        if self.given is None and not self.wild.any():
            return None
        weights = ~self.wild * (1.0 if self.given is None else self.given)
        return np.asarray(weights / weights.mean())

    @cached_property
    def target(self) -> Target:
        """The target, standardised under the weights. A wild row's standard value is 0."""
        if self.weights is None:
            return Target.of(self.y)
        usual = self.y[~self.wild]
        Target.of(usual)  # refuses a constant target
        scale = unit_scale(peak(usual))
        y = np.where(self.wild, 0, self.y) * scale
        centre = float(np.average(y, weights=self.weights))
        spread = float(np.average((y - centre) ** 2, weights=self.weights)) ** 0.5
        return Target(self.y, ~self.wild * (y - centre) / spread, centre / scale, spread / scale)

    @np.errstate(all="ignore")
    def compare(self, outputs: F64) -> Scaling:
        """Compare each row of outputs with the target, under the weights."""
        target = self.target
        if self.weights is None:
            return compare(outputs, target)
        shares = self.weights / len(self.y)

        def mean(values: F64) -> F64:
            return np.asarray(np.einsum("ij,j->i", values, shares))  # BLAS would start threads

        misses = (outputs - target.centre) / target.spread - target.standard
        r2 = 1 - mean(misses * misses)
        unit = np.abs(outputs).max(axis=1).clip(1e-300)
        values = outputs / unit[:, None]
        values -= (means := mean(values))[:, None]
        cross, squares = mean(values * target.standard), mean(values * values)
        slope = np.where(squares > 0, cross / squares, 0) * np.isfinite(squares)
        scaled_r2 = np.minimum(slope * cross, 1)
        slope *= target.spread
        return Scaling(r2, scaled_r2, slope / unit, target.centre - slope * means)

    @np.errstate(all="ignore")
    def error(self, tree: Trees) -> float:
        """Return a tree's weighted squared error as a share of the variance, to the last digit."""
        misses = (evaluate(tree, self.X)[0] - self.y) / self.target.spread
        misses[self.wild] = 0
        return float(np.fmin(np.average(misses**2, weights=self.weights), np.inf))

    def scaling(self, trees: Trees) -> Scaling:
        """Evaluate trees on all the rows, and compare their outputs with the target."""
        step = max(1, OUTPUTS_AT_ONCE // len(self.y))
        if len(trees) <= step:
            return self.compare(evaluate(trees, self.X))
        parts = (trees[first : first + step] for first in range(0, len(trees), step))
        return Scaling(*np.hstack([self.compare(evaluate(part, self.X)) for part in parts]))

    @cached_property
    def usual(self) -> tuple[F64, F64]:
        """The inputs and the targets of the rows that are not wild."""
        return (self.X[~self.wild], self.y[~self.wild]) if self.wild.any() else (self.X, self.y)
