"""Formulas from linear relations among products, and those products times the target.

If t(y)·Q = P for sums of products P and Q, then y is t's inverse of P/Q. So one linear fit finds a
rational function, or the root or exponential of one, with no starting values to get wrong.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, count, islice
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64
from sratlas_search.laws import tuning
from sratlas_search.laws.formula import (
    ONE,
    Factor,
    Product,
    Sum,
    Term,
    applied,
    merged,
    product_values,
)
from sratlas_search.laws.growing import Grower
from sratlas_search.laws.rows import TINY

_STAGE = tuning.Implicit


class _Transform(NamedTuple):
    """A transform of the target. The target is `function(transformed) ** power`."""

    function: str
    power: float
    forward: Callable[[F64], F64]
    slope: Callable[[F64], F64]


def _grown(y: F64) -> F64:
    return np.asarray(np.exp(y - y.mean()))


_TRANSFORMS = (
    _Transform("", 1.0, np.positive, np.ones_like),
    _Transform("", -1.0, np.reciprocal, lambda y: y**-2),
    _Transform("", 0.5, np.square, lambda y: 2 * y),
    _Transform("", -0.5, lambda y: y**-2, lambda y: 2 * y**-3),
    _Transform("exp", 1.0, lambda y: np.log(np.abs(y)), np.reciprocal),
    _Transform("log", 1.0, _grown, _grown),
)
JOBS = 2 * len(_TRANSFORMS)

type _Part = tuple[Product, bool]
"""A product, and whether it is in the denominator."""


def exact_relations(grower: Grower, job: int, degree: int) -> Iterator[Sum]:
    """Yield the formula for one job if all the products up to some degree fit it exactly."""
    rows, (rational, place) = grower.rows, divmod(job, len(_TRANSFORMS))
    relation, most = _relation(grower, _TRANSFORMS[place]), rows.count // _STAGE.rows_per_part
    for every in islice(_all_parts(rows.width, most, bool(rational)), degree):
        if relation and relation.is_finite(every) and relation.error(every) < _STAGE.exact:
            yield from _formula(*relation.pruned(every)[:2], _TRANSFORMS[place])
            return


def relations(grower: Grower, job: int) -> Iterator[Sum]:
    """Yield ever closer formulas for one transform of the target, with or without a denominator."""
    rows, (rational, place) = grower.rows, divmod(job, len(_TRANSFORMS))
    yield from (exact := list(exact_relations(grower, job, _STAGE.degree)))
    transform = _TRANSFORMS[place]
    if exact or not (relation := _relation(grower, transform)):
        return
    values, weights = relation.values, relation.weights
    parts: list[_Part] = [((), False)]
    seen = []
    for _ in range(min(_STAGE.steps, rows.count // _STAGE.rows_per_part)):
        space = relation.space(parts)
        found = [
            (score, (product, below))
            for below in (False, True)[: 1 + rational]
            for score, product in grower.best_products(weights * values**below, space, _STAGE)[:1]
        ]
        if not found or not np.isfinite(space).all():
            return
        parts = [*parts, max(found, key=lambda pair: pair[0])[1]]
        parts += [((), False)] * (((), False) not in parts)
        if not relation.is_finite(parts):
            return
        parts, coefficients, error = relation.pruned(parts)
        if parts not in seen and (not rational or any(below for _, below in parts)):
            yield from _formula(parts, coefficients, transform)
        seen.append(parts)
        if error < _STAGE.exact or seen.count(parts) > 1:
            return


def _relation(grower: Grower, transform: _Transform) -> _Relation | None:
    """Return the linear fit for a transform, unless the target or the operators rule it out."""
    rows = grower.rows
    values = transform.forward(rows.y)
    weights = rows.weights / np.abs(transform.slope(rows.y))
    loses_sign = transform.function == "exp" or transform.power % 1
    if loses_sign and np.ptp(np.sign(rows.y)):
        return None
    if transform.function not in {"", *grower.functions} or not np.isfinite(values @ weights):
        return None
    # Rows near a zero or a pole of the transform must not rule the fit.
    heaviest = _STAGE.heaviest * np.median(np.abs(weights * values))
    weights = np.minimum(weights, heaviest / np.abs(values))
    return _Relation(values, weights / np.abs(weights * values).max(), rows.columns)


def _all_parts(width: int, most: int, rational: bool) -> Iterator[list[_Part]]:
    """Yield all the products of up to one column, of up to two, and so on, while they are few."""
    parts: list[_Part] = [((), False)]
    for degree in count(1):
        for columns in combinations_with_replacement(range(width), degree):
            product = merged(map(Factor, columns))
            parts = [*parts, (product, False), *[(product, True)] * rational]
            if len(parts) > min(most, _STAGE.most_parts):
                return
        yield parts


class _Relation:
    """The linear fit of weighted values by products, and by products times those values."""

    def __init__(self, values: F64, weights: F64, columns: F64) -> None:
        self.values, self.weights, self.columns = values, weights, columns
        self.target = weights * values

    def design(self, parts: list[_Part]) -> F64:
        return np.array([
            product_values(product, self.columns) * (-self.target if below else self.weights)
            for product, below in parts
        ]).T  # fmt: skip

    def is_finite(self, parts: list[_Part]) -> bool:
        sizes = np.abs(self.design(parts)).max(axis=0)
        return bool(((sizes > TINY) & (sizes < 1 / TINY)).all())

    def error(self, parts: list[_Part]) -> float:
        residual = self.space(parts)[-1]
        return float(residual @ residual / (self.target @ self.target))

    def space(self, parts: list[_Part]) -> F64:
        """Return an orthonormal basis of the parts, and then the residual."""
        basis = np.linalg.qr(self.design(parts))[0].T
        return np.vstack([basis, self.target - (basis @ self.target) @ basis]).copy()

    def pruned(self, parts: list[_Part]) -> tuple[list[_Part], F64, float]:
        """Drop the parts that others have made idle. Return the rest, their fit and its error."""
        design, total = self.design(parts), self.target @ self.target
        sizes, kept = np.abs(design).max(axis=0), list(range(len(parts)))
        upper = np.linalg.qr(np.column_stack([design / sizes, self.target]), mode="r")
        while True:
            small = np.linalg.qr(upper[:, [*kept, -1]], mode="r")
            inverse, error = np.linalg.pinv(small[:-1, :-1], rtol=1e-15), small[-1, -1] ** 2 / total
            coefficients = inverse @ small[:-1, -1]
            losses = coefficients**2 / (inverse**2).sum(axis=1) / total
            if len(kept) == 1 or not losses.min() < _STAGE.idle * error + _STAGE.exact:
                return [parts[k] for k in kept], coefficients / sizes[kept], float(error)
            del kept[int(losses.argmin())]


def _formula(parts: list[_Part], coefficients: F64, transform: _Transform) -> Iterator[Sum]:
    above: list[Term] = []
    below: list[Term] = []
    for (product, is_below), coefficient in zip(parts, coefficients.tolist(), strict=True):
        (below if is_below else above).append(Term(coefficient, product, True))
    if above:
        ratio = ONE.times(
            applied("", *above), *[applied("", ONE, *below, power=-1.0)] * bool(below)
        )
        term = ONE.times(applied(transform.function, ratio, power=transform.power))
        yield Sum((term, ONE) if transform.function == "log" else (term,))
