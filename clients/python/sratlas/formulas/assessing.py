"""Settling a candidate's constants, and measuring how well it fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sratlas.formulas.model import Model, Noise
from sratlas_core.arrays import F64
from sratlas_search.inference.digits import rounded
from sratlas_search.inference.parametric import Parametric, Rows
from sratlas_search.inference.solving import minimise, squared_errors, triangles
from sratlas_search.inference.uncertainty import Uncertainty

_MANY_ROWS = 2000
"""The search may have fitted a longer table on a sample, so its constants are fitted again. Those
of a shorter one stay, because the search may have shrunk them on purpose."""
_EXACT = 1e-6
"""A fit with a smaller relative error is fitted again too, so that its last digits are right."""
_STEPS, _DAMPING = 8, 1e-16
"""Such a fit starts close to the optimum, so it takes a few nearly undamped steps."""


@dataclass(frozen=True)
class Errors:
    """A formula's mean squared errors on some rows."""

    plain: float
    """In the target's units, weighted as the user asked."""
    fitted: float
    """Weighted as in the fit, which also allows for relative errors."""

    @staticmethod
    @np.errstate(all="ignore")
    def of(residuals: F64, rows: Rows, fit_weights: F64) -> Errors:
        squares = np.where(np.isnan(residuals), np.inf, residuals**2)
        plain = np.average(squares, weights=rows.weights)
        return Errors(float(plain), float(np.mean(squares * fit_weights)))

    def times(self, factor: float) -> Errors:
        return Errors(self.plain * factor, self.fitted * factor)


UNKNOWN = Errors(math.nan, math.nan)


@dataclass(frozen=True)
class Scored:
    """A formula, with its errors on the rows that it was fitted to."""

    model: Model
    errors: Errors
    left_out: Errors
    """The errors, to first order, if each row in turn were left out of the fit of the constants."""

    @staticmethod
    @np.errstate(all="ignore")
    def of(model: Model, rows: Rows, fit_weights: F64) -> Scored:
        residuals = rows.y - model.predict(rows.X)
        errors = Errors.of(residuals, rows, fit_weights)
        if model.uncertainty.freedom < 1:
            return Scored(model, errors, UNKNOWN)
        leverage = model.uncertainty.leverage(model.parametric, rows.X) * fit_weights
        # A row that alone decides a constant says nothing of the error, and has a leverage of 1.
        grown = np.where(leverage < 1 - 1e-6, residuals / (1 - leverage), residuals)
        return Scored(model, errors, Errors.of(grown, rows, fit_weights))


def settle(model: Parametric, rows: Rows) -> tuple[Parametric, Uncertainty]:
    """Round a formula's constants, and say how well the rows determine them."""
    upper = triangles(model, rows, model.values[None])
    exact = squared_errors(upper)[0] < _EXACT**2 * (rows.weights @ rows.y**2)
    if len(rows.y) > _MANY_ROWS or exact:
        values, upper = minimise(model, rows, model.values[None], _STEPS, _DAMPING, upper)
        model = model.with_values(values[0])
    if np.isnan(upper).any():
        unknown = np.full(len(model.constants), np.nan)
        return model, Uncertainty(math.nan, 0, unknown[:, None], unknown)
    uncertainty = Uncertainty.of(upper[0], len(rows.y))
    short = rounded(model, rows, upper[0], uncertainty.variance)
    # Where constants nearly cancel, the covariance suits only the derivatives that it was made of.
    upper = triangles(short, rows, short.values[None]) if short != model else upper
    root = uncertainty.root if np.isnan(upper).any() else Uncertainty.of(upper[0], len(rows.y)).root
    return short, replace(uncertainty, root=root)


def r2_of(squared_error: float, rows: Rows) -> float:
    """As in scikit-learn, a constant target has an R² of 1 if it is met, and otherwise of 0."""
    mean = np.average(rows.y, weights=rows.weights)
    variance = float(np.average((rows.y - mean) ** 2, weights=rows.weights))
    if np.ptp(rows.y) and variance:
        return 1 - squared_error / variance
    return (
        squared_error if math.isnan(squared_error) else float(squared_error <= (1e-12 * mean) ** 2)
    )


def noise_of(relative_scale: Callable[[F64], F64], rows: Rows) -> Noise:
    """Tabulate the search's scale of errors, so that it can be saved."""
    values = np.quantile(rows.y, np.linspace(0, 1, 13), method="nearest")
    values = np.unique([*values, 0.0, *(10 * values[[0, -1]])])
    scales, typical = relative_scale(values), float(1 / np.mean(1 / rows.weights))
    if not np.ptp(scales) and scales[0] == 1:
        return Noise((), (), typical)
    return Noise(tuple(values.tolist()), tuple(scales.tolist()), typical)
