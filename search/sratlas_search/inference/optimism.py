"""How much worse the formulas of a search do on rows that it never saw.

Refitting a formula's constants without a row does not tell this, because that row helped to choose
the formula. So the whole search is cross-validated. Those searches have less effort and fewer rows,
and may find other formulas. What carries over is the ratio of the error on new rows to that on
the fitted ones, for each size of formula.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_search.inference.parametric import Parametric, Rows

FEWEST_ROWS = 4
"""With fewer, too little is left to search on."""
_MOST_ROWS = 2000
"""The searches use no more rows than this, at which the ratio is already close to 1."""
_EFFORT = 0.2
"""The share of the main search's effort that these searches spend between them, at most."""

type Search = Callable[[I64, float], Sequence[Parametric]]
"""Given some rows and a share of the effort, return the front by rising size."""


@dataclass(frozen=True)
class Optimism:
    """What cross-validating a search showed, for each of the formulas that were asked about."""

    ratios: F64
    """The mean squared error on new rows over that on the fitted rows."""
    errors: F64
    """The weighted mean squared error on new rows."""


def folds_for(rows: int) -> tuple[int, int]:
    """Return into how many folds the rows are cut, and how many of those are left out in turn.

    A short table can spare few rows at a time, and needs all of them scored.
    """
    return (min(rows, 5),) * 2 if rows < 60 else (3, 3) if rows < 150 else (2, 1)


@np.errstate(all="ignore")
def cross_validate(
    search: Search, rows: Rows, models: Sequence[Parametric], random_state: int
) -> Optimism:
    """Search without a fold of the rows at a time, and score the formulas on that fold.

    `models` are what the search found on all the rows.
    """
    count, (folds, turns) = len(rows.y), folds_for(len(rows.y))
    used = np.random.default_rng(random_state).choice(count, min(count, _MOST_ROWS), replace=False)
    sample, fold_of = rows.take(used), np.arange(len(used)) % folds
    rounding = np.mean(sample.weights * (1e-12 * sample.y) ** 2) + np.finfo(float).tiny
    sizes = np.array([len(model.nodes) for model in models])
    new, fitted, reached = np.zeros((3, len(sizes)))
    for fold in range(turns):
        unseen = fold_of == fold
        front = search(used[~unseen], _EFFORT / folds)
        lengths = np.array([len(model.nodes) for model in front])
        alike = np.maximum(lengths.searchsorted(sizes, "right") - 1, 0)
        squares = np.array([_squares(model, sample) for model in front])[alike] + rounding
        new += squares[:, unseen].sum(axis=1) / np.count_nonzero(fold_of < turns)
        fitted += squares[:, ~unseen].mean(axis=1) / turns
        reached += lengths[alike] / turns
    if turns < folds:
        # One fold may just be noisier than the rest. The models that saw all the rows show that.
        squares = np.array([_squares(model, sample) for model in models]) + rounding
        new *= squares.mean(axis=1) / squares[:, unseen].mean(axis=1)
        fitted *= squares.mean(axis=1) / squares[:, ~unseen].mean(axis=1)
    # The logarithm of the ratio grows with the formula's size, and falls with the number of rows.
    share = len(used) * (1 - 1 / folds) / count
    return Optimism(np.maximum(new / fitted, 1.0) ** (share * np.maximum(sizes / reached, 1)), new)


def _squares(model: Parametric, rows: Rows) -> F64:
    """Return each row's weighted squared error.

    An error counts as at most the range of the target, and so does a value that is undefined.
    Otherwise one pole in another search's formula would decide the estimate.
    """
    errors = np.fmin(np.abs(model.predict(rows.X) - rows.y), np.ptp(rows.y))
    return np.asarray(rows.weights * errors**2)
