"""Fitting constants with SciPy, for the judges that look at a formula's form."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

STEPS = 60
"""A right form converges in about ten steps. The limit keeps a wrong one from taking long."""


def fitted(residuals: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    """Return the constants near `start` that have the least sum of squared residuals.

    A constant stays as it is if the least change to it leaves the formula undefined, as the power
    of a negative column does.
    """
    scale = np.where(start == 0, 1, np.abs(start))
    nudged = start + 1e-9 * np.diag(scale)
    free = np.array([np.isfinite(residuals(row)).all() for row in nudged], bool)
    if not free.any():
        return start

    def constants(scaled: np.ndarray) -> np.ndarray:
        moved = start.copy()
        moved[free] = scaled * scale[free]
        return moved

    def bounded(scaled: np.ndarray) -> np.ndarray:
        return np.fmax(np.fmin(residuals(constants(scaled)), 1e50), -1e50)  # NaN becomes 1e50

    exactly = {"xtol": 1e-15, "ftol": 1e-12, "gtol": 1e-15}
    with np.errstate(all="ignore"):
        fit = least_squares(bounded, (start / scale)[free], method="lm", max_nfev=STEPS, **exactly)
    return constants(fit.x)
