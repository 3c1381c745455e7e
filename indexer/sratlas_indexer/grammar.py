"""Enumerating the grammar of Kronberger et al., each expression once.

    expression = term + ...
    term       = product | 1/(product + ...) | product/(product + ...)
    product    = factor * ...
    factor     = variable | exp(monomial) | log(monomial + ...) | sin(monomial + ...)
    monomial   = variable * ...

Every `+` and `*` is a multiset of the level below, generated in one order. So each form comes out
canonical, and there are no duplicates to remove.
"""

import math
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import I64, Ragged, spans
from sratlas_core.printer import to_text
from sratlas_core.trees import Trees, variable
from sratlas_indexer.terms import Terms


@dataclass(frozen=True)
class Space:
    """Every expression of the grammar, shortest first."""

    terms: Terms
    sums: Ragged
    """Each expression's terms."""
    refs: I64
    lengths: I64


def count_expressions(variables: int, max_refs: int) -> int:
    """Count the expressions from the grammar's generating function, without making them."""

    def multisets(counts: list[int]) -> list[int]:
        series = [1] + [0] * max_refs
        for size, kinds in enumerate(counts):
            if kinds:
                series = [
                    sum(
                        series[n - k * size] * math.comb(kinds + k - 1, k)
                        for k in range(n // size + 1)
                    )
                    for n in range(max_refs + 1)
                ]
        return [0, *series[1:]]

    singles = [0, variables] + [0] * (max_refs - 1)
    monomials = multisets(singles)
    factors = [
        v + m + 2 * p for v, m, p in zip(singles, monomials, multisets(monomials), strict=True)
    ]
    products = multisets(factors)
    divisors = multisets(products)
    terms = [
        products[n] + divisors[n] + sum(products[k] * divisors[n - k] for k in range(n))
        for n in range(max_refs + 1)
    ]
    return sum(multisets(terms))


def enumerate_space(variables: int, max_refs: int) -> Space:
    terms = enumerate_terms(variables, max_refs)
    sums, refs = _multisets(terms.refs.astype(np.int64), max_refs)
    lengths = sums.reduce(np.add, terms.trees.lengths + 1) - 1
    order = np.argsort(lengths, kind="stable")
    return Space(terms, sums.take(order), refs[order], lengths[order])


def enumerate_terms(variables: int, max_refs: int) -> Terms:
    """Return every term, by rising number of references."""
    factors, factor_refs = _factors(variables, max_refs)
    products, product_refs = _multisets(factor_refs, max_refs)
    divisors, divisor_refs = _multisets(product_refs, max_refs)
    # Pair every product or none (-1) with every divisor or none that fits, bar none with none.
    above, below = np.append(0, product_refs), np.append(0, divisor_refs)
    fitting = below.searchsorted(max_refs - above, "right")
    numerator = np.repeat(np.arange(len(above)), fitting)[1:]
    denominator = spans(np.zeros_like(fitting), fitting)[1:]
    refs = above[numerator] + below[denominator]
    order = np.lexsort((numerator, denominator, refs))
    return Terms(
        Ragged.from_strings(to_text(factors)),
        products,
        divisors,
        (numerator[order] - 1).astype(np.int32),
        (denominator[order] - 1).astype(np.int32),
        refs[order].astype(np.int8),
    )


def _factors(variables: int, max_refs: int) -> tuple[Trees, I64]:
    def applied(name: str, arguments: Trees) -> Trees:
        return arguments.join(name, Ragged.from_padded(np.arange(len(arguments))[:, None]))

    singles = Trees.from_prefixes([(variable(column), 1.0)] for column in range(variables))
    single_refs = np.ones(variables, np.int64)
    groups, monomial_refs = _multisets(single_refs, max_refs)
    monomials = singles.join("mul", groups)
    groups, polynomial_refs = _multisets(monomial_refs, max_refs)
    polynomials = monomials.join("add", groups)
    factors = Trees.concatenate(
        [
            singles,
            applied("exp", monomials),
            applied("log", polynomials),
            applied("sin", polynomials),
        ]
    )
    refs = np.concatenate([single_refs, monomial_refs, polynomial_refs, polynomial_refs])
    order = np.argsort(refs, kind="stable")
    return factors[order], refs[order]


def _multisets(weights: I64, most: int) -> tuple[Ragged, I64]:
    """Return the non-empty multisets of items with rising `weights`, and their totals, rising."""
    level, totals = np.arange(len(weights), dtype=np.int32)[:, None], weights
    levels, all_totals = [], []
    while len(level):
        levels.append(np.pad(level, ((0, 0), (0, most - level.shape[1])), constant_values=-1))
        all_totals.append(totals)
        # Extend each multiset by every item that is not before its last one and still fits.
        choices = np.maximum(weights.searchsorted(most - totals, "right") - level[:, -1], 0)
        added = spans(level[:, -1], choices)
        level = np.column_stack([np.repeat(level, choices, axis=0), added.astype(np.int32)])
        totals = np.repeat(totals, choices) + weights[added]
    totals = np.concatenate(all_totals)
    order = np.argsort(totals, kind="stable")
    return Ragged.from_padded(np.concatenate(levels)[order]), totals[order]
