"""Weighted least squares for the constants of one formula, from many starting points at once."""

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.inference.parametric import Parametric, Rows

SINGULAR = 1e-11
"""A singular value under this share of the largest is rounding noise in the derivatives."""
_SETTLED = 1e-3
"""A fit ends when a full step would gain less than this share of one row's squared error. The
constants are then within a thirtieth of a standard error of their best values."""
_LARGEST = 1e150
"""Numbers beyond this could not be squared."""
_STUCK = 1e8
"""With this much damping, steps no longer move."""


@np.errstate(all="ignore")
def triangles(model: Parametric, rows: Rows, values: F64) -> F64:
    """Sum up a fit at each of (sets, constants) values, as a (sets, k + 1, k + 1) triangle.

    It is the R of the QR decomposition of the k weighted derivatives followed by the residual, and
    keeps twice the digits that the normal equations would. It is NaN where the fit is undefined.
    """
    size = values.shape[1] + 1
    upper, broken = np.zeros((len(values), size, size)), np.zeros(len(values), bool)
    for span, outputs, jacobian in model.blocks(rows.X, values):
        block = np.concatenate([jacobian, (rows.y[span] - outputs)[:, None]], axis=1)
        block *= np.sqrt(rows.weights[span])
        broken |= ~(np.abs(block).max(axis=(1, 2)) < _LARGEST)
        block[broken] = 0.0
        upper = np.linalg.qr(np.concatenate([upper.mT, block], axis=2).mT, mode="r")
    upper[broken] = np.nan
    return upper


def decomposed(upper: F64) -> tuple[F64, F64, F64, F64]:
    """Scale each constant's derivative to length 1, and return the scales and then the SVD."""
    square = upper[..., :-1, :-1]
    scales = np.linalg.norm(square, axis=-2)
    scales[scales == 0] = 1.0
    left, singular, right = np.linalg.svd(square / scales[..., None, :])
    singular[singular < SINGULAR * singular[..., :1]] = 0.0
    return scales, left, singular, right


@np.errstate(all="ignore")
def minimise(
    model: Parametric, rows: Rows, starts: F64, steps: int, damping: float, near: F64 | None = None
) -> tuple[F64, F64]:
    """Run Levenberg-Marquardt from each of (sets, constants) starts.

    The constants in which the formula is linear are solved for at every trial. Without that, a fit
    such as a*exp(-b/x) creeps along a curved valley. Starts that are close to the optimum do not
    need it, and give their triangles as `near` instead.

    Return the values that each start reached, and their triangles.
    """
    linear = model.linear if near is None else []
    values = starts.copy()
    upper = _projected(model, rows, values, linear) if near is None else near.copy()
    dampings, live = np.full(len(starts), damping), np.flatnonzero(np.isfinite(upper[:, 0, 0]))
    for _ in range(steps if starts.size else 0):
        scales, left, singular, right = decomposed(upper[live])
        reach = np.vecmat(upper[live, :-1, -1], left) * (singular > 0)
        step = np.nan_to_num(reach * singular / (singular**2 + dampings[live, None]))
        trial = values[live] + np.vecmat(step, right) / scales
        before = squared_errors(upper[live])
        going = (reach**2).sum(axis=1) > _SETTLED * before / len(rows.y)
        going &= (dampings[live] < _STUCK) & (trial != values[live]).any(axis=1)
        live, trial, before = live[going], trial[going], before[going]
        if not len(live):
            break
        tried = _projected(model, rows, trial, linear)
        better = squared_errors(tried) < before
        values[live[better]], upper[live[better]] = trial[better], tried[better]
        dampings[live] *= np.where(better, 0.1, 10.0)
    return values, upper


def _projected(model: Parametric, rows: Rows, values: F64, linear: list[int]) -> F64:
    """Give the `linear` constants their best values, in place, and return the triangles."""
    upper = triangles(model, rows, values)
    if not linear:
        return upper
    terms = np.nan_to_num(upper[:, :, linear])
    scales = np.linalg.norm(terms, axis=1) + 1 / _LARGEST
    inverse = np.linalg.pinv(terms / scales[:, None], rtol=SINGULAR)
    values[:, linear] += np.nan_to_num(np.matvec(inverse, upper[:, :, -1]) / scales)
    return triangles(model, rows, values)


def squared_errors(upper: F64) -> F64:
    """Return the weighted sum of squared residuals of each triangle, or infinity."""
    sums = np.square(upper[..., -1]).sum(axis=-1)
    return np.where(np.isnan(sums), np.inf, sums)
