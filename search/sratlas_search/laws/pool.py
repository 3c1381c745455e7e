"""The rows that the stages of a search draw on, and the ways to weigh them."""

import math

import numpy as np

from sratlas_core.arrays import F64, I64, Bools
from sratlas_search.laws import scatter, tuning
from sratlas_search.laws.archive import Law
from sratlas_search.laws.formula import values_of
from sratlas_search.laws.rows import Rows
from sratlas_search.outliers import wild_residuals, wild_targets

_STAGE = tuning.Stages


class Pool:
    """A table whose rows are in random order.

    `weights` are inverse variances, or None if the search is to find out how the errors scale.
    """

    def __init__(self, X: F64, y: F64, weights: F64 | None) -> None:
        centre = float(np.median(y))
        self.offset = centre if abs(centre) > _STAGE.largest_offset * np.ptp(y) else 0.0
        """What was taken from the target, if its size would hide its changes."""
        self.X, self.y, self.weights = X, y - self.offset, weights
        self.wild = wild_targets(X, self.y)
        self.positive: list[int] = np.flatnonzero((X > 0).all(axis=0)).tolist()

    @property
    def usual(self) -> I64:
        """The rows that are not wild."""
        return np.flatnonzero(~self.wild)

    def predict(self, law: Law, rows: I64 | slice = slice(None)) -> F64:
        return values_of(law.formula, self.X[rows].T)

    def few(self, turn: int = 0) -> I64:
        """Return the rows of a first stage. Each turn has others, as far as they go."""
        if len(usual := self.usual) <= _STAGE.few_rows:
            return usual
        return np.roll(usual, -turn * _STAGE.first_rows)[: _STAGE.first_rows]

    def informative(self, count: int, law: Law, softness: float) -> I64:
        """Choose rows at random, and favour those where a formula stands out of the noise."""
        if len(usual := self.usual) <= count:
            return usual
        predicted = self.predict(law, usual)
        sizes = np.nan_to_num(np.abs(predicted / scatter.relative_scale(predicted, softness)))
        sizes = (sizes / (sizes.max() or 1)) ** 2
        sizes *= 1 if self.weights is None else self.weights[usual]
        # The rows are in random order, so their places serve as random numbers.
        keys = np.arange(1, len(usual) + 1) / (sizes + sizes.mean() + 1e-300)
        return usual[np.sort(np.argpartition(keys, count)[:count])]

    def softnesses(self) -> list[float]:
        """Return the ways to weigh rows that are worth trying before there is any formula."""
        y = self.y[~self.wild]
        span = scatter.span(y)
        if self.weights is not None or span < _STAGE.narrow_span:
            return [math.inf]
        relative = scatter.softness_at(y, _STAGE.soft_share)
        if span > _STAGE.wide_span:
            return [scatter.softness_at(y, _STAGE.hard_share), math.inf, relative]
        return [relative, math.inf]

    def weighed(self, rows: I64, sizes: F64, softness: float) -> Rows:
        """Weigh some rows, given how large the law is on all of them."""
        weights = 1 / scatter.relative_scale(sizes[rows], softness)
        if self.weights is not None:
            weights *= np.sqrt(self.weights[rows])
        return Rows(self.X[rows], self.y[rows], weights)

    def wild_for(self, law: Law, softness: float) -> Bools:
        """Return which rows are wild if a formula is right."""
        predicted, weights = self.predict(law), self.weights
        weights = scatter.relative_scale(predicted, softness) ** -2 if weights is None else weights
        return wild_residuals(self.X, self.y, predicted, weights, law.fitted)
