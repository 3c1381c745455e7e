"""The outputs of sums of terms, bit for bit those of their trees, with no table of all terms.

All terms of a sum but the last are short. Short terms are few and come first, so each keeps its
outputs once it has been met. The others share one place, since sums with one last term come in
runs.
"""

from typing import NamedTuple

import numpy as np

from sratlas_core.arrays import F64, I32, I64, Bools
from sratlas_core.evaluate import evaluate
from sratlas_core.jit import kernel
from sratlas_core.phenotype import peak
from sratlas_core.threads import parallel
from sratlas_search.expressions.terms import Terms

BLOCK = 32
"""Sums to make at a time, so that they are still in the processor's cache when they are used."""
_KEPT = 1024


class Products(NamedTuple):
    """A table of terms, with its products evaluated on some rows."""

    values: F64
    divisor_items: I32
    divisor_offsets: I64
    numerator: I32
    denominator: I32


class Memo(NamedTuple):
    """One thread's terms."""

    held: I32
    values: F64
    finite: Bools


def products_on(terms: Terms, X: F64) -> Products:
    factors, count = evaluate(terms.factors, X), len(terms.products)
    values = np.empty((count + len(terms.own), len(X)))

    def work(start: int, stop: int) -> None:
        offsets = terms.products.offsets[start : stop + 1]
        _multiply(factors, terms.products.items, offsets, values[start:stop])

    parallel(work, count, 1_000_000 // len(X))
    if len(terms.own):
        evaluate(terms.own, X, values[count:])
    divisors = terms.divisors.items, terms.divisors.offsets
    return Products(values, *divisors, terms.numerator, terms.denominator)


@kernel
def new_memo(rows: int) -> Memo:
    return Memo(np.full(_KEPT, -1, np.int32), np.empty((_KEPT, rows)), np.empty(_KEPT, np.bool_))


@kernel
def add_up(
    products: Products, memo: Memo, items: I32, offsets: I64, thorough: bool, outputs: F64,
    made: Bools,
) -> None:  # fmt: skip
    """Fill `outputs` (sums, rows). Unless `thorough`, one with an undefined term isn't `made`."""
    values, parts, bounds, numerator, denominator = products
    held, kept, finite = memo
    n = outputs.shape[1]
    for row in range(len(offsets) - 1):
        made[row] = True
        for at in range(offsets[row], offsets[row + 1]):
            term = items[at]
            slot = min(term, _KEPT - 1)
            if held[slot] != term:
                held[slot], above, below = term, numerator[term], denominator[term]
                for i in range(n):
                    kept[slot, i] = 1.0 if below < 0 else -0.0
                for part in range(bounds[below], bounds[below + 1] if below >= 0 else 0):
                    product = parts[part]
                    for i in range(n):
                        kept[slot, i] += values[product, i]
                for i in range(n):
                    kept[slot, i] = (1.0 if above < 0 else values[above, i]) / kept[slot, i]
                finite[slot] = np.isfinite(peak(kept[slot]))
            if not (thorough or finite[slot]):
                made[row] = False
                break
            if at == offsets[row]:
                for i in range(n):
                    outputs[row, i] = kept[slot, i]
            else:
                for i in range(n):
                    outputs[row, i] += kept[slot, i]


@kernel
def _multiply(factors: F64, items: I32, offsets: I64, products: F64) -> None:
    for row in range(len(products)):
        products[row] = 1.0
        for factor in items[offsets[row] : offsets[row + 1]]:
            for i in range(products.shape[1]):
                products[row, i] *= factors[factor, i]
