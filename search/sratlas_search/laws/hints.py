"""Parts of good formulas, which are worth trying in others.

A long approximation is wrong in form, but the products inside it are often those of the law.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sratlas_search.laws import tuning
from sratlas_search.laws.formula import Factor, Outline, Product, Sum


class Hints(NamedTuple):
    """Sums to reuse as factors, and products to try as arguments, the most frequent first."""

    sums: list[Sum]
    arguments: list[Product]

    @staticmethod
    def of(formulas: Iterable[Sum]) -> Hints:
        sums: list[Sum] = []
        arguments: list[Product] = []
        for outline in map(Outline, formulas):
            sums += outline.sums[1:]
            inner = [term.factors for term in outline.terms[outline.firsts[1] :] if term.factors]
            inner += [
                term.factors
                for term in outline.sums[0].terms
                if term.factors and all(isinstance(factor.base, int) for factor in term.factors)
            ]
            arguments += [each for product in inner for each in {product: 0, lowest(product): 0}]
        most = tuning.Screening.hints
        return Hints(_frequent(sums)[:most], _frequent(arguments)[:most])


def lowest(product: Product) -> Product:
    """Return the product with the smallest whole powers that a product is nearly a power of."""
    largest = max(abs(factor.power) for factor in product)
    kept = [f for f in product if abs(f.power) > tuning.Screening.faint * largest]
    unit = min(abs(factor.power) for factor in kept)
    return tuple(Factor(factor.base, float(round(factor.power / unit))) for factor in kept)


def _frequent[T](items: list[T]) -> list[T]:
    return sorted(dict.fromkeys(items), key=items.count, reverse=True)
