"""The terms of the grammar of Kronberger et al., each once, with a choice of functions.

    expression = term + ...
    term       = product | 1/(product + ...) | product/(product + ...)
    product    = factor * ...
    factor     = variable | exp(monomial) | function(monomial + ...) | (monomial + ...)**power
    monomial   = variable * ...

Every `+` and `*` is a multiset of the level below, generated in one order. So each form comes out
canonical, and there are no duplicates to remove.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sratlas_core.arrays import I64, Ragged, spans
from sratlas_core.trees import CONSTANT, Trees, variable
from sratlas_search.expressions.terms import Terms


@dataclass(frozen=True)
class Grammar:
    """Which expressions there are. The default functions are those of Kronberger et al."""

    variables: int
    max_refs: int
    """The most references to variables in one expression."""
    functions: tuple[str, ...] = ("exp", "log", "sin")
    powers: tuple[float, ...] = ()
    """The exponents that a sum of monomials can have."""


def count_multisets(counts: Sequence[int]) -> list[int]:
    """Given how many items have each weight, count their non-empty multisets of each weight."""
    series = [1] + [0] * (len(counts) - 1)
    for size, kinds in enumerate(counts):
        if kinds:
            series = [
                sum(
                    series[n - k * size] * math.comb(kinds + k - 1, k) for k in range(n // size + 1)
                )
                for n in range(len(counts))
            ]
    return [0, *series[1:]]


def count_terms(grammar: Grammar) -> list[int]:
    """Count the terms with each number of references, from the generating function."""
    exps = int("exp" in grammar.functions)
    others = len(grammar.functions) - exps + len(grammar.powers)
    singles = [0, grammar.variables] + [0] * (grammar.max_refs - 1)
    monomials = count_multisets(singles)
    levels = zip(singles, monomials, count_multisets(monomials), strict=True)
    products = count_multisets([v + exps * m + others * p for v, m, p in levels])
    divisors = count_multisets(products)
    return [
        products[n] + divisors[n] + sum(products[k] * divisors[n - k] for k in range(n))
        for n in range(grammar.max_refs + 1)
    ]


def enumerate_terms(grammar: Grammar) -> Terms:
    """Return every term, by rising number of references."""
    most = grammar.max_refs
    factors, factor_refs = _factors(grammar)
    products, product_refs = multisets(factor_refs, most)
    divisors, divisor_refs = multisets(product_refs, most)
    # Pair every product or none (-1) with every divisor or none that fits, bar none with none.
    above, below = np.append(0, product_refs), np.append(0, divisor_refs)
    fitting = below.searchsorted(most - above, "right")
    numerator = np.repeat(np.arange(len(above)), fitting)[1:]
    denominator = spans(np.zeros_like(fitting), fitting)[1:]
    refs = above[numerator] + below[denominator]
    order = np.lexsort((numerator, denominator, refs))
    columns = (column[order].astype(np.int32) for column in (numerator - 1, denominator - 1, refs))
    return Terms(factors, products, divisors, Trees.concatenate([]), *columns)


def multisets(weights: I64, most: int) -> tuple[Ragged, I64]:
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


def _factors(grammar: Grammar) -> tuple[Trees, I64]:
    singles = Trees.from_prefixes([(variable(i), 1.0)] for i in range(grammar.variables))
    kinds = [(singles, np.ones(len(singles), np.int64))]
    groups, monomial_refs = multisets(kinds[0][1], grammar.max_refs)
    monomials = singles.join("mul", groups)
    groups, sum_refs = multisets(monomial_refs, grammar.max_refs)
    sums = monomials.join("add", groups)
    for name in grammar.functions:
        arguments, refs = (monomials, monomial_refs) if name == "exp" else (sums, sum_refs)
        kinds.append((arguments.join(name, Ragged.singles(len(refs))), refs))
    for power in grammar.powers:
        operands = Trees.concatenate([sums, Trees.from_prefixes([[(CONSTANT, power)]])])
        pairs = np.column_stack([np.arange(len(sums)), np.full(len(sums), len(sums))])
        kinds.append((operands.join("pow", Ragged.from_padded(pairs)), sum_refs))
    refs = np.concatenate([refs for _, refs in kinds])
    order = np.argsort(refs, kind="stable")
    return Trees.concatenate([trees for trees, _ in kinds])[order], refs[order]
