"""Fitting a given form, whose constants may be of any size and sign."""

import numpy as np

from sratlas_core.arrays import F64
from sratlas_core.data import thin
from sratlas_search.inference.parametric import Parametric, Rows
from sratlas_search.inference.solving import minimise, squared_errors

_STAGES = ((256, 96, 5), (32, 256, 20), (6, 2048, 200))
"""How many starts go on in each stage, on how many rows, and for how many steps."""
_DAMPING = 1e-2
"""The first steps from an arbitrary start are cautious."""
_SAME = 1e-6
"""Fits whose errors differ by less than this share are equally good."""


def fit_form(model: Parametric, rows: Rows, random_state: int) -> Parametric | None:
    """Fit the constants, or return None if no values were found that are defined on the rows.

    A constant that has a value starts there. One that is NaN starts at many values, of the sizes
    that the data suggest.
    """
    if not model.constants:
        return model
    given, random = model.values, np.random.default_rng(random_state)
    values = np.where(np.isnan(given), _drawn(model, rows, random), given)
    values = values if np.isnan(given).any() else values[:1]
    for count, most, steps in _STAGES:
        sample = rows.take(thin(rows.X[:, model.columns], most))
        values, upper = minimise(model, sample, values[:count], steps, _DAMPING)
        errors = squared_errors(upper)
        order = np.argsort(errors, stable=True)
        values, errors = values[order], errors[order]
    if not np.isfinite(errors[0]):
        return None
    # Of equal fits, as with a width that is squared, people expect the small and positive one.
    equal = values[errors <= errors[0] * (1 + _SAME) + _rounding(sample)]
    return model.with_values(min(equal, key=lambda own: ((own < 0).sum(), np.abs(own).sum())))


def _rounding(rows: Rows) -> float:
    return float(rows.weights @ (1e-11 * rows.y) ** 2)


@np.errstate(all="ignore")
def _drawn(model: Parametric, rows: Rows, random: np.random.Generator) -> F64:
    """Draw starts. A constant is usually like 1, the target, a column, or a ratio of those."""
    shape = _STAGES[0][0], len(model.constants)
    picked = random.integers(len(rows.y), size=shape)
    x = rows.X[picked, random.choice(model.columns, shape)]
    y, spread = rows.y[picked], rows.X[:4096, model.columns].std(axis=0)
    width = random.choice(spread, shape) * np.exp(random.normal(-1, 1, shape))
    one = np.exp(random.normal(0, 1, shape))
    sizes = np.array([one, one, y, x, width, one / x, 1 / width, y / x])
    values = np.take_along_axis(sizes, random.integers(len(sizes), size=(1, *shape)), axis=0)[0]
    values *= np.where(random.random(shape) < 0.2, -1, 1)
    values[0] = 1.0
    return np.where(np.isfinite(values) & (values != 0), values, 1.0)
