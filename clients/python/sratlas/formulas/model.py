"""All that is needed to predict from one formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sratlas.formulas.inputs import Inputs
from sratlas_core.arrays import F64
from sratlas_search.inference.parametric import Parametric
from sratlas_search.inference.uncertainty import Uncertainty


@dataclass(frozen=True)
class Noise:
    """How the size of the errors varies from row to row."""

    values: tuple[float, ...]
    """Some values of the target, rising. There are none if the errors are absolute."""
    scales: tuple[float, ...]
    """The relative size of an error at each of those."""
    typical_weight: float
    """The weight of a row whose variance is the mean of those that were fitted."""

    def scale(self, predictions: F64) -> F64:
        """Join the known scales by straight lines, and continue the outer two."""
        if not self.values:
            return np.ones_like(predictions)
        x, y = np.array(self.values), np.array(self.scales)
        at = np.clip(x.searchsorted(predictions), 1, len(x) - 1)
        line = y[at] + (predictions - x[at]) * (y[at] - y[at - 1]) / (x[at] - x[at - 1])
        return np.asarray(np.maximum(line, y.min()))


@dataclass(frozen=True)
class Model:
    inputs: Inputs
    parametric: Parametric
    uncertainty: Uncertainty
    noise: Noise
    inflation: float = 1.0
    """How many times the fit's own statistics understate the squared error on new rows."""

    def encode(self, table: Any) -> F64:
        """Get the variables from a user's table, which needs only the columns in the formula."""
        used = self.parametric.columns
        return self.inputs.encode(self.inputs.matched(table, self.inputs.columns_of(used)), used)

    def predict(self, X: F64) -> F64:
        """A row with an empty cell has no value, even where the formula would hide that."""
        values = self.parametric.predict(X)
        for column in self.parametric.columns:
            values[np.isnan(X[:, column])] = np.nan
        return values

    def interval(self, X: F64, level: float, weights: F64 | float) -> tuple[F64, F64]:
        """Bound a new measurement of some weight. An infinite weight bounds the formula itself."""
        from scipy.special import stdtrit

        values, known = self.predict(X), self.uncertainty
        with np.errstate(all="ignore"):
            spread = known.leverage(self.parametric, X) + self.noise.scale(values) ** 2 / weights
            half = np.sqrt(known.variance * self.inflation * spread)
            half *= stdtrit(known.freedom, (1 + level) / 2)
            return values - half, values + half
