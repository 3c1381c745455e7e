"""Rounding constants to the digits that the data support."""

import math

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.inference.parametric import Parametric, Rows
from sratlas_search.inference.solving import SINGULAR

_FINER = 3.0
"""The last digit is worth at most a standard error over this. So an error that begins with 1 or 2
covers two digits, much as in the rule of the Particle Data Group."""
_MOST_DIGITS = 12
"""Beyond these, the digits of a constant that fits exactly are rounding noise."""
_HARMLESS = 0.25
"""For each constant, rounding may move the outputs by this share of one row's squared error."""


@np.errstate(all="ignore")
def rounded(model: Parametric, rows: Rows, upper: F64, variance: float) -> Parametric:
    """Round the constants of a fit whose triangle is `upper`, without harming the fit."""
    if not model.constants:
        return model
    before, variance = model.predict(rows.X), variance if variance > 0 else 0.0
    allowed = _HARMLESS * len(model.constants) * variance
    allowed += float(rows.weights @ (before * 10.0 ** (2 - _MOST_DIGITS)) ** 2)
    # More digits are needed where the formula is far from linear within a standard error.
    for extra in (0, 1, 2, 4):
        trial = model.with_values(_in_turn(model.values, upper, math.sqrt(variance), extra))
        if rows.weights @ (trial.predict(rows.X) - before) ** 2 <= allowed:
            return trial
    return model


def _in_turn(values: F64, upper: F64, noise: float, extra: int) -> F64:
    """Round the last constant first, and let the others make up for it before they are rounded.

    Rounding each on its own would spoil a fit whose constants nearly cancel. This is Babai's
    nearest-plane method. A constant gets the digits of its error when the later ones are held.
    """
    result = values.copy()
    for at in reversed(range(len(values))):
        own, error = float(values[at]), math.inf
        if abs(upper[at, at]) > SINGULAR * np.linalg.norm(upper[:, at]):
            own -= float(upper[at, :-1] @ (result - values) / upper[at, at])
            error = noise / abs(upper[at, at])
        supported = np.floor(np.log10(abs(own))) - np.floor(np.log10(error / _FINER)) + 1
        digits = int(np.clip(np.nan_to_num(supported), 1, _MOST_DIGITS)) + extra
        result[at] = float(f"{own:.{digits - 1}e}")
    return result
