"""How well models fit a target, as they stand and after linear scaling."""

import numpy as np

from sratlas_core.arrays import F64, Array, plain
from sratlas_core.evaluate import evaluate
from sratlas_core.jit import summing_kernel
from sratlas_core.noise import NOISE
from sratlas_core.trees import Trees

WORST = -1e300
"""The R² of a model whose errors are too large to square. Unlike infinity, it can be averaged."""
VALUES = 2**22
"""How many outputs are in memory at once, which makes 32 MB."""


def fit_of_trees(trees: Trees, X: F64, y: F64) -> F64:
    """Return what `fit_of_outputs` gives for the trees' outputs on all the rows."""
    step, fits = max(1, VALUES // len(y)), np.empty((len(trees), 2))
    for start in range(0, len(trees), step):
        part = trees if step >= len(trees) else trees[start : start + step]
        fits[start : start + step] = fit_of_outputs(evaluate(part, X), y)
    return fits


def fit_of_outputs(outputs: Array, y: F64) -> F64:
    """Return two numbers for each row of outputs: its R², and that of the best `a*outputs + b`.

    Both are NaN if an output is not finite, or if the target is constant.
    """
    unit = float(np.abs(y).max()) or 1.0
    target, fits = y / unit, np.full((len(outputs), 2), np.nan)
    step = max(1, VALUES // len(y))
    for start in range(0, len(outputs) * bool(np.ptp(target)), step):
        part = plain(outputs[start : start + step], np.float64)
        _fit(part, plain(y, np.float64), unit, target - target.mean(), fits[start : start + step])
    return fits


@summing_kernel
def _fit(outputs: F64, y: F64, unit: float, centred: F64, fits: F64) -> None:
    """Fill `fits` for the finite outputs. `centred` is `y/unit` less its mean.

    Outputs and target are divided by their sizes first, so that their squares cannot overflow.
    """
    rows, total = len(y), 0.0
    for row in range(rows):
        total += centred[row] * centred[row]
    for model in range(len(outputs)):
        values, mean, size = outputs[model], 0.0, 0.0
        for row in range(rows):
            share = values[row] * (1.0 / rows)
            mean, size = mean + share, size + abs(share)
        if not np.isfinite(size):
            continue
        errors = spread = joint = 0.0
        size = max(size, 1e-300)
        for row in range(rows):
            error, deviation = (values[row] - y[row]) / unit, (values[row] - mean) / size
            errors += error * error
            spread += deviation * deviation
            joint += deviation * centred[row]
        r2 = max(1.0 - errors / total, WORST)
        scaled = joint * joint / (spread * total) if spread > rows * NOISE**2 else 0.0
        fits[model, 0], fits[model, 1] = r2, max(r2, min(scaled, 1.0))
