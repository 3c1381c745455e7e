"""One problem of a set."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Problem:
    """Rows to fit, rows to test on, and the law behind them. Noise is added only to `y`."""

    set: str
    name: str
    truth: str | None
    """The law over x0, x1, ..., or None if no law is known."""
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    units: tuple[str, ...] | None = None
    """The unit of each column and then of the target, as pint writes it."""
