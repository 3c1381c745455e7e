"""The factors that products are built from: powers of columns, and small functions of them."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I64
from sratlas_search.laws import tuning
from sratlas_search.laws.description import describe
from sratlas_search.laws.formula import (
    WAVES,
    Factor,
    Product,
    Sum,
    Term,
    applied,
    product_values,
    raised,
)
from sratlas_search.laws.rows import Rows

_STAGE = tuning.Screening


class Steps(NamedTuple):
    """Factors with their values, for `screening.climb_products`."""

    products: list[Product]
    values: F64
    costs: F64
    codes: I64

    @staticmethod
    def of(products: Iterable[Product], rows: Rows) -> Steps:
        """Compute products, and keep those that are finite on every row."""
        products = list(products)
        values = np.empty((len(products), rows.count))
        for row, product in zip(values, products, strict=True):
            row[:] = product_values(product, rows.columns)
        values /= np.abs(values).mean(axis=1, keepdims=True)
        finite = np.isfinite(values).all(axis=1)
        products = [product for product, kept in zip(products, finite, strict=True) if kept]
        costs = np.array([product_cost(product) for product in products])
        return Steps(products, values[finite], costs, np.array([*map(_code, products)], np.int64))

    def joined(self, other: Steps) -> Steps:
        arrays = (np.concatenate(pair) for pair in zip(self[1:], other[1:], strict=True))
        return Steps(self.products + other.products, *arrays)


def product_cost(product: Product) -> float:
    return describe(Sum((Term(1.0, product),)))[0] - tuning.Costs.term - tuning.Costs.functions[""]


def _code(product: Product) -> int:
    """Return a number such that the sum for several products is that for their product."""

    def number(base: int | Sum) -> int:  # Python's hashes of strings differ between processes
        if isinstance(base, int):
            return hash((base, 1)) >> 20
        terms = [(term.coefficient, _code(term.factors)) for term in base.terms]
        return hash((*base.function.encode(), *terms)) >> 20

    return sum(round(12 * power) * number(base) for base, power, _ in product)


def column(number: int, coefficient: float = 1.0) -> Term:
    return Term(coefficient, (Factor(number),))


def column_powers(rows: Rows) -> Iterator[Product]:
    for j in range(rows.width):
        powers = [1.0] if rows.binary[j] else [1.0, 2.0]
        for power in powers + ([] if rows.has_zero[j] or rows.binary[j] else [-1.0, -2.0]):
            yield (Factor(j, power),)


def atoms(rows: Rows, functions: frozenset[str], paired: list[int]) -> Iterator[Product]:
    """Yield functions of one or two columns that have no constant, where their sizes make sense."""
    varied = [j for j in range(rows.width) if not rows.binary[j]]
    signed = (rows.signs < 0).any(axis=1)
    for j in varied:
        for wave in _waves(rows, functions, column(j)):
            yield from (wave, raised(wave, -1), raised(wave, 2))
        if rows.positive[j] and "log" in functions:
            yield (applied("log", column(j)),)
    for i, j in combinations([j for j in varied if j in paired], 2):
        both = Factor(i), Factor(j)
        yield from _waves(rows, functions, Term(1.0, both))
        if signed[i] and signed[j]:
            yield both
        if abs(rows.centres[i] - rows.centres[j]) > np.log(_STAGE.comparable):
            continue
        difference = column(i), column(j, -1.0)
        yield from _waves(rows, functions, *difference)
        for terms in (difference, (column(i), column(j))):
            total = sum(
                term.coefficient * rows.columns[k] for term, k in zip(terms, (i, j), strict=True)
            )
            yield (applied("", *terms),)
            if terms is difference:
                yield (applied("", *terms, power=2.0),)
            if np.all(total > 0) or np.all(total < 0):
                yield (applied("", *terms, power=-1.0),)
        if rows.positive[i] and rows.positive[j] and "log" in functions:
            yield (applied("log", Term(1.0, (Factor(i), Factor(j, -1.0)))),)


def resolves_waves(rows: Rows, product: Product) -> bool:
    """Say whether every column in a product has values enough to follow a wave."""
    return all(
        rows.distinct[base] >= _STAGE.least_distinct
        if isinstance(base, int)
        else all(resolves_waves(rows, term.factors) for term in base.terms)
        for base, _, _ in product
    )


def _waves(rows: Rows, functions: frozenset[str], *terms: Term) -> Iterator[Product]:
    argument = (applied("", *terms),)
    turn = np.ptp(product_values(argument, rows.columns))
    if _STAGE.least_turn < turn < _STAGE.most_turn and resolves_waves(rows, argument):
        yield from ((applied(wave, *terms),) for wave in WAVES if wave in functions)
