"""Fitting a given form to all the rows but those that lie far from it."""

import numpy as np

from sratlas_core.arrays import F64, Bools
from sratlas_search.inference.parametric import Parametric, Rows
from sratlas_search.inference.solving import minimise
from sratlas_search.inference.starts import fit_form

_MOST_WILD = 0.1
"""If more than this share of the rows lie far from a form, the form is wrong and not the rows."""
_FAR = 10.0
"""A wild residual is this many times the median one, which is 6.7 standard deviations of noise."""
_GAP = 3.0
"""It is also this many times any tame one, so that noise which grows with the target stays."""
_SPARE = 6
"""Rows are judged only if there are this many more of them than constants."""
_ROUNDS, _MOST_ROWS = 6, 4096
"""The rows are reweighted so many times, in fits on at most so many of them."""


@np.errstate(all="ignore")
def fit_without_wild_rows(
    model: Parametric, rows: Rows, random_state: int
) -> tuple[Parametric, F64] | None:
    """Return the least-squares fit to the tame rows, and weights that are 0 for the others.

    Return None if the form is undefined on some row.
    """
    plain = fit_form(model, rows, random_state)
    if plain is None or not np.isfinite(plain.predict(rows.X)).all():
        return None
    if len(rows.y) < len(model.constants) + _SPARE:
        return plain, rows.weights
    sample = rows.take(slice(None, None, -(-len(rows.y) // _MOST_ROWS)))
    starts: list[Parametric | None] = [plain]
    # A target far from the others may have drawn the plain fit into a pole that it cannot leave.
    if (caution := _cauchy(np.abs(sample.y - np.median(sample.y)))).min() < 0.1:
        starts += [fit_form(model, sample._replace(weights=sample.weights * caution), random_state)]
    fits = [_robust(start, sample) for start in starts if start]
    robust = min(fits, key=lambda fit: np.log(_sizes(fit, sample)).mean())
    wild = _wild(_sizes(robust, rows))
    if not wild.any() or not np.isfinite(robust.predict(rows.X)).all():
        return plain, rows.weights
    return _refitted(robust, rows.take(~wild)), np.where(wild, 0.0, rows.weights)


def _sizes(model: Parametric, rows: Rows) -> F64:
    """Return the size of each weighted residual. It is never less than rounding noise."""
    noise = 1e-10 * np.abs(rows.y) + np.finfo(float).tiny
    return np.asarray(np.sqrt(rows.weights) * (np.abs(model.predict(rows.X) - rows.y) + noise))


def _cauchy(sizes: F64) -> F64:
    """Weigh rows by Cauchy's loss, at the width that is 95% efficient on normal noise."""
    return np.nan_to_num(1 / (1 + (sizes / (3.5 * np.median(sizes))) ** 2), nan=1.0)


def _robust(model: Parametric, rows: Rows) -> Parametric:
    for _ in range(_ROUNDS):
        model = _refitted(model, rows._replace(weights=rows.weights * _cauchy(_sizes(model, rows))))
    return model


def _refitted(model: Parametric, rows: Rows) -> Parametric:
    return model.with_values(minimise(model, rows, model.values[None], 50, 1e-6)[0][0])


def _wild(sizes: F64) -> Bools:
    falling = np.sort(sizes)[::-1][: max(1, int(_MOST_WILD * len(sizes))) + 1]
    apart = (falling[:-1] > _GAP * falling[1:]) & (falling[:-1] > _FAR * np.median(sizes))
    return np.asarray(sizes >= falling[:-1][apart].min(initial=np.inf))
