"""The rows that formulas are fitted on, in the form that the kernels take."""

from functools import cached_property

import numpy as np

from sratlas_core.arrays import F64, plain
from sratlas_search.laws import tuning

TINY = 1e-150
"""Stands for zero wherever a logarithm is taken."""


class Rows:
    """Columns, a target and weights.

    `weights` multiply the residuals, and are scaled so that the target's weighted variance is 1.
    """

    def __init__(self, X: F64, y: F64, weights: F64) -> None:
        self.columns, self.y = plain(X.T, np.float64), y
        self.count, self.width = X.shape
        weights = weights / weights.max()
        mean = np.average(y, weights=weights**2)
        spread = _size(weights * (y - mean)) or _size(weights * y) or 1.0
        self.weights = weights / spread
        self.target = self.weights * y
        size = float(np.mean(self.target**2))
        stage = tuning.Fitting
        self.floor = max(stage.floor * min(size, stage.largest_offset), stage.rounding * size, TINY)
        """The error that rounding alone can leave."""
        self.exact = stage.exact_floors * self.floor
        """An error up to this counts as none."""

        self.logs = np.log(np.where(self.columns == 0, TINY, np.abs(self.columns)))
        self.signs = np.where(self.columns < 0, -1.0, 1.0)
        self.positive = (self.columns > 0).all(axis=1)
        nonzero = self.columns != 0
        self.has_zero = ~nonzero.all(axis=1)
        self.centres = (self.logs * nonzero).sum(axis=1) / np.maximum(nonzero.sum(axis=1), 1)
        lows, highs = self.columns.min(axis=1)[:, None], self.columns.max(axis=1)[:, None]
        self.binary = ((self.columns == lows) | (self.columns == highs)).all(axis=1)
        """The columns with only two values, whose powers the data cannot tell apart."""
        self.freedom = np.where(self.binary, 0, np.where(self.has_zero, 1, 2))
        """2 where a column's power may be fitted in any term, 1 where only in those that have
        the column, and 0 where never."""
        self.arrays = self.logs, self.signs, self.centres, self.target, self.weights

    @cached_property
    def distinct(self) -> list[int]:
        """How many different values each column takes."""
        return [len(np.unique(column)) for column in self.columns]


def _size(values: F64) -> float:
    """Return the root mean square, for numbers of any scale."""
    largest = float(np.abs(values).max())
    return largest * float(np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0
