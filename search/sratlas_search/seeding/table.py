"""The caller's table, with the weight that each of its rows has in a fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_core.errors import InputError
from sratlas_core.evaluate import evaluate
from sratlas_core.scaling import Target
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
        return Target.of(self.y, self.weights)

    @np.errstate(all="ignore")
    def error(self, tree: Trees) -> float:
        """Return a tree's weighted squared error as a share of the variance, to the last digit."""
        misses = (evaluate(tree, self.X)[0] - self.y) / self.target.spread
        misses[self.wild] = 0
        return float(np.fmin(np.average(misses**2, weights=self.weights), np.inf))

    @cached_property
    def usual(self) -> tuple[F64, F64]:
        """The inputs and the targets of the rows that are not wild."""
        return (self.X[~self.wild], self.y[~self.wild]) if self.wild.any() else (self.X, self.y)
